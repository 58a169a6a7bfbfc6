"""CSV files and their numbers, however a spreadsheet saves them or a person types them."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.text_files import read_text

MAX_BYTES = 20_000_000
MAX_ROWS = 200_000

_ROWS_ABOVE_HEADER = 100
_FORMULA = re.compile(r"'*[=+\-@]")
_NEGATIVE = re.compile(r'-\d+([.,]\d+)?')
_ONE_GROUP = re.compile(r'-?[1-9]\d{0,2}[.,]\d{3}')  # 1,200 may be 1200 or 1.2
_GROUPED = re.compile(r'-?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?')
_CLOCK = re.compile(r'(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)')


@dataclass
class Sheet:
    """A table with what it takes to write it back in the same manner."""

    header: list[str]
    rows: dict[int, list[str]] = field(default_factory=dict)
    """By the number that a spreadsheet shows."""
    above: list[list[str]] = field(default_factory=list)
    """The rows before the header."""
    delimiter: str = ','

    def to_bytes(self) -> bytes:
        """In UTF-8, with the mark by which Excel knows that."""
        text = io.StringIO(newline='')
        rows = [*self.above, self.header, *self.rows.values()]
        csv.writer(text, delimiter=self.delimiter).writerows(rows)
        return text.getvalue().encode('utf-8-sig')


def words_of(heading: str) -> str:
    """A heading as lower-case words, so that "Start time" and "startTime" are the same."""
    parted = re.sub('(?<=[a-z])(?=[A-Z][a-z])', ' ', heading)
    return ' '.join(re.findall(r'[^\W_]+', parted.lower()))


def read_sheet(path: Path, headings: Collection[str]) -> Sheet | None:
    """The table under the first row that has one of some headings, as `words_of` gives them."""
    text = read_text(path, MAX_BYTES)
    if max(text.count('\n'), text.count('\r')) > MAX_ROWS:
        raise CompgenError(f'{path} has more rows than the limit, {MAX_ROWS:,}.')

    def split(delimiter: str, most: int | None = None) -> list[list[str]]:
        reader = csv.reader(
            io.StringIO(text, newline=''), delimiter=delimiter, skipinitialspace=True
        )
        rows: list[list[str]] = []
        try:
            rows.extend([cell.strip() for cell in row] for row in itertools.islice(reader, most))
        except csv.Error as error:
            if most is None:
                raise CompgenError(f'{path}, row {len(rows) + 1}: {error}.') from error
        return rows

    headers = [
        (len(row), -place, delimiter)
        for delimiter in ',;\t|'
        for place, row in enumerate(split(delimiter, _ROWS_ABOVE_HEADER))
        if any(words_of(cell) in headings for cell in row)
    ]
    if not headers:
        return None
    _, above, delimiter = max(headers, key=lambda found: (found[0] > 1, found[1], found[0]))
    rows = split(delimiter)
    sheet = Sheet(rows[-above], {}, rows[:-above], delimiter)
    for number, cells in enumerate(rows[1 - above :], 2 - above):
        if any(cells[len(sheet.header) :]):
            raise CompgenError(
                f'{path}, row {number}: it has more cells than the header. Put quotes around a '
                f'cell that contains "{delimiter}".'
            )
        if any(cells) and cells != sheet.header:
            sheet.rows[number] = (cells + [''] * len(sheet.header))[: len(sheet.header)]
    return sheet


def quote(text: str) -> str:
    """Keep a spreadsheet from taking text for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def unquote(text: str) -> str:
    """Undo `quote`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _digits(text: str) -> str:
    return re.sub("[\\s'\u2019]", '', unicodedata.normalize('NFKC', text)).removesuffix('s')


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark of those numbers that show theirs, or '' unless there is just one."""
    marks = set()
    for digits in map(_digits, cells):
        if _ONE_GROUP.fullmatch(digits):
            continue
        if grouped := _GROUPED.fullmatch(digits):
            marks.add(',' if grouped[1] == '.' else '.')
        else:
            marks.update(set(digits) & set('.,'))
    return marks.pop() if len(marks) == 1 else ''


def read_number(text: str, column: str, mark: str = '') -> float:
    """Read a decimal point or comma, with or without groups of thousands, or minutes:seconds."""
    digits = _digits(text)
    if clock := _CLOCK.fullmatch(digits):
        hours, minutes, seconds = (float(part.replace(',', '.')) for part in clock.groups('0'))
        return 3600 * hours + 60 * minutes + seconds
    if _ONE_GROUP.fullmatch(digits):
        if not mark and ',' in digits:
            raise CompgenError(
                f'{column} is "{text}", which may mean {digits.replace(",", "")} or '
                f'{float(digits.replace(",", ".")):g}; write one of those'
            )
        digits = digits.replace('.' if mark == ',' else ',', '')
    elif grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], '')
    try:
        value = float(digits.replace(',', '.'))
    except ValueError:
        value = math.nan
    # A spreadsheet that shows a stamp as 1.7E+09 saves it so, and its seconds are lost.
    if not math.isfinite(value) or ('e' in digits.lower() and len(digits) < 15 and value > 1e6):
        raise CompgenError(f'{column} is "{text}", but must be a plain number, with all its digits')
    return value


def write_number(value: float | None, mark: str = '') -> str:
    """With two or four decimals. Three would look like a group of thousands."""
    text = '' if value is None else f'{value:.4f}'.removesuffix('00')
    return text.replace('.', mark or '.')


def summarise(problems: Sequence[str], most: int = 10) -> str:
    """The first few of some faults, one to a line."""
    more = [f'... and {len(problems) - most} more'] * (len(problems) > most)
    return '\n'.join([*problems[:most], *more])
