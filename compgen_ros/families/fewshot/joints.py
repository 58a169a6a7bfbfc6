"""Describes how the joints moved, whatever their units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from compgen_ros.families.fewshot.linear import flattened

_MARGIN = 0.25
"""By this share of its range in training, a joint may leave that range."""


@dataclass(frozen=True)
class JointSpace:
    """Each joint's mean, standard deviation and range in training."""

    mean: np.ndarray
    deviation: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, courses: np.ndarray) -> JointSpace:
        """From (actions, times, joints)."""
        positions = np.vstack(list(courses))
        return cls(positions.mean(0), positions.std(0), positions.min(0), positions.max(0))

    def is_other_posture(self, course: np.ndarray) -> bool:
        """Whether a joint spends most of an action where it never was in training."""
        margin = _MARGIN * (self.high - self.low)
        outside = (course < self.low - margin) | (course > self.high + margin)
        return bool((outside.mean(0) > 0.5)[self._moving].any())

    def describe(self, course: np.ndarray) -> dict[str, np.ndarray]:
        """Vectors for (times, joints). The `path` is the same at any speed, and with pauses."""
        if not self._moving.any():
            return {}
        course = (course - self.mean)[:, self._moving] / self.deviation[self._moving]
        steps = np.diff(course, axis=0)
        travel = np.concatenate([[0], np.cumsum(np.linalg.norm(steps, axis=1) + 1e-6)])
        marks = np.linspace(0, travel[-1], 16)
        path = np.stack([np.interp(marks, travel, joint) for joint in course.T], 1)
        moves = np.diff(path, axis=0)
        swept = (path[:-1] - path.mean(0)).T @ moves
        descriptors = {
            'course': course,
            'path': path,
            'moves': moves,
            'ends': course[[0, -1]],
            'extremes': np.stack([course.min(0), course.max(0)]),
            'travel': np.abs(steps).sum(0),
            'signed areas': swept - swept.T,
            **{f'joint {number}': joint for number, joint in enumerate(path.T)},
            **{f'joint {number} in time': joint for number, joint in enumerate(course.T)},
        }
        return flattened(descriptors)

    @property
    def _moving(self) -> np.ndarray:
        return self.high - self.low > 1e-6
