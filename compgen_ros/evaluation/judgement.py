"""Judged attempts, their success rates in groups, and what those rates do not show."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.core.action import SUCCEEDED, UNKNOWN, Action
from compgen_ros.evaluation.pages import short_name
from compgen_ros.evaluation.rates import SELECTED, Rate, success_rate
from compgen_ros.sources.base import Source, some_of

_TELLING = 5


@dataclass(frozen=True, eq=False)
class Attempt:
    """What the model said of one attempt, and what a person did."""

    source: Source
    action: Action
    group: str
    check: bool | None = None
    """Whether it succeeded, if a person has said so."""
    taught: bool = False
    found: bool = True
    """False for one in a bag that is only known from its check."""

    @property
    def instruction(self) -> str:
        """What it was judged against."""
        return self.action.instruction or self.action.guess

    @property
    def selected(self) -> bool:
        """Whether a check of it would be no part of a random sample."""
        return self.taught or not self.found

    @property
    def misjudged(self) -> bool:
        """Whether a person has contradicted the model."""
        answered = self.check is not None and self.action.outcome != UNKNOWN
        return answered and self.check != (self.action.outcome == SUCCEEDED)

    @property
    def name(self) -> str:
        """A short one for people."""
        return short_name(self.source, self.action)


class Group:
    """The attempts that share a value of the chosen column."""

    def __init__(self, name: str, attempts: Sequence[Attempt], wanted_checks: int) -> None:
        self.name, self.attempts = name, attempts
        self.rate: Rate = success_rate(
            (SELECTED if a.selected and a.check is not None else a.action.outcome, a.check)
            for a in attempts
        )
        outcomes = Counter(attempt.action.outcome for attempt in attempts)
        self.succeeded, self.unknown = outcomes[SUCCEEDED], outcomes[UNKNOWN]
        self.failed = len(attempts) - self.succeeded - self.unknown
        eligible = sorted((attempt for attempt in attempts if not attempt.selected), key=_lot)
        unchecked = [attempt for attempt in eligible if attempt.check is None]
        self.sample = unchecked[: max(0, wanted_checks - len(eligible) + len(unchecked))]
        """Those to check next."""

    def to_json(self) -> dict[str, object]:
        """Its entry under `groups`."""
        said = {name: getattr(self, name) for name in ('succeeded', 'failed', 'unknown')}
        return {'group': self.name, **dataclasses.asdict(self.rate), **said}


class Judgement:
    """`omitted` says in sentences what is not among the attempts."""

    def __init__(
        self, attempts: Sequence[Attempt], by: str, wanted_checks: int, omitted: Sequence[str]
    ) -> None:
        self.attempts, self.by = attempts, by
        members: dict[str, list[Attempt]] = {}
        for attempt in attempts:
            members.setdefault(attempt.group, []).append(attempt)
        names = sorted(members, key=_natural_order)
        self.groups = [Group(name, members[name], wanted_checks) for name in names]
        self.sample = [attempt for group in self.groups for attempt in group.sample]
        self.notes = [*self._basis(), *self._caveats(), *omitted]

    def _basis(self) -> list[str]:
        bare = [group.name for group in self.groups if group.rate.low is None]
        if len(bare) == len(self.groups):
            return [
                'No random sample of attempts has been checked, so each rate is only the '
                "model's count. It may be far from the truth, and has no interval."
            ]
        checks = [a for a in self.attempts if a.check is not None and not a.selected]
        notes = [
            'Every attempt has been checked, so the rates do not rest on the model.'
            if all(attempt.check is not None for attempt in self.attempts)
            else "The rates and their 95% intervals allow for the model's mistakes, provided that "
            'the checked attempts were drawn at random.'
        ]
        if checks:
            wrong = sum(attempt.misjudged for attempt in checks)
            notes[0] += f' The checks contradict the model in {wrong} of {len(checks)}.'
        if len(checks) >= _TELLING and all(attempt.check for attempt in checks):
            notes.append(
                'Every check is a success. If failures were passed over, the rates are too high.'
            )
        if bare:
            notes.append(
                f'No random sample has been checked for {some_of(bare)}, so there the rate is only '
                "the model's count."
            )
        return notes

    def _caveats(self) -> list[str]:
        taught = [attempt for attempt in self.attempts if attempt.taught]
        unknown = [a.action for a in self.attempts if a.action.outcome == UNKNOWN and a.found]
        guessed = [a for a in self.attempts if not a.action.instruction and a.check is None]
        caveats = []
        if taught:
            caveats.append(
                f'The model was taught {len(taught)} of the attempts. They count towards the '
                'rates, but their checks say nothing about the other attempts.'
            )
        if unknown:
            caveats.append(
                f'The model could not tell in {len(unknown)} of the attempts. Unless checks show '
                f'otherwise, these count as no success. The first reason: {unknown[0].reason}'
            )
        if guessed:
            caveats.append(
                f'{len(guessed)} of the attempts have no instruction, and are judged against the '
                "model's own guess. A robot that did the wrong thing well then counts as a success."
            )
        return caveats


def _natural_order(name: str) -> str:
    return re.sub(r'\d+', lambda number: number[0].zfill(20), name.lower())


def _lot(attempt: Attempt) -> bytes:
    """A place in a random order, which stays the same as attempts are added or checked."""
    return hashlib.sha256(f'{attempt.group}/{attempt.name}'.encode(errors='replace')).digest()
