"""Actions to and from a label file. It is written back with nothing else in it lost."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from compgen_ros.annotations import spreadsheet
from compgen_ros.annotations.columns import HEADINGS, PLACEHOLDER, Columns
from compgen_ros.annotations.recording_names import RecordingNames
from compgen_ros.annotations.spreadsheet import (
    Sheet,
    quote,
    read_number,
    unquote,
    words_of,
    write_number,
)
from compgen_ros.core.action import (
    ACCEPTED,
    DELETED,
    FAILED,
    IDLE,
    MODEL_LABELLED,
    NOTHING,
    SUCCEEDED,
    UNKNOWN,
    Action,
)
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.language.vocabulary import check_length, normalise
from compgen_ros.sources.base import Source

FORMAT_VERSION = 3
"""Each format adds to the one before, so that one reader serves all."""

_NEW_HEADER = ('action', 'start', 'end', 'sentence', 'source')
_SOURCES = {words_of(name): name for name in (MODEL_LABELLED, ACCEPTED, DELETED)}
_SOURCES['model labeled'] = MODEL_LABELLED


def as_written(action: Action) -> str:
    """Its description letter for letter as a person gave it, if one did."""
    same = action.verbatim and normalise(action.verbatim) == action.description
    return action.verbatim if same else action.description


def read_sentence(text: str) -> str:
    """In its normal form, or empty for a placeholder such as N/A."""
    if text.startswith(('[{', '{"')):
        raise CompgenError('there is JSON in place of a sentence. Give each action its own row')
    sentence = check_length(normalise(text))
    return '' if PLACEHOLDER.fullmatch(sentence) else sentence


class LabelTable:
    """A label file as it was when it was opened. With `new`, an empty one.

    Its header is the row with a column that has the first of the meanings `keys` that any has.
    """

    def __init__(
        self,
        path: Path,
        sources: Sequence[Source],
        new: bool = False,
        keys: Sequence[str] = ('sentence',),
    ) -> None:
        self.path, self.sources = path, sources
        self._named = {source.name: source for source in sources}
        self.key, self._sheet = (
            ('sentence', Sheet(list(_NEW_HEADER))) if new else _read_sheet(path, keys)
        )
        try:
            self._columns = Columns(self._sheet)
        except CompgenError as error:
            raise CompgenError(f'{path}: {error}.') from error
        self.unread_answers = self._columns.unread_answers
        self._own, numbers = self._columns.own, self._sheet.rows
        self._names = RecordingNames(sources, path.parent, {self.cell(n, 'file') for n in numbers})
        times = (self.cell(number, name) for number in numbers for name in ('start', 'end'))
        self._mark = spreadsheet.decimal_mark(times)
        self._read: dict[int, Action] = {}
        self.others: list[str] = []
        """What the filled rows about recordings that were not given call them."""
        problems = []
        for number in numbers:
            try:
                if action := self._read_row(number):
                    self._read[number] = action
                elif self.cell(number, self.key):
                    name = (self.cell(number, meaning) for meaning in ('file', 'episode'))
                    self.others.append(' '.join(name).strip())
            except CompgenError as error:  # An unfilled row is written back as it is.
                problems += [f'{path}, row {number}: {error}'] * bool(self.cell(number, self.key))
        if problems:
            raise CompgenError(spreadsheet.summarise(problems))

    @property
    def actions(self) -> list[Action]:
        """The rows about the given recordings, in the file's order."""
        return list(self._read.values())

    def cell(self, number: int, meaning: str) -> str:
        """What a row has in one of the columns that we read, as it was typed."""
        place = self._columns.places.get(meaning)
        return '' if place is None else self._sheet.rows[number][place]

    def states_outcome(self, action: Action) -> bool:
        """Whether an action's row gives its outcome, if only by a sentence with the default one."""
        by_default = action.description and self._columns.blank_is_success
        return bool(by_default or self._columns.read_outcome(self._sheet.rows[action.row]))

    def to_bytes(self, actions: Iterable[Action]) -> bytes:
        """The file with these in place of its `actions`. Columns are added as they are needed."""
        header, old_rows = list(self._sheet.header), self._sheet.rows
        fresh = not old_rows and header == list(_NEW_HEADER)
        places = {name: place for place, name in enumerate(header)} | self._own
        places |= {f'.{meaning}': place for meaning, place in self._columns.places.items()}
        rows: list[tuple[float, list[str]]] = [
            (number, cells) for number, cells in old_rows.items() if number not in self._read
        ]
        for line, (position, old, action) in enumerate(self._lined_up(actions), 1):
            cells = dict(enumerate(old_rows[old.row] if old else ()))
            changes = self._changes(old, action)
            if changes and (fresh or '.format' in places):
                changes['.format'] = str(FORMAT_VERSION)
            if fresh:
                changes.setdefault('action', str(line))
            for name, text in changes.items():
                if text and name not in places:
                    heading = self._heading(name, action)
                    places[name] = places.setdefault(heading, len(header))
                    header += [heading] * (places[name] == len(header))
                if name == '.outcome' and self._columns.outcomes:
                    cells |= {
                        p: self._columns.outcome_cell(p, text) for p in self._columns.outcomes
                    }
                elif name in places:
                    cells[places[name]] = text
            rows.append((position, [cells.get(place, '') for place in range(len(header))]))
        ordered = (cells for _, cells in sorted(rows, key=lambda row: row[0]))
        full = {i: cells + [''] * (len(header) - len(cells)) for i, cells in enumerate(ordered)}
        return dataclasses.replace(self._sheet, header=header, rows=full).to_bytes()

    def save(self, actions: Iterable[Action]) -> None:
        """Replace the file in one step, so that it is never half written."""
        replace_file(self.path.resolve(), self.to_bytes(actions))

    def _read_row(self, number: int) -> Action | None:
        row, cells = self._sheet.rows[number], {name: self.cell(number, name) for name in HEADINGS}
        if read_number(cells['format'] or '1', 'format') not in range(1, FORMAT_VERSION + 1):
            raise CompgenError(f'format {cells["format"]} is unknown; update compgen_ros')
        episode = _episode(cells['episode'])
        if not (recording := self._names.find(cells['file'], episode)):
            return None
        description = self._sentence(cells['sentence'])
        outcome = self._columns.read_outcome(row)
        if description not in ('', NOTHING) and self.key == 'sentence':
            if outcome == IDLE:
                raise CompgenError(f'outcome is "{IDLE}", but must be {SUCCEEDED} or {FAILED}')
            if not outcome and not self._columns.blank_is_success:
                raise CompgenError('it does not say whether it was a success')
        own = {heading: row[place] for heading, place in self._own.items()}
        if own.get('action', '').isdecimal():  # our own numbering
            del own['action']
        if recording.episode is None and cells['episode']:
            own[self._sheet.header[self._columns.places['episode']]] = cells['episode']
        source = unquote(cells['source'])
        return Action(
            *self._times(recording, cells['start'], cells['end']),
            description,
            SUCCEEDED if not outcome or (description, outcome) == (NOTHING, FAILED) else outcome,
            _SOURCES.get(words_of(source), source),
            _confidence(cells['confidence']),
            instruction=self._sentence(cells['instruction']),
            recording=recording.name,
            episode=recording.episode,
            columns={heading: unquote(text) for heading, text in own.items() if text},
            verbatim=unquote(cells['sentence']) if description else '',
            row=number,
        )

    def _sentence(self, cell: str) -> str:
        if any(c in cell for c in '\r\n') and self._sheet.delimiter in cell:
            raise CompgenError('its sentence runs on into the next rows; is a closing " missing?')
        try:
            return read_sentence(unquote(cell))
        except CompgenError as error:
            heading = self._sheet.header[self._columns.places[self.key]]
            raise CompgenError(f'under "{heading}", {error}') from error

    def _times(self, recording: Source, first: str, last: str) -> tuple[float, float]:
        if not first and not last:
            if recording.duration is not None:
                return 0.0, recording.duration
            if self.key == 'sentence':
                raise CompgenError('a row about a bag needs a start and an end')
            return -math.inf, math.inf
        start, end = (
            read_number(text, name, self._mark) * self._columns.seconds_per_unit(name)
            for name, text in (('start', first), ('end', last))
        )
        if end <= start:
            raise CompgenError(f'the end, {end}, is not after the start, {start}')
        # 0:04 is what a player shows, so it counts from the beginning of a bag that starts later.
        if ':' in last and (origin := recording.extent()[0]) > end:
            return origin + start, origin + end
        return start, end

    def _lined_up(self, actions: Iterable[Action]) -> list[tuple[float, Action | None, Action]]:
        """Each with its place in the file, and the row whose cells it keeps, if there is one."""
        unclaimed, lined = dict(self._read), []
        numbers = {(each.recording, each.start, each.end): n for n, each in self._read.items()}
        position, before = math.inf, ''
        for action in actions:
            number = numbers.get((action.recording, action.start, action.end), action.row)
            old = unclaimed.get(number)
            if old and old.recording == action.recording:
                position = unclaimed.pop(number).row
            else:
                old, position = None, position if before == action.recording else math.inf
            before = action.recording
            lined.append((position, old, action))
        return lined

    def _changes(self, old: Action | None, action: Action) -> dict[str, str]:
        """The cells to write. A name with a leading dot is a meaning, and any other a heading."""
        if action == old and as_written(action) == as_written(old):
            return {}
        before, after = self._cells(old) if old else {}, self._cells(action)
        changed = {name for name in before | after if before.get(name) != after.get(name)}
        changed |= {'.start', '.end'} if changed & {'.start', '.end'} else set()
        changed |= {'.file', '.episode'}  # so that the row can mean no other recording
        return {name: after.get(name, '') for name in after | before if name in changed}

    def _cells(self, action: Action) -> dict[str, str]:
        recording, columns = self._named[action.recording], self._columns
        cells = {'.sentence': quote(as_written(action)), '.source': quote(action.source)}
        for name, time in (('start', action.start), ('end', action.end)):
            value = None if recording.is_whole(action) else time / columns.seconds_per_unit(name)
            cells[f'.{name}'] = write_number(value, self._mark)
        cells['.file'] = self._names.path_of(recording)
        if recording.episode is not None:
            cells['.episode'] = str(recording.episode)
        # In a new file, a column of the user's own could otherwise be taken for the outcome.
        explicit = columns.outcomes or (action.columns and not self._sheet.rows)
        usual = SUCCEEDED if explicit and action.description not in ('', NOTHING) else ''
        cells['.outcome'] = action.outcome if action.outcome in (FAILED, UNKNOWN) else usual
        cells['.confidence'] = write_number(action.confidence, self._mark)
        cells['.instruction'] = quote(action.instruction)
        return cells | {heading: quote(text) for heading, text in action.columns.items()}

    def _heading(self, name: str, action: Action) -> str:
        if name == '.file' and self._named[action.recording].duration is None:
            return 'bag'
        return quote(name.removeprefix('.') if name[1:] in HEADINGS else name)


def _read_sheet(path: Path, keys: Sequence[str]) -> tuple[str, Sheet]:
    for key in keys:
        for names in (HEADINGS[key][:1], HEADINGS[key]):
            if sheet := spreadsheet.read_sheet(path, names):
                return key, sheet
    raise CompgenError(
        f'{path} has no header row with the column {key}. Give the column that holds it that '
        'heading, and save the file as CSV. `compgen-ros inspect BAG --labels-out FILE` writes one.'
    )


def _episode(text: str) -> int | None:
    """Read 3, 3.0 or episode_000003. Anything else is a column of the user's own."""
    digits = text.lower().removeprefix('episode').lstrip('_ ').removesuffix('.0')
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def _confidence(text: str) -> float | None:
    with contextlib.suppress(CompgenError):  # It may be the user's own, with words such as "high".
        value = read_number(text.rstrip('%'), 'confidence', ',' if ',' in text else '.')
        return value / 100 if text.endswith('%') else value
    return None


def write_new_table(path: Path, sources: Sequence[Source], actions: Iterable[Action]) -> None:
    """Write a label file, unless one is there."""
    if path.exists():
        raise CompgenError(f'{path} exists and may hold your labels. Name another.')
    LabelTable(path, sources, new=True).save(actions)
