"""The label file while it is being edited, perhaps by several tabs and programs at once."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import itertools
import math
import os
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.annotations.label_table import LabelTable, Row
from compgen_ros.core.action import DELETED, MODEL_LABELLED, NOTHING
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.language.vocabulary import check_length, normalise
from compgen_ros.sources.base import Source
from compgen_ros.web.server import ConflictError


def is_label(row: Row) -> bool:
    """Whether a person has given or accepted a row's sentence."""
    return bool(row.description) and row.source != MODEL_LABELLED


def is_action(row: Row) -> bool:
    """Whether a row stands for an action, and not for the lack of one."""
    return bool(row.description) or row.source != DELETED


def _key(row: Row) -> tuple[object, ...]:
    times = (None if time is None else round(time, 4) for time in (row.start, row.end))
    return row.recording, *times, row.description, row.failed, row.source


class Labels:
    """Each edit is checked against the file as it is now, and is on disk when `edit` returns."""

    def __init__(self, path: Path, sources: Sequence[Source]) -> None:
        self.path, self._sources = path, sources
        self._numbers = {source: number for number, source in enumerate(sources)}
        self.problem = self.notice = ''
        self.lost: list[Row] = []
        """Labels that another program's latest change removed."""
        self.rows: list[Row] = []
        self._seen: tuple[int, ...] = ()
        self._contents = b''
        if not path.exists() or not path.stat().st_size:
            path.parent.mkdir(parents=True, exist_ok=True)
            LabelTable(path, sources, new=True).save([])
        self._read()

    def refresh(self) -> bool:
        """Take in what another program has saved. Return whether anything changed."""
        if self._signature() == self._seen:
            return False
        before, contents = self.rows, self._contents
        try:
            self._read()
        except (CompgenError, OSError) as error:
            self._seen, self.problem = self._signature(), str(error)
            if not self.path.exists():
                self._write(contents)
                self.problem, self.notice = '', f'{self.path} had gone, and is written again.'
            return True
        self.problem, kept = '', set(map(_key, self.rows))
        lost = [row for row in before if is_label(row) and _key(row) not in kept]
        if lost or kept != set(map(_key, before)):
            self.lost = [dataclasses.replace(row, number=0) for row in lost if row.recording]
            self.notice = f'Another program changed {self.path.name} at {time.strftime("%X")}.'
        if lost:
            copy = self.path.with_name(f'{self.path.name}.{time.strftime("%Y%m%d-%H%M%S")}.bak')
            with contextlib.suppress(OSError):
                if not copy.exists():
                    replace_file(copy, contents)
                self.notice += (
                    f' It changed or removed {len(lost)} of the labels; the file as it was is '
                    f'kept in {copy.name}.'
                )
        return True

    def edit(self, remove: Sequence[Row], add: Sequence[Row]) -> None:
        """Replace rows, unless they have changed meanwhile or the new ones would overlap others."""
        with self._locked():
            self.refresh()
            if self.problem:
                raise ConflictError(f'{self.path.name} cannot be read, and is left as it is.')
            gone = Counter(map(_key, remove))
            rows: list[Row] = []
            places: dict[tuple[object, ...], int] = {}
            for row in self.rows:
                if gone[key := _key(row)] > 0:
                    gone[key] -= 1
                    places[key[:2]] = places[key[0], 'end', key[2]] = len(rows)
                else:
                    rows.append(row)
            if gone.total():
                raise ConflictError(
                    'That action was changed in another tab or program. It now shows as saved.'
                )
            if len(self.fitting(add, rows)) < len(add):
                raise ConflictError('It would overlap an action that is saved already.')
            after = defaultdict(list)  # A changed row stays where it was.
            for row in add:
                key = _key(row)
                after[places.get(key[:2], places.get((key[0], 'end', key[2]), len(rows)))].append(
                    row
                )
            rows = [row for i in range(len(rows) + 1) for row in (*after[i], *rows[i : i + 1])]
            self._write(self._table.to_bytes(rows))
            self.rows = rows

    def fitting(self, new: Sequence[Row], old: Sequence[Row]) -> list[Row]:
        """Those of the `new` rows that overlap neither an action among the `old` nor each other."""
        concerned = {row.recording for row in new}
        spans = defaultdict(list)
        for place, row in (*zip(itertools.repeat(-1), old), *enumerate(new)):
            if row.recording in concerned and is_action(row):
                span = row.annotation()
                spans[row.recording].append((span.start, span.end, place))
        clashing = set()
        for some in spans.values():
            reached, holder = -math.inf, -1
            for start, end, place in sorted(some):
                if start < reached - 1e-5:
                    clashing |= {place, holder}
                reached, holder = max((reached, holder), (end, place))
        return [row for place, row in enumerate(new) if place not in clashing]

    def as_json(self, row: Row) -> dict[str, Any]:
        """A row for the page. `extra` lets a changed row keep the user's own columns."""
        span = row.annotation()
        return {
            'recording': self._numbers[row.recording] if row.recording else None,
            'start': span.start,
            'end': span.end,
            'whole': row.end is None,
            'sentence': row.description,
            'failed': row.failed,
            'source': row.source,
            'confidence': row.confidence,
            'extra': {self._edition: row.number} if row.number else {},
        }

    def from_json(self, rows: object) -> list[Row]:
        """Undo `as_json` for a list of rows, and refuse what is no such list."""
        try:
            if not isinstance(rows, list):
                raise TypeError('it is no list')
            return [self._parse(row) for row in rows]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise CompgenError(f'The rows are not understood: {error!r}.') from error

    def _parse(self, row: Mapping[str, Any]) -> Row:
        number, start, end = row['recording'], float(row['start']), float(row['end'])
        if number not in range(len(self._sources)):
            raise CompgenError(f'There is no recording {number}.')
        if not -math.inf < round(start, 4) < round(end, 4) < math.inf:
            raise CompgenError('An action must end after it starts.')
        recording, source = self._sources[number], row.get('source', '').strip()
        whole = row.get('whole') and recording.duration is not None
        sentence = check_length(normalise(row['sentence']))
        if '\0' in (text := sentence + source) or text.encode(errors='ignore').decode() != text:
            raise CompgenError('The sentence has a character that a CSV file cannot hold.')
        sure = None if row.get('confidence') is None else float(row['confidence'])
        return Row(
            recording,
            None if whole else round(start, 4),
            None if whole else round(end, 4),
            sentence,
            bool(row.get('failed')) and sentence not in ('', NOTHING),
            source,
            sure if sure is not None and math.isfinite(sure) else None,
            int(row.get('extra', {}).get(self._edition, 0)),
        )

    def _read(self) -> None:
        seen = self._signature()
        table = LabelTable(self.path, self._sources)
        self._table, self._seen, self._contents = table, seen, self.path.read_bytes()
        self.rows, self._edition = table.rows, secrets.token_hex(3)

    def _write(self, contents: bytes) -> None:
        try:
            replace_file(self.path.resolve(), contents)
        except OSError as error:
            raise CompgenError(f'Cannot write {self.path}: {error.strerror}.') from error
        self._seen, self._contents = self._signature(), contents

    def _signature(self) -> tuple[int, ...]:
        try:
            status = self.path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep out another `review` of the same file. The file is replaced, so lock its folder."""
        folder = os.open(self.path.resolve().parent, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # NFS locks no folders
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)
