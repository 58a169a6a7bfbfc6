"""Learns boundaries from some labelled recordings, and scores them on others beside baselines.

Run it as `python -m benchmarks.boundaries TRAIN TEST`.
"""

from __future__ import annotations

import argparse
import dataclasses
import functools
import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import Overrides, StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.evaluation.segmentation import boundaries_found
from compgen_ros.segmenters.boundary_model import BoundaryModel, read_boundaries
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.segmenters.tracks import TICK, Track
from compgen_ros.sources.base import Source
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.settings import settings_for
from compgen_ros.training.agreement import Agreement
from compgen_ros.training.boundaries import find_spans, fit_boundaries
from compgen_ros.training.completion import CompletionFitter, Labelled


def read(path: Path, labels: Path | None) -> tuple[StreamSettings, list[Labelled]]:
    """The settings that suit some recordings, and each with its labels."""
    sources = open_sources([path])
    joints = sources[0].joint_names() if sources[0].has_joints else ()
    store = open_store(labels, sources, joints)
    settings = settings_for(sources, Overrides(joints))
    return settings, [(source, store.annotations(source, ())) for source in sources]


def extent(track: Track) -> tuple[float, float]:
    """The first and the last time."""
    return track.ticks[0] * TICK, track.ticks[-1] * TICK


def blind_cuts(examples: Sequence[tuple[Track, Sequence[Span]]], track: Track) -> list[Segment]:
    """Cut at the labels' mean shares of a recording or, if their numbers vary, at even steps."""
    start, end = extent(track)
    if len({len(labels) for _, labels in examples}) == 1:
        shares = [np.interp([x.end for x in labels], extent(t), (0, 1)) for t, labels in examples]
        cuts = start + (end - start) * np.append(0, np.mean(shares, axis=0))
    else:
        step = np.mean([np.ptp(extent(each)) / len(labels) for each, labels in examples])
        cuts = np.arange(start, end, step)
    return [Segment(a, b, 0) for a, b in itertools.pairwise(cuts)]


def delays(source: Source, settings: StreamSettings) -> list[float]:
    """For each action, the seconds of observations from its end until it comes out."""
    stream = SegmentStream(settings, Notices())
    kinds = [ImageObservation, JointObservation] if settings.inputs.joints else [ImageObservation]
    return [
        observation.stamp - event.end
        for observation in source.observations(kinds)
        for event in stream.add(observation)
        if isinstance(event, Segment) and not event.dropped
    ]


def main() -> None:
    """Print a row for each way of finding actions."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ('train', 'test'):
        parser.add_argument(name, type=Path)
        parser.add_argument(f'--{name}-labels', type=Path, metavar='CSV')
    options = parser.parse_args()
    plain, training = read(options.train, options.train_labels)
    _, tests = read(options.test, options.test_labels)
    fitter = CompletionFitter(plain)
    examples = [(fitter.survey(source).track, labels) for source, labels in training]

    def track(source: Source) -> Track:
        return fitter.survey(source).track

    def cut(model: BoundaryModel, source: Source) -> Sequence[Span]:
        return find_spans(model, track(source))

    def report(name: str, find: Callable[[Source], Sequence[Span]]) -> None:
        same, count, near = 0, 0, []
        for source, labels in tests:
            found = find(source)
            same += Agreement.of(found, labels).same
            count += len(found) + len(labels)
            near += boundaries_found(found, labels, extent(track(source)))
        print(f'{name:32}{2 * same / count:10.2f}{np.mean(near):8.2f} of {len(near)}', flush=True)

    print(f'{"":32}segment_f1  boundary_recall')
    report('blind', lambda source: blind_cuts(examples, track(source)))
    report('stillness', fitter.found_by_stillness)
    settled = fitter.fit(training, learn=False)
    report(
        f'stillness, settle {settled.detection.settle:g}',
        lambda source: find_segments(source, settled, quiet=True),
    )
    for name, unused in (
        (('joints', 'pictures'), ('pictures', 'joints')) if plain.inputs.joints else ()
    ):
        parts = [
            (dataclasses.replace(each, **{unused: getattr(each, unused)[:, :0]}), labels)
            for each, labels in examples
        ]
        model = fit_boundaries(parts).model
        report(f'learned from {name} alone', functools.partial(cut, model))
    began = time.process_time()
    learned = fitter.fit(training, learn=True)
    seconds, features = (
        time.process_time() - began,
        read_boundaries(learned.detection.boundaries).features,
    )
    report('learned', lambda source: find_segments(source, learned, quiet=True))
    waits = [delay for source, _ in tests for delay in delays(source, learned)]
    print(
        f'It took {seconds:.1f} CPU s to fit, {"uses" if features.pictures else "ignores"} the '
        f'pictures, and looks {features.ahead * TICK:.1f} s ahead. Its median delay is '
        f'{np.median(waits):.2f} s, and its longest {max(waits):.2f} s.'
    )


if __name__ == '__main__':
    main()
