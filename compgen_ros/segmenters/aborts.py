"""Which actions took place during a goal that was aborted or cancelled."""

from __future__ import annotations

from collections import deque

from compgen_ros.core.observations import GoalStatus
from compgen_ros.core.spans import Span

_SLACK = 0.1  # seconds by which an action may overlap the goal before it or after it
_MOST = 100


class Aborts:
    """Takes an action server's statuses in order, however the actions' boundaries are found."""

    def __init__(self) -> None:
        self._began: dict[bytes, float] = {}
        self._spans: deque[tuple[float, float]] = deque(maxlen=_MOST)

    def add(self, time: float, status: GoalStatus) -> None:
        """A goal counts only if it was seen to run, since a status also lists old ones."""
        self._spans += [(self._began[goal], time) for goal in status.aborted & self._began.keys()]
        self._began = {goal: self._began.get(goal, time) for goal in status.running}

    def overlap(self, action: Span) -> bool:
        """Whether such a goal ran during an action."""
        return any(a < action.end - _SLACK and b > action.start + _SLACK for a, b in self._spans)
