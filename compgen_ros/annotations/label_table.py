"""The rows of a label file, which can be changed and written back with nothing else lost."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from compgen_ros.annotations import spreadsheet
from compgen_ros.annotations.recording_names import RecordingNames
from compgen_ros.annotations.spreadsheet import Sheet, read_number, write_number
from compgen_ros.core.action import FAILED, IDLE, NOTHING, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.language.vocabulary import check_length, normalise
from compgen_ros.sources.base import Source

FORMAT_VERSION = 2
"""Format 1 has no failures, videos or episodes. A file that needs none of them is still that."""

_NEW_HEADER = ('action', 'start', 'end', 'sentence', 'source')
_COLUMNS = (*_NEW_HEADER, 'bag', 'file', 'episode', 'outcome', 'confidence', 'format')
_OUTCOMES = {'success': SUCCEEDED, 'failure': FAILED, 'fail': FAILED, '': SUCCEEDED}


@dataclass(frozen=True)
class Row:
    """One action. With no times it is a whole video or episode; with no sentence, unlabelled."""

    recording: Source | None
    """None if the row is about a recording that was not given."""
    start: float | None = None
    end: float | None = None
    description: str = ''
    failed: bool = False
    source: str = ''
    """Who gave the sentence: `bag`, `dataset`, `model-labelled`, or empty for a person."""
    confidence: float | None = None
    number: int = 0
    """Its place in the file that it was read from, by which it keeps its other cells."""

    @classmethod
    def of(cls, recording: Source, label: Action) -> Row:
        """The row for an annotation."""
        start, end = (None, None) if recording.is_whole(label) else (label.start, label.end)
        return cls(
            recording,
            start,
            end,
            '' if label.outcome == UNKNOWN else label.description,
            label.failed,
            label.source,
            label.confidence,
        )

    def annotation(self) -> Action:
        """The row with the times that it covers."""
        whole = (self.recording.duration if self.recording else None) or 0.0
        start, end = self.start or 0.0, whole if self.end is None else self.end
        return Action(
            start,
            end,
            self.description,
            FAILED if self.failed else SUCCEEDED,
            self.source,
            self.confidence,
        )


class LabelTable:
    """A label file as it was when it was opened. With `new`, an empty one."""

    def __init__(self, path: Path, sources: Sequence[Source], new: bool = False) -> None:
        self.path = path
        self._names = RecordingNames(sources, path.parent)
        sheet = (
            Sheet(list(_NEW_HEADER))
            if new
            else spreadsheet.read_sheet(path, lambda text: normalise(text) == 'sentence')
        )
        if sheet is None:
            raise CompgenError(
                f'{path} has no header row with the column sentence. Save it as CSV, starting '
                'from `compgen-ros inspect BAG --labels-out FILE`.'
            )
        self._sheet, self.columns = sheet, [normalise(name) for name in sheet.header]
        if twice := [name for name in _COLUMNS[1:] if self.columns.count(name) > 1]:
            raise CompgenError(f'{path} has the column {twice[0]} twice.')
        times = (self.cell(n, name) for n in sheet.rows for name in ('start', 'end'))
        self._mark = spreadsheet.decimal_mark(times)
        self._read: dict[int, Row] = {}
        problems = []
        for number in sheet.rows:
            try:
                self._read[number] = self._read_row(number)
            except CompgenError as error:
                self._read[number] = Row(None, number=number)  # It is written back as it is.
                if self.cell(number, 'sentence'):
                    problems.append(f'{path}, row {number}: {error}')
        if problems:
            raise CompgenError(spreadsheet.summarise(problems))

    @property
    def rows(self) -> list[Row]:
        """Every row that was read, in the file's order."""
        return list(self._read.values())

    def cell(self, number: int, column: str) -> str:
        """What a row had in a column, as it was typed."""
        cells = self._sheet.rows.get(number, [])
        place = self.columns.index(column) if column in self.columns else len(cells)
        return cells[place] if place < len(cells) else ''

    def to_bytes(self, rows: Iterable[Row]) -> bytes:
        """The file with these rows in place of its own. Columns are added as they are needed."""
        changes = [(row, self._changed_cells(row)) for row in rows]
        filled = {name for _, cells in changes for name, text in cells.items() if text}
        new = not self._sheet.rows and self.columns == list(_NEW_HEADER)
        added = [n for n in _COLUMNS if n not in self.columns and n in filled | {'format' * new}]
        columns = self.columns + added
        later = any(row.failed or row.end is None for row, _ in changes) or {
            'file',
            'episode',
        } & set(columns)
        lines = {}
        for line, (row, cells) in enumerate(changes, 1):
            kept = self._sheet.rows.get(row.number, [])
            if not kept:
                cells['action'] = str(line) if new else ''
            if cells:
                cells['format'] = str(FORMAT_VERSION if later else 1)
            padded = zip(columns, kept + [''] * len(columns), strict=False)
            lines[line] = [cells.get(name, old) for name, old in padded]
        return dataclasses.replace(
            self._sheet, header=self._sheet.header + added, rows=lines
        ).to_bytes()

    def save(self, rows: Iterable[Row]) -> None:
        """Replace the file in one step, so that it is never half written."""
        replace_file(self.path.resolve(), self.to_bytes(rows))

    def _read_row(self, number: int) -> Row:
        cells = {name: self.cell(number, name) for name in _COLUMNS}
        if read_number(cells['format'] or '1', 'format') not in (1, 2, 3):
            raise CompgenError(f'format {cells["format"]} is unknown; update compgen_ros')
        if (
            any(c in cells['sentence'] for c in '\r\n')
            and self._sheet.delimiter in cells['sentence']
        ):
            raise CompgenError('its sentence runs on into the next rows; is a closing " missing?')
        sentence = check_length(normalise(spreadsheet.unquote(cells['sentence'])))
        outcome = _OUTCOMES.get(typed := normalise(cells['outcome']), typed)
        if outcome not in (SUCCEEDED, FAILED) and (outcome, sentence) != (IDLE, NOTHING):
            raise CompgenError(f'outcome is "{typed}", but must be {SUCCEEDED} or {FAILED}')
        confidence = None
        if text := cells['confidence']:
            try:
                confidence = read_number(
                    text.rstrip('%'), 'confidence', ',' if ',' in text else '.'
                )
                confidence /= 100 if text.endswith('%') else 1
            except CompgenError:
                pass  # A column of the user's own, with words such as "high".
        recording = self._names.find(cells['bag'] or cells['file'], _episode(cells['episode']))
        times = self._times(recording, cells['start'], cells['end'])
        failed = outcome == FAILED and sentence != NOTHING
        return Row(recording, *times, sentence, failed, cells['source'], confidence, number)

    def _times(
        self, recording: Source | None, first: str, last: str
    ) -> tuple[float | None, float | None]:
        if not first and not last:
            if recording and recording.duration is None:
                raise CompgenError('a row about a bag needs a start and an end')
            return None, None
        start, end = read_number(first, 'start', self._mark), read_number(last, 'end', self._mark)
        if end <= start:
            raise CompgenError(f'the end, {end}, is not after the start, {start}')
        # 0:04 is what a player shows, so it counts from the beginning of a bag that starts later.
        if ':' in last and recording and (origin := recording.extent()[0]) > end:
            return origin + start, origin + end
        return start, end

    def _changed_cells(self, row: Row) -> dict[str, str]:
        old = self._read.get(row.number)
        if row == old:
            return {}
        before = self._cells(old) if old else {}
        cells = {name: text for name, text in self._cells(row).items() if text != before.get(name)}
        if {'start', 'end'} & set(cells):
            cells |= {name: self._cells(row)[name] for name in ('start', 'end')}
        return cells

    def _cells(self, row: Row) -> dict[str, str]:
        explicit = (
            SUCCEEDED if 'outcome' in self.columns and row.description not in ('', NOTHING) else ''
        )
        cells = {
            'start': write_number(row.start, self._mark),
            'end': write_number(row.end, self._mark),
            'sentence': spreadsheet.quote(row.description),
            'outcome': FAILED if row.failed else explicit,
            'source': spreadsheet.quote(row.source),
            'confidence': write_number(row.confidence, self._mark),
        }
        if recording := row.recording:
            usual = 'bag' if recording.duration is None else 'file'
            column = next((n for n in (usual, 'bag', 'file') if n in self.columns), usual)
            cells[column] = self._names.path_of(recording)
            cells['episode'] = '' if recording.episode is None else str(recording.episode)
        return cells


def _episode(text: str) -> int | None:
    """Read 3, 3.0 or episode_000003. Anything else is a column of the user's own."""
    digits = text.lower().removeprefix('episode').lstrip('_ ').removesuffix('.0')
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def write_new_table(path: Path, sources: Sequence[Source], rows: Iterable[Row]) -> None:
    """Write a label file, unless one is there."""
    if path.exists():
        raise CompgenError(f'{path} exists and may hold your labels. Name another.')
    LabelTable(path, sources, new=True).save(rows)
