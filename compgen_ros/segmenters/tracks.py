"""Joints and a few numbers for each picture, on a steady clock: what learned boundaries see."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from compgen_ros.core.frames import CameraImage, JointState, difference

TICK = 0.1
"""Seconds between samples. A tick's number times this is its time."""
_IMAGE_SIGNALS = 7
_SIZE = 40, 30
_CHANGED = 12
_SILENCE = 1.5  # seconds without a message, after which a stream has broken off
_PATIENCE = 3.0  # seconds by which the camera may lag behind the joints
_KEPT = 600


class Sample(NamedTuple):
    """The state at one tick."""

    tick: int
    joints: np.ndarray
    picture: np.ndarray
    """What `image_change` says, or zeros if there is no picture."""


@dataclass(frozen=True)
class Track:
    """A recording's samples, as rows. It does not depend on labels, so it can be cached."""

    ticks: np.ndarray
    joints: np.ndarray
    pictures: np.ndarray

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Track:
        """Stack some samples."""
        return cls(*(np.array([sample[part] for sample in samples]) for part in range(3)))

    def pieces(self) -> list[Track]:
        """The stretches in which no tick is missing."""
        breaks = np.flatnonzero(np.diff(self.ticks) != 1) + 1
        parts = (np.split(rows, breaks) for rows in (self.ticks, self.joints, self.pictures))
        return [Track(*piece) for piece in zip(*parts, strict=True) if len(piece[0])]


def image_change(before: np.ndarray, after: np.ndarray, seconds: float) -> np.ndarray:
    """How two small images differ: how much, in what part, where, and by what shift and zoom."""
    gap = difference(before, after).astype(np.float32)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in gap.shape), indexing='ij')
    changed = gap > _CHANGED
    where = [(axis * changed).sum() / (changed.sum() + 1) for axis in (x, y)]
    first, second = (cv2.GaussianBlur(p.mean(2), (0, 0), 1.5) for p in (before, after))
    down, right = np.gradient((first + second) / 2)
    slopes = np.stack([right, down, x * right + y * down]).reshape(3, -1) * changed.ravel()
    flow = np.linalg.solve(slopes @ slopes.T + 10 * np.eye(3), slopes @ (first - second).ravel())
    amounts = np.array([gap.mean() / 255, changed.mean(), *flow]) / max(seconds, TICK)
    return np.array([*amounts, *where], np.float32)


class Sampler:
    """Takes states and pictures, and gives each tick as soon as both have reached it.

    The joints set the pace if they are used. Ticks are left out where that stream breaks off.
    """

    def __init__(self, joints: bool, pictures: bool) -> None:
        self._uses_joints, self._uses_pictures = joints, pictures
        self._waiting: deque[tuple[int, np.ndarray]] = deque()
        self._changes: deque[tuple[float, np.ndarray]] = deque(maxlen=_KEPT)
        self._lead: tuple[float, np.ndarray] | None = None
        self._small: tuple[float, np.ndarray] | None = None
        self._next = -math.inf

    def add_joints(self, state: JointState) -> list[Sample]:
        """The samples that a state completes."""
        if self._uses_joints:
            self._reach(state.time, state.joints)
        return list(self._ready())

    def add_image(self, image: CameraImage) -> list[Sample]:
        """The samples that a picture completes."""
        if not self._uses_pictures or image.thumbnail is None:
            return []
        small = cv2.resize(image.thumbnail, _SIZE, interpolation=cv2.INTER_AREA)
        time, before = self._small or (-math.inf, small)
        if image.time - time > _SILENCE:
            before = small
        self._small = image.time, small
        self._changes.append((image.time, image_change(before, small, image.time - time)))
        if not self._uses_joints:
            self._reach(image.time, np.zeros(0))
        return list(self._ready())

    def flush(self) -> list[Sample]:
        """The samples that still wait for a picture."""
        return list(self._ready(hurry=True))

    def _reach(self, time: float, joints: np.ndarray) -> None:
        before, earlier = self._lead or (-math.inf, joints)
        if time <= before:
            return
        if time - before > _SILENCE:
            before, earlier = time - 1e-3, joints
        self._lead = time, joints
        first = int(max(self._next, math.ceil(before / TICK)))
        for tick in range(first, math.floor(time / TICK + 1e-3) + 1):
            fraction = min(1.0, (tick * TICK - before) / (time - before))
            self._waiting.append((tick, earlier + fraction * (joints - earlier)))
            self._next = tick + 1

    def _ready(self, hurry: bool = False) -> Iterator[Sample]:
        while self._waiting and self._lead:
            tick, joints = self._waiting[0]
            time = tick * TICK
            while self._changes and self._changes[0][0] < time - 1e-3:
                self._changes.popleft()
            late = hurry or self._lead[0] > time + _PATIENCE
            if self._uses_pictures and not self._changes and not late:
                return
            self._waiting.popleft()
            seen = bool(self._changes) and self._changes[0][0] < time + _SILENCE
            picture = self._changes[0][1] if seen else np.zeros(_IMAGE_SIGNALS, np.float32)
            yield Sample(tick, joints, picture)
