"""Brings joint positions to the scale of radians, whatever a driver or a dataset gives."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from compgen_ros.core.notices import Notices

UNITS_NOTICE = 'joint units'
SCALES = {'radians': 1.0, 'degrees': math.tau / 360, 'percent': 0.01, 'ticks': math.tau / 4096}
_MOST_RADIANS, _MOST_DEGREES = 2 * math.tau, 720
_TOO_FAST = 12.0  # rad/s
_PERIOD = 0.1  # between looks at a publisher's positions
_MOST_PUBLISHERS = 100
WHEEL = re.compile('wheel', re.IGNORECASE)
_GRIPPER = re.compile('grip|finger|jaw|claw', re.IGNORECASE)

Positions = dict[str, float]


def _guess(reach: Mapping[str, float]) -> tuple[dict[str, float], float]:
    """The scale of each joint that is too large for radians, and that of the arm as a whole.

    A wheel may turn for ever, and a gripper often counts to 100 beside an arm in radians.
    """
    used = {name: r for name, r in reach.items() if r and not WHEEL.search(name)}
    large = {name: r for name, r in used.items() if r > _MOST_RADIANS}
    arm = [r for name, r in used.items() if not _GRIPPER.search(name)] or list(used.values())
    votes = [r for r in arm if r > _MOST_RADIANS]

    def scale(value: float) -> float:
        return SCALES['ticks' if value > _MOST_DEGREES else 'degrees']

    whole = scale(float(np.median(votes))) if len(votes) >= max(2, len(arm) / 3) else 1.0
    return {name: scale(value) for name, value in large.items()}, whole


def recorded_scales(names: Sequence[str], positions: np.ndarray) -> tuple[float, ...]:
    """Each joint's scale, from a sample (frames, joints) that shows its whole travel."""
    finite = np.nan_to_num(positions, posinf=0, neginf=0)
    low, high = np.percentile(finite, [0.5, 99.5], axis=0)
    alone, whole = _guess(dict(zip(names, np.maximum(-low, high).tolist(), strict=True)))
    if whole == 1:
        return tuple(alone.get(name, 1.0) for name in names)
    fraction = (low >= 0) & (high <= 1) & (high - low > 0.5)  # a hand that moves from 0 to 1
    return tuple(np.where(fraction, 1.0, whole).tolist())


@dataclass
class _Publisher:
    time: float = -math.inf
    positions: Positions = field(default_factory=dict)
    speeds: Positions = field(default_factory=dict)

    def scales(self, time: float, positions: Positions) -> Positions:
        """What two looks in a row show. One slow joint that is large may merely have wound up."""
        if 0 <= time - self.time < _PERIOD:
            return {}
        before, earlier = self.positions or positions, self.speeds
        speeds = {n: (v - before[n]) / (time - self.time) for n, v in positions.items()}
        self.time, self.positions, self.speeds = time, positions, speeds
        reach = {name: min(abs(value), abs(before[name])) for name, value in positions.items()}
        if not any(value > _MOST_RADIANS for value in reach.values()):
            return {}

        def races(name: str) -> bool:
            pair = speeds[name], earlier.get(name, 0)
            return min(pair) > _TOO_FAST or max(pair) < -_TOO_FAST

        alone, whole = _guess({name: r for name, r in reach.items() if math.isfinite(r)})
        if whole < 1:
            return dict.fromkeys(positions, whole)
        return {name: s for name, s in alone.items() if _GRIPPER.search(name) or races(name)}


class UnitConverter:
    """Takes the user's units, or else a recording's, or else learns each publisher's."""

    def __init__(self, units: str, notices: Notices) -> None:
        self.corrections = 0
        """How often the positions so far have turned out to be in other units."""
        self._given, self._notices = SCALES.get(units), notices
        self._scales: Positions = {}
        self._publishers: defaultdict[frozenset[str], _Publisher] = defaultdict(_Publisher)

    def convert(self, time: float, positions: Positions, recorded: Positions) -> Positions:
        """One message's positions. `recorded` are the scales that their recording suggests."""
        if self._given:
            return {name: value * self._given for name, value in positions.items()}
        if len(self._publishers) > _MOST_PUBLISHERS:
            self._publishers.clear()
        scales = recorded or self._publishers[frozenset(positions)].scales(time, positions)
        if new := {n: s for n, s in scales.items() if s < self._scales.get(n, 1)}:
            self._scales.update(new)
            self.corrections += 1
            self._report(new, len(new) == len(positions) > 2)
        if not self._scales:
            return positions
        return {name: value * self._scales.get(name, 1) for name, value in positions.items()}

    def _report(self, scales: Positions, all_joints: bool) -> None:
        which = 'joint positions' if all_joints else f'positions of {", ".join(scales)}'
        scale = min(scales.values())
        unit = 'servo ticks' if scale == SCALES['ticks'] else 'degrees or percentages'
        self._notices.report(
            UNITS_NOTICE,
            f'The {which} are {unit}, it seems, for they are too large for radians. They are '
            f'multiplied by {scale:.3g}. To say what they are, set units (--units) to one of '
            f'{", ".join(SCALES)}.',
        )
