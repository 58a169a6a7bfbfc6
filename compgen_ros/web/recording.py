"""One recording on the review page, as far as it has been read."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.spans import Segment
from compgen_ros.sources.base import Source
from compgen_ros.training.job import Job
from compgen_ros.web.actions import Proposal
from compgen_ros.web.playback import Playback
from compgen_ros.web.scanner import TRACE_RATE, Progress


class Recording:
    """The scanner's reports add up here."""

    def __init__(self, source: Source, name: str, job: Job) -> None:
        self.source, self.name = source, name
        self.playback = Playback(source, **vars(job.overrides.mounting))
        self.found: list[Segment] = []
        self.recorded: list[Action] = []
        self.proposals: list[Proposal] = []
        self.scanned = False
        self._origin = None if source.duration is None else 0.0
        self._duration = source.duration or 0.0
        self._joints: tuple[str, ...] = ()
        self._positions: list[np.ndarray] = []
        self._problem, self._warnings = '', list(source.warnings)
        self._opened = self._told = False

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

    def as_json(self) -> dict[str, Any]:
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
