"""The one path from observations to actions and their frames, live and for recordings.

What comes out depends on the stamps alone, not on how the streams interleave on arrival.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable

from compgen_ros.core.frames import CameraImage, Frame, JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import (
    GoalStatus,
    ImageObservation,
    Instruction,
    JointObservation,
    Observation,
    Signal,
)
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.aborts import Aborts
from compgen_ros.segmenters.base import Segmenter, TrackedSegment
from compgen_ros.segmenters.given import GivenSegmenter
from compgen_ros.segmenters.instructions import Instructions
from compgen_ros.segmenters.registry import SEGMENTERS
from compgen_ros.sources.repair.chain import Restart, StreamRepair
from compgen_ros.sources.repair.joints import STATE_PERIOD

_PATIENCE = 3.0  # seconds by which one stream may lag behind the other
_CAMERA_PATIENCE = 1.0  # and by which a further camera may
_EVIDENCE, _AFTER_END = 2.5, 0.4
"""Seconds into an action, or after its end, that are enough to judge a camera's stamps."""
_MOST_SIGNALS = 100

Event = Frame | Segment


class SegmentStream:
    """Each call returns what is new: the frames of an action, and after them its `Segment`.

    An action's frames are those after its start, up to the first at or after its end. Memory is
    bounded: frames are passed on as soon as they are known to belong to an action.
    """

    def __init__(
        self,
        settings: StreamSettings,
        notices: Notices,
        spans: Iterable[Span] | Segmenter | None = None,
    ) -> None:
        self.settings = settings
        self.repair = StreamRepair(settings, notices)
        self.clock, self.merger = self.repair.clock, self.repair.merger
        if spans is None:
            spans = SEGMENTERS[settings.detection.completion](settings, notices)
        self.segmenter = spans if isinstance(spans, Segmenter) else GivenSegmenter(spans)
        self.latest: CameraImage | None = None
        self._period = 1 / settings.inputs.rate
        self._shift = 0.0
        self._waiting, self._others = self.repair.cameras[0].images, self.repair.cameras[1:]
        self._previous: CameraImage | None = None
        self._passed: CameraImage | None = None
        self._reference: CameraImage | None = None
        self._frames = 0
        self._instructions, self._aborts = Instructions(), Aborts()
        self._signals: deque[tuple[float, Signal]] = deque(maxlen=_MOST_SIGNALS)

    def add(self, observation: Observation) -> list[Event]:
        """Take the next observation."""
        if isinstance(observation, Instruction):
            time = self.clock.arrival(observation.received)
            self._instructions.add(-math.inf if time is None else time, observation.text)
            return []
        if not isinstance(observation, (JointObservation, ImageObservation)):
            # The segmenter gets a signal once the joints have got as far as its stamp, if any.
            time = self.clock.place(observation) if observation.stamp else None
            time = self._seen() if time is None else time
            if isinstance(observation, GoalStatus):
                self._aborts.add(time, observation)
            if isinstance(observation, self.segmenter.signals):
                self._signals.append((time, observation))
            return self._advance()
        events, item = [], None
        for item in self.repair.add(observation, bool(self.segmenter.segments or self._signals)):
            if isinstance(item, JointState):
                self.segmenter.add_joints(item)
            elif isinstance(item, Restart):
                events += self.close('the stamps started over')
                self._shift, self._passed = self.clock.shift, None
            elif not item.camera:
                self._previous, self.latest = self.latest, item
                self.segmenter.add_image(item)
        return events + self._advance() if item else events

    def peek(self) -> Frame | None:
        """The latest frame, whether or not it is part of an action."""
        if self.latest is None or (self.settings.inputs.joints and not self.repair.states):
            return None
        previous = self._previous or self.latest
        return self._frame(self.latest, self._reference or previous, previous)

    @property
    def likely_over(self) -> bool:
        """Whether the action in progress will probably get no more frames."""
        return self.segmenter.likely_over(self._seen())

    @property
    def may_end(self) -> bool:
        """Whether the next observation could complete an action."""
        return self.segmenter.may_end(self._seen())

    def finish_now(self) -> list[Event]:
        """End the action in progress with the frames that have come."""
        for state in self.repair.flush():
            self.segmenter.add_joints(state)
        self.segmenter.finish(self._seen())
        return self._advance(hurry=True)

    def close(self, reason: str = 'the messages ended before the arm came to rest') -> list[Event]:
        """No more observations follow these: finish what has ended, and drop what has not."""
        for state in self.repair.flush(final=True):
            self.segmenter.add_joints(state)
        events = self._advance(hurry=True)
        self.segmenter.interrupt(reason)
        return events + self._advance(hurry=True)

    def _seen(self) -> float:
        """The time up to which the leading stream is known."""
        if self.settings.inputs.joints:
            return self.repair.states[-1].time if self.repair.states else -math.inf
        return self.latest.time if self.latest else -math.inf

    def _advance(self, hurry: bool = False) -> list[Event]:
        while self._signals and (hurry or self._seen() >= self._signals[0][0] - STATE_PERIOD):
            self.segmenter.add_signal(*self._signals.popleft())
        events: list[Event] = []
        actions = self.segmenter.segments
        while actions:
            action = actions[0]
            if not action.dropped:
                if not self._frames and not self._aligned(action, hurry):
                    break
                events += self._take_frames(action, hurry)
                if not (action.closed and (hurry or self._has_all_frames(action))):
                    break
            events.append(
                Segment(
                    action.start,
                    action.end,
                    self._frames,
                    action.dropped,
                    self._shift,
                    action.fault,
                    self._aborts.overlap(action),
                    self._instructions.take(action),
                )
            )
            actions.popleft()
            self._reference, self._frames = None, 0
        oldest = min(self._seen(), self.segmenter.undecided_since) - _PATIENCE
        if not actions and self._waiting and self._waiting[0].time < oldest:
            oldest += min(0.0, self.clock.doubts(1).get(0, 0.0))  # they may be younger than that
            while self._waiting and self._waiting[0].time < oldest:
                self._passed = self._next_image()
        return events

    def _aligned(self, action: TrackedSegment, hurry: bool) -> bool:
        """Correct the waiting images' times. Return False if more of the action is needed."""
        now = self._seen()
        ended = action.closed and now >= action.end + _AFTER_END
        if hurry or ended or now >= action.start + _EVIDENCE:
            self.repair.align_cameras()
            return True
        return not self.clock.doubts(1 + len(self._others))

    def _is_ready(self, image: CameraImage) -> bool:
        """Whether the joints and the further cameras have got as far as an image."""
        waited = self._seen() - image.time
        return waited >= -1e-6 and (
            waited > _CAMERA_PATIENCE or all(camera.at(image.time) for camera in self._others)
        )

    def _next_image(self) -> CameraImage:
        image = self._waiting.popleft()
        image.others = tuple(camera.at(image.time) for camera in self._others)
        return image

    def _reaches(self, time: float) -> bool:
        slack = min(self.segmenter.precision, self._period / 2) + 1e-6
        return self._passed is not None and self._passed.time >= time - slack

    def _has_all_frames(self, action: TrackedSegment) -> bool:
        patience = _PATIENCE if self.latest else 0  # no camera, nothing to wait for
        if self._reaches(action.end) or self._seen() > action.end + patience:
            return True
        return bool(self._waiting) and self._waiting[0].time > action.end + 2 * self._period

    def _take_frames(self, action: TrackedSegment, hurry: bool) -> list[Event]:
        frames: list[Event] = []
        while self._waiting and not self._reaches(action.end):
            image = self._waiting[0]
            if image.time > action.end + 2 * self._period or not (hurry or self._is_ready(image)):
                break
            before, self._passed = self._passed, self._next_image()
            if image.time <= action.start + 1e-6:
                continue
            if self._reference is None:
                fresh = before is not None and before.time > action.start - 2 * self._period
                self._reference = before if before and fresh else image
            previous = before if before and self._frames else self._reference
            frames.append(self._frame(image, self._reference, previous))
            self._frames += 1
        return frames

    def _frame(self, image: CameraImage, reference: CameraImage, previous: CameraImage) -> Frame:
        now, earlier = self.repair.joints_at([image.time, image.time - self._period])
        velocity = (now - earlier) / self._period
        return Frame(image, reference, previous, now, velocity, self.clock.now or 0.0)
