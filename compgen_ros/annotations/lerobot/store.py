"""A LeRobot episode's subtasks as its labels or, in a dataset that has none, its task."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.annotations.label_table import LabelTable
from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import check_length, normalise
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.lerobot.dataset import Dataset, reading
from compgen_ros.sources.lerobot.source import EpisodeSource

PERSISTENT = 'language_persistent'
SUBTASK = 'subtask'
PROVENANCE = 'meta/subtask_labels.csv'
"""A label file with what a subtask has no field for: its end, its outcome and who gave it."""
_SOURCE = 'dataset'

Starts = list[tuple[float, str]]
"""When each sentence begins. It lasts until the next."""


class DatasetLabels(AnnotationStore):
    """Tasks and subtasks are never mixed, since a task spans several subtasks."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._episodes = [source for source in sources if isinstance(source, EpisodeSource)]
        self._has_subtasks: dict[Dataset, bool] = {}

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        if not isinstance(source, EpisodeSource):
            return []
        dataset = source.dataset
        if dataset not in self._has_subtasks:
            siblings = (each for each in self._episodes if each.dataset is dataset)
            self._has_subtasks[dataset] = any(map(subtasks, siblings))
        return subtasks(source) if self._has_subtasks[dataset] else _spans(source, _tasks(source))


def subtasks(source: EpisodeSource) -> list[Action]:
    """An episode's subtasks, as lerobot has kept them since 0.6, or in 0.4.4 to 0.5.1."""
    episode, dataset = source.entry, source.dataset
    starts: Starts = []
    with reading(episode.data):
        if PERSISTENT in dataset.dtypes:
            stamps = np.ravel(list(episode.column('timestamp')))
            rows = [r for r in next(episode.column(PERSISTENT)) or () if r['style'] == SUBTASK]
            for row in sorted(rows, key=lambda row: row['timestamp']):
                frame = np.abs(stamps - row['timestamp']).argmin()
                starts.append((round(float(source.times[frame]), 4), row['content'] or ''))
        if not starts and 'subtask_index' in dataset.dtypes:
            sentences = dataset.sentences(SUBTASK)
            starts = _changes(source, (sentences.get(i, '') for i in _indices(source, SUBTASK)))
    noted = _provenance(dataset).get(episode.index, [])
    frames = [(round(time * dataset.fps), normalise(text)) for time, text in starts]
    # Another tool may have changed the subtasks since, and left our file as it was.
    return noted if noted and subtask_starts(source, noted) == frames else _spans(source, starts)


def subtask_starts(source: EpisodeSource, labels: Sequence[Action]) -> list[tuple[int, str]]:
    """The frame at which each subtask begins. A pause or a failed attempt is `nothing`."""
    starts, pause = {0: NOTHING} if labels else {}, -2
    for label in sorted(labels, key=lambda label: label.start):
        times = label.start, label.end
        first, last = (max(0, round(round(time, 4) * source.dataset.fps)) for time in times)
        if first == pause + 1:  # People end a label at its last frame, and mean no pause by that.
            starts.pop(pause, None)
        starts[first] = label.sentence or NOTHING
        starts[pause := max(last, first + 1)] = NOTHING
    if pause + 1 == len(source.times):
        del starts[pause]
    inside = sorted(start for start in starts.items() if start[0] < len(source.times))
    pairs = itertools.pairwise([(-1, ''), *inside])
    return [now for before, now in pairs if not before[1] == now[1] == NOTHING]


@functools.lru_cache(maxsize=4)
def _provenance(dataset: Dataset) -> dict[int | None, list[Action]]:
    noted: dict[int | None, list[Action]] = {}
    if (path := dataset.root / PROVENANCE).is_file():
        sources = [EpisodeSource(dataset, entry, Selection()) for entry in dataset.episodes]
        for row in LabelTable(path, sources).rows:
            if row.recording and row.description:
                noted.setdefault(row.recording.episode, []).append(row.annotation())
    return noted


def _tasks(source: EpisodeSource) -> Starts:
    episode, dataset = source.entry, source.dataset
    if len(episode.tasks) == 1 or 'task_index' not in episode.columns():
        return [(0.0, task) for task in episode.tasks[:1]]
    with reading(episode.data):
        return _changes(source, (dataset.tasks.get(i, '') for i in _indices(source, 'task')))


def _indices(source: EpisodeSource, kind: str) -> Iterable[int]:
    return (i[0] if isinstance(i, list) else i for i in source.entry.column(f'{kind}_index'))


def _changes(source: EpisodeSource, sentences: Iterable[str]) -> Starts:
    frames = zip(source.times.round(4).tolist(), sentences, strict=False)
    return [next(run) for _, run in itertools.groupby(frames, key=lambda frame: frame[1])]


def _spans(source: EpisodeSource, starts: Starts) -> list[Action]:
    return [
        Action(start, end, check_length(normalise(text)), source=_SOURCE)
        for (start, text), (end, _) in itertools.pairwise([*starts, (source.duration, '')])
        if normalise(text) and end > start
    ]
