"""The label file as the truth about some recordings, checked against them and the vocabulary."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from compgen_ros.annotations.base import AnnotationStore, checked_only
from compgen_ros.annotations.spreadsheet import summarise
from compgen_ros.annotations.table import LabelTable, MissingColumnError
from compgen_ros.core.action import NOTHING, UNKNOWN, Action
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
        trust_model_labels: bool = False,
    ) -> None:
        table = LabelTable(path, sources)
        filled = _stated(table, sources, [row for row in table.actions if row.description])
        rows = _without_text_marks(_truth(path, sources, filled, trust_model_labels), vocabulary)
        self._rows = _by_recording(rows)
        unknown = _unknown_words(path, rows, vocabulary) if vocabulary and strict else ()
        problems = list(itertools.islice(unknown, _MOST_EXPLAINED))
        problems += (f'{path}, {fault}' for s in sources for fault in overlaps(s, self._of(s)))
        if problems:
            raise CompgenError(summarise(problems))
        self._check_times(path, sources)

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        return list(self._of(source))

    def _of(self, source: Source) -> list[Action]:
        return self._rows.get(source.name, [])

    def _check_times(self, path: Path, sources: Sequence[Source]) -> None:
        """Warn of rows that lie outside their recording, and refuse a file of nothing else."""
        faults, inside = {}, 0
        for source in sources:
            rows = self._of(source)
            if beyond := outside(source, rows):
                first, last = source.extent()
                faults[source] = (
                    f'{path}, row {beyond[0].row}: {len(beyond)} of the {len(rows)} '
                    f'labels of {source.name} lie outside it, since it runs from {first:.2f} to '
                    f'{last:.2f} s. Give times in seconds, as `compgen-ros inspect` shows them.'
                )
            inside += len(rows) - len(beyond)
        if faults and not inside:
            raise CompgenError(summarise(list(faults.values())))
        for source, fault in faults.items():
            source.warnings.add(fault)


def read_instructions(path: Path, sources: Sequence[Source]) -> list[Action]:
    """What the robot was told. A row about a bag that has no times spans all time."""
    table = LabelTable(path, sources, key='instruction')
    return _stated(table, sources, [row for row in table.actions if row.instruction])


def read_checks(path: Path, sources: Sequence[Source], trust_model_labels: bool) -> list[Action]:
    """The attempts whose outcome a person has given. These rows need no sentence."""
    try:
        table = LabelTable(path, sources, key='outcome')
    except MissingColumnError:
        table = LabelTable(path, sources)
    rows = [row for row in table.actions if table.states_outcome(row)]
    return _truth(path, sources, _stated(table, sources, rows), trust_model_labels)


def _stated(table: LabelTable, sources: Sequence[Source], rows: list[Action]) -> list[Action]:
    """Name the recordings that the file has and were not given, and refuse it if those are all."""
    names = list(dict.fromkeys(table.others))
    listed = ', '.join(names[:5]) + (f' and {len(names) - 5} more' if len(names) > 5 else '')
    if not rows:
        others = f' Its rows name {listed}. A path counts from the folder of that file.'
        raise CompgenError(
            f'No row of {table.path} has its {table.key} filled in for these recordings.'
            + others * bool(names)
        )
    if names:
        sources[0].warnings.add(f'{table.path} has labels for recordings not given: {listed}.')
    return rows


def _truth(path: Path, sources: Sequence[Source], rows: list[Action], trust: bool) -> list[Action]:
    rows = rows if trust else checked_only(rows, str(path), sources[0].warnings.add)
    known = [row for row in rows if row.outcome != UNKNOWN]
    if len(known) < len(rows):
        count = len(rows) - len(known)
        sources[0].warnings.add(f'{path}: leaving out {count} rows whose outcome is {UNKNOWN}.')
    if not known:
        raise CompgenError(f'The outcome of every row of {path} is {UNKNOWN}.')
    return known


def _by_recording(rows: Sequence[Action]) -> dict[str, list[Action]]:
    grouped: dict[str, list[Action]] = {}
    for row in sorted(rows, key=lambda row: row.start):
        grouped.setdefault(row.recording, []).append(row)
    return grouped


def _unknown_words(path: Path, rows: Sequence[Action], vocabulary: Vocabulary) -> Iterator[str]:
    for row in rows:
        try:
            if row.description != NOTHING:
                vocabulary.words(row.description)
        except CompgenError as error:
            yield f'{path}, row {row.row}: {error}'


def overlaps(source: Source, rows: Sequence[Action]) -> Iterator[str]:
    """A fault for each of a recording's rows, in order of time, that overlaps the one before."""
    for earlier, row in itertools.pairwise(rows):
        if source.is_whole(earlier) or source.is_whole(row):
            yield (
                f'row {row.row}: row {earlier.row} is about the same recording, and a row with no '
                'start and end covers all of it'
            )
        elif row.start < earlier.end:
            yield f'row {row.row}: it starts before row {earlier.row} ends'


def outside(source: Source, rows: Sequence[Action]) -> list[Action]:
    """The rows whose middle is not in the recording, by the joints' clock or the camera's."""
    beyond = list(rows)
    for kind in (None, ImageObservation):
        with contextlib.suppress(CompgenError):  # What it lacks is told when it is needed.
            if beyond:
                first, last = source.extent(kind)
                beyond = [row for row in beyond if not first <= (row.start + row.end) / 2 <= last]
            continue
        if kind is None:
            return []
    return beyond


def _without_text_marks(rows: list[Action], vocabulary: Vocabulary | None) -> list[Action]:
    """Drop a leading apostrophe where it only told a spreadsheet that the cell is text."""
    openings = {NOTHING, *(row.description.split()[0] for row in rows)}

    def is_marked(sentence: str) -> bool:
        if not sentence.startswith("'") or (vocabulary and vocabulary.allows(sentence)):
            return False
        bare = sentence[1:].strip()
        return bare.partition(' ')[0] in openings or bool(vocabulary and vocabulary.allows(bare))

    return [
        row.replace(description=row.description[1:].strip(), verbatim=row.verbatim[1:].strip())
        if is_marked(row.description)
        else row
        for row in rows
    ]
