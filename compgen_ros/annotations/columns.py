"""What the columns of a label file mean, under the headings that people and their tools give."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from compgen_ros.annotations.spreadsheet import Sheet, words_of
from compgen_ros.core.action import FAILED, IDLE, SUCCEEDED, UNKNOWN
from compgen_ros.core.errors import CompgenError

HEADINGS = {
    'sentence': ('sentence', 'behavior', 'behaviour', 'label', 'annotation', 'caption', 'subtask'),
    'instruction': ('instruction',),
    'file': (
        *('file', 'bag', 'video', 'recording', 'path', 'filename', 'file name', 'file path'),
        *('media file', 'media file name', 'media file path'),
    ),
    'episode': ('episode', 'episode index'),
    'outcome': (
        *('outcome', 'success', 'succeeded', 'successful', 'is success', 'passed', 'worked'),
        *('failed', 'failure', 'fail', 'is failure', 'result', 'status'),
    ),
    **{name: (name,) for name in ('start', 'end', 'source', 'confidence', 'format')},
}
"""For each meaning, its headings, of which the first that a file has is read."""

_BOUNDS = {
    'start': ('start', 'begin', 'from', 'onset'),
    'end': ('end', 'stop', 'to', 'finish', 'until', 'offset'),
}
"""The words that mark a time's heading, the surest first. An offset may be a clock's."""
_SECONDS = {'time', 'timestamp', 't', 'in', 's', 'sec', 'secs', 'seconds', 'hh', 'mm', 'ss'}
_MILLISECONDS = {'ms', 'msec', 'milliseconds'}
_LIKE_TIME = re.compile(
    r'\b(start|begin|onset|stop|t[01]|(end|from|to|t ?min|t ?max)\b)'
    r'|^(time|timestamp|timecode|frames?|in|out|span|range|interval)( s)?$'
)
_LIKE_OUTCOME = re.compile(
    r'succe|fail|outcome|result|status|verdict|complete|achiev|solved|^error$'
    r'|\b(pass|ok|done|worked|good|reward|correct)\b'
)
PLACEHOLDER = re.compile(r'[\W_]*((n\W?a|nan|null|none|tbd|todo|unknown)[\W_]*)?')
_NUMBER = re.compile(r"-?\d[\d\s.,:']*s?")
_TIMES = re.compile(rf'{_NUMBER.pattern}( ?(-|\u2013|to) ?{_NUMBER.pattern})?')

_YES = {'true', '1', 'yes', 'y', 't', 'x', *'✓✔✅'}
_NO = {'false', '0', 'no', 'n', 'f', *'✗✘❌'}
_OUTCOMES = {
    **dict.fromkeys((SUCCEEDED, 'success', 'successful', 'pass', 'passed', 'ok'), SUCCEEDED),
    **dict.fromkeys((FAILED, 'failure', 'fail', 'unsuccessful', 'aborted'), FAILED),
    IDLE: IDLE,
    UNKNOWN: UNKNOWN,
}


def _answer(cell: str) -> str:
    return re.sub(r'[.,]0*$', '', cell.lower()).removesuffix('\N{VARIATION SELECTOR-16}')


def _is_outcome(cell: str) -> bool:
    return _answer(cell) in {*_YES, *_NO, *_OUTCOMES}


class Columns:
    """Where each meaning stands in a sheet. The columns that have none are the user's own."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._names = sheet, [words_of(heading) for heading in sheet.header]
        self.places: dict[str, int] = {}
        for meaning, headings in HEADINGS.items():
            if name := next((name for name in headings if name in self._names), None):
                if self._names.count(name) > 1:
                    raise CompgenError(f'it has the column {name} twice')
                self.places[meaning] = self._names.index(name)
        for meaning, marks in _BOUNDS.items():
            for mark, (place, name) in itertools.product(marks, enumerate(self._names)):
                rest = set(name.split()) - _SECONDS - _MILLISECONDS
                if rest == {mark} and self._holds(place, _NUMBER.fullmatch):
                    self.places.setdefault(meaning, place)
        self.outcomes = self._outcome_places()
        """All the columns that state the outcome, and so must agree."""
        self._refuse_unread()

    @property
    def own(self) -> dict[str, int]:
        """The place of each of the user's own columns, by a heading that no other has."""
        taken, own = {*self.places.values(), *self.outcomes}, {}
        for place, heading in enumerate(self._sheet.header):
            if place not in taken:
                unique = heading and heading not in self._sheet.header[:place]
                own[heading if unique else f'{heading} ({place + 1})'.strip()] = place
        return own

    @property
    def unread_answers(self) -> list[str]:
        """Where no outcome is read, the user's columns of yes and no, which may be one."""
        own = {} if self.outcomes else self.own
        return [
            heading
            for heading, place in own.items()
            if self._holds(place, _is_outcome)
            and any(_answer(row[place]) in _NO for row in self._sheet.rows.values())
        ]

    def seconds_per_unit(self, meaning: str) -> float:
        """Of `start` or `end`. In "ss.msec", the milliseconds are only the decimals."""
        words = set(self._names[self.places[meaning]].split()) if meaning in self.places else set()
        return 1e-3 if words & _MILLISECONDS and 'ss' not in words else 1.0

    def read_outcome(self, cells: Sequence[str]) -> str:
        """A row's outcome, or '' if it states none."""
        stated = {self._outcome(place, cells[place]) for place in self.outcomes if cells[place]}
        if len(stated) > 1:
            raise CompgenError(f'the columns {self._listed(self.outcomes)} disagree')
        return stated.pop() if stated else ''

    @property
    def blank_is_success(self) -> bool:
        """An empty `outcome` or `failed` cell means success; an empty `success` may mean either."""
        return not self.outcomes or not all(map(self._asks_success, self.outcomes))

    def outcome_cell(self, place: int, outcome: str) -> str:
        """An outcome as it is written in one of the `outcomes` columns."""
        name = self._names[place]
        if outcome in (SUCCEEDED, FAILED) and (self._asks_success(place) or 'fail' in name):
            return str((outcome == FAILED) == ('fail' in name)).upper()
        return outcome

    def _asks_success(self, place: int) -> bool:
        return not re.search('outcome|result|status|fail', self._names[place])

    def _outcome(self, place: int, cell: str) -> str:
        answer = _answer(cell)
        if answer in _YES | _NO and (answer != 'x' or 'fail' in self._names[place]):
            return FAILED if (answer in _YES) == ('fail' in self._names[place]) else SUCCEEDED
        if answer not in _OUTCOMES:
            remedy = '. If that is no outcome, rename the column'
            raise CompgenError(
                f'{self._sheet.header[place]} is "{cell}", but must be {SUCCEEDED} or {FAILED}, or '
                f'true or false{"" if self._names[place] == "outcome" else remedy}'
            )
        return _OUTCOMES[answer]

    def _outcome_places(self) -> list[int]:
        if (first := self.places.get('outcome')) is None:
            return []
        others = [
            place
            for place, name in enumerate(self._names)
            if place != first
            and name in HEADINGS['outcome'][:-1]  # beside an outcome, a status is something else
            and self._holds(place, _is_outcome)
        ]
        return [first, *others]

    def _refuse_unread(self) -> None:
        """To pass over an outcome or a time would teach failures as successes, or wrong spans."""
        bounds = [self.places[name] for name in _BOUNDS if name in self.places]
        if len(bounds) == 1:
            raise CompgenError(
                f'it has the column {self._listed(bounds)}, but not both a start and an end'
            )
        settled = any(self._names[place] != 'status' for place in self.outcomes)
        for place in self.own.values():
            name, heading = self._names[place], self._sheet.header[place]
            if not bounds and _LIKE_TIME.search(name) and self._holds(place, _TIMES.fullmatch):
                raise CompgenError(
                    f'the column "{heading}" looks like a time, and cannot be read as one. Give '
                    'seconds under start and end; leave those two empty for whole recordings'
                )
            if not settled and self._looks_like_outcome(place):
                raise CompgenError(
                    f'the column "{heading}" looks like an outcome. If it is, call it success, '
                    'failed or outcome; if not, add a column outcome, which may be empty'
                )

    def _looks_like_outcome(self, place: int) -> bool:
        if _LIKE_OUTCOME.search(self._names[place]) and self._holds(place, _is_outcome):
            return True
        return any(
            _OUTCOMES.get(_answer(row[place])) == FAILED for row in self._sheet.rows.values()
        )

    def _holds(self, place: int, test: Callable[[str], object]) -> bool:
        """Whether half of a column's cells pass, so that a stray remark does not hide its kind."""
        cells = (row[place].lower() for row in self._sheet.rows.values())
        filled = [cell for cell in cells if _is_outcome(cell) or not PLACEHOLDER.fullmatch(cell)]
        return bool(filled) and 2 * sum(bool(test(cell)) for cell in filled) >= len(filled)

    def _listed(self, places: Iterable[int]) -> str:
        return ' and '.join(f'"{self._sheet.header[place]}"' for place in places)
