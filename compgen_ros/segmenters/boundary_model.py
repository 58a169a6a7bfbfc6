"""Learned boundaries: the features of a tick, what scores them, and their file."""

from __future__ import annotations

import dataclasses
import functools
import io
import itertools
import json
import zlib
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.formats.boundaries import VERSION, Header
from compgen_ros.formats.schema import check_version, validate
from compgen_ros.segmenters.scorers import SCORERS, Forest, Perceptron
from compgen_ros.segmenters.tracks import Track

BOUNDARIES_FILE = 'boundaries.npz'
BEHIND = 40
"""Ticks of the past that a tick's features cover."""
_EDGES = (-BEHIND, -28, -20, -16, -13, -11, -9, -7, -5, -3, -1, 0, 1, 3, 5, 7, 10, 15)
_ROWS_AT_ONCE = 5000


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
        return self.signals(np.diff(joints, axis=0, prepend=joints[:1]), pictures)

    def signals(self, steps: np.ndarray, pictures: np.ndarray) -> np.ndarray:
        """`motion`, from how far the joints have come since the tick before."""
        if not self.scales:
            return pictures[:, [1, 0, *range(2, pictures.shape[1])]]
        steps = steps / self._scales
        speed = np.sqrt((steps * steps).sum(1, keepdims=True))
        parts = [speed, steps]
        if self.pictures:
            # What changes while the arm stands still is often a gripper, or what it holds.
            parts += [pictures, pictures[:, :1] / (speed + self.still + 1e-9)]
        return np.concatenate(parts, 1)

    def activity(self, joints: np.ndarray, pictures: np.ndarray) -> np.ndarray:
        """The joints' speed at each tick, or without joints the fraction of pixels that changed."""
        return self.motion(joints, pictures)[:, 0]

    def rows(self, joints: np.ndarray, pictures: np.ndarray, at: np.ndarray) -> np.ndarray:
        """The features of some rows of a run. Nothing moves before its start or after its end."""
        motion = np.pad(self.motion(joints, pictures), ((BEHIND - 1, self.ahead), (0, 0)))
        around = np.lib.stride_tricks.sliding_window_view(motion, BEHIND + self.ahead, axis=0)
        parts = np.array_split(at, len(at) // _ROWS_AT_ONCE + 1)
        return np.vstack([self.describe(around[p].swapaxes(1, 2), joints[p]) for p in parts])

    def describe(self, motion: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """`rows`, from the motion around each, (rows, BEHIND + ahead, n), and its joints."""
        sums = (self._windows @ motion).reshape(len(joints), len(self._windows) * motion.shape[2])
        pose = joints / self._scales if self.scales else joints[:, :0]
        return np.concatenate([sums, pose], 1, dtype=np.float32)

    @functools.cached_property
    def _scales(self) -> np.ndarray:
        return np.array(self.scales)

    @functools.cached_property
    def _windows(self) -> np.ndarray:
        """Which ticks each window sums: those between two edges, and some up to the present."""
        edges = [edge for edge in _EDGES if edge < self.ahead] + [self.ahead]
        limits = [*itertools.pairwise(edges), *((edges[i], 0) for i in (0, 2, 4, 7))]
        ticks = np.arange(1 - BEHIND, self.ahead + 1)
        return np.array([(after < ticks) & (ticks <= until) for after, until in limits], float)


@dataclass(frozen=True)
class Timing:
    """What the labels say of an action's length, in ticks, and the score that marks a boundary."""

    shortest: int
    least_motion: int
    """An action moves in at least so many ticks."""
    longest_wait: int
    """An action begins at most so long before its first motion."""
    longest_pause: int
    """More stillness than this ends an action, whatever the scores say."""
    threshold: float = 0.5


@dataclass(frozen=True)
class BoundaryModel:
    """All that was learned about where actions begin and end."""

    features: Features
    scorer: Forest | Perceptron
    timing: Timing

    def scores(self, track: Track) -> np.ndarray:
        """Those of every tick in an unbroken track."""
        parts = np.array_split(np.arange(len(track.ticks)), len(track.ticks) // _ROWS_AT_ONCE + 1)
        rows = (self.features.rows(track.joints, track.pictures, part) for part in parts)
        return np.vstack([self.scorer.predict(part) for part in rows])

    def to_bytes(self) -> bytes:
        """The contents of its file."""
        parts = dataclasses.asdict(self)
        arrays, parts['scorer'] = parts['scorer'], type(self.scorer).__name__.lower()
        file = io.BytesIO()
        np.savez_compressed(file, header=validate(Header, parts).model_dump_json(), **arrays)
        return file.getvalue()


@functools.lru_cache(maxsize=2)
def read_boundaries(data: bytes) -> BoundaryModel:
    """From the contents of a model folder's file."""
    try:
        with np.load(io.BytesIO(data)) as file:
            header = validate(Header, check_version(json.loads(str(file['header'])), VERSION))
            kind = SCORERS[header.scorer]
            scorer = kind(*(file[field.name] for field in dataclasses.fields(kind)))
        return BoundaryModel(
            Features(**dict(header.features)), scorer, Timing(**dict(header.timing))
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
