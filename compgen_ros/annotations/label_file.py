"""The label CSV as a store of annotations, checked against the recordings and the vocabulary."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.annotations.label_table import LabelTable, Row
from compgen_ros.annotations.spreadsheet import summarise
from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.sources.base import Source

_MOST_EXPLAINED = 50


class LabelFile(AnnotationStore):
    """Rows without a sentence are left out. If `strict`, each must be in the vocabulary."""

    def __init__(
        self,
        path: Path,
        sources: Sequence[Source],
        vocabulary: Vocabulary | None = None,
        strict: bool = True,
    ) -> None:
        self._path = path
        table = LabelTable(path, sources)
        rows = _without_text_marks([row for row in table.rows if row.description], vocabulary)
        self._rows: dict[Source, list[Row]] = {}
        for row in sorted(rows, key=lambda row: row.start or 0):
            if row.recording:
                self._rows.setdefault(row.recording, []).append(row)
        unknown = self._unknown_words(rows, vocabulary) if vocabulary and strict else ()
        if problems := [*itertools.islice(unknown, _MOST_EXPLAINED), *self._overlaps()]:
            raise CompgenError(summarise(problems))
        self._check_times()
        warn = sources[0].warnings.add
        if others := [row.number for row in rows if row.recording is None]:
            cells = (
                [table.cell(n, column) for column in ('bag', 'file', 'episode')] for n in others
            )
            names = list(dict.fromkeys(' '.join(filter(None, name)) for name in cells))
            more = f' and {len(names) - 5} more' if len(names) > 5 else ''
            warn(f'{path} has labels for recordings not given: {", ".join(names[:5])}{more}.')
        if not self._rows:
            raise CompgenError(f'No row of {path} has a sentence for these recordings.')
        alike = [name for name in table.columns if 'start' in name or 'begin' in name]
        if alike and 'start' not in table.columns:
            warn(f'{path}: the column "{alike[0]}" is ignored. Times go under start and end.')

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        return [row.annotation() for row in self._rows.get(source, [])]

    def _unknown_words(self, rows: Sequence[Row], vocabulary: Vocabulary) -> Iterator[str]:
        for row in rows:
            try:
                if row.description != NOTHING:
                    vocabulary.words(row.description)
            except CompgenError as error:
                yield f'{self._path}, row {row.number}: {error}'

    def _overlaps(self) -> Iterator[str]:
        for rows in self._rows.values():
            for earlier, row in itertools.pairwise(rows):
                if earlier.end is None or row.end is None:
                    yield (
                        f'{self._path}, row {row.number}: row {earlier.number} is about the same '
                        'recording, and a row with no start and end covers all of it'
                    )
                elif (row.start or 0) < earlier.end:
                    yield (
                        f'{self._path}, row {row.number}: it starts before row {earlier.number} '
                        'ends'
                    )

    def _check_times(self) -> None:
        """Warn of rows that lie outside their recording, and refuse a file of nothing else."""
        faults, inside = {}, 0
        for source, rows in self._rows.items():
            if outside := _outside(source, rows):
                first, last = source.extent()
                faults[source] = (
                    f'{self._path}, row {outside[0].number}: {len(outside)} of the {len(rows)} '
                    f'labels of {source.name} lie outside it, since it runs from {first:.2f} to '
                    f'{last:.2f} s. Give times in seconds, as `compgen-ros inspect` shows them.'
                )
            inside += len(rows) - len(outside)
        if faults and not inside:
            raise CompgenError(summarise(list(faults.values())))
        for source, fault in faults.items():
            source.warnings.add(fault)


def _outside(source: Source, rows: Sequence[Row]) -> list[Row]:
    """The rows whose middle is not in the recording, by the joints' clock or the camera's."""
    outside = list(rows)
    for kind in (None, ImageObservation):
        with contextlib.suppress(CompgenError):  # What it lacks is told when it is needed.
            if outside:
                first, last = source.extent(kind)
                spans = ((row, row.annotation()) for row in outside)
                outside = [row for row, a in spans if not first <= (a.start + a.end) / 2 <= last]
            continue
        if kind is None:
            return []
    return outside


def _without_text_marks(rows: list[Row], vocabulary: Vocabulary | None) -> list[Row]:
    """Drop a leading apostrophe where it only told a spreadsheet that the cell is text."""
    openings = {NOTHING, *(row.description.split()[0] for row in rows)}

    def is_marked(sentence: str) -> bool:
        if not sentence.startswith("'") or (vocabulary and vocabulary.allows(sentence)):
            return False
        bare = sentence[1:].strip()
        return bare.partition(' ')[0] in openings or bool(vocabulary and vocabulary.allows(bare))

    return [
        dataclasses.replace(row, description=row.description[1:].strip())
        if is_marked(row.description)
        else row
        for row in rows
    ]
