"""Writes a v3.0 copy of a LeRobot dataset, with subtasks. Videos are copied byte for byte."""

from __future__ import annotations

import contextlib
import functools
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from compgen_ros.annotations.lerobot import stats
from compgen_ros.annotations.lerobot.frames import declare, frame_table, has_measured_times
from compgen_ros.annotations.lerobot.store import PROVENANCE, subtasks
from compgen_ros.annotations.spreadsheet import Sheet, quote, write_number
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.lerobot.dataset import INFO, Dataset, json_lines, reading
from compgen_ros.sources.lerobot.source import EpisodeSource

_DATA = 'data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet'
_VIDEO = 'videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4'
_CHUNK = 1000
_REPLACED = ('data', 'videos', 'video', 'meta')
_REPLACED_META = ('episodes*', 'tasks.*', 'subtasks.parquet')
_TASK_COLUMN = {
    'name': 'task',
    'field_name': 'task',
    'pandas_type': 'unicode',
    'numpy_type': 'object',
    'metadata': None,
}
_PROVENANCE_HEADER = ['episode', 'start', 'end', 'sentence', 'outcome', 'source', 'confidence']


def dataset_to_copy(sources: Sequence[Source], out: Path) -> Dataset:
    """The one dataset that the sources are episodes of, if a copy of it may be made in `out`."""
    datasets = {s.dataset if isinstance(s, EpisodeSource) else None for s in sources}
    if len(datasets) != 1 or (dataset := datasets.pop()) is None:
        raise CompgenError(
            f'Subtasks go into one LeRobot dataset: name the folder that has {INFO}.'
        )
    if out.resolve().is_relative_to(dataset.root.resolve()):
        raise CompgenError(f'{out} is inside the dataset, which is never changed. Name another.')
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CompgenError(f'{out} exists, and is never overwritten. Name another.')
    return dataset


def write_annotated(labels: Mapping[Source, Sequence[Action]], out: Path) -> None:
    """Copy the whole dataset of these episodes. One without labels keeps the subtasks it has.

    The copy appears complete or not at all.
    """
    dataset = dataset_to_copy(list(labels), out)
    by_number = {source.episode: own for source, own in labels.items()}
    everything, sources, measured = Selection(tuple(dataset.cameras)), [], False
    for source in (EpisodeSource(dataset, entry, everything) for entry in dataset.episodes):
        try:
            source.check()
            with reading(source.entry.data):
                measured |= has_measured_times(source)
            sources.append(source)
        except CompgenError as error:
            source.warnings.add(f'{error} It is left out, and later episodes move up.')
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f'.{out.name}-', dir=out.parent) as work:
        with contextlib.closing(_Copy(dataset, Path(work) / 'copy', measured)) as copy:
            for source in tqdm(sources, 'copy', unit='episode'):
                copy.add(source, by_number.get(source.episode) or subtasks(source))
        copy.write_metadata()
        copy.root.replace(out)


