"""Rigid transforms as 4x4 matrices."""

import math

import numpy as np
from numpy.typing import ArrayLike

AXES = 'xyz'


def turn(axis: str, angle: float) -> np.ndarray:
    """A rotation about x, y or z, in radians."""
    i, j = (AXES.index(axis) + 1) % 3, (AXES.index(axis) + 2) % 3
    pose = np.eye(4)
    pose[i, i] = pose[j, j] = math.cos(angle)
    pose[j, i] = math.sin(angle)
    pose[i, j] = -pose[j, i]
    return pose


def shift(offset: ArrayLike) -> np.ndarray:
    """A translation."""
    pose = np.eye(4)
    pose[:3, 3] = offset
    return pose


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a pose to points of shape (N, 3)."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def distance_to_segment(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> float:
    """How close any of the points, of shape (N, D), comes to a line segment."""
    along = end - start
    fraction = np.clip((points - start) @ along / max(along @ along, 1e-12), 0, 1)
    return float(np.linalg.norm(points - start - fraction[:, None] * along, axis=1).min())
