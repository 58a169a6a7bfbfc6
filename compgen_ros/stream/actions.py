"""The one path from messages to actions, for the live node and for bags.

What comes out depends on the stamps alone, not on how the two streams interleave on arrival.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from compgen_ros.language.labels import Span
from compgen_ros.stream.detector import Action, Detector, Timetable
from compgen_ros.stream.joints import POSE_PERIOD, JointMerger, Pose
from compgen_ros.stream.notices import Notices
from compgen_ros.stream.picture import Picture
from compgen_ros.stream.settings import StreamSettings
from compgen_ros.stream.timebase import Timebase, seconds

_PATIENCE = 3.0  # seconds by which one stream may lag behind the other
_MAX_PICTURES = 64
_POSE_HISTORY = 15.0


@dataclass(frozen=True)
class Frame:
    """One frame of the action in progress."""

    picture: Picture
    reference: Picture
    """The scene just before the action."""
    previous: Picture
    joints: np.ndarray
    velocity: np.ndarray


@dataclass(frozen=True)
class End:
    """The frames since the last End were one action, unless it is `dropped`."""

    start: float
    end: float
    frames: int
    dropped: bool
    shift: float
    """Subtract this from the times to get stamps; it is 0 until the stamps start over."""


Event = Frame | End


class ActionStream:
    """Feed it messages, with their arrival times in seconds; each call returns what is new.

    An action's frames are those after its start, up to the first at or after its end. Memory is
    bounded: frames are passed on as soon as they are known to belong to an action.
    """

    def __init__(
        self, settings: StreamSettings, notices: Notices, spans: Iterable[Span] | None = None
    ) -> None:
        self.settings = settings
        self.clock = Timebase(notices)
        self.merger = JointMerger(settings.joints, notices)
        self.detector = (
            Detector(settings.detection, notices, until_told=settings.completion == 'topic')
            if spans is None
            else Timetable(spans, notices)
        )
        self.latest: Picture | None = None
        self.poses: deque[Pose] = deque(maxlen=round(_POSE_HISTORY / POSE_PERIOD))
        self._notices = notices
        self._by_image = settings.completion == 'image' or not settings.joints
        self._period = 1 / settings.rate
        self._due = -float('inf')
        self._waiting: deque[Picture] = deque(maxlen=_MAX_PICTURES)
        self._previous: Picture | None = None
        self._passed: Picture | None = None
        self._reference: Picture | None = None
        self._frames = 0
        self._told: float | None = None

    def add_joints(self, message: Any, received: float) -> list[Event]:
        if not self.merger.concerns(message.name):
            return []
        time, events = self._lead(message, received, 'joints')
        if time is not None and (pose := self.merger.add(time, message.name, message.position)):
            self._add_pose(pose)
            events += self._advance()
        return events

    def add_image(self, message: Any, received: float) -> list[Event]:
        events: list[Event] = []
        if self.settings.joints:
            time = self.clock.follow(seconds(message.header), received, 'images')
        else:
            time, events = self._lead(message, received, 'images')
        if time is None or time < self._due:
            return events
        self._due = max(self._due + self._period, time + self._period / 2 - 1e-6)
        picture = Picture(time, message, self.settings, self._notices)
        self._previous, self.latest = self.latest, picture
        self._waiting.append(picture)
        if self._by_image and picture.thumbnail is not None:
            self.detector.see_thumbnail(time, picture.thumbnail)
        return events + self._advance()

    def action_done(self, header: Any, received: float) -> list[Event]:
        """End the action at a stamp, once the joints have got that far. Zero means now."""
        stamp = seconds(header)
        self._told = (
            self.clock.follow(stamp, received, 'action_done messages') if stamp else self._seen()
        )
        return self._advance()

    def peek(self) -> Frame | None:
        """The latest frame, whether or not it is part of an action."""
        if self.latest is None or (self.settings.joints and not self.poses):
            return None
        previous = self._previous or self.latest
        return self._frame(self.latest, self._reference or previous, previous)

    @property
    def pausing(self) -> bool:
        """Whether the action has been still for half of `settle`, and so is likely over."""
        actions = self.detector.actions
        return bool(actions) and self._seen() - actions[0].end >= self.settings.detection.settle / 2

    @property
    def may_end(self) -> bool:
        """Whether the next message could complete an action."""
        told = self.settings.completion == 'topic'
        return bool(self.detector.actions) if told else self.pausing

    def finish_now(self) -> list[Event]:
        """End the action in progress with the frames that have come."""
        self.detector.finish(self._seen())
        return self._advance(hurry=True)

    def close(self, reason: str = 'the messages ended before the arm came to rest') -> list[Event]:
        """No more messages follow these: finish what has ended, and drop what has not."""
        if pose := self.merger.flush():
            self._add_pose(pose)
        events = self._advance(hurry=True)
        self.detector.interrupt(reason)
        return events + self._advance(hurry=True)

    def _lead(self, message: Any, received: float, name: str) -> tuple[float | None, list[Event]]:
        shift = self.clock.shift
        time = self.clock.lead(seconds(message.header), received, name)
        if self.clock.shift == shift:
            return time, []
        new_shift, self.clock.shift = self.clock.shift, shift
        events = self.close('the stamps started over')
        self.clock.shift = new_shift
        self.merger.restart()
        self._waiting.clear()
        return time, events

    def _add_pose(self, pose: Pose) -> None:
        self.poses.append(pose)
        if not self._by_image:
            self.detector.see_pose(pose)

    def _seen(self) -> float:
        """The time up to which the leading stream is known."""
        latest = (self.poses[-1] if self.poses else None) if self.settings.joints else self.latest
        return latest.time if latest else -float('inf')

    def _advance(self, hurry: bool = False) -> list[Event]:
        if self._told is not None and (hurry or self._seen() >= self._told - POSE_PERIOD):
            if not self.detector.finish(self._told):
                self._notices.report('idle', 'action_done came, but the arm had not been moving.')
            self._told = None
        events: list[Event] = []
        actions = self.detector.actions
        while actions:
            action = actions[0]
            if not action.dropped:
                events += self._take_frames(action, hurry)
                if not (action.closed and (hurry or self._has_all_frames(action))):
                    break
            events.append(
                End(action.start, action.end, self._frames, action.dropped, self.clock.shift)
            )
            actions.popleft()
            self._reference, self._frames = None, 0
        while not actions and self._waiting and self._waiting[0].time < self._seen() - _PATIENCE:
            self._passed = self._waiting.popleft()
        return events

    def _reaches(self, time: float) -> bool:
        return self._passed is not None and self._passed.time >= time - 1e-6

    def _has_all_frames(self, action: Action) -> bool:
        patience = _PATIENCE if self.latest else 0  # no camera, nothing to wait for
        if self._reaches(action.end) or self._seen() > action.end + patience:
            return True
        return bool(self._waiting) and self._waiting[0].time > action.end + 2 * self._period

    def _take_frames(self, action: Action, hurry: bool) -> list[Event]:
        frames: list[Event] = []
        while self._waiting and not self._reaches(action.end):
            picture = self._waiting[0]
            if picture.time > action.end + 2 * self._period or (
                picture.time > self._seen() + 1e-6 and not hurry
            ):
                break
            before, self._passed = self._passed, self._waiting.popleft()
            if picture.time <= action.start + 1e-6:
                continue
            if self._reference is None:
                fresh = before is not None and before.time > action.start - 2 * self._period
                self._reference = before if before and fresh else picture
            previous = before if before and self._frames else self._reference
            frames.append(self._frame(picture, self._reference, previous))
            self._frames += 1
        return frames

    def _frame(self, picture: Picture, reference: Picture, previous: Picture) -> Frame:
        now, earlier = self._joints_at([picture.time, picture.time - self._period])
        return Frame(picture, reference, previous, now, (now - earlier) / self._period)

    def _joints_at(self, times: Sequence[float]) -> np.ndarray:
        """Interpolated joint positions, (times, joints)."""
        if not self.poses:
            return np.zeros((len(times), len(self.settings.joints)), np.float32)
        later = sum(
            1 for _ in itertools.takewhile(lambda p: p.time > times[-1], reversed(self.poses))
        )
        poses = list(itertools.islice(reversed(self.poses), later + 1))[::-1]
        known, joints = [pose.time for pose in poses], np.array([pose.joints for pose in poses])
        return np.array([np.interp(times, known, joint) for joint in joints.T], np.float32).T
