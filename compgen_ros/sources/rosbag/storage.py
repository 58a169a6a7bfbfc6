"""Reads single storage files (MCAP, sqlite3, ROS 1) as far as they go, and never writes to them."""

from __future__ import annotations

import contextlib
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import zstandard
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.summary import Summary

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.rosbag import ros1
from compgen_ros.sources.rosbag.ordering import Raw

ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
_MCAP_MAGIC = b'\x89MCAP'
_SQLITE_MAGIC = b'SQLite format 3'

Warn = Callable[[str], None]


@dataclass
class Topic:
    """A topic's message type, and how many messages it has."""

    type: str
    count: int


def list_topics(path: Path, warn: Warn) -> tuple[dict[str, Topic], int]:
    """Take the topics from the file's index, or count them where that is missing.

    With them come the nanoseconds by which `read` may go back in time.
    """
    with _unpacked(path) as (plain, magic), contextlib.suppress(sqlite3.DatabaseError):
        if magic.startswith(_MCAP_MAGIC):
            with plain.open('rb') as file:
                if (summary := _mcap_index(file)) and summary.statistics:
                    return _mcap_topics(summary), 0
        elif magic.startswith(_SQLITE_MAGIC):
            with _database(plain) as database:
                rows = database.execute(
                    'SELECT name, type, coalesce(n, 0) FROM topics LEFT JOIN (SELECT topic_id, '
                    'count(*) AS n FROM messages GROUP BY topic_id) ON topics.id = topic_id'
                )
                return {str(name): Topic(str(kind), count) for name, kind, count in rows}, 0
    counts: Counter[tuple[str, str]] = Counter()
    latest = disorder = 0
    for raw in read(path, None, warn):
        counts[raw.topic, raw.type] += 1
        latest, disorder = max(latest, raw.time), max(disorder, latest - raw.time)
    return {name: Topic(kind, count) for (name, kind), count in counts.items()}, disorder


def read(path: Path, topics: Collection[str] | None, warn: Warn, start: int = 0) -> Iterator[Raw]:
    """Yield the messages of some topics, or of all, from a log time in nanoseconds on.

    Warn if the file breaks off.
    """
    with _unpacked(path) as (plain, magic):
        readers = {_MCAP_MAGIC: _read_mcap, _SQLITE_MAGIC: _read_sqlite, ros1.MAGIC: _read_ros1}
        reader = next((r for start, r in readers.items() if magic.startswith(start)), None)
        if reader is None:
            what = 'is not MCAP, sqlite3 or a ROS 1 bag' if magic else 'is empty'
            raise CompgenError(f'{path} {what}.')
        try:
            yield from reader(plain, topics, start)
        except Exception as error:  # each library has many ways to trip over damage
            warn(
                f'{path} is cut short or damaged ({type(error).__name__}); using the messages '
                'before that point.'
            )


@contextlib.contextmanager
def _unpacked(path: Path) -> Iterator[tuple[Path, bytes]]:
    """Give the file and its first bytes; one compressed as a whole is unpacked to a temporary."""
    with path.open('rb') as file:
        magic = file.read(16)
    if not magic.startswith(ZSTD_MAGIC):
        yield path, magic
        return
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / 'unpacked'
        with (
            path.open('rb') as source,
            plain.open('wb') as target,
            contextlib.suppress(zstandard.ZstdError),  # the reader then finds it cut short
        ):
            zstandard.ZstdDecompressor().copy_stream(source, target)
        with plain.open('rb') as file:
            magic = file.read(16)
        yield plain, magic


def _mcap_index(file: IO[bytes]) -> Summary | None:
    try:
        summary = SeekingReader(file).get_summary()
    except Exception:  # whatever is wrong at the end, the file can be read from its start
        return None
    return summary if summary and summary.chunk_indexes and summary.channels else None


def _mcap_topics(summary: Summary) -> dict[str, Topic]:
    counts = summary.statistics.channel_message_counts if summary.statistics else {}
    topics: dict[str, Topic] = {}
    for number, channel in summary.channels.items():
        schema = summary.schemas.get(channel.schema_id)
        topic = topics.setdefault(
            channel.topic, Topic(_ros2_name(schema.name) if schema else '', 0)
        )
        topic.count += counts.get(number, 0)
    return topics


def _ros2_name(kind: str) -> str:
    return kind.replace('/', '/msg/') if kind.count('/') == 1 else kind


def _read_mcap(path: Path, topics: Collection[str] | None, start: int) -> Iterator[Raw]:
    with path.open('rb') as file:
        indexed = _mcap_index(file) is not None
        file.seek(0)
        reader = (SeekingReader if indexed else NonSeekingReader)(file, validate_crcs=True)
        # Without an index, sorting by time would hold the whole file in memory.
        found = reader.iter_messages(topics, starting_at=start, log_time_order=indexed)
        for schema, channel, message in found:
            kind = _ros2_name(schema.name) if schema else ''
            from_ros1 = channel.message_encoding == 'ros1'
            yield Raw(channel.topic, kind, message.log_time, message.data, from_ros1)


@contextlib.contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    with contextlib.ExitStack() as stack:
        address = f'{path.resolve().as_uri()}?immutable=1'
        log = path.with_name(f'{path.name}-wal')
        if log.exists() and log.stat().st_size:
            # Reading the write-ahead log changes files, so it is done on copies.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for source in (path, log):
                shutil.copyfile(source, folder / source.name)
            address = (folder / path.name).as_uri()
        database = stack.enter_context(contextlib.closing(sqlite3.connect(address, uri=True)))
        database.execute('PRAGMA writable_schema = ON')  # lets a file that is cut short open
        yield database


def _read_sqlite(path: Path, topics: Collection[str] | None, start: int) -> Iterator[Raw]:
    with _database(path) as database:
        rows = database.execute('SELECT id, name, type FROM topics')
        wanted = {n: (name, kind) for n, name, kind in rows if topics is None or name in topics}
        try:
            database.execute('SELECT max(timestamp), max(id) FROM messages').fetchall()
            order = 'timestamp, id'
        except sqlite3.DatabaseError:
            order = 'id'  # the index on time may be in the lost part
        since = f'AND timestamp >= {start:d}' if start else ''
        for number, time, data in database.execute(
            f'SELECT topic_id, timestamp, data FROM messages '
            f'WHERE topic_id IN ({",".join("?" * len(wanted))}) {since} ORDER BY {order}',
            list(wanted),
        ):
            yield Raw(*wanted[number], int(time), bytes(memoryview(data)))


def _read_ros1(path: Path, topics: Collection[str] | None, start: int) -> Iterator[Raw]:
    for topic, kind, time, data in ros1.read(path):
        if time >= start and (topics is None or topic in topics):
            yield Raw(topic, _ros2_name(kind), time, data, ros1=True)
