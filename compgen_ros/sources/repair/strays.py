"""Picks out a leftover publisher that repeats one position between the arm's own joint states."""

from __future__ import annotations

from collections import deque

from compgen_ros.core.notices import Notices

_LEAP = 0.1  # rad, from one message to the next
_BRIEF = 0.25  # seconds that at least one of two publishers holds the floor at most
_ALONE = 1.0  # a repeated message that nobody contradicts for so long is the arm's

Values = dict[str, float]


def report_disagreement(notices: Notices, joint: str) -> None:
    """Tell that a joint has two publishers."""
    notices.report(
        'two publishers',
        f'Two publishers seem to disagree about {joint}; stray values are skipped. Look '
        'for a leftover joint_state_publisher with `ros2 topic info -v`.',
    )


class StrayFilter:
    """A stray is a message that the stream keeps leaping back to, whichever publisher spoke first.

    A simulated arm at rest repeats itself too. Of two such messages, the stray is the one with
    more zeros, or else the rarer.
    """

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._positions: dict[str, float] = {}
        self._last: Values = {}
        self._run, self._since = 0, 0.0
        self._left: deque[tuple[Values, int, float]] = deque(maxlen=6)
        """The messages that were leapt away from, how often each came in a row, and how long."""
        self._stray: Values | None = None
        self._disputed, self._heard = '', 0.0
        self.corrections = 0
        """How often a stray has been found, which had passed until then."""

    def accepts(self, time: float, values: Values) -> bool:
        """Whether a message's positions, by name, are the arm's."""
        if values == self._stray and abs(time - self._heard) > _ALONE:
            self._stray = None
        if values != self._stray:
            self._follow(time, values)
        if values == self._stray:
            report_disagreement(self._notices, self._disputed)
            return False
        self._heard = time
        return True

    def _follow(self, time: float, values: Values) -> None:
        known = self._positions
        leapt = [name for name, v in values.items() if abs(v - known.get(name, v)) > _LEAP]
        known.update(values)
        if leapt:
            self._left.append((self._last, self._run, time - self._since))
            self._run, self._since = 0, time
            self._choose(values, leapt[0])
        self._last, self._run = values, self._run + 1

    def _choose(self, values: Values, joint: str) -> None:
        ours = [(run, span) for left, run, span in self._left if left == values]
        others = [entry for entry in self._left if entry[0] != values]
        if len(ours) < 2 or len(others) < 2:
            return
        if min(max(span for _, span in ours[-2:]), max(e[2] for e in others[-2:])) > _BRIEF:
            return  # a gripper that opens and closes
        (rival, rival_run, _), repeats = others[-1], others[-1][0] == others[-2][0]
        if repeats and (_zeros(rival), -rival_run) > (_zeros(values), -ours[-1][0]):
            self._stray = rival
        elif repeats or _zeros(values) or ours[-1][0] <= rival_run:
            self._stray = values
        else:
            return
        self._disputed, self.corrections = joint, self.corrections + 1
        self._left.clear()
        self._positions.clear()


def _zeros(values: Values) -> float:
    return sum(value == 0 for value in values.values()) / max(len(values), 1)
