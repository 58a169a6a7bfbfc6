"""A LeRobot episode's subtasks as its labels or, in a dataset that has none, its task."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.annotations.lerobot.subtasks import SHORTEST, frames_of
from compgen_ros.annotations.table import LabelTable
from compgen_ros.core.action import SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import check_length, normalise
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.lerobot.dataset import Dataset
from compgen_ros.sources.lerobot.source import EpisodeSource
from compgen_ros.sources.lerobot.tables import numbers, reading

PERSISTENT = 'language_persistent'
SUBTASK = 'subtask'
PROVENANCE = 'meta/subtask_labels.csv'
"""A label file with what a subtask has no field for: its end, its outcome and who gave it."""
_SOURCE = 'dataset'


class DatasetLabels(AnnotationStore):
    """Tasks and subtasks are never mixed, since a task spans several subtasks."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._with_subtasks: set[Dataset] = set()
        for source in (each for each in sources if isinstance(each, EpisodeSource)):
            if source.dataset not in self._with_subtasks and _has_subtasks(source):
                self._with_subtasks.add(source.dataset)

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        if isinstance(source, EpisodeSource) and source.dataset in self._with_subtasks:
            return [label for label in read_subtasks(source) if check_length(label.description)]
        return [label for label in tasks(source) if check_length(label.description)]


def _has_subtasks(source: EpisodeSource) -> bool:
    if {PERSISTENT, 'subtask_index'} & set(source.dataset.dtypes):
        with contextlib.suppress(CompgenError):  # It is named when its turn comes.
            return bool(_provenance(source.dataset) or _stored_subtasks(source))
    return False


def tasks(source: Source) -> list[Action]:
    """An episode's task, or each of several with its stretch, whether or not it has subtasks."""
    return _spans(source, read_tasks(source)) if isinstance(source, EpisodeSource) else []


def read_tasks(source: EpisodeSource) -> list[str]:
    """Each frame's task, looked up as lerobot does, or else the episode's in the table."""
    dataset, frames = source.dataset, source.frames
    listed = dataset.episodes[source.episode].get('tasks') or []
    listed = list(map(str, listed)) if isinstance(listed, list) else [str(listed)]
    found = _look_up(source, 'task') if 'task_index' in frames.columns else [None] * len(frames)
    said = [task for task in dict.fromkeys(found) if task is not None]
    if None in found and 'task_index' in frames.columns:
        source.warn_about_path(
            'Some task_index is not in the table of tasks, so the table of episodes gives the task.'
        )
    elif listed and (others := [t for t in said if normalise(t) not in map(normalise, listed)]):
        source.warn_about_path(
            f'The table of tasks (meta/tasks.*) says "{others[0]}" where the table of episodes '
            f'(meta/episodes*) says "{listed[0]}". They disagree, and the first is taken, as in '
            'lerobot.'
        )
    return [next(iter(listed), '') if task is None else task for task in found]


def read_subtasks(source: EpisodeSource) -> list[Action]:
    """An episode's subtasks, with what a copy of ours has noted beside them."""
    if isinstance(noted := _provenance(source.dataset), str):
        raise CompgenError(noted)
    return _with_provenance(source, _stored_subtasks(source), noted.get(source.episode, []))


def _stored_subtasks(source: EpisodeSource) -> list[Action]:
    """As lerobot has kept them since 0.6, or in 0.4.4 to 0.5.1.

    One without a description is a stretch that a copy of ours left without any.
    """
    frames, texts = source.frames, np.full(len(source.frames), '', object)
    rows, annotated = persistent_rows(source)
    starts = [(frame, row['content'] or '') for frame, row in rows if row['style'] == SUBTASK]
    for frame, text in starts:
        texts[frame:] = text
    if not all(annotated[frame : frame + SHORTEST].all() for frame, _ in starts):
        annotated[:] = True  # Some other tool gave the list only once.
    spans = _spans(source, np.where(annotated, texts, ''), [frame for frame, _ in starts])
    if not starts and 'subtask_index' in frames.columns:
        spans = _spans(source, [text or '' for text in _look_up(source, SUBTASK)])
    elif starts:
        withheld = _spans(source, np.where(annotated, '', UNKNOWN))
        spans += [Action(span.start, span.end, '', UNKNOWN, _SOURCE) for span in withheld]
    return spans


