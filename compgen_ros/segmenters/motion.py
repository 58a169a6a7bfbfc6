"""Tells an arm's motion from the flicker and hunting of its servos."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from compgen_ros.core.frames import JointState
from compgen_ros.sources.repair.units import WHEEL

Sample = tuple[float, bool]
"""A state's time, and whether the arm had moved."""

_OVERLAP, _TOGETHER = 0.15, 0.06  # seconds
_HUNT = 4  # the furthest that a hunting servo strays, in thresholds
_NOISE_MARGIN = 1.3
_NOISE_DECAY = 0.998
_SHORT_TRAVEL = 0.1  # a joint that stays this close to zero may be a gripper, in metres
_FINE = 0.135  # its fraction of the threshold: 2 mm, which is above one tick of a 12-bit encoder
_STROKE = 2.5  # of those that a gripper covers within a second, and a creeping joint does not


class JointMotion:
    """A joint has moved when it leaves the place where the last motion found it.

    Unless a joint is just going on, a small step is held back until it goes further, stays away
    or returns. Only the first two are motion. Each state is judged once, in order.
    """

    def __init__(self, names: Sequence[str], threshold: float) -> None:
        self._threshold = threshold
        self._recent: deque[np.ndarray] = deque(maxlen=6)
        self._held: deque[JointState] = deque()
        self._anchor = self._left = self._limits = np.empty(0)
        self._noise = np.zeros(len(names))
        self._reach = np.array([math.inf if WHEEL.search(name) else 0 for name in names], float)
        self._grippers, self._suspects = np.zeros((2, len(names)), bool)
        self._set_limits()
        self._heading = np.empty(0)
        """1 or -1 for each joint that has kept going since the last motion, and otherwise 0."""

    def add(self, state: JointState, patience: float) -> list[Sample]:
        """Take a state, and return those now judged. None waits over `patience` seconds."""
        if not self._recent:
            self._begin(state.joints)
        self._learn(state.joints)
        shift = state.joints - self._anchor
        if (shift * self._heading > self._limits).any():
            self._held.append(state)
            return self.flush()
        self._suspect_grippers(state.joints)
        self._held.append(state)
        return self._weigh(state.time, np.abs(shift), patience)

    def _weigh(self, time: float, away: np.ndarray, patience: float) -> list[Sample]:
        out = away > self._limits
        self._left = np.where(out, np.minimum(self._left, time), math.inf)
        first, samples = self._left.min(), []
        # As a motion begins, one joint may swing back while the next is just leaving.
        while self._held and self._held[0].time < first - _OVERLAP:
            samples.append((self._held.popleft().time, False))
        if not self._held:
            self._forget_suspects()
            return samples
        if time - first >= patience - 1e-6:
            stroke = np.abs(self._held[-1].joints - self._held[0].joints)
            self._grippers |= self._suspects & (stroke > _STROKE * _FINE * self._threshold)
            return samples + self.flush()
        far = (away > _HUNT * np.maximum(self._limits, self._threshold)).any()
        # Servos hunt each by itself, so two that leave together and stay out are moving.
        leaders = (self._left <= first + _TOGETHER) & (away > self._threshold)
        together = leaders.sum() > 1 and time - first > _OVERLAP + _TOGETHER
        return samples + self.flush() if far or together else samples

    def flush(self) -> list[Sample]:
        """Judge the states that are held back, as if the joints stayed where they are."""
        self._forget_suspects()
        samples = [self._judge(state) for state in self._held]
        self._held.clear()
        self._left.fill(math.inf)
        return samples

    def restart(self) -> None:
        """Forget where the arm was."""
        self._recent.clear()
        self._held.clear()

    def _begin(self, joints: np.ndarray) -> None:
        self._anchor, self._left = joints, np.full(len(joints), math.inf)
        self._heading = np.zeros(len(joints))

    def _judge(self, state: JointState) -> Sample:
        shift = state.joints - self._anchor
        moved = bool(((away := np.abs(shift)) > self._limits).any())
        if moved:
            self._anchor, self._heading = state.joints, np.sign(shift) * (2 * away > self._limits)
        return state.time, moved

    def _learn(self, joints: np.ndarray) -> None:
        """Measure each joint's travel, and its noise: no motion turns twice in three steps."""
        recent = self._recent
        if recent:
            self._heading *= (joints - recent[-1]) * self._heading > 0
        recent.append(joints)
        self._reach = np.maximum(self._reach, np.abs(joints))
        if len(recent) >= 4:
            a, b, c = recent[-3] - recent[-4], recent[-3] - recent[-2], joints - recent[-2]
            if np.minimum(a * b, b * c).max() > 0:
                zigzag = np.where((a * b > 0) & (b * c > 0), np.sort(np.abs([a, b, c]), 0)[1], 0)
                self._noise = np.maximum(self._noise * _NOISE_DECAY, zigzag)
                self._set_limits()

    def _forget_suspects(self) -> None:
        if self._suspects.any():
            self._suspects = np.zeros_like(self._suspects)
            self._set_limits()

    def _fine(self) -> np.ndarray:
        return np.maximum(_FINE * self._threshold, 2 * self._noise)

    def _set_limits(self) -> None:
        coarse = np.maximum(self._threshold, _NOISE_MARGIN * self._noise)
        fine = (self._grippers | self._suspects) & (self._reach <= _SHORT_TRAVEL)
        self._limits = np.where(fine, np.minimum(self._fine(), coarse), coarse)

    def _suspect_grippers(self, joints: np.ndarray) -> None:
        """A joint of short travel that moves by itself, and stays there, gets a finer threshold."""
        if not (short := (self._reach <= _SHORT_TRAVEL) & ~self._grippers).any():
            return
        travel = np.abs(joints - self._recent[0])
        arm = (travel - 2 * self._noise)[~short].max(initial=0)
        if (found := short & (travel > np.maximum(self._fine(), 5 * arm))).any():
            self._suspects = self._suspects | found
            self._set_limits()
