"""Writes a v3.0 copy of a LeRobot dataset, with subtasks. Videos are copied byte for byte."""

from __future__ import annotations

import bisect
import contextlib
import fcntl
import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from compgen_ros.annotations.lerobot.extras import copy_extras
from compgen_ros.annotations.lerobot.frames import (
    REWRITTEN,
    declare,
    frame_table,
    same_times,
    stored_times,
)
from compgen_ros.annotations.lerobot.stats import Statistics
from compgen_ros.annotations.lerobot.store import PROVENANCE, read_subtasks, read_tasks
from compgen_ros.annotations.spreadsheet import Sheet
from compgen_ros.annotations.table import write_new_table
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.base import PARTIAL, Selection, Source, some_of
from compgen_ros.sources.lerobot.dataset import INFO, Dataset
from compgen_ros.sources.lerobot.source import EpisodeSource
from compgen_ros.sources.lerobot.tables import reading

NUMBERS = 'meta/episode_numbers.csv'
"""Gives each episode's number in the original, if any differs."""

_DATA = 'data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet'
_VIDEO = 'videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4'
_EPISODES = 'meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet'
_CHUNK = 1000  # files in a folder, and episodes in a file
_FILE_MB = 100
_REPLACED = ('data', 'videos', 'video', 'meta')
_REPLACED_META = (
    *('episodes', 'episodes.jsonl', 'episodes_stats.jsonl', 'tasks.*', 'subtasks.parquet'),
    *(Path(PROVENANCE).name, Path(NUMBERS).name),
)
_OLD_TIMES = 'original_timestamp'
_UNFINISHED = 'unfinished.txt'
_TASK_COLUMN = {
    'name': 'task',
    'field_name': 'task',
    'pandas_type': 'unicode',
    'numpy_type': 'object',
    'metadata': None,
}


def episodes_to_copy(sources: Sequence[Source], out: Path) -> list[EpisodeSource]:
    """The sources, if they are episodes of one dataset, and a copy of it may be made in `out`."""
    episodes = [source for source in sources if isinstance(source, EpisodeSource)]
    if len(episodes) < len(sources) or len({source.dataset for source in episodes}) != 1:
        raise CompgenError(
            f'Subtasks go into one LeRobot dataset: name the folder that has {INFO}.'
        )
    if out.resolve().is_relative_to(episodes[0].path.resolve()):
        raise CompgenError(f'{out} is inside the dataset, which is never changed. Name another.')
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CompgenError(f'{out} exists, and is never overwritten. Name another.')
    return episodes


def write_copy(dataset: Dataset, labels: Mapping[int, Sequence[Action]], out: Path) -> list[Action]:
    """Copy all of a dataset, and give the copy's labels. An episode not in `labels` keeps its own.

    The copy appears complete or not at all.
    """
    everything, sources, retimed = Selection(tuple(dataset.cameras)), [], False
    for source in (EpisodeSource(dataset, episode, everything) for episode in dataset.episodes):
        with _or_left_out(source):
            retimed |= not same_times(stored_times(source), _timing(source)[0])
            sources.append(source)
    columns = _usual_columns(dataset, sources) | ({_OLD_TIMES} if retimed else set())
    with _building(out.resolve()) as folder:
        with contextlib.closing(_Copy(dataset, folder, columns)) as copy:
            for source in tqdm(sources, 'copy', unit='episode'):
                with _or_left_out(source):
                    own = labels.get(source.episode)
                    copy.add(source, read_subtasks(source) if own is None else own)
        copy.write_metadata()
    if moved := [f'{old} is now {new}' for old, new in copy.numbers.items() if old != new]:
        sources[0].warnings.add(
            f'lerobot needs episodes that are numbered from 0 without gaps, so in the copy episode '
            f'{some_of(moved, 10)}. {out / NUMBERS} lists all, and its label files have '
            'the new numbers.'
        )
    return [
        label.replace(recording=str(out / f'episode_{label.episode:06d}')) for label in copy.labels
    ]


def _usual_columns(dataset: Dataset, sources: Sequence[EpisodeSource]) -> set[str]:
    """Those that most episodes have. In a tie, info.json decides."""
    votes = Counter(name for source in sources for name in source.frames.columns)
    usual = {name for name, n in votes.items() if 2 * n + (name in dataset.features) > len(sources)}
    return usual - {'subtask_index'} | {*REWRITTEN}


@contextlib.contextmanager
def _or_left_out(source: EpisodeSource) -> Iterator[None]:
    try:
        yield
    except CompgenError as error:
        source.warnings.add(f'{error} Episode {source.episode} is left out of the copy.')


