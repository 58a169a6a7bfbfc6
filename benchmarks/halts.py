"""Halts each labelled action in its middle, as a safety stop would, and scores the captions.

Run: python -m benchmarks.halts BAG... [--seconds 1] [--model DIR]
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.core.action import FAILED, IDLE, NOTHING
from compgen_ros.core.matching import overlap
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation, Observation
from compgen_ros.core.spans import Segment
from compgen_ros.pipeline import Model, Pipeline
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.sources.base import Source
from compgen_ros.sources.registry import open_sources

PERIODS = {JointObservation: 0.05, ImageObservation: 0.2}


def halted(source: Source, halts: Sequence[float], seconds: float) -> Iterator[Observation]:
    """At each of the `halts`, the last frame and joints are repeated, and the rest comes later."""
    latest, passed = dict[type, Observation](), 0
    for each in source.observations(list(PERIODS)):
        if passed < len(halts) and each.stamp > halts[passed]:
            repeats = (
                (last.stamp + step * PERIODS[kind] + passed * seconds, last)
                for kind, last in latest.items()
                for step in range(1, round(seconds / PERIODS[kind]) + 1)
            )
            for time, last in sorted(repeats, key=lambda pair: pair[0]):
                yield last._replace(stamp=time, received=time)
            passed += 1
        latest[type(each)], time = each, each.stamp + passed * seconds
        yield each._replace(stamp=time, received=time)


def main() -> None:
    """Print how many successes got their own caption and no other, and how long the ends took."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('bags', nargs='+', type=Path)
    parser.add_argument('--seconds', type=float, default=1)
    parser.add_argument('--model')
    options = parser.parse_args()
    model, seconds, counts, waits = Model(options.model), options.seconds, Counter[str](), []
    settings = model.config.stream
    for source in open_sources(options.bags):
        labels = TopicLabels(settings.inputs.joints).annotations(source, ())
        labels = [label for label in labels if label.sentence != NOTHING]
        stream, pipeline = SegmentStream(settings, Notices()), Pipeline(model, Notices())
        said = [
            (caption, each.stamp)
            for each in halted(source, [(a.start + a.end) / 2 for a in labels], seconds)
            for caption in pipeline.captions(stream.add(each))
        ]
        said += [(caption, np.inf) for caption in pipeline.captions(stream.close())]
        for number, label in enumerate(labels):
            span = Segment(label.start + number * seconds, label.end + (number + 1) * seconds, 0)
            own = [(c, time) for c, time in said if overlap(c, span) > (c.end - c.start) / 2]
            spoken = [(c, time) for c, time in own if c.outcome != IDLE]
            right = [c.sentence for c, _ in spoken] == [label.sentence]
            failed = any(c.outcome == FAILED for c, _ in own)
            counts.update(actions=1, right=right, split=len(own) > 1, called_failed=failed)
            waits += [time - span.end for _, time in spoken if right]
    print(json.dumps({**counts, 'stop_to_caption_s': round(float(np.median(waits)), 3)}))


if __name__ == '__main__':
    main()