class _Copy:
    """Files are shared by the same episodes as in the original, and are numbered afresh."""

    def __init__(self, dataset: Dataset, root: Path, measured: bool) -> None:
        self.root, self._dataset, self._measured = root, dataset, measured
        with reading(dataset.root / 'meta'):
            self._old_rows = {r['episode_index']: r for r in dataset.episode_rows(with_stats=True)}
        self._tasks = list(dict.fromkeys(text for _, text in sorted(dataset.tasks.items())))
        self._rows: dict[int, dict[str, Any]] = {}
        self._files: dict[str, dict[Path, int]] = {}
        self._features: dict[str, Any] = {}
        self._provenance = Sheet(_PROVENANCE_HEADER)
        self._frames = 0
        self._writers: dict[Path, pq.ParquetWriter] = {}

    def add(self, source: EpisodeSource, labels: Sequence[Action]) -> None:
        entry, number = source.entry, len(self._rows)

        def task_number(old: int | None) -> int:
            text = self._dataset.tasks.get(-1 if old is None else old, (*entry.tasks, '')[0])
            if text not in self._tasks:
                self._tasks.append(text)
            return self._tasks.index(text)

        with reading(entry.data):
            table = frame_table(
                source, labels, number, self._frames, functools.cache(task_number), self._measured
            )
        row = self._old_rows[entry.index] | {
            'episode_index': number,
            'tasks': [self._tasks[i] for i in table['task_index'].unique().to_pylist()],
            'length': len(table),
            'dataset_from_index': self._frames,
            'dataset_to_index': self._frames + len(table),
            'meta/episodes/chunk_index': 0,
            'meta/episodes/file_index': 0,
        }
        self._append(self._place('data', entry.data, _DATA, row), table)
        for key in set(source.cameras) & set(entry.videos):
            file, start = entry.videos[key]
            if not (target := self._place(f'videos/{key}', file, _VIDEO, row)).exists():
                shutil.copyfile(file, target)
            row[f'videos/{key}/from_timestamp'] = start
            row[f'videos/{key}/to_timestamp'] = start + len(table) / self._dataset.fps
        self._rows[entry.index], self._frames = row, self._frames + len(table)
        self._features = declare(table, self._dataset.info['features'])
        for label in labels:
            times = map(write_number, (label.start, label.end))
            said = [quote(label.description), label.outcome if label.description else '']
            cells = [
                str(number),
                *times,
                *said,
                quote(label.source),
                write_number(label.confidence),
            ]
            self._provenance.rows[len(self._provenance.rows)] = cells

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()

    def write_metadata(self) -> None:
        old, meta = self._dataset.root, self.root / 'meta'
        if not self._rows:
            raise CompgenError(f'No episode of {old} could be copied.')
        for folder, skipped in ((Path(), _REPLACED), (Path('meta'), _REPLACED_META)):
            _copy_others(old / folder, self.root / folder, skipped)
        if (path := old / 'meta/episodes_stats.jsonl').exists():
            with reading(path):
                self._add_stats({row['episode_index']: row['stats'] for row in json_lines(path)})
        (meta / 'episodes/chunk-000').mkdir(parents=True)
        with reading(old / 'meta'):
            episodes = pa.Table.from_pylist(list(self._rows.values()))
        pq.write_table(episodes, meta / 'episodes/chunk-000/file-000.parquet')
        tasks = pa.table({'task_index': range(len(self._tasks)), 'task': self._tasks})
        # lerobot reads the sentences as the index of a pandas frame.
        pandas = {'index_columns': ['task'], 'column_indexes': [], 'columns': [_TASK_COLUMN]}
        pq.write_table(
            tasks.replace_schema_metadata({'pandas': json.dumps(pandas)}), meta / 'tasks.parquet'
        )
        (self.root / PROVENANCE).write_bytes(self._provenance.to_bytes())
        (self.root / INFO).write_text(json.dumps(self._info(), indent=4) + '\n')

    def _place(self, stream: str, original: Path, template: str, row: dict[str, Any]) -> Path:
        """Where the copy of one of a stream's files goes. The episode's row is told."""
        files = self._files.setdefault(stream, {})
        chunk, file = divmod(files.setdefault(original, len(files)), _CHUNK)
        row[f'{stream}/chunk_index'], row[f'{stream}/file_index'] = chunk, file
        key = stream.removeprefix('videos/')
        path = self.root / template.format(chunk_index=chunk, file_index=file, video_key=key)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _append(self, path: Path, table: pa.Table) -> None:
        if path not in self._writers:
            if self._dataset.version != 'v3.0':
                self.close()
            self._writers[path] = pq.ParquetWriter(path, table.schema)
        self._writers[path].write_table(table)

    def _add_stats(self, by_episode: dict[int, stats.Stats]) -> None:
        kept = {index: by_episode[index] for index in self._rows if index in by_episode}
        for index, features in kept.items():
            for key, values in features.items():
                self._rows[index] |= {f'stats/{key}/{name}': v for name, v in values.items()}
        if pooled := stats.pooled(list(kept.values())):
            (self.root / 'meta/stats.json').write_text(json.dumps(pooled, indent=4) + '\n')

    def _info(self) -> dict[str, Any]:
        dataset, count = self._dataset, len(self._rows)
        old = {k: v for k, v in dataset.info.items() if k not in ('total_videos', 'total_chunks')}
        videos = {k: old['features'][k] for k in dataset.cameras if dataset.dtypes[k] == 'video'}
        same = count == old.get('total_episodes') and 'splits' in old
        return (
            {'robot_type': None, 'data_files_size_in_mb': 100, 'video_files_size_in_mb': 200}
            | old
            | {
                'codebase_version': 'v3.0',
                'fps': int(dataset.fps) if dataset.fps.is_integer() else dataset.fps,
                'total_episodes': count,
                'total_frames': self._frames,
                'total_tasks': len(self._tasks),
                'chunks_size': _CHUNK,
                'splits': old['splits'] if same else {'train': f'0:{count}'},
                'data_path': _DATA,
                'video_path': _VIDEO if videos else None,
                'features': videos | self._features,
            }
        )


def _copy_others(source: Path, target: Path, skipped: Sequence[str]) -> None:
    """Copy licences, notes and the like, but not their permissions, which may be read-only."""
    target.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if not any(map(entry.match, ('.*', *skipped))):
            if entry.is_dir():
                _copy_others(entry, target / entry.name, ())
            else:
                shutil.copyfile(entry, target / entry.name)
