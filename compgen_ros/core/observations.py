"""What a camera, an arm or a controller reports, as plain values.

Each has two times, in seconds: `stamp`, which its sender gave it and which is 0 if it gave none,
and `received`, when it arrived. Where a recording has only one time, both are that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class ImageObservation(NamedTuple):
    """One camera frame. Most are never looked at, so decoding waits until `decode` is called."""

    stamp: float
    received: float
    decode: Callable[[], np.ndarray]
    """Gives uint8 RGB (height, width, 3), or raises BadImageError."""
    camera: int = 0
    """Its place among the source's cameras."""


class JointObservation(NamedTuple):
    """The positions of some or all of the joints."""

    stamp: float
    received: float
    names: Sequence[str]
    positions: Sequence[float]
    scales: Sequence[float] = ()
    """What brings each to the scale of radians, if a whole recording has been judged."""


class DoneSignal(NamedTuple):
    """A controller's word that an action ended at `stamp`; 0 means now."""

    stamp: float
    received: float


class GoalStatus(NamedTuple):
    """An action server's list of the goals that have not ended, by their ids. Its stamp is 0."""

    stamp: float
    received: float
    running: frozenset[bytes]
    aborted: frozenset[bytes] = frozenset()
    """The goals that have ended without success: aborted or cancelled."""


class Instruction(NamedTuple):
    """What the robot has been told to do next. Its stamp is 0."""

    stamp: float
    received: float
    text: str


Signal = DoneSignal | GoalStatus
Observation = ImageObservation | JointObservation | Signal | Instruction
