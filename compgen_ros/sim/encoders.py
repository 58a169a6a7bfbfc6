"""Joint readings as a real arm gives them: a little late, and with noise."""

from __future__ import annotations

import math
from collections import deque

import numpy as np


class Encoders:
    """`lag` is in control steps, and `noise` is a standard deviation in radians."""

    def __init__(self, lag: float, noise: float, rng: np.random.Generator) -> None:
        self._fraction, self._noise, self._rng = lag % 1, noise, rng
        self._length = math.floor(lag) + 2
        self._past: deque[np.ndarray] = deque(maxlen=self._length)

    def read(self, joints: np.ndarray) -> np.ndarray:
        """Take the true angles of the next step, and give the reading."""
        self._past.extend([joints] * (1 if self._past else self._length))
        late = self._fraction * self._past[0] + (1 - self._fraction) * self._past[1]
        return late + self._rng.normal(0, self._noise, len(joints))