@contextlib.contextmanager
def _building(out: Path) -> Iterator[Path]:
    """A folder that becomes `out`. What a killed run leaves is in plain view, until the next."""
    work = out.with_name(out.name + PARTIAL)
    if work.exists() and any(work.iterdir()) and not (work / _UNFINISHED).exists():
        raise CompgenError(f'{work} is in the way. Move it, or name another folder than {out}.')
    work.mkdir(parents=True, exist_ok=True)
    with (work / _UNFINISHED).open('w') as note:
        try:
            fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CompgenError(f'Another run is writing {out}.') from None
        print('Unless compgen-ros annotate still runs, delete this folder.', file=note, flush=True)
        try:
            shutil.rmtree(work / 'copy', ignore_errors=True)
            yield work / 'copy'
            (work / 'copy').replace(out)
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _timing(source: EpisodeSource) -> tuple[np.ndarray, dict[str, tuple[Path, float, float]]]:
    """The timestamps at which lerobot finds each row's pictures, and each camera's stretch."""
    stamps, stretches, period = source.times, {}, 1 / source.dataset.fps
    for key in source.filmed[::-1]:
        video, frames = source.pictures(key)
        if not len(times := video.times[frames]):
            raise CompgenError(f'{video.path} has no picture of {source.name}.')
        stretches[key] = video.path, float(times[0]), float(times[-1]) + period
        times = np.append(times, times[-1] + period * np.arange(1, len(stamps) - len(times) + 1))
        stamps = source.times if same_times(times - times[0], source.times) else times - times[0]
    return stamps, stretches


