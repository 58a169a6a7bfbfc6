"""A success rate from a judge's verdicts, with an interval that allows for its mistakes.

The attempts are stratified by verdict. The checks in a stratum say what fraction of it succeeded,
and the rate is the mean of those fractions, weighted by the strata's sizes. The interval inverts
the score test of that mean, so with one stratum it is Wilson's, with a continuity correction. It
needs the checks to be random within each verdict, and assumes nothing about the judge.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from compgen_ros.core.action import SUCCEEDED

SELECTED = 'selected'
"""In place of a verdict, for a checked attempt that says nothing about any other attempt.

Such is one that the model was taught: it was not drawn at random, and the model knows its answer.
"""
_Z = 1.96


@dataclass(frozen=True)
class Rate:
    """With no `low` and `high`, the `rate` is only a count of the verdicts and the checks."""

    attempts: int
    checked: int
    rate: float
    low: float | None = None
    high: float | None = None


class _Stratum(NamedTuple):
    weight: float
    checks: int
    hits: int


def success_rate(attempts: Iterable[tuple[str, bool | None]]) -> Rate:
    """From each attempt's verdict, and whether it succeeded, or None if nobody has checked.

    A verdict is the model's outcome. Where none of its attempts is checked, it is counted as it
    stands, and the interval allows for anything. `low` and `high` are 95% limits of the
    probability that such an attempt succeeds.
    """
    truths: dict[str, list[bool | None]] = defaultdict(list)
    for verdict, truth in attempts:
        truths[verdict].append(truth)
    total = sum(map(len, truths.values()))
    strata = {
        verdict: _Stratum(len(some) / total, len(some) - some.count(None), some.count(True))
        for verdict, some in truths.items()
    }
    checked = sum(each.checks for each in strata.values())
    rate = sum(
        weight * (hits / checks if checks else verdict == SUCCEEDED)
        for verdict, (weight, checks, hits) in strata.items()
    )
    rate = min(float(rate), 1.0)
    sampled = any(each.checks for verdict, each in strata.items() if verdict != SELECTED)
    if not (sampled or 0 < checked == total):
        return Rate(total, checked, rate)
    misses = [each._replace(hits=each.checks - each.hits) for each in strata.values()]
    low, high = _lower_limit(list(strata.values()), total), 1 - _lower_limit(misses, total)
    return Rate(total, checked, rate, min(low, rate), max(high, rate))


def _correction(seen: Sequence[_Stratum]) -> float:
    """Half a check, times the fraction of the checks' variance that the verdicts leave open."""
    checks, hits = sum(each.checks for each in seen), sum(each.hits for each in seen)
    unexplained = sum(each.hits * (1 - each.hits / each.checks) for each in seen)
    return unexplained and 0.5 * unexplained / (hits * (checks - hits))


def _lower_limit(strata: Sequence[_Stratum], total: int) -> float:
    """The least rate that the score test accepts, if no stratum without checks has any hit."""
    seen = [each for each in strata if each.checks]
    estimate = sum(weight * hits / checks for weight, checks, hits in seen) - _correction(seen)
    accepted, rejected = -12.0, 16.0  # logarithms of the Lagrange multiplier that lowers the rate
    for _ in range(20):
        middle = (accepted + rejected) / 2
        rate = within = squares = 0.0
        for weight, checks, hits in seen:
            # The likeliest fraction of this stratum, given the rate: the root of a quadratic.
            pull = math.exp(middle) * weight
            root = math.sqrt((pull - checks) ** 2 + 4 * pull * (checks - hits))
            fraction = min(2 * hits / (pull + checks + root), 1.0)
            rate += weight * fraction
            within += weight**2 * fraction * (1 - fraction) / checks
            squares += weight * fraction**2
        between = max(squares - rate**2, 0.0) / total
        if estimate - rate > _Z * math.sqrt(within + between) + 1e-9:
            rejected = middle
        else:
            accepted = middle
    return rate
