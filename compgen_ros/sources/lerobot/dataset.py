"""A LeRobot dataset's episodes, and where their files are.

A dataset states most things twice. Its rows and its videos are believed. The tables under meta/
only say where to look, and are checked against what is found there. The totals, shapes and codecs
in info.json are never used.
"""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.base import file_fingerprint, some_of
from compgen_ros.sources.lerobot.tables import DataFile, Rows, reading

INFO = 'meta/info.json'
_VERSIONS = ('v2.0', 'v2.1', 'v3.0')
EPISODE_NAME = re.compile(r'episode_(\d+)')


def is_dataset(path: Path) -> bool:
    """Whether a folder is the root of a dataset."""
    return (path / INFO).is_file()


@dataclass(frozen=True)
class Frames:
    """One episode's rows, in one data file or several."""

    parts: list[tuple[DataFile, Rows]]
    rivals: int = 0
    """How many earlier takes fit the table of episodes as well."""

    def __len__(self) -> int:
        return sum(len(rows) for _, rows in self.parts)

    @property
    def path(self) -> Path:
        """The file of the first."""
        return self.parts[0][0].path

    @property
    def columns(self) -> list[str]:
        """The columns that they really have."""
        return self.parts[0][0].columns

    def column(self, name: str) -> pa.ChunkedArray:
        """Its value in each frame."""
        return pa.chunked_array(
            [chunk for file, rows in self.parts for chunk in file.read(name, rows).chunks]
        )


