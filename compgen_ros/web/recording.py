"""One recording on the review page: its rows, and what has been found and proposed around them."""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from compgen_ros.annotations.label_file import overlaps
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.settings import Mounting
from compgen_ros.core.spans import Segment, Span
from compgen_ros.sources.base import Source
from compgen_ros.web.labels import is_action
from compgen_ros.web.playback import Playback
from compgen_ros.web.proposers import Captioned
from compgen_ros.web.scanner import TRACE_RATE, Progress


def uncovered(found: Sequence[Span], rows: Sequence[Span]) -> Iterator[tuple[float, float]]:
    """What rows, in order of time, leave of the segments, except for slivers."""
    starts = [row.start for row in rows]
    longest = max((row.end - row.start for row in rows), default=0.0)
    for segment in found:
        start, length = segment.start, segment.end - segment.start
        least = min(max(0.5, min(3.0, length / 3)), 0.75 * length)
        first, last = (bisect.bisect(starts, t) for t in (start - longest, segment.end))
        for row in (*rows[max(0, first - 1) : last], Segment(segment.end, segment.end, 0)):
            if row.start - start >= max(least, 0.01):
                yield start, row.start
            start = max(start, row.end)


class Recording:
    """The reports of the background processes add up here."""

    def __init__(self, source: Source, name: str, mounting: Mounting) -> None:
        self.source, self.name = source, name
        self.playback = Playback(source, mounting)
        self.found: list[Segment] = []
        self.recorded: list[Action] = []
        self.proposals: list[Captioned] = []
        self.actions: list[Action] = []
        """In order of time: its rows, and with `row` 0 the segments that nobody has touched."""
        self.scanned = False
        self._origin = None if source.duration is None else 0.0
        self._duration = source.duration or 0.0
        self._joints: tuple[str, ...] = ()
        self._positions: list[np.ndarray] = []
        self._problem, self._warnings = '', list(source.warnings)
        self._opened = self._told = False

    def arrange(self, rows: Sequence[Action], found: Sequence[Span]) -> None:
        """Work `actions` out again."""
        rows, source = sorted(rows, key=lambda row: row.start), self.source
        spans = [
            Action(round(a, 3), round(b, 3), recording=source.name)
            for a, b in uncovered(found, rows)
        ]
        whole = [
            s.replace(start=0.0, end=source.duration) if source.is_whole(s) else s for s in spans
        ]
        self.actions = sorted([*rows, *whole], key=lambda action: action.start)

    def proposed(self) -> dict[int, Captioned]:
        """By their places in `actions`. A label has none."""
        places = [i for i, each in enumerate(self.actions) if is_action(each) and not each.is_label]
        pairs = match([self.actions[i] for i in places], [said for said, _ in self.proposals])
        return {places[i]: self.proposals[j] for i, j in pairs.items()}

    def faulty_rows(self) -> Iterator[str]:
        """Those that overlap, or lie outside the recording."""
        rows = [each for each in self.actions if each.row and is_action(each)]
        yield from overlaps(self.source, rows)
        if self.scanned and self._origin is not None and not self._problem:
            first, last = self._origin, self._origin + self._duration
            for row in rows:
                if not first <= (row.start + row.end) / 2 <= last:
                    yield f'row {row.row}: it lies outside {self.name}, {first:.2f} to {last:.2f} s'

    def open(self) -> None:
        """Read just enough to show the first picture, without waiting for the scanner."""
        if not self._opened:
            try:
                self._origin = self.playback.clocks.origin
            except (CompgenError, OSError) as error:
                self._problem = str(error)
            self._opened = True

    def take_news(self) -> bool:
        """Whether `open` or playing has brought anything up since the last call."""
        warnings = list(dict.fromkeys([*self._warnings, *self.source.warnings]))
        news = self._opened != self._told or warnings != self._warnings
        self._told, self._warnings = self._opened, warnings
        return news

    def take(self, progress: Progress) -> None:
        """Add a report."""
        if progress.origin is not None:
            self._origin, self._duration = progress.origin, progress.duration
        self._joints, self._problem = progress.joints, progress.problem
        self._warnings = list(dict.fromkeys([*self._warnings, *progress.warnings]))
        if progress.positions:
            self._positions.append(np.array(progress.positions))
        self.found = self.found + progress.segments
        self.recorded, self.scanned = progress.recorded, progress.done

    def stop(self, reason: str) -> None:
        """No more reports will come."""
        if not self.scanned:
            self._problem, self.scanned = reason, True

    def traces(self) -> bytes:
        """Joint after joint, each scaled from its lowest to its highest position as 0 to 255."""
        if not self._positions or not self._joints:
            return b''
        positions = np.concatenate(self._positions).T
        known = np.isfinite(positions)
        low = positions.min(1, keepdims=True, initial=np.inf, where=known)
        high = positions.max(1, keepdims=True, initial=-np.inf, where=known)
        with np.errstate(invalid='ignore'):
            spread = np.maximum(high - low, 0.05)  # so that a joint's noise does not fill the lane
            shares = 0.5 + (positions - (low + high) / 2) / spread
        return (255 * np.where(known, shares, 0.5)).round().astype(np.uint8).tobytes()

    def to_json(self) -> dict[str, Any]:
        """For the page."""
        cameras: Sequence[str] = ()
        with contextlib.suppress(CompgenError):  # the problem says why
            cameras = self.source.cameras
        return {
            'name': self.name,
            'origin': self._origin,
            'duration': self._duration,
            'cameras': cameras,
            'joints': self._joints,
            'traced': sum(map(len, self._positions)) / TRACE_RATE,
            'scanned': self.scanned,
            'problem': self._problem,
            'warnings': self._warnings,
        }
