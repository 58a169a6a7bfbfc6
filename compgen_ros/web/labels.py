"""The label file while it is being edited, perhaps by several tabs and programs at once."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.annotations.table import LabelTable, read_sentence
from compgen_ros.core.action import DELETED, OUTCOMES, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.formats.schema import validate
from compgen_ros.sources.base import Source
from compgen_ros.web.server import ConflictError

_SENT = {'start', 'end', 'description', 'verbatim', 'outcome', 'source', 'confidence', 'reason'}
_SENT |= {'instruction', 'columns'}


def is_action(row: Action) -> bool:
    """Whether a row stands for an action, and not for the lack of one."""
    return bool(row.description) or row.source != DELETED


def _key(row: Action) -> tuple[object, ...]:
    times = round(row.start, 4), round(row.end, 4)
    return row.recording, *times, row.description, row.outcome, row.source


def overlapping(new: Sequence[Action], old: Sequence[Action]) -> Iterator[tuple[Action, Action]]:
    """Each of the `new` rows with each of the `old` that it overlaps."""
    marked = [(row, True) for row in new] + [(row, False) for row in old if new]
    running: list[tuple[Action, bool]] = []
    for row, is_new in sorted(marked, key=lambda each: (each[0].recording, each[0].start)):
        running = [
            (a, n) for a, n in running if a.recording == row.recording and a.end > row.start + 1e-4
        ]
        yield from ((row, a) if is_new else (a, row) for a, n in running if n != is_new)
        running.append((row, is_new))


def clear_of(new: Sequence[Action], old: Sequence[Action]) -> list[Action]:
    """Those of the `new` rows that overlap none of the `old`."""
    blocked = {row for row, _ in overlapping(new, old)}
    return [row for row in new if row not in blocked]


class Labels:
    """Each edit is checked against the file as it is now, and is on disk when `edit` returns."""

    def __init__(self, path: Path, sources: Sequence[Source]) -> None:
        self.path, self._sources = path, sources
        self.numbers = {source.name: number for number, source in enumerate(sources)}
        self.problem = self.notice = ''
        self.lost: list[Action] = []
        """Labels that other programs have changed or removed, until they are back or dismissed."""
        self.changes = 0
        self.rows: list[Action] = []
        self._backups: list[str] = []
        self._seen: tuple[int, ...] = ()
        self._contents = b''
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            LabelTable(path, sources, new=True).save([])
        self._read(new=not path.stat().st_size)

    def refresh(self) -> bool:
        """Take in what another program has saved. Return whether anything changed."""
        if self._signature() == self._seen:
            return False
        before, contents = self.rows, self._contents
        try:
            if not self.path.exists():
                self._write(contents)
                self.notice = f'{self.path} had gone, and is written again.'
            self._read()
        except (CompgenError, OSError) as error:
            self._seen, self.problem = self._signature(), str(error)
            return True
        self.problem, kept = '', set(map(_key, self.rows))
        if kept == set(map(_key, before)):
            return True
        lost = [row for row in before if row.is_label and _key(row) not in kept]
        self.lost = [row for row in self.lost + clear_of(lost, self.lost) if _key(row) not in kept]
        self.changes += 1
        self.notice = f'Another program changed {self.path.name} at {time.strftime("%X")}.'
        copy = self.path.with_name(f'{self.path.name}.{time.strftime("%Y%m%d-%H%M%S")}.bak')
        if lost and not copy.exists():
            with contextlib.suppress(OSError):
                copy.touch(self.path.stat().st_mode & 0o777 | 0o200)
                replace_file(copy, contents)
                self._backups.append(copy.name)
        if self.lost:
            self.notice += f' {len(self.lost)} of the labels have been changed or removed.'
            if self._backups:
                self.notice += f' The file as it was is kept in {", ".join(self._backups)}.'
        return True

    def dismiss(self) -> None:
        """Let other programs' changes stand."""
        self.lost, self.notice, self._backups = [], '', []

    def edit(self, remove: Sequence[Action], add: Sequence[Action]) -> None:
        """Replace rows, unless they have changed meanwhile or the new ones would overlap others."""
        with self._locked():
            self.refresh()
            if self.problem:
                raise CompgenError(f'{self.path.name} cannot be read, and is left as it is.')
            present = defaultdict(list)
            for row in self.rows:
                present[_key(row)].append(row)
            try:
                gone = {seen: present[_key(seen)].pop(0) for seen in remove}
            except IndexError:
                raise ConflictError('That action was changed in another tab or program.') from None
            kept = sorted((row for rows in present.values() for row in rows), key=lambda r: r.row)
            others, were, will = ([*filter(is_action, rows)] for rows in (kept, remove, add))
            already = {other for _, other in overlapping(were, others)}
            for _, other in overlapping(will, others):
                if other not in already:
                    raise ConflictError(f'It would overlap row {other.row} of {self.path.name}.')
            origins = dict(reversed([*overlapping(add, remove)]))
            added = [
                _in_place_of(r, origins[r], gone[origins[r]]) if r in origins else r for r in add
            ]
            self._write(self._table.to_bytes([*kept, *added]))
            self._read()
            self.changes += 1
            if self.lost and not (rest := clear_of(self.lost, add)):
                self.dismiss()
            elif self.lost:
                self.lost = rest

    def to_json(self, row: Action) -> dict[str, Any]:
        """For the page, which calls a recording by its number."""
        values = {name: value for name, value in row.to_json().items() if name in _SENT}
        return values | {'recording': self.numbers[row.recording]}

    def from_json(self, rows: Sequence[dict[str, Any]]) -> list[Action]:
        """Undo `to_json` for a list of rows, as the file would give them back."""
        sent = [{name: row[name] for name in _SENT if name in row} for row in rows]
        numbers = (row.get('recording', -1) for row in rows)
        return list(map(self._checked, validate(list[Action], sent, 'A row is wrong'), numbers))

    def _checked(self, row: Action, number: int) -> Action:
        if number not in range(len(self._sources)):
            raise CompgenError(f'There is no recording {number}.')
        source = self._sources[int(number)]
        if not -math.inf < round(row.start, 4) < round(row.end, 4) < math.inf:
            raise CompgenError('An action must end after it starts.')
        if row.outcome not in OUTCOMES:
            raise CompgenError(f'There is no outcome "{row.outcome}".')
        if (
            '\0' in (text := row.verbatim or row.description)
            or text != text.encode(errors='ignore').decode()
        ):
            raise CompgenError('The sentence has a character that a CSV file cannot hold.')
        if text and not read_sentence(text):
            raise CompgenError(f'"{text}" would be read as no sentence.')
        if source.is_whole(row):
            row = row.replace(start=0.0, end=source.duration)
        return row.replace(
            description=read_sentence(text),
            verbatim=text,
            recording=source.name,
            episode=source.episode,
        )

    def _read(self, new: bool = False) -> None:
        seen = self._signature()
        table = LabelTable(self.path, self._sources, new)
        self._table, self._seen, self._contents = table, seen, self.path.read_bytes()
        self.rows = table.actions

    def _write(self, contents: bytes) -> None:
        try:
            replace_file(self.path.resolve(), contents)
        except OSError as error:
            raise CompgenError(f'Cannot write {self.path}: {error.strerror}.') from error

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


def _in_place_of(row: Action, seen: Action, actual: Action) -> Action:
    """A row takes the place of the one that it replaces, and its cells that the page never saw."""
    names = {*seen.columns, *actual.columns}
    newer = {
        n: actual.columns.get(n, '') for n in names if seen.columns.get(n) != actual.columns.get(n)
    }
    return row.replace(row=actual.row, columns={**row.columns, **newer})
