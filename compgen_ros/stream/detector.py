"""Finds where actions start and end, from signs of motion."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from compgen_ros.language.labels import Span
from compgen_ros.stream.joints import Pose
from compgen_ros.stream.notices import Notices
from compgen_ros.stream.picture import CHANGED, difference
from compgen_ros.stream.settings import Detection

_MIN_SIGNS = 3
_LONE_SIGN = 0.3  # a first sign of motion with so many still seconds after it was a jolt
_LEAD = 0.1  # motion starts about this long before it passes the threshold
_SILENCE = 1.5


@dataclass
class Action:
    """A span of motion. While it is open, `end` is the latest sign of motion."""

    start: float
    end: float
    closed: bool = False
    dropped: bool = False


class Detector:
    """Appends each action to `actions` as soon as it is certain, and later closes or drops it.

    With `until_told`, stillness ends nothing: only `finish` does.
    """

    def __init__(self, settings: Detection, notices: Notices, until_told: bool = False) -> None:
        self.actions: deque[Action] = deque()
        self.settings = settings
        self._notices = notices
        self._until_told = until_told
        self._current: Action | None = None
        self._announced = False
        self._signs = 0
        self._time: float | None = None
        self._not_before = -float('inf')
        self._anchor: np.ndarray | None = None
        self._thumbnail: np.ndarray | None = None

    def see_pose(self, pose: Pose) -> None:
        """A sign of motion is a joint leaving the place where the last sign found it."""
        if pose.jumped:
            self.interrupt('the joints jumped, as on a reset')
        away = np.inf if self._anchor is None else np.abs(pose.joints - self._anchor).max()
        moved = bool(away > self.settings.joint_threshold)
        self._update(pose.time, moved and self._anchor is not None)
        if moved:
            self._anchor = pose.joints

    def see_thumbnail(self, time: float, thumbnail: np.ndarray) -> None:
        before, self._thumbnail = self._thumbnail, thumbnail
        changed = 0 if before is None else (difference(before, thumbnail) > CHANGED).mean()
        self._update(time, bool(changed > self.settings.image_threshold))

    def finish(self, time: float) -> bool:
        """End the open action at a time that someone else knows. Return whether there was one."""
        action, self._current = self._current, None
        self._not_before = time
        if action is None or action.dropped or not self._announced:
            return False
        action.end, action.closed = max(action.start, min(action.end, time)), True
        return True

    def interrupt(self, reason: str) -> None:
        """Forget the past, dropping any action that is still open."""
        if self._current and self._announced:
            self._drop(self._current, reason)
        self._current = self._anchor = self._thumbnail = None

    def _drop(self, action: Action, reason: str) -> None:
        if not action.dropped:
            action.dropped = True
            self._notices.report(
                'dropped action',
                f'Dropped the action that began at {action.start:.2f} s: {reason}.',
            )

    def _update(self, time: float, moved: bool) -> None:
        before, self._time = self._time, time
        if before is not None and time - before > max(_SILENCE, self.settings.settle):
            self.interrupt(f'no messages came for {time - before:.1f} s')
            return
        if self._current:
            self._check_end(self._current, time, before or time)
        if not moved or time <= self._not_before:
            return
        if self._current is None:
            start = max(min(time - _LEAD, before or time), self._not_before)
            self._current, self._announced, self._signs = Action(start, time), False, 0
        action = self._current
        action.end = time
        self._signs += 1
        long_enough = time - action.start >= self.settings.min_duration
        if not self._announced and long_enough and self._signs >= _MIN_SIGNS:
            self._announced = True
            self.actions.append(action)

    def _check_end(self, action: Action, time: float, before: float) -> None:
        # A sample that comes late shows no stillness: only those before it do.
        still = min(time, before + 2 * _LEAD + 1e-6) - action.end + 1e-6
        if self._signs == 1 and still >= _LONE_SIGN:
            self._current = None
        elif still >= self.settings.settle and not (self._waits_to_be_told(action)):
            action.closed, self._current = True, None
        elif time - action.start > self.settings.max_duration:
            remedy = 'publish on action_done' if self._until_told else 'let the arm rest'
            self._drop(
                action,
                f'it lasted over max_duration, {self.settings.max_duration:g} s. Raise that, '
                f'{remedy}, or raise the threshold if noise keeps it going',
            )

    def _waits_to_be_told(self, action: Action) -> bool:
        return self._until_told and self._announced and not action.dropped


class Timetable(Detector):
    """Stands in for detection where the boundaries are known, as in training."""

    def __init__(self, spans: Iterable[Span], notices: Notices) -> None:
        super().__init__(Detection(), notices)
        self._spans = deque(sorted(spans, key=lambda span: span.start))

    def see_thumbnail(self, time: float, thumbnail: np.ndarray) -> None:
        self._update(time, True)

    def finish(self, time: float) -> bool:
        return False

    def interrupt(self, reason: str) -> None:
        pass

    def _update(self, time: float, moved: bool) -> None:
        while self._spans and self._spans[0].start <= time:
            span = self._spans.popleft()
            self.actions.append(Action(span.start, span.end, closed=True))
