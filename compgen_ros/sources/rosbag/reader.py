"""Finds bags and streams their messages, from the storage files: metadata.yaml only checks them."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import zstandard

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Warnings
from compgen_ros.core.text_files import read_yaml
from compgen_ros.sources.messages import deserialise
from compgen_ros.sources.rosbag import storage
from compgen_ros.sources.rosbag.ordering import in_order
from compgen_ros.sources.rosbag.splits import STORAGE_NAME, recordings, split_of

_MAX_MESSAGE = 256 << 20


class Record(NamedTuple):
    """A decoded message."""

    topic: str
    time: float
    """When it was logged, in seconds."""
    message: Any


class Bag:
    """One recording: a storage file, or the numbered splits of one."""

    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        self.path = path
        self.files = list(files)
        self.warnings = Warnings()
        self._disorder: dict[Path, int] = {}

    @functools.cached_property
    def topics(self) -> dict[str, storage.Topic]:
        """Raises if no storage file can be read."""
        topics: dict[str, storage.Topic] = {}
        problems = {}
        for file in self.files:
            try:
                found, self._disorder[file] = storage.list_topics(file, self.warnings.add)
                for name, topic in found.items():
                    topics.setdefault(name, storage.Topic(topic.type, 0)).count += topic.count
            except (CompgenError, OSError) as error:
                problems[file] = str(error)
        if len(problems) == len(self.files):
            raise CompgenError(' '.join(problems.values()) or f'{self.path} has no storage file.')
        self._check_splits()
        for file, problem in problems.items():
            self.files.remove(file)
            self.warnings.add(f'{problem} Skipping that file.')
        count = sum(topic.count for topic in topics.values())
        if self.path.is_dir():
            self._check_metadata(count)
        if not count:
            self.warnings.add(f'{self.path} is empty: it holds no messages.')
        return topics

    def read(
        self, topics: Collection[str], start: float | None = None
    ) -> Generator[Record, None, None]:
        """Stream the decoded messages of some topics: all, or those logged from `start` on."""
        expected = {name: self.topics[name].count * (start is None) for name in topics}
        first = 0 if start is None else round(start * 1e9)
        counts: Counter[str] = Counter()
        for file in self.files:
            stored = storage.read(file, topics, self.warnings.add, first)
            for raw in in_order(stored, self._disorder[file]):
                try:
                    message = deserialise(_unpack(raw.data), raw.type, raw.ros1)
                except (CompgenError, zstandard.ZstdError):
                    continue  # counted below
                counts[raw.topic] += 1
                yield Record(raw.topic, raw.time * 1e-9, message)
        for name, count in expected.items():
            if counts[name] < count:
                self.warnings.add(
                    f'{self.path}: only {counts[name]} of the {count} messages on {name} are '
                    'readable; the others are damaged.'
                )

    def _check_splits(self) -> None:
        numbers = [split_of(file).number for file in self.files]
        if len(numbers) > 1 and numbers[-1] - numbers[0] < 10_000:
            missing = sorted(set(range(numbers[0], numbers[-1])) - set(numbers))
            if missing:
                self.warnings.add(f'{self.path} lacks split number {", ".join(map(str, missing))}.')

    def _check_metadata(self, count: int) -> None:
        if (claims := _metadata(self.path)) is None:
            self.warnings.add(
                f'{self.path} has no usable metadata.yaml; reading its files directly.'
            )
            return
        listed, claimed, names_storage = claims
        if not names_storage:
            self.warnings.add(
                f'{self.path}: metadata.yaml names no storage; reading its files directly.'
            )
        present = {file.name.removesuffix('.zstd') for file in self.path.iterdir()}
        if absent := [name for name in listed if name.removesuffix('.zstd') not in present]:
            self.warnings.add(f'{self.path} lacks {", ".join(absent)}, which metadata.yaml lists.')
        if count < claimed:
            self.warnings.add(
                f'{self.path} holds {count} messages, but metadata.yaml claims {claimed}.'
            )


def _unpack(data: bytes) -> bytes:
    if data[:4] != storage.ZSTD_MAGIC:
        return data
    return zstandard.ZstdDecompressor().stream_reader(data).read(_MAX_MESSAGE)


def _metadata(folder: Path) -> tuple[list[str], int, bool] | None:
    """The files that metadata.yaml lists, its count of messages, and whether it names a storage."""
    try:
        claims = read_yaml(folder / 'metadata.yaml')['rosbag2_bagfile_information']
        listed = [Path(name).name for name in claims['relative_file_paths']]
        return listed, int(claims['message_count']), bool(claims.get('storage_identifier'))
    except (CompgenError, OSError, LookupError, TypeError, ValueError, OverflowError):
        return None


def find_bags(path: Path) -> Iterator[Bag]:
    """The bags in one folder, or the one that a storage file is."""
    if path.is_file():
        yield from find_bags(path.parent) if path.name == 'metadata.yaml' else [Bag(path, [path])]
        return
    stored = []
    for entry in sorted(path.glob('[!.]*')):
        # Playing a compressed bag leaves an unpacked twin beside each file.
        twin = entry.suffix != '.zstd' and entry.with_name(f'{entry.name}.zstd').exists()
        if entry.is_file() and STORAGE_NAME.fullmatch(entry.name) and not twin:
            stored.append(entry)
    claims = _metadata(path) if len(stored) != 1 else None
    groups = recordings(stored, claims[0] if claims else ())
    for files in groups:
        is_rosbag2 = len(groups) == 1 and '.bag' not in files[0].suffixes[-1:]
        yield Bag(path if is_rosbag2 else files[0], files)
    if claims and not groups:
        yield Bag(path, [])
