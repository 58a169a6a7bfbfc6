"""From each tick's scores to actions, one tick at a time and without going back."""

from __future__ import annotations

from collections import deque

from compgen_ros.segmenters.base import TrackedSegment
from compgen_ros.segmenters.boundary_model import Timing
from compgen_ros.segmenters.tracks import TICK

_IDLE = 0.5
_PAST_PEAK = 0.75  # a boundary is placed once the score has fallen to this share of its peak
_LONGEST_PEAK = 12  # or after this many ticks


class Decoder:
    """An action ends at a peak of the boundary score, where idling begins, or in a long rest."""

    def __init__(self, timing: Timing, segments: deque[TrackedSegment]) -> None:
        self.start: int | None = None
        """Where the open action began, or where the next would if it proved to be one."""
        self.action: TrackedSegment | None = None
        self._timing, self._segments = timing, segments
        self._moves: deque[int] = deque(maxlen=2 * _LONGEST_PEAK)
        self._peak: list[tuple[int, float]] = []

    def add(self, tick: int, boundary: float, idle: float, moving: bool) -> None:
        """Take the next tick."""
        timing = self._timing
        if idle > _IDLE:
            self.close(tick)
            return
        if self.start is None:
            self.start = tick
        if moving:
            self._moves.append(tick)
        elif self._moves and tick - self._moves[-1] > timing.longest_pause:
            self.close(self._moves[-1])
            return
        elif not self._moves and not self.action:
            self.start = max(self.start, tick - timing.longest_wait)
        if (cut := self._cut(tick, boundary, tick - self.start)) is not None:
            later = [move for move in self._moves if move > cut]
            self.close(cut)
            self.start = cut
            self._moves.extend(later)
        certain = self._peak[0][0] if self._peak else self._moves[-1] if self._moves else self.start
        self._extend(certain)

    def still_for(self, tick: int) -> float:
        """The seconds from the open action's last motion to a tick."""
        return (tick - self._moves[-1]) * TICK if self._moves else float('inf')

    def close(self, tick: int) -> None:
        """End the open action. One that is too short to be an action is dropped."""
        if self.start is not None:
            self._extend(tick)
            if self.action:
                self.action.closed = True
                self.action.dropped |= tick - self.start < self._timing.shortest
        self.start, self.action, self._peak = None, None, []
        self._moves.clear()

    def _cut(self, tick: int, score: float, length: int) -> int | None:
        """The middle of the peak that ends at this tick, if one does."""
        highest = max((height for _, height in self._peak), default=0.0)
        floor = max(self._timing.threshold, _PAST_PEAK * highest)
        above = score > floor and length >= self._timing.shortest
        if above and len(self._peak) < _LONGEST_PEAK:
            self._peak.append((tick, score))
            return None
        if not self._peak:
            return None
        weights = {at: height - floor for at, height in self._peak if height > floor}
        return round(sum(at * weight for at, weight in weights.items()) / sum(weights.values()))

    def _extend(self, tick: int) -> None:
        if self.start is None or tick <= self.start:
            return
        if self.action:
            self.action.end = max(self.action.end, tick * TICK)
        elif sum(move <= tick for move in self._moves) >= self._timing.least_motion:
            self.action = TrackedSegment(self.start * TICK, tick * TICK)
            self._segments.append(self.action)
