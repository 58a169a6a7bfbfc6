"""Which action an instruction is meant for, judged by when it came."""

from __future__ import annotations

from collections import deque

from compgen_ros.core.spans import Span

_GRACE = 0.5  # seconds by which the arm may be quicker than the instruction's message
_KEPT = 1000


class Instructions:
    """An instruction belongs to the next action, and replaces any earlier one that still waits.

    One that comes just after the arm starts is that action's. So is one in the first half of an
    action that has no other. An action ends some time before it is captioned, so the order of
    arrival alone would not tell.
    """

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, str]] = deque(maxlen=_KEPT)

    def add(self, time: float, text: str) -> None:
        """Take an instruction, with its time on the stream's time line."""
        self._waiting.append((time, text))

    def take(self, action: Span) -> str | None:
        """The instruction of an action that has ended, or None if none has come for it."""
        middle = (action.start + action.end) / 2
        text = None
        while self._waiting:
            deadline = middle if text is None else min(action.start + _GRACE, middle)
            if self._waiting[0][0] > deadline:
                break
            text = self._waiting.popleft()[1]
        return text
