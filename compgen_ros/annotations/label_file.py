"""The label file as the truth about some recordings, checked against them and the vocabulary."""

from __future__ import annotations

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from compgen_ros.annotations.base import AnnotationStore, checked_only, unknown_words
from compgen_ros.annotations.spreadsheet import summarise
from compgen_ros.annotations.table import LabelTable
from compgen_ros.core.action import NOTHING, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.sources.base import Source, some_of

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
        self.table = table = LabelTable(path, sources)
        filled = _stated(table, [row for row in table.actions if row.description])
        rows = _without_text_marks(_truth(table, filled, trust_model_labels), vocabulary)
        self._rows = by_recording(rows)
        unknown = unknown_words(rows, vocabulary) if vocabulary and strict else ()
        problems = [f'row {a.row}: {why}' for a, why in itertools.islice(unknown, _MOST_EXPLAINED)]
        problems += (fault for s in sources for fault in overlaps(s, self._rows[s.name]))
        if problems:
            raise CompgenError(summarise([f'{path}, {problem}' for problem in problems]))
        self._check_times(path, sources)

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        return list(self._rows[source.name])

    def _check_times(self, path: Path, sources: Sequence[Source]) -> None:
        """Warn of rows that lie outside their recording, and refuse a file of nothing else."""
        faults, inside = {}, 0
        for source in sources:
            rows = self._rows[source.name]
            if beyond := _outside(source, rows):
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
    table = LabelTable(path, sources, keys=['instruction'])
    return _stated(table, [row for row in table.actions if row.instruction])


def read_checks(
    path: Path, sources: Sequence[Source], trust_model_labels: bool
) -> tuple[list[Action], list[Action]]:
    """The attempts whose outcome a person has given, which need no sentence; and all the rows."""
    table = LabelTable(path, sources, keys=['outcome', 'sentence'])
    rows = _stated(table, [row for row in table.actions if table.states_outcome(row)])
    return _truth(table, rows, trust_model_labels), table.actions


def _stated(table: LabelTable, rows: list[Action]) -> list[Action]:
    """Name the recordings that the file has and were not given, and refuse it if those are all."""
    names = some_of(list(dict.fromkeys(table.others)))
    if not rows:
        others = f' Its rows name {names}. A path counts from the folder of that file.'
        raise CompgenError(
            f'No row of {table.path} has its {table.key} filled in for these recordings.'
            + others * bool(names)
        )
    if names:
        table.sources[0].warnings.add(f'{table.path} has labels for recordings not given: {names}.')
    return rows


def _truth(table: LabelTable, rows: list[Action], trust: bool) -> list[Action]:
    warn = table.sources[0].warnings.add
    rows = rows if trust else checked_only(rows, str(table.path), warn)
    for heading in table.unread_answers:
        warn(
            f'{table.path}: every row is taken for a success. If the column "{heading}" is the '
            'outcome, call it success or failed.'
        )
    if not (known := [row for row in rows if row.outcome != UNKNOWN]):
        raise CompgenError(f'The outcome of every row of {table.path} is {UNKNOWN}.')
    if count := len(rows) - len(known):
        warn(f'{table.path}: leaving out {count} rows whose outcome is {UNKNOWN}.')
    return known


def by_recording(rows: Iterable[Action]) -> defaultdict[str, list[Action]]:
    """The rows under each recording's name, in order of time."""
    grouped = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.start):
        grouped[row.recording].append(row)
    return grouped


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


def _outside(source: Source, rows: list[Action]) -> list[Action]:
    """The rows whose middle is not in the recording, by the joints' clock or the camera's."""
    beyond: list[Action] = []
    with contextlib.suppress(CompgenError):  # What it lacks is told when it is needed.
        for kind in (None, ImageObservation):
            if rows:
                first, last = source.extent(kind)
                beyond = rows = [r for r in rows if not first <= (r.start + r.end) / 2 <= last]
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
