"""Learned boundaries: the features of a tick, the forest that scores them, and their file."""

from __future__ import annotations

import functools
import io
import json
import zlib
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.formats.boundaries import ARRAYS, VERSION, Header
from compgen_ros.formats.schema import check_version, validate

BOUNDARIES_FILE = 'boundaries.npz'
BEHIND = 40
"""Ticks of the past that a tick's features cover."""
_EDGES = (-BEHIND, -28, -20, -16, -13, -11, -9, -7, -5, -3, -1, 0, 1, 3, 5, 7, 10, 15)
_LEVELS = 4  # that are descended between checks for the leaves


@dataclass(frozen=True)
class Features:
    """Describes a tick by the pose, and by the mean motion in windows before and after it."""

    scales: tuple[float, ...]
    """Each joint's usual spread, which takes its unit out. Empty if the joints are not used."""
    pictures: bool
    ahead: int
    """Ticks after a tick that its features cover, and so the delay of its score."""
    still: float
    """The `activity` up to which the arm counts as still."""

    def motion(self, joints: np.ndarray, pictures: np.ndarray) -> np.ndarray:
        """The signals (ticks, n) of an unbroken run of samples; the first is the `activity`."""
        if not self.scales:
            return pictures[:, [1, 0, *range(2, pictures.shape[1])]]
        steps = np.diff(joints, axis=0, prepend=joints[:1]) / self.scales
        speed = np.linalg.norm(steps, axis=1, keepdims=True)
        parts = [speed, steps]
        if self.pictures:
            # What changes while the arm stands still is often a gripper, or what it holds.
            parts += [pictures, pictures[:, :1] / (speed + self.still + 1e-9)]
        return np.hstack(parts)

    def activity(self, joints: np.ndarray, pictures: np.ndarray) -> np.ndarray:
        """The joints' speed at each tick, or without joints the fraction of pixels that changed."""
        return self.motion(joints, pictures)[:, 0]

    def rows(self, joints: np.ndarray, pictures: np.ndarray, at: np.ndarray) -> np.ndarray:
        """The features of some rows of a run. Nothing moves before its start or after its end."""
        motion = self.motion(joints, pictures)
        sums = np.vstack([np.zeros((1, motion.shape[1])), np.cumsum(motion, axis=0, dtype=float)])
        edges = np.array([edge for edge in _EDGES if edge < self.ahead] + [self.ahead])
        totals = sums[np.clip(at[:, None] + edges + 1, 0, len(motion))]
        windows = np.diff(totals, axis=1).reshape(len(at), -1)
        since = (totals[:, edges == 0] - totals[:, [0, 2, 4, 7]]).reshape(len(at), -1)
        pose = joints[at] / self.scales if self.scales else np.zeros((len(at), 0))
        return np.hstack([windows, since, pose]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Forest:
    """Regression trees, as arrays over all their nodes. A leaf is both of its own children."""

    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray
    roots: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """For each row, how near it is to a boundary and how likely it is idle, from 0 to 1."""
        feature, children = self._indices
        nodes = np.tile(self.roots, len(rows))
        starts = np.repeat(np.arange(len(rows)) * rows.shape[1], len(self.roots))
        while (children[2 * nodes] != nodes).any():
            for _ in range(_LEVELS):
                right = rows.take(starts + feature[nodes]) > self.threshold[nodes]
                nodes = children[2 * nodes + right]
        return np.asarray(self.value[nodes].reshape(len(rows), -1, 2).mean(axis=1, dtype=float))

    @functools.cached_property
    def _indices(self) -> tuple[np.ndarray, np.ndarray]:
        """NumPy would convert narrower indices at every use."""
        return self.feature.astype(np.intp), self.children.astype(np.intp).ravel()


@dataclass(frozen=True)
class Timing:
    """What the labels say of an action's length, in ticks, and the score that marks a boundary."""

    shortest: int
    least_motion: int
    """An action moves in at least so many ticks."""
    longest_wait: int
    """An action begins at most so long before its first motion."""
    longest_pause: int
    """More stillness than this ends an action, whatever the forest says."""
    threshold: float = 0.5


@dataclass(frozen=True)
class BoundaryModel:
    """All that was learned about where actions begin and end."""

    features: Features
    forest: Forest
    timing: Timing

    def to_bytes(self) -> bytes:
        """The contents of its file."""
        parts = {'features': vars(self.features), 'timing': vars(self.timing)}
        header = validate(Header, parts).model_dump_json()
        file = io.BytesIO()
        arrays = {name: getattr(self.forest, name) for name in ARRAYS}
        np.savez_compressed(file, header=header, **arrays)
        return file.getvalue()


@functools.lru_cache(maxsize=2)
def read_boundaries(data: bytes) -> BoundaryModel:
    """From the contents of a model folder's file."""
    try:
        with np.load(io.BytesIO(data)) as file:
            header = validate(Header, check_version(json.loads(str(file['header'])), VERSION))
            forest = Forest(*(file[name] for name in ARRAYS))
        return BoundaryModel(
            Features(**dict(header.features)), forest, Timing(**dict(header.timing))
        )
    except (
        CompgenError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        BadZipFile,
        zlib.error,
    ) as error:
        raise CompgenError(f"Cannot read the model's {BOUNDARIES_FILE}: {error}") from error
