"""One recording on the review page: its rows, and what has been found and proposed around them."""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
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
        self.scan = Progress(0, None if source.duration is None else 0.0, source.duration or 0.0)
        """All the scanner's reports so far."""
        self.proposals: list[Captioned] = []
        self.actions: list[Action] = []
        """In order of time: its rows, and with `row` 0 the segments that nobody has touched."""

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
        if (scan := self.scan).done and scan.origin is not None and not scan.problem:
            first, last = scan.origin, scan.origin + scan.duration
            for row in rows:
                if not first <= (row.start + row.end) / 2 <= last:
                    yield f'row {row.row}: it lies outside {self.name}, {first:.2f} to {last:.2f} s'

    def open(self) -> None:
        """Read just enough to show the first picture, without waiting for the scanner."""
        if self.scan.origin is None and not self.scan.problem:
            with contextlib.suppress(CompgenError, OSError):  # which the scanner will tell
                self.scan.origin = self.playback.clocks.origin

    def take(self, news: Progress) -> None:
        """Add a report."""
        self.scan = dataclasses.replace(
            news,
            positions=self.scan.positions + news.positions,
            segments=self.scan.segments + news.segments,
        )

    def traces(self) -> bytes:
        """Joint after joint, each scaled from its lowest to its highest position as 0 to 255."""
        if not (scan := self.scan).positions:
            return b''
        positions = np.frombuffer(scan.positions, np.float32).reshape(-1, len(scan.joints)).T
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
        scan = self.scan
        return {
            **{name: getattr(scan, name) for name in ('origin', 'duration', 'joints', 'problem')},
            'name': self.name,
            'cameras': cameras,
            'traced': len(scan.positions) / 4 / (len(scan.joints) or 1) / TRACE_RATE,
            'scanned': scan.done,
            'warnings': list(dict.fromkeys([*scan.warnings, *self.source.warnings])),
        }
