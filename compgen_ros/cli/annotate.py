"""compgen-ros annotate"""

from __future__ import annotations

import argparse
import dataclasses
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.annotations.lerobot.store import PROVENANCE
from compgen_ros.annotations.lerobot.writer import dataset_to_copy, write_annotated
from compgen_ros.cli import options as shared
from compgen_ros.core.action import MODEL_LABELLED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.pipeline import Model
from compgen_ros.sources.base import Source, each_usable

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the verb's options."""
    shared.add_bags(parser, 'DATASET', 'a LeRobot dataset')
    add = parser.add_argument
    add('--out', type=Path, required=True, metavar='DIR', help='a new folder for the copy')
    add('--labels', type=Path, metavar='CSV', help='subtasks; they win over those of --model')
    shared.add_model(parser, 'captions what --labels leaves open')
    shared.add_whole(parser)
    shared.add_batch(parser)


def run(options: argparse.Namespace) -> None:
    """Write the copy."""
    if not (options.model or options.labels):
        raise CompgenError('Give --model, --labels or both, to say where the subtasks come from.')
    model = (
        Model(shared.named_model(str(options.model)), options.runtime) if options.model else None
    )
    sources = shared.sources(options, model.config.stream if model else None)
    dataset_to_copy(sources, options.out)
    store = LabelFile(options.labels, sources) if options.labels else None
    labels = {source: store.annotations(source, ()) if store else [] for source in sources}
    if model:
        settings = shared.overrides(options).apply(model.config.stream)
        wanted = [source for source in sources if not any(map(source.is_whole, labels[source]))]

        def fill(source: Source) -> None:
            labels[source] = _merged(labels[source], captions_of(source))

        with shared.captioning(options, model, settings, wanted) as captions_of:
            list(each_usable(wanted, fill, 'caption'))
    said = [
        label
        for own in labels.values()
        for label in own
        if label.description and label.outcome != UNKNOWN
    ]
    if not said:
        raise CompgenError('No episode got a subtask, so no copy was made.')
    write_annotated(labels, options.out)
    _log.info(
        'Wrote %s, with %d subtasks, of which %d are model-labelled; %s says which.',
        options.out,
        len(said),
        sum(label.source == MODEL_LABELLED for label in said),
        PROVENANCE,
    )


def _merged(given: Sequence[Action], guessed: Iterable[Action]) -> list[Action]:
    """Add each guess, cut back to what the given labels leave free, if that is most of it."""
    merged = list(given)
    for guess in guessed:
        middle = (guess.start + guess.end) / 2
        start = max([guess.start, *(label.end for label in given if label.start <= middle)])
        end = min([guess.end, *(label.start for label in given if label.start > middle)])
        if start <= middle and 2 * (end - start) > guess.end - guess.start:
            merged.append(dataclasses.replace(guess, start=start, end=end))
    return sorted(merged, key=lambda label: label.start)