def persistent_rows(source: EpisodeSource) -> tuple[list[tuple[int, dict[str, Any]]], np.ndarray]:
    """Its language rows, each with the frame at which it begins; and which frames have subtasks."""
    frames, annotated = source.frames, np.zeros(len(source.frames), bool)
    if PERSISTENT not in frames.columns:
        return [], annotated
    with reading(frames.path):
        lists = frames.column(PERSISTENT).combine_chunks()
        if lists.null_count == len(lists) or not len(flat := lists.flatten()):
            return [], annotated
        lengths = lists.value_lengths().fill_null(0).to_numpy()
        subtask = pc.equal(flat.field('style'), SUBTASK).fill_null(False)
        annotated[np.repeat(np.arange(len(lists)), lengths)[subtask.to_numpy(False)]] = True
        stamps = numbers(frames.column('timestamp'))[:, 0]
        rows = sorted(lists[int(lengths.argmax())].as_py(), key=lambda row: row['timestamp'])
        return [(int(np.abs(stamps - row['timestamp']).argmin()), row) for row in rows], annotated


def _with_provenance(
    source: EpisodeSource, spans: list[Action], noted: list[Action]
) -> list[Action]:
    """Give each subtask the end and the author that were noted for it, and add what has none.

    Another tool may have changed some subtasks since, and left our file as it was.
    """
    labels, frames = [], {id(label): frames_of(source, label) for label in [*spans, *noted]}

    def shared(one: Action, other: Action) -> int:
        first, second = frames[id(one)], frames[id(other)]
        return len(range(max(first.start, second.start), min(first.stop, second.stop)))

    said = [span for span in spans if span.outcome == SUCCEEDED]
    for span in said:
        alike = [n for n in noted if n.sentence == span.description and shared(n, span)]
        if not (note := max(alike, key=functools.partial(shared, span), default=None)):
            labels.append(span)
        elif len(frames[id(note)]) - shared(note, span) < SHORTEST:
            labels.append(note.replace(verbatim=span.verbatim))
        else:
            labels.append(note.replace(verbatim=span.verbatim, start=span.start, end=span.end))
    for note in noted:
        unwritten = note.outcome != SUCCEEDED or len(frames[id(note)]) < SHORTEST
        middle = (note.start + note.end) / 2
        if unwritten and not any(label.start <= middle < label.end for label in labels):
            labels.append(note)
    # What stands for a failure or a pause counts only where nothing more is known of it.
    vague = [span for span in spans if span.outcome != SUCCEEDED and not noted]
    return sorted([*labels, *vague], key=lambda label: label.start)


@functools.lru_cache(maxsize=4)
def _provenance(dataset: Dataset) -> dict[int | None, list[Action]] | str:
    """Each episode's noted labels, or why they cannot be read."""
    noted: dict[int | None, list[Action]] = {}
    if (path := dataset.root / PROVENANCE).is_file():
        sources = [EpisodeSource(dataset, episode, Selection()) for episode in dataset.episodes]
        try:
            labels = LabelTable(path, [each for each in sources if _has_frames(each)]).actions
        except CompgenError as error:
            return f"{error} Without that file, a model's subtasks cannot be told from a person's."
        for label in labels:
            own = {name: text for name, text in label.columns.items() if name != 'action'}
            noted.setdefault(label.episode, []).append(label.replace(columns=own))
    return noted


def _has_frames(source: EpisodeSource) -> bool:
    with contextlib.suppress(CompgenError):
        return source.duration > 0
    return False


def _look_up(source: EpisodeSource, kind: str) -> list[str | None]:
    sentences, frames = source.dataset.sentences[kind], source.frames
    with reading(frames.path):
        return [sentences.get(i) for i in numbers(frames.column(f'{kind}_index'))[:, 0].tolist()]


def _spans(source: EpisodeSource, texts: Any, starts: Iterable[int] = ()) -> list[Action]:
    """A label for each run of frames with one text. A new one also begins at each of `starts`."""
    changes = {n for n in range(1, len(texts)) if texts[n] != texts[n - 1]}
    edges, fps = sorted({0, *changes, *starts, len(texts)}), source.dataset.fps
    return [
        Action(
            round(first / fps, 4),
            round(last / fps, 4),
            description,
            SUCCEEDED,
            _SOURCE,
            verbatim=text,
        )
        for first, last in itertools.pairwise(edges)
        if (description := normalise(text := str(texts[first])))
    ]
