"""A dataset's tables on disk. One episode's rows take the same time in a file of any length."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from compgen_ros.sources.base import CUT_SHORT, unreadable

Rows = range | np.ndarray
"""Positions of rows in a file."""

_lock = threading.RLock()  # The review page reads from several threads.


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name a dataset's file that is missing, damaged or not laid out as LeRobot's are."""
    try:
        yield
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        pa.ArrowException,
    ) as error:
        cause = CUT_SHORT if 'magic bytes' in str(error) else f'{type(error).__name__}: {error}'
        raise unreadable(path, cause) from error


def numbers(column: Any) -> np.ndarray:
    """A column as an array with one row for each frame, however its lists are nested."""
    count = len(column)
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    values = getattr(values, 'storage', values)
    while pa.types.is_nested(values.type):
        if values.null_count or len(values.value_lengths().unique()) > 1:
            raise ValueError('the rows of a column differ in length')
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).astype(float).reshape(count, -1 if count else 1)


class DataFile:
    """A Parquet file of frames. Its rows say which episode they belong to, and in which order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _lock, reading(path):
            status = path.stat()
            self._key = path, status.st_size, status.st_mtime_ns
            file = _reader(*self._key).file
            self.columns: list[str] = file.schema_arrow.names
            keys = [name for name in ('episode_index', 'frame_index') if name in self.columns]
            table, count = file.read(keys, use_threads=False), file.metadata.num_rows
            episodes, frames = (
                numbers(table[name])[:, 0] if name in keys else default
                for name, default in (
                    ('episode_index', np.full(count, -1)),
                    ('frame_index', np.arange(count)),
                )
            )
            order = np.argsort(episodes, kind='stable')
            self.takes: dict[int, list[Rows]] = {
                int(episodes[rows[0]]): _takes(rows, frames[rows])
                for rows in np.split(order, np.flatnonzero(np.diff(episodes[order])) + 1)
                if len(rows)
            }
            """Each episode's rows. One that was recorded again under its number has several."""

    def read(self, column: str, rows: Rows) -> pa.ChunkedArray:
        """A column's values in some rows."""
        if column not in self.columns:
            raise unreadable(self.path, f'it lacks the column {column}')
        with _lock, reading(self.path):
            return _reader(*self._key).read(column, rows)


def _takes(rows: np.ndarray, frames: np.ndarray) -> list[Rows]:
    if (steps := np.diff(frames)).min(initial=1) > 0 or not steps.any():
        parts = [rows]
    elif len(np.unique(frames)) == len(frames):
        parts = [rows[np.argsort(frames)]]
    else:
        parts = np.split(rows, np.flatnonzero(steps < 0) + 1)
    return [range(p[0], p[-1] + 1) if (np.diff(p) == 1).all() else p for p in parts]


class _Reader:
    """Keeps the file's footer, and each column's latest row group, which may hold many episodes."""

    def __init__(self, path: Path, *_version: int) -> None:
        self.file = pq.ParquetFile(path)
        groups = map(self.file.metadata.row_group, range(self.file.num_row_groups))
        self._starts = np.cumsum([0, *(group.num_rows for group in groups)])
        self._latest: dict[str, tuple[range, pa.ChunkedArray]] = {}

    def read(self, column: str, rows: Rows) -> pa.ChunkedArray:
        ends = [rows[0], rows[-1]] if isinstance(rows, range) else [rows.min(), rows.max()]
        first, last = self._starts.searchsorted(ends, 'right') - 1
        groups, values = self._latest.get(column, (range(0), None))
        if values is None or first not in groups or last not in groups:
            groups = range(first, last + 1)
            values = self.file.read_row_groups(groups, [column], use_threads=False)[column]
            self._latest[column] = groups, values
        offset = self._starts[groups[0]]
        if isinstance(rows, range):
            return values.slice(rows[0] - offset, len(rows))
        return values.take(rows - offset)


_reader = functools.lru_cache(maxsize=2)(_Reader)
