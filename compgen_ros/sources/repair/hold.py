"""Stands in for a controller that sends joint states only while the arm moves."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from compgen_ros.core.frames import JointState
from compgen_ros.core.settings import Detection
from compgen_ros.sources.repair.joints import STATE_PERIOD

_GAP = 0.25  # seconds without a state that are no mere unevenness
_LONGEST_FILL = 65.0  # beyond any `settle`
_SLOW, _STOPPED = 0.2, 0.02  # rad/s
_SAME_PLACE = 0.1
_STILL = 0.6  # a publisher that repeats a state for so many seconds also speaks at rest
_SURE, _UNSURE = 0.15, 2.0  # seconds that images must keep arriving without joints


class JointHold:
    """Repeats the last state through a silence, if that is a rest and not a publisher's death."""

    def __init__(self, detection: Detection) -> None:
        self._detection = detection
        self._last: JointState | None = None
        self._still: JointState | None = None
        self._filled = -math.inf
        self._periods: deque[float] = deque(maxlen=5)
        self._speed = math.inf
        self._speaks_at_rest = self._rested = self._stops_abruptly = False
        self._alone_since: float | None = None

    @property
    def expects_silence(self) -> bool:
        """Whether it is the publisher's habit to be silent now."""
        stopped = self._speed < _SLOW or self._stops_abruptly
        return stopped and not self._speaks_at_rest

    def heard(self) -> None:
        """A joint state has arrived."""
        self._alone_since = None

    def add(self, state: JointState | None) -> list[JointState]:
        """A measured state, if there is one, after those of the rest that it ends."""
        if state is None:
            return []
        last, states = self._last, []
        if last and state.time > last.time:
            gap, step = state.time - last.time, np.abs(state.joints - last.joints).max()
            slow = self._speed < _SLOW
            if self._is_gap(gap) and step < _SAME_PLACE and (slow or not self._speaks_at_rest):
                states = self.fill(state.time - STATE_PERIOD)
                if gap >= self._detection.settle:
                    self._rested, self._stops_abruptly = True, not slow
                    self._speaks_at_rest, self._still = False, None
                gap = STATE_PERIOD
            self._periods.append(gap)
            self._speed = step / gap
        if not self._speaks_at_rest:
            still = self._still or state
            moved = np.abs(state.joints - still.joints).max() > self._detection.joint_threshold
            self._still = state if moved else still
            self._speaks_at_rest = state.time - self._still.time >= _STILL
        self._last, self._filled = state, state.time
        return [*states, state]

    def silence(self, time: float, received: float) -> float:
        """Take note of an image, and say how long images have come alone; 0 if only briefly."""
        if self._alone_since is None:
            self._alone_since = received
        if self._last is None or not self._is_gap(time - self._last.time):
            return 0.0
        return waited if (waited := received - self._alone_since) >= _SURE else 0.0

    def is_rest(self, waited: float) -> bool:
        """Whether a `silence` means that the arm stands still."""
        if self.expects_silence:
            return True
        unknown = not self._speaks_at_rest and not self._rested
        return waited >= _UNSURE and (self._speed < _SLOW or unknown)

    def fill(self, time: float) -> list[JointState]:
        """The last state again, in each period up to a time that has not been filled."""
        if self._last is None or time < self._filled + STATE_PERIOD - 1e-6:
            return []
        count = math.floor(min(time - self._filled, _LONGEST_FILL) / STATE_PERIOD + 1e-3)
        times = [self._filled + STATE_PERIOD * (n + 1) for n in range(count)]
        if time - times[-1] > STATE_PERIOD:
            times.append(time)
        self._filled = times[-1]
        return [JointState(each, self._last.joints, False) for each in times]

    def finish(self) -> list[JointState]:
        """The rest that follows the last message, if the arm had stopped by then."""
        if self._last and self.expects_silence and (self._rested or self._speed < _STOPPED):
            return self.fill(self._last.time + self._detection.settle + 2 * STATE_PERIOD)
        return []

    def _is_gap(self, seconds: float) -> bool:
        return len(self._periods) > 1 and seconds > max(_GAP, 3 * min(self._periods))
