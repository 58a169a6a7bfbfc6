"""Copies a dataset's other files, such as licences and label files, with its episodes' numbers."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from compgen_ros.annotations.columns import HEADINGS
from compgen_ros.annotations.spreadsheet import read_sheet, words_of
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Warnings
from compgen_ros.sources.lerobot.tables import reading

_INDEX = 'episode_index'
_NUMBER = re.compile(r'^\d+(?=(\.0)?$)|(?<=episode[_ ])\d+|(?<=episode)\d+', re.IGNORECASE)
_NAME = re.compile(r'(?<=episode_)\d+')

Numbers = Mapping[int, int]
"""The number in the copy of each episode that is in it."""


def copy_extras(
    source: Path, target: Path, skipped: Sequence[str], numbers: Numbers | None
) -> None:
    """With `numbers`, tables that name episodes get the new ones, and lose those that are gone.

    Permissions are not copied, since they may be read-only.
    """
    target.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if any(map(entry.match, ('.*', *skipped))) or not entry.exists():
            continue
        if entry.is_dir():
            copy_extras(entry, target / entry.name, (), numbers)
            continue
        shutil.copyfile(entry, target / entry.name)
        if numbers is not None and (renumber := _TABLES.get(entry.suffix.lower())):
            try:
                with reading(entry):
                    renumber(target / entry.name, numbers)
            except CompgenError as error:
                (target / entry.name).unlink()
                Warnings().add(f'{error} It is left out, since it may name the old episodes.')


def _renumber_sheet(path: Path, numbers: Numbers) -> None:
    patterns = dict.fromkeys(HEADINGS['episode'], _NUMBER) | dict.fromkeys(HEADINGS['file'], _NAME)
    if not (sheet := read_sheet(path, patterns)):
        return
    for row, cells in list(sheet.rows.items()):
        for place, heading in enumerate(map(words_of, sheet.header)):
            if heading in patterns and (old := patterns[heading].search(text := cells[place])):
                if (new := numbers.get(int(old[0]))) is None:
                    del sheet.rows[row]
                    break
                digits = str(new).zfill(len(old[0]) * old[0].startswith('0'))
                cells[place] = text[: old.start()] + digits + text[old.end() :]
    path.write_bytes(sheet.to_bytes())


def _renumber_lines(path: Path, numbers: Numbers) -> None:
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    if all(_INDEX in row for row in rows):
        kept = (row | {_INDEX: numbers[row[_INDEX]]} for row in rows if row[_INDEX] in numbers)
        path.write_text(''.join(json.dumps(row) + '\n' for row in kept))


def _renumber_table(path: Path, numbers: Numbers) -> None:
    if _INDEX in (table := pq.read_table(path)).column_names:
        old = table[_INDEX]
        new = pc.take(list(numbers.values()), pc.index_in(old, pa.array(numbers, old.type)))
        place = table.column_names.index(_INDEX)
        pq.write_table(
            table.set_column(place, _INDEX, new.cast(old.type)).filter(new.is_valid()), path
        )


_TABLES = {
    '.csv': _renumber_sheet,
    '.tsv': _renumber_sheet,
    '.jsonl': _renumber_lines,
    '.parquet': _renumber_table,
}
