"""Stands in for a controller that sends joint states only while the arm moves."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from compgen_ros.core.frames import JointState
from compgen_ros.core.settings import Detection
from compgen_ros.sources.joints import POSE_PERIOD

_GAP = 0.25  # seconds without a pose that are no mere unevenness
_LONGEST_FILL = 65.0  # beyond any `settle`
_SLOW, _STOPPED = 0.2, 0.02  # rad/s
_SAME_PLACE = 0.1
_STILL = 0.6  # a publisher that repeats a pose for so many seconds also speaks at rest
_SURE, _UNSURE = 0.15, 2.0  # seconds that pictures must keep arriving without joints


class RestFiller:
    """Repeats the last pose through a silence, if that is a rest and not a publisher's death."""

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

    def add(self, pose: JointState) -> list[JointState]:
        """A measured pose, after those of the rest that it ends."""
        last, poses = self._last, []
        if last and pose.time > last.time:
            gap, step = pose.time - last.time, np.abs(pose.joints - last.joints).max()
            slow = self._speed < _SLOW
            if self._is_gap(gap) and step < _SAME_PLACE and (slow or not self._speaks_at_rest):
                poses = self.fill(pose.time - POSE_PERIOD)
                if gap >= self._detection.settle:
                    self._rested, self._stops_abruptly = True, not slow
                    self._speaks_at_rest, self._still = False, None
                gap = POSE_PERIOD
            self._periods.append(gap)
            self._speed = step / gap
        if not self._speaks_at_rest:
            still = self._still or pose
            moved = np.abs(pose.joints - still.joints).max() > self._detection.joint_threshold
            self._still = pose if moved else still
            self._speaks_at_rest = pose.time - self._still.time >= _STILL
        self._last, self._filled = pose, pose.time
        return [*poses, pose]

    def silence(self, time: float, received: float) -> float:
        """Take note of a picture, and say how long pictures have come alone; 0 if only briefly."""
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
        """The last pose again, in each period up to a time that has not been filled."""
        if self._last is None or time < self._filled + POSE_PERIOD - 1e-6:
            return []
        count = math.floor(min(time - self._filled, _LONGEST_FILL) / POSE_PERIOD + 1e-3)
        times = [self._filled + POSE_PERIOD * (n + 1) for n in range(count)]
        if time - times[-1] > POSE_PERIOD:
            times.append(time)
        self._filled = times[-1]
        return [JointState(each, self._last.joints, False) for each in times]

    def finish(self) -> list[JointState]:
        """The rest that follows the last message, if the arm had stopped by then."""
        if self._last and self.expects_silence and (self._rested or self._speed < _STOPPED):
            return self.fill(self._last.time + self._detection.settle + 2 * POSE_PERIOD)
        return []

    def _is_gap(self, seconds: float) -> bool:
        return len(self._periods) > 1 and seconds > max(_GAP, 3 * min(self._periods))
