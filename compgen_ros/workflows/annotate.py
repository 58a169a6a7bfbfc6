"""Writes a copy of a LeRobot dataset, with the subtasks that labels and a model give it."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.annotations.lerobot.store import PROVENANCE, read_subtasks
from compgen_ros.annotations.lerobot.subtasks import by_author, corrected, is_covered, with_guesses
from compgen_ros.annotations.lerobot.writer import episodes_to_copy, write_copy
from compgen_ros.core.action import (
    ACCEPTED,
    DELETED,
    IDLE,
    MODEL_LABELLED,
    SUCCEEDED,
    UNKNOWN,
    Action,
)
from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.sources.lerobot.source import EpisodeSource
from compgen_ros.workflows.batch import captioning
from compgen_ros.workflows.options import BatchOptions, PathLike, Recordings

_log = logging.getLogger(__name__)


def annotate(
    recordings: Recordings,
    *,
    out: PathLike,
    labels: PathLike | Iterable[Action] | None = None,
    **options: Any,
) -> list[Action]:
    """Write the copy, and give its labels.

    `labels`, a file or actions with their `episode`, correct the subtasks that the dataset has.
    A `model` fills in only what no person has labelled.
    """
    chosen, folder = BatchOptions(**options), Path(out)
    if chosen.model is None and labels is None:
        raise CompgenError('Give --model, --labels or both, to say where the subtasks come from.')
    model = None if chosen.model is None else chosen.loaded
    sources = episodes_to_copy(chosen.open(recordings, model), folder)
    given: dict[int | None, list[Action]] = {}
    for label in (
        _read(Path(labels), sources) if isinstance(labels, str | os.PathLike) else labels or ()
    ):
        if label.description or label.source == DELETED:
            given.setdefault(label.episode, []).append(label)
    if None in given:
        raise CompgenError(f'The label "{given[None][0].description}" names no episode.')
    stated, earlier = {}, {}

    def correct(source: EpisodeSource) -> None:
        # Earlier copies wrote a pause as a subtask, but no person said so.
        own = [a for a in read_subtasks(source) if (a.outcome, a.source) != (IDLE, 'dataset')]
        (old, old_guesses), (new, guesses) = map(by_author, (own, given.get(source.episode, [])))
        stated[source] = with_guesses(corrected(source, old, new), guesses)
        earlier[source] = old_guesses

    def fill(source: EpisodeSource) -> None:
        earlier[source] = [*captions_of(source), *earlier[source]]

    list(each_usable(sources, correct))
    wanted = [source for source in stated if not is_covered(source, stated[source])]
    if chosen.model is not None and wanted:
        with captioning(chosen, wanted) as captions_of:
            list(each_usable(wanted, fill, 'caption'))
    final = {source.episode: with_guesses(stated[source], earlier[source]) for source in stated}
    if not any(
        a.description and a.outcome not in (IDLE, UNKNOWN) for some in final.values() for a in some
    ):
        raise CompgenError('No episode got a subtask, so no copy was made.')
    written = write_copy(sources[0].dataset, final, folder)
    authors = [label.source for label in written if label.outcome == SUCCEEDED]
    _log.info(
        'Wrote %s, with %d subtasks: %d are accepted and %d model-labelled, and %s says which.',
        *(folder, len(authors), authors.count(ACCEPTED), authors.count(MODEL_LABELLED), PROVENANCE),
    )
    return written


def _read(path: Path, sources: Sequence[Source]) -> list[Action]:
    """A file's checked rows, guesses and deletions."""
    store = LabelFile(path, sources, trust_model_labels=True)
    unsaid = [row for row in store.table.actions if row.source == DELETED or row.outcome == UNKNOWN]
    return [*(label for source in sources for label in store.annotations(source, ())), *unsaid]
