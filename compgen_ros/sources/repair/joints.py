"""Joint positions, from any number of publishers and at any rate, to one clean series."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from compgen_ros.core.frames import JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import JointObservation
from compgen_ros.sources.repair.strays import report_disagreement

STATE_PERIOD = 0.05
"""Readings are averaged over this many seconds, which tames noise and high rates."""

_JUMP = 0.3  # a step beyond this, plus what the fastest joint could travel, is no motion
_FASTEST = 4.0  # rad/s
_GRADUAL = 0.1  # a joint that has travelled so far in small steps does not jump by itself
_STALE = 2.0
_LARGEST = 1e6


class _Joint:
    """One joint's readings: unwrapped, and with single wild values taken out."""

    def __init__(self, time: float, value: float) -> None:
        self.time, self.value = time, value
        self.total, self.count = value, 1
        self.jumped = False
        self._suspect: float | None = None
        self._drift = 0.0
        self._gradual = False

    def add(self, time: float, value: float) -> bool:
        """Take a reading. Return False if it shows that the readings contradict one another."""
        turns = round((value - self.value) / math.tau)
        if turns and abs(value - self.value - turns * math.tau) < 1:
            value -= turns * math.tau
        step = abs(value - self.value)
        if time <= self.time:
            return time < self.time or step < _JUMP
        suspect, self._suspect = self._suspect, None
        plausible = step <= _JUMP + _FASTEST * (time - self.time)
        if not plausible:
            if suspect is None or abs(value - suspect) > _JUMP:
                self._suspect = value
                return True
            # Many grippers know only open and closed.
            self.jumped, self.total, self.count = self._gradual, 0.0, 0
        elif step < _JUMP and not self._gradual:
            self._drift += value - self.value
            self._gradual = abs(self._drift) > _GRADUAL
        self.time, self.value = time, value
        self.total += value
        self.count += 1
        return suspect is None or not plausible

    def take_mean(self) -> float:
        mean = self.total / self.count if self.count else self.value
        self.total, self.count, self.jumped = 0.0, 0, False
        return mean


class JointMerger:
    """Looks joints up by name in every message, and uses positions only."""

    def __init__(self, names: Sequence[str], notices: Notices) -> None:
        self._names = tuple(names)
        self._wanted = frozenset(names)
        self._notices = notices
        self._joints: dict[str, _Joint] = {}
        self._times: list[float] = []
        self._slot = 0
        self._restarted = False
        self._others: set[str] = set()

    def select(self, message: JointObservation) -> dict[str, float]:
        """A message's positions of our joints. Others are noted for `explain_missing`."""
        names, positions = message.names, message.positions
        if len(self._joints) < len(self._names) and len(self._others) < 100:
            self._others.update(names)
        if len(names) == len(positions):
            return {n: float(p) for n, p in zip(names, positions, strict=True) if n in self._wanted}
        if not self._wanted.isdisjoint(names):
            self._notices.report(
                'bad joints',
                f'Skipping a joint state with {len(names)} names and {len(positions)} positions. '
                'Its publisher must give a position for each name.',
            )
        return {}

    @property
    def missing(self) -> list[str]:
        """The joints that no message has given a position for."""
        absent = [name for name in self._names if name not in self._joints]
        return [name for name in absent if name not in self._others] or absent

    def explain_missing(self) -> str | None:
        """Say which joints have never been seen, if messages have come."""
        if not (missing := self.missing) or not self._others:
            return None
        remedy = (
            'The model seems made for another robot: train one with `compgen-ros train`, or map '
            'the names with the joints parameter.'
            if len(missing) == len(self._names)
            else 'Check that their publisher runs, or map the names with the joints parameter.'
        )
        return (
            f'No position for the joints {", ".join(missing)}. Expected: {", ".join(self._names)}. '
            f'Seen: {", ".join(sorted(self._others))}. {remedy}'
        )

    def add(self, time: float, positions: Mapping[str, float]) -> JointState | None:
        """Take a message. Return the state of the period before it, if it starts a new one."""
        slot = math.floor(time / STATE_PERIOD + 0.25)
        state = self.flush() if slot > self._slot else None
        if not self._times or slot >= self._slot:
            self._slot = max(slot, self._slot)
            self._times = [self._times[0] if self._times else time, time]
        for name, position in positions.items():
            self._add_reading(time, name, position)
        return state

    def flush(self) -> JointState | None:
        """End the current period."""
        times, self._times = self._times, []
        if not times or len(self._joints) < len(self._names):
            return None
        joints = [self._joints[name] for name in self._names]
        if stale := [name for name in self._names if self._joints[name].time < times[0] - _STALE]:
            self._notices.report(
                'stale joints',
                f'The joints {", ".join(stale)} have had no position for {_STALE:g} s, so their '
                'last is used. Check their publisher.',
            )
        jumped, self._restarted = self._restarted or any(joint.jumped for joint in joints), False
        return JointState(sum(times) / 2, np.array([joint.take_mean() for joint in joints]), jumped)

    def restart(self, jumped: bool = False) -> None:
        """Forget all readings. With `jumped`, the next state follows no earlier one."""
        self._joints.clear()
        self._restarted = jumped
        self._times, self._slot = [], 0

    def _add_reading(self, time: float, name: str, position: float) -> None:
        if not abs(position) < _LARGEST:
            self._notices.report(
                'bad joints', f'Skipping the position {position} of {name}. Check its publisher.'
            )
        elif name not in self._joints:
            self._joints[name] = _Joint(time, position)
        elif not self._joints[name].add(time, position):
            report_disagreement(self._notices, name)
