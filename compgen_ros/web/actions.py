"""A recording's actions as the page shows them: the file's rows, and what was found around them."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.annotations.label_table import Row
from compgen_ros.core.matching import match, overlap
from compgen_ros.core.spans import Segment, Span
from compgen_ros.sources.base import Source
from compgen_ros.web.labels import is_action, is_label

Look = tuple[float, tuple[float, float, float, float]]
"""A time, and the left, top, right and bottom of a box as shares of the first camera's picture."""


@dataclass(frozen=True)
class Proposal:
    """A model's answer for a span. It is no label until a person accepts it."""

    start: float
    end: float
    sentence: str
    """What was done or attempted; for an unknown action the best guess, if there is one."""
    outcome: str
    confidence: float | None
    reason: str = ''
    looked: tuple[Look, ...] = ()


@dataclass(frozen=True)
class Entry:
    """A row that is `saved` in the label file, or one for a segment that nobody has touched."""

    row: Row
    saved: bool
    start: float
    end: float


def actions_of(source: Source, rows: Sequence[Row], found: Sequence[Span]) -> list[Entry]:
    """In order of time. A row hides a segment that it overlaps by half, and trims any other."""
    spans = [(row, row.annotation()) for row in rows]
    actions = [Entry(row, True, span.start, span.end) for row, span in spans if is_action(row)]
    taken = sorted((span for _, span in spans), key=lambda span: span.start)
    starts = [span.start for span in taken]
    longest = max((span.end - span.start for span in taken), default=0.0)
    for segment in found:
        first, last = (bisect.bisect(starts, t) for t in (segment.start - longest, segment.end))
        if rest := _remainder(segment, taken[max(0, first - 1) : last]):
            whole = source.is_whole(rest)
            row = Row(source) if whole else Row(source, round(rest.start, 3), round(rest.end, 3))
            span = row.annotation()
            actions.append(Entry(row, False, span.start, span.end))
    return sorted(actions, key=lambda action: action.start)


def _remainder(segment: Span, taken: Sequence[Span]) -> Span | None:
    start, end = segment.start, segment.end
    for span in taken:
        if overlap(segment, span) > 0:
            return None
        if span.start <= start < span.end:
            start = span.end
        elif start < span.start < end:
            end = span.start
    return Segment(start, end, 0) if end - start > 0.01 else None


def proposals_for(actions: Sequence[Entry], made: Sequence[Proposal]) -> list[Proposal | None]:
    """One for each action without a label: the model's, or else a model's row in the file."""
    open_ = [i for i, action in enumerate(actions) if not is_label(action.row)]
    pairs = match([actions[i] for i in open_], made)
    proposals: list[Proposal | None] = [None] * len(actions)
    for place, i in enumerate(open_):
        if place in pairs:
            proposals[i] = made[pairs[place]]
        elif (said := actions[i].row.annotation()).description:
            times = said.start, said.end
            proposals[i] = Proposal(*times, said.description, said.outcome, said.confidence)
    return proposals
