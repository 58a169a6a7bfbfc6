"""The one path from observations to actions and their frames, live and for recordings.

What comes out depends on the stamps alone, not on how the streams interleave on arrival.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from compgen_ros.core.frames import CameraImage, Frame, JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import (
    ImageObservation,
    JointObservation,
    Observation,
    Signal,
)
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.alignment import Alignment, stream_name
from compgen_ros.segmenters.base import Segmenter, TrackedSegment
from compgen_ros.segmenters.cameras import PictureQueue
from compgen_ros.segmenters.given import GivenSegmenter
from compgen_ros.segmenters.registry import SEGMENTERS
from compgen_ros.segmenters.silence import RestFiller
from compgen_ros.sources.joint_publishers import JointPublishers
from compgen_ros.sources.joints import POSE_PERIOD, JointMerger
from compgen_ros.sources.timebase import Timebase

_PATIENCE = 3.0  # seconds by which one stream may lag behind the other
_CAMERA_PATIENCE = 1.0  # and by which a further camera may
_POSE_HISTORY = 15.0
_MOST_SIGNALS = 100
_EARLY_IMAGES = 30  # that are kept until the joints begin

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
        self.clock = Timebase(notices)
        self.merger = JointMerger(settings.inputs.joints, notices)
        self.rests = RestFiller(settings.detection)
        if spans is None:
            spans = SEGMENTERS[settings.detection.completion](settings, notices)
        self.segmenter = spans if isinstance(spans, Segmenter) else GivenSegmenter(spans)
        self.latest: CameraImage | None = None
        self.poses: deque[JointState] = deque(maxlen=round(_POSE_HISTORY / POSE_PERIOD))
        self._period = 1 / settings.inputs.rate
        sizes = [settings.inputs.size, *(camera.size for camera in settings.inputs.cameras[1:])]
        self._cameras = [PictureQueue(size, settings, notices) for size in sizes]
        self._publishers = JointPublishers(settings.inputs.joints, self.clock, notices)
        self._alignment = Alignment(self.clock, self._cameras, self.poses)
        self._early: deque[ImageObservation] = deque(maxlen=_EARLY_IMAGES)
        self._restarts, self._shift = 0, 0.0
        self._waiting = self._cameras[0].pictures
        self._previous: CameraImage | None = None
        self._passed: CameraImage | None = None
        self._reference: CameraImage | None = None
        self._frames = 0
        self._signals: deque[tuple[float, Signal]] = deque(maxlen=_MOST_SIGNALS)

    def add(self, observation: Observation) -> list[Event]:
        """Take the next observation."""
        if isinstance(observation, JointObservation):
            return self._add_joints(observation)
        if isinstance(observation, ImageObservation):
            return self._add_image(observation)
        return self._add_signal(observation)

    def peek(self) -> Frame | None:
        """The latest frame, whether or not it is part of an action."""
        if self.latest is None or (self.settings.inputs.joints and not self.poses):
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
        self._add_measured(self.merger.flush())
        self.segmenter.finish(self._seen())
        return self._advance(hurry=True)

    def close(self, reason: str = 'the messages ended before the arm came to rest') -> list[Event]:
        """No more observations follow these: finish what has ended, and drop what has not."""
        self._add_measured(self.merger.flush())
        self._add_poses(self.rests.finish())
        events = self._advance(hurry=True)
        self.segmenter.interrupt(reason)
        return events + self._advance(hurry=True)

    def _add_joints(self, state: JointObservation) -> list[Event]:
        if not self.merger.concerns(state.names):
            return []
        if (reading := self._publishers.read(state)) is None:
            return []
        events = self._follow_restart()
        self.rests.heard()
        if reading.corrects:
            self.merger.restart(jumped=not self.segmenter.segments)
        if pose := self.merger.add(reading.time, reading.names, reading.positions):
            self._add_measured(pose)
            events += self._advance()
        while self._early:
            events += self._add_image(self._early.popleft())
        return events

    def _add_image(self, image: ImageObservation) -> list[Event]:
        events: list[Event] = []
        if image.camera >= len(self._cameras):
            return events
        if not self.settings.inputs.joints and not image.camera:
            time = self.clock.lead(image.stamp, image.received, 'images')
            events = self._follow_restart()
        elif (time := self.clock.follow(*image[:2], stream_name(image.camera))) is None:
            self._early.append(image)
        if time is None or not (picture := self._cameras[image.camera].offer(time, image)):
            return events
        if silence := self.rests.silence(time, image.received):
            self._add_measured(self.merger.flush())
            if (self.segmenter.segments or self._signals) and self.rests.is_rest(silence):
                self._add_poses(self.rests.fill(time))
        if image.camera == 0:
            self._previous, self.latest = self.latest, picture
            self.segmenter.add_image(picture)
        return events + self._advance()

    def _add_signal(self, signal: Signal) -> list[Event]:
        """The segmenter gets a signal once the joints have got as far as its stamp, if any."""
        time = None
        if signal.stamp:
            time = self.clock.follow(signal.stamp, signal.received, 'action_done messages')
        self._signals.append((self._seen() if time is None else time, signal))
        return self._advance()

    def _follow_restart(self) -> list[Event]:
        if self.clock.restarts == self._restarts:
            return []
        events = self.close('the stamps started over')
        self._restarts, self._shift = self.clock.restarts, self.clock.shift
        self.rests, self._passed = RestFiller(self.settings.detection), None
        self.merger.restart()
        for camera in self._cameras:
            camera.clear()
        return events

    def _add_measured(self, pose: JointState | None) -> None:
        self._add_poses(self.rests.add(pose) if pose else [])

    def _add_poses(self, poses: Iterable[JointState]) -> None:
        for pose in poses:
            while self.poses and self.poses[-1].time > pose.time:  # a rest that was none
                self.poses.pop()
            self.poses.append(pose)
            self.segmenter.add_joints(pose)

    def _seen(self) -> float:
        """The time up to which the leading stream is known."""
        latest = (
            (self.poses[-1] if self.poses else None) if self.settings.inputs.joints else self.latest
        )
        return latest.time if latest else -float('inf')

    def _advance(self, hurry: bool = False) -> list[Event]:
        while self._signals and (hurry or self._seen() >= self._signals[0][0] - POSE_PERIOD):
            self.segmenter.add_signal(*self._signals.popleft())
        events: list[Event] = []
        actions = self.segmenter.segments
        while actions:
            action = actions[0]
            if not action.dropped:
                if not self._frames and not self._alignment.settle(action, self._seen(), hurry):
                    break
                events += self._take_frames(action, hurry)
                if not (action.closed and (hurry or self._has_all_frames(action))):
                    break
            events.append(
                Segment(action.start, action.end, self._frames, action.dropped, self._shift)
            )
            actions.popleft()
            self._reference, self._frames = None, 0
        oldest = min(self._seen(), self.segmenter.undecided_since) - _PATIENCE - self._alignment.lag
        while not actions and self._waiting and self._waiting[0].time < oldest:
            self._passed = self._next_picture()
        return events

    def _is_ready(self, picture: CameraImage) -> bool:
        """Whether the joints and the further cameras have got as far as a picture."""
        waited = self._seen() - picture.time
        others = self._cameras[1:]
        return waited >= -1e-6 and (
            waited > _CAMERA_PATIENCE or all(camera.at(picture.time) for camera in others)
        )

    def _next_picture(self) -> CameraImage:
        picture = self._waiting.popleft()
        picture.others = tuple(camera.at(picture.time) for camera in self._cameras[1:])
        return picture

    def _reaches(self, time: float) -> bool:
        return self._passed is not None and self._passed.time >= time - 1e-6

    def _has_all_frames(self, action: TrackedSegment) -> bool:
        patience = _PATIENCE if self.latest else 0  # no camera, nothing to wait for
        if self._reaches(action.end) or self._seen() > action.end + patience:
            return True
        return bool(self._waiting) and self._waiting[0].time > action.end + 2 * self._period

    def _take_frames(self, action: TrackedSegment, hurry: bool) -> list[Event]:
        frames: list[Event] = []
        while self._waiting and not self._reaches(action.end):
            picture = self._waiting[0]
            if picture.time > action.end + 2 * self._period or not (
                hurry or self._is_ready(picture)
            ):
                break
            before, self._passed = self._passed, self._next_picture()
            if picture.time <= action.start + 1e-6:
                continue
            if self._reference is None:
                fresh = before is not None and before.time > action.start - 2 * self._period
                self._reference = before if before and fresh else picture
            previous = before if before and self._frames else self._reference
            frames.append(self._frame(picture, self._reference, previous))
            self._frames += 1
        return frames

    def _frame(self, picture: CameraImage, reference: CameraImage, previous: CameraImage) -> Frame:
        now, earlier = self._joints_at([picture.time, picture.time - self._period])
        return Frame(picture, reference, previous, now, (now - earlier) / self._period)

    def _joints_at(self, times: Sequence[float]) -> np.ndarray:
        """Interpolated joint positions, (times, joints)."""
        if not self.poses:
            return np.zeros((len(times), len(self.settings.inputs.joints)), np.float32)
        later = sum(
            1 for _ in itertools.takewhile(lambda p: p.time > times[-1], reversed(self.poses))
        )
        poses = list(itertools.islice(reversed(self.poses), later + 1))[::-1]
        known, joints = [pose.time for pose in poses], np.array([pose.joints for pose in poses])
        return np.array([np.interp(times, known, joint) for joint in joints.T], np.float32).T
