"""Stretches of time in a stream."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol


class Span(Protocol):
    """Anything with a start and an end, in seconds on a source's time line."""

    @property
    def start(self) -> float:
        """When it begins."""

    @property
    def end(self) -> float:
        """When it ends."""


@dataclass(frozen=True)
class Segment:
    """The frames since the last segment were one action, unless it is `dropped`."""

    start: float
    end: float
    frames: int
    dropped: bool = False
    shift: float = 0.0
    """Subtract this from the times to get stamps; it is 0 until the stamps start over."""
    fault: str = ''
    """Why these frames cannot be trusted to be one action, as a sentence; empty if they can."""
    aborted: bool = False
    """Whether the controller said that its goal was aborted or cancelled."""
    instruction: str | None = None
    """What the robot was told to do, if a message said so for this action."""
