"""A score with its count and its interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Proportion:
    """A proportion, with the counts behind it."""

    hits: int
    total: int

    @classmethod
    def of(cls, flags: Sequence[bool]) -> Proportion:
        """The share of flags that are true."""
        return cls(sum(flags), len(flags))

    @property
    def value(self) -> float:
        """From 0 to 1; 0 where there is nothing to count."""
        return self.hits / max(self.total, 1)

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        z, n = 1.96, self.total
        half = z * math.sqrt(n * self.value * (1 - self.value) + z * z / 4)
        low, high = ((self.hits + z * z / 2 + side * half) / (n + z * z) for side in (-1, 1))
        return max(low, 0), min(high, 1)

    def __str__(self) -> str:
        low, high = self.interval()
        return f'{self.value:.1%} ({low:.1%} to {high:.1%}) of {self.total}'