class Dataset:
    """Opening one reads only meta/. No data file's rows are listed twice."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.faults: list[str] = []
        """What is wrong with it as a whole."""
        self.told: set[str] = set()
        """The warnings that one of its episodes has given for all."""
        self._files: dict[Path, DataFile | str] = {}
        self._located, self._info_file = functools.cache(self._locate), root / INFO
        with reading(root / INFO):
            self.info: dict[str, Any] = json.loads((root / INFO).read_bytes())
            self.version = 'v' + str(self.info['codebase_version']).removeprefix('v')
            if self.version not in _VERSIONS:
                raise CompgenError(
                    f'{root} is a LeRobot dataset of version {self.version}, but only '
                    f'{", ".join(_VERSIONS)} can be read.'
                )
            self.fps = float(self.info['fps'])
            if not 0 < self.fps < 1e6:
                raise ValueError(f'fps is {self.fps}')
            self.features: dict[str, Any] = self.info['features']
            self.dtypes = {key: str(spec['dtype']) for key, spec in self.features.items()}
            self.shares_files = '{episode_index' not in self.info['data_path']
            """Whether many episodes lie in one file, as in v3.0."""
        self.episode_tables = self._tables('episodes', 'meta/episodes/*/*.parquet')
        self._identity = repr(file_fingerprint([root / INFO, *self.episode_tables]))
        self.episodes: dict[int, dict[str, Any]] = dict(sorted(self._list_episodes().items()))
        """Each one's row in the table of episodes, without its statistics."""
        self.sentences = {kind: dict(self._sentences(kind)) for kind in ('task', 'subtask')}
        if not self.episodes:
            raise CompgenError(' '.join([f'The dataset {root} has no episodes.', *self.faults[:3]]))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process opens it once, rather than receive all of it with each episode."""
        return _reopen, (self.root, Path.cwd(), self._identity)

    @property
    def declared_cameras(self) -> list[str]:
        """Every key that info.json calls a video or an image."""
        return [key for key, dtype in self.dtypes.items() if dtype in ('video', 'image')]

    @functools.cached_property
    def cameras(self) -> list[str]:
        """The declared cameras that have pictures."""
        return [
            key
            for key in self.declared_cameras
            if self.dtypes[key] == 'image'
            or self.videos(key)
            or any(self.listed_file(episode, key).exists() for episode in self.episodes)
        ]

    def videos(self, camera: str) -> list[Path]:
        """A camera's files on disk, in the order of their numbers."""
        return [file for file in self._on_disk if _shows(file, camera)]

    def listed_file(self, episode: int, camera: str = '') -> Path:
        """Where the tables put an episode's rows, or else a camera's video of it."""
        row, stream = self.episodes.get(episode, {}), f'videos/{camera}' if camera else 'data'
        with reading(self._info_file):
            chunk = episode // max(1, int(self.info.get('chunks_size') or 1000))
            usual = (0, 0) if self.shares_files else (chunk, episode)
            name = (self.info.get('video_path' if camera else 'data_path') or stream).format(
                episode_index=episode,
                episode_chunk=chunk,
                chunk_index=int(row.get(f'{stream}/chunk_index') or usual[0]),
                file_index=int(row.get(f'{stream}/file_index') or usual[1]),
                video_key=camera,
            )
            return self._located(name, camera)

    def _locate(self, name: str, camera: str) -> Path:
        """Folders get renamed, and chunks filled to another size, while the template stays."""
        if Path(name).is_absolute() or '..' in Path(name).parts:
            raise ValueError(f'a path leads out of the dataset, to {name}')
        if (path := self.root / name).exists():
            return path
        alike = [
            file
            for file in self._by_name.get(path.name, ())
            if (not camera or _shows(file, camera))
            and (not self.shares_files or file.parent.name == path.parent.name)
        ]
        return alike[0] if len(alike) == 1 else path

    def frames(self, episode: int) -> Frames:
        """An episode's rows: in a file of its own whatever they are numbered, or else anywhere."""
        path, length = self.listed_file(episode), self.episodes[episode].get('length')
        listed = self._data_file(path)
        found = [] if isinstance(listed, str) else self._takes(listed, episode)
        if self.shares_files and length not in [len(rows) for _, rows in found]:
            found = [
                take for f in self._holders.get(episode, ()) for take in self._takes(f, episode)
            ]
        if not found:
            if isinstance(listed, str):
                raise CompgenError(listed)
            held = some_of(list(listed.takes)) or 'no episode'
            raise CompgenError(
                f'The table of episodes puts episode {episode} in {path}, but the episode_index of '
                f'its rows is {held}.'
            )
        if len(found) == 1 or sum(len(rows) for _, rows in found) == length:
            return Frames(found)
        if fitting := [take for take in found if len(take[1]) == length]:
            return Frames(fitting[-1:], len(fitting) - 1)
        raise CompgenError(
            f'Episode {episode} is stored {len(found)} times in {found[-1][0].path}, and never '
            f'with the length {length} that the table of episodes gives.'
        )

    def _sentences(self, kind: str) -> Iterator[tuple[float, str]]:
        """The table of tasks or subtasks, whose text may be in the column of pandas' index."""
        for file in self._tables(f'{kind}s', f'meta/{kind}s.parquet'):
            for row in self.rows(file):
                index, text = row.get(f'{kind}_index'), row.get(kind, row.get('__index_level_0__'))
                if isinstance(text, str) and isinstance(index, int | float):
                    yield index, text

    def rows(self, file: Path) -> Iterator[dict[str, Any]]:
        """The readable rows of a table under meta/, without statistics. Damage joins `faults`."""
        try:
            with reading(file):
                if file.suffix == '.parquet':
                    table = pq.ParquetFile(file)
                    names = [n for n in table.schema_arrow.names if not n.startswith('stats/')]
                    yield from table.read(names, use_threads=False).to_pylist()
                    return
                lines = file.read_bytes().splitlines()
        except CompgenError as error:
            self.faults.append(str(error))
            return
        damaged = []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    with reading(file):
                        row = dict(json.loads(line))
                    yield row
            except CompgenError as error:
                damaged.append(f'{error} That is line {number}.')
        self.faults += damaged[:1]

    def _tables(self, name: str, pattern: str) -> list[Path]:
        """A table's files in the form of its version, or else in the other form."""
        forms = [f'meta/{name}.jsonl', pattern][:: -1 if self.shares_files else 1]
        found = (
            sorted(f for f in self.root.glob(p) if f.name[0] != '.' and f.exists()) for p in forms
        )
        return next(filter(None, found), [])

    def _list_episodes(self) -> dict[int, dict[str, Any]]:
        """A later row replaces an earlier one. If the table is damaged, the data make up for it."""
        self.episodes, repeated = {}, []
        for file in self.episode_tables:
            for row in self.rows(file):
                try:
                    with reading(file):
                        if self.episodes.get(number := int(row['episode_index']), row) != row:
                            repeated.append(number)
                        self.episodes[number] = row
                except CompgenError as error:
                    self.faults.append(str(error))
        if not self.episodes and not self.faults:
            self.faults.append(f'{self.root} has no table of episodes under meta/.')
        damaged, used = bool(self.faults), set(map(self.listed_file, self.episodes))
        others = [file for file in self._data_on_disk if file not in used]
        if self.shares_files and (damaged or others):
            stored = set(self._holders)
            self.faults += [fault for f in others if isinstance(fault := self._data_file(f), str)]
        else:
            stored = {int(n[1]) for file in others if (n := EPISODE_NAME.fullmatch(file.stem))}
        if unlisted := sorted(stored - set(self.episodes) - {-1}):
            self.faults.append(
                f'{self.root}/data has episodes that the table of episodes does not list: '
                f'{some_of(unlisted)}. They are {"read all the same" if damaged else "left out"}.'
            )
        if repeated:
            self.faults.append(
                f'{self.root}: the table of episodes has differing rows for episode '
                f'{some_of(repeated)}. The last of each is read.'
            )
        return self.episodes | {episode: {} for episode in unlisted if damaged}

    def _takes(self, file: DataFile, episode: int) -> list[tuple[DataFile, Rows]]:
        own = not self.shares_files and len(file.takes) == 1
        takes = next(iter(file.takes.values())) if own else file.takes.get(episode, [])
        return [(file, rows) for rows in takes]

    def _data_file(self, path: Path) -> DataFile | str:
        """The file, or why it cannot be read."""
        if path not in self._files:
            try:
                self._files[path] = DataFile(path)
            except CompgenError as error:
                self._files[path] = str(error)
        return self._files[path]

    @functools.cached_property
    def _holders(self) -> dict[int, list[DataFile]]:
        """The files that have rows of each episode."""
        holders: dict[int, list[DataFile]] = {}
        for file in map(self._data_file, self._data_on_disk):
            if not isinstance(file, str):
                for episode in file.takes:
                    holders.setdefault(episode, []).append(file)
        return holders

    @property
    def _data_on_disk(self) -> list[Path]:
        return [file for file in self._on_disk if file.suffix == '.parquet']

    @functools.cached_property
    def _on_disk(self) -> list[Path]:
        folders = {'data', 'videos', 'video'}
        patterns = [
            f'{folder}/{below}[!.]*.*' for folder in folders for below in ('', '*/', '*/*/')
        ]
        files = (f for pattern in patterns for f in self.root.glob(pattern) if not f.is_dir())
        return sorted(files, key=lambda file: re.sub(r'\d+', lambda n: n[0].zfill(12), str(file)))

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        named: dict[str, list[Path]] = {}
        for file in self._on_disk:
            named.setdefault(file.name, []).append(file)
        return named


def _shows(file: Path, camera: str) -> bool:
    return not {camera, camera.rpartition('.')[2]}.isdisjoint(file.parts[-3:-1])


@functools.lru_cache(maxsize=4)
def _reopen(root: Path, *_identity: object) -> Dataset:
    return Dataset(root)
