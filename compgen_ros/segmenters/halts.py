"""Hides a halt in the middle of an action, such as a safety stop, from learned boundaries."""

from __future__ import annotations

import numpy as np

from compgen_ros.segmenters.boundary_model import Features
from compgen_ros.segmenters.tracks import Sample

_SHORTEST, _LONGEST = 4, 33  # ticks
_SAME_WAY = 0.7  # cosine between the arm's directions before and after


class HaltFilter:
    """Holds back the samples of an unexpected stop, and drops them if the arm goes on as before."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._last: np.ndarray | None = None
        self._heading: np.ndarray | None = None
        """The latest step, if it was a motion or a halt has followed it."""
        self._held: list[Sample] = []

    def add(self, sample: Sample, unfinished: bool) -> list[Sample]:
        """The samples to score. `unfinished` says that an action is open, with no end in sight."""
        if not self._features.scales:
            return [sample]
        joints = sample.joints / self._features.scales
        step = joints - (joints if self._last is None else self._last)
        self._last, heading, speed = joints, self._heading, np.linalg.norm(step)
        if speed > self._features.still:
            self._heading = step / speed
            if len(self._held) >= _SHORTEST and self._heading @ heading > _SAME_WAY:
                self._held.clear()
        elif heading is not None and unfinished and len(self._held) < _LONGEST:
            self._held.append(sample)
            return []
        else:
            self._heading = None
        return [*self.flush(), sample]

    def flush(self) -> list[Sample]:
        """The samples that are held back, now taken as a rest."""
        held, self._held = self._held, []
        return held