class _Copy:
    """Every episode gets the same `columns`, since lerobot loads all data files as one table."""

    def __init__(self, dataset: Dataset, root: Path, columns: set[str]) -> None:
        self.root, self._dataset, self._columns = root, dataset, columns
        self.numbers: dict[int, int] = {}
        """Each copied episode's new number."""
        self.labels: list[Action] = []
        sentences = sorted(dataset.sentences['task'].items())
        self._tasks = {text: n for n, text in enumerate(dict.fromkeys(t for _, t in sentences))}
        self._statistics = Statistics(dataset)
        self._videos: dict[str, dict[Path, int]] = {}
        self._first: pa.Table | None = None
        self._frames = self._files = self._bytes = 0
        self._writer: pq.ParquetWriter | None = None
        self._rows: list[dict[str, Any]] = []
        """The table of the episodes in the open data file."""

    def add(self, source: EpisodeSource, labels: Sequence[Action]) -> None:
        number, (stamps, stretches) = len(self.numbers), _timing(source)
        count, tasks = len(stamps), read_tasks(source)
        columns = {
            'timestamp': stamps.astype(np.float32),
            'frame_index': np.arange(count),
            'episode_index': np.full(count, number),
            'index': np.arange(self._frames, self._frames + count),
            'task_index': [self._tasks.setdefault(task, len(self._tasks)) for task in tasks],
        }
        with reading(source.frames.path):
            if _OLD_TIMES in self._columns and _OLD_TIMES not in source.frames.columns:
                columns[_OLD_TIMES] = stored_times(source)
            table = self._fitted(source, frame_table(source, labels, columns))
            statistics = self._statistics.add(source, table)
        self._first = table if self._first is None else self._first
        row = {
            name: value
            for name, value in self._dataset.episodes[source.episode].items()
            if not name.startswith('videos/')
        }
        row |= {'episode_index': number, 'tasks': list(dict.fromkeys(tasks)), 'length': count}
        row |= {'dataset_from_index': self._frames, 'dataset_to_index': self._frames + count}
        for key, (file, start, end) in stretches.items():
            files = self._videos.setdefault(key, {})
            place = files.setdefault(file, len(files))
            if not (target := self._place(f'videos/{key}', place, _VIDEO, row)).exists():
                shutil.copyfile(file, target)
            row |= {f'videos/{key}/from_timestamp': start, f'videos/{key}/to_timestamp': end}
        path = self._place('data', self._files, _DATA, row)
        self._writer = self._writer or pq.ParquetWriter(path, table.schema)
        self._writer.write_table(table)
        self._place('meta/episodes', self._files, _EPISODES, row)
        self._rows.append(row | statistics)
        self.numbers[source.episode], self._frames = number, self._frames + count
        self.labels += [
            label.replace(episode=number, row=0) for label in labels if label.description
        ]
        self._bytes += table.nbytes
        if len(self._rows) == _CHUNK or self._bytes > _FILE_MB << 20:
            self.close()

    def close(self) -> None:
        """End the open data file, and write the table of its episodes."""
        if self._writer:
            self._writer.close()
            path = self._place('meta/episodes', self._files, _EPISODES, {})
            with reading(self._dataset.root / 'meta'):
                names = dict.fromkeys(name for row in self._rows for name in row)
                pq.write_table(
                    pa.table({n: [row.get(n) for row in self._rows] for n in names}), path
                )
            self._writer, self._rows, self._bytes, self._files = None, [], 0, self._files + 1

    def write_metadata(self) -> None:
        old, meta = self._dataset.root, self.root / 'meta'
        if self._first is None:
            raise CompgenError(f'No episode of {old} could be copied.')
        complete = len(self.numbers) == len(self._dataset.episodes)
        moved = any(before != now for before, now in self.numbers.items())
        for folder, skipped in ((Path(), _REPLACED), (Path('meta'), _REPLACED_META)):
            copy_extras(old / folder, self.root / folder, skipped, self.numbers if moved else None)
        if moved:
            pairs = {now: [str(now), str(before)] for before, now in self.numbers.items()}
            (self.root / NUMBERS).write_bytes(
                Sheet(['episode', 'original_episode'], pairs).to_bytes()
            )
        tasks = pa.table({'task_index': range(len(self._tasks)), 'task': list(self._tasks)})
        # lerobot reads the sentences as the index of a pandas frame.
        pandas = {'index_columns': ['task'], 'column_indexes': [], 'columns': [_TASK_COLUMN]}
        pq.write_table(
            tasks.replace_schema_metadata({'pandas': json.dumps(pandas)}), meta / 'tasks.parquet'
        )
        for path, values in (
            (meta / 'stats.json', self._statistics.whole(complete)),
            (self.root / INFO, self._info(self._first)),
        ):
            path.write_text(json.dumps(values, indent=4) + '\n')
        copy = Dataset(self.root)
        sources = [EpisodeSource(copy, episode, Selection()) for episode in copy.episodes]
        named = (a.replace(recording=sources[a.episode or 0].name) for a in self.labels)
        write_new_table(self.root / PROVENANCE, sources, named)

    def _fitted(self, source: EpisodeSource, table: pa.Table) -> pa.Table:
        """With the columns that most episodes have, in the types of the first."""
        if extra := sorted(set(table.column_names) - self._columns):
            source.warn_about_path(
                f'most episodes lack the column {some_of(extra)}, so the copy leaves it out.'
            )
        if missing := self._columns - set(table.column_names):
            raise ValueError(f'it lacks the column {min(missing)}, which most episodes have')
        table = table.drop_columns(extra)
        if self._first is None or table.schema == self._first.schema:
            return table
        return table.select(self._first.column_names).cast(self._first.schema)

    def _place(self, stream: str, number: int, template: str, row: dict[str, Any]) -> Path:
        """Where one of a stream's files goes. The episode's row is told."""
        chunk, file = divmod(number, _CHUNK)
        row[f'{stream}/chunk_index'], row[f'{stream}/file_index'] = chunk, file
        key = stream.removeprefix('videos/')
        path = self.root / template.format(chunk_index=chunk, file_index=file, video_key=key)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _info(self, table: pa.Table) -> dict[str, Any]:
        dataset, copied = self._dataset, list(self.numbers)
        old = {k: v for k, v in dataset.info.items() if k not in ('total_videos', 'total_chunks')}
        videos = {key: dataset.features[key] for key in reversed(self._videos)}
        splits = {
            name: ':'.join(str(bisect.bisect_left(copied, int(edge))) for edge in edges.split(':'))
            for name, edges in (
                old['splits'] if isinstance(old.get('splits'), dict) else {}
            ).items()
            if re.fullmatch(r'\d+:\d+', str(edges))
        }
        return (
            {'robot_type': None, 'data_files_size_in_mb': _FILE_MB, 'video_files_size_in_mb': 200}
            | old
            | {
                'codebase_version': 'v3.0',
                'fps': int(dataset.fps) if dataset.fps.is_integer() else dataset.fps,
                'total_episodes': len(copied),
                'total_frames': self._frames,
                'total_tasks': len(self._tasks),
                'chunks_size': _CHUNK,
                'splits': splits or {'train': f'0:{len(copied)}'},
                'data_path': _DATA,
                'video_path': _VIDEO if videos else None,
                'features': videos | declare(table, dataset.features),
            }
        )
