"""An action lasts while the arm moves, and ends when it has been still for a while."""

from __future__ import annotations

import numpy as np

from compgen_ros.core.frames import CHANGED, CameraImage, JointState, difference
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.base import Segmenter, TrackedSegment
from compgen_ros.segmenters.motion import JointMotion, Sample

_MIN_SIGNS = 3
_LONE_SIGN = 0.3  # a first sign of motion with so many still seconds after it was a jolt
_LEAD = 0.1  # motion starts about this long before it passes the threshold
_SILENCE = 1.5
_LONGEST_HUNT = 1.0  # seconds for which a servo at rest may stray to one side


class StillnessSegmenter(Segmenter):
    """Takes its signs of motion from the joints, or without joints from the image."""

    _remedy = 'let the arm rest'

    def __init__(self, settings: StreamSettings, notices: Notices) -> None:
        super().__init__()
        self.needs_images = not settings.inputs.joints or settings.detection.completion == 'image'
        self.settings = settings.detection
        self._notices = notices
        self._current: TrackedSegment | None = None
        self._announced = False
        self._signs = 0
        self._time: float | None = None
        self._not_before = -float('inf')
        self._motion = JointMotion(settings.inputs.joints, self.settings.joint_threshold)
        self._latest = -float('inf')
        self._thumbnail: np.ndarray | None = None

    def add_joints(self, state: JointState) -> None:
        if self.needs_images:
            return
        if state.jumped:
            self.interrupt('the joints jumped, as on a reset')
        elif state.time - self._latest > max(_SILENCE, self.settings.settle):
            self._forget_place()
        self._latest = state.time
        acting = self._current is not None and self._announced
        patience = min(self.settings.settle, _LONGEST_HUNT) if acting else _LONGEST_HUNT
        self._take(self._motion.add(state, patience))

    def add_image(self, image: CameraImage) -> None:
        if not self.needs_images or (thumbnail := image.thumbnail) is None:
            return
        before, self._thumbnail = self._thumbnail, thumbnail
        changed = 0 if before is None else (difference(before, thumbnail) > CHANGED).mean()
        self._update(image.time, bool(changed > self.settings.image_threshold))

    def finish(self, time: float) -> bool:
        self._take(self._motion.flush())
        action, self._current = self._current, None
        self._not_before = time
        if action is None or action.dropped or not self._announced:
            return False
        action.end, action.closed = max(action.start, min(action.end, time)), True
        return True

    def interrupt(self, reason: str) -> None:
        self._forget_place()
        self._break_off(reason)

    def likely_over(self, now: float) -> bool:
        """Whether the action has been still for half of `settle`."""
        return bool(self.segments) and now - self.segments[0].end >= self.settings.settle / 2

    def _take(self, samples: list[Sample]) -> None:
        for time, moved in samples:
            self._update(time, moved)

    def _forget_place(self) -> None:
        self._take(self._motion.flush())
        self._motion.restart()

    def _break_off(self, reason: str) -> None:
        if self._current and self._announced:
            self._current.drop(reason, self._notices)
        self._current = self._thumbnail = None

    def _update(self, time: float, moved: bool) -> None:
        before, self._time = self._time, time
        if before is not None and time - before > max(_SILENCE, self.settings.settle):
            self._break_off(f'no messages came for {time - before:.1f} s')
            return
        if self._current:
            self._check_end(self._current, time, before or time)
        if not moved or time <= self._not_before:
            return
        if self._current is None:
            start = max(min(time - _LEAD, before or time), self._not_before)
            self._current, self._announced, self._signs = TrackedSegment(start, time), False, 0
        action = self._current
        action.end = time
        self._signs += 1
        long_enough = time - action.start >= self.settings.min_duration
        if not self._announced and long_enough and self._signs >= _MIN_SIGNS:
            self._announced = True
            self.segments.append(action)

    def _check_end(self, action: TrackedSegment, time: float, before: float) -> None:
        # A sample that comes late shows no stillness: only those before it do.
        still = min(time, before + 2 * _LEAD + 1e-6) - action.end + 1e-6
        if self._signs == 1 and still >= _LONE_SIGN:
            self._current = None
        elif still >= self.settings.settle and self._ends_at_rest(action):
            action.closed, self._current = True, None
        elif time - action.start > self.settings.max_duration:
            action.drop(
                f'it lasted over max_duration, {self.settings.max_duration:g} s. Raise that, '
                f'{self._remedy}, or raise the threshold if noise keeps it going',
                self._notices,
            )

    def _ends_at_rest(self, segment: TrackedSegment) -> bool:
        return True
