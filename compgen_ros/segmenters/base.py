"""The interface that every way of finding actions implements."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass

from compgen_ros.core.frames import CameraImage, JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import Signal


@dataclass
class TrackedSegment:
    """An action as far as it is known. Until it is closed, `end` may move later."""

    start: float
    end: float
    closed: bool = False
    dropped: bool = False
    fault: str = ''

    def drop(self, reason: str, notices: Notices) -> None:
        """Give the action up, and say why."""
        if not self.dropped:
            self.dropped = True
            text = f'Dropped the action that began at {self.start:.2f} s: {reason}.'
            notices.report('dropped action', text)


class Segmenter(ABC):
    """Takes joint states and images, each in order of time, and says where actions begin and end.

    It appends an action to `segments` as soon as it is certain of it, and later closes or drops
    it. The stream passes on the action's frames up to `end`, and removes it when it is complete.
    """

    needs_images = False
    precision = 0.0
    """Seconds by which its ends may be off. A frame so near to an end may be the last."""
    signals: tuple[type, ...] = ()
    """The kinds of a controller's signals that it takes through `add_signal`."""

    def __init__(self) -> None:
        self.segments: deque[TrackedSegment] = deque()

    @property
    def undecided_since(self) -> float:
        """The time from which images must be kept, for a segmenter that decides late."""
        return math.inf

    @abstractmethod
    def add_joints(self, state: JointState) -> None:
        """Take the next joint positions."""

    @abstractmethod
    def add_image(self, image: CameraImage) -> None:
        """Take the first camera's next image."""

    def add_signal(self, time: float, signal: Signal) -> None:
        """Take a controller's signal, once the states or images have reached its time."""
        self.finish(time)

    @abstractmethod
    def finish(self, time: float) -> bool:
        """End the open action at a time that someone else knows. Return whether there was one."""

    @abstractmethod
    def interrupt(self, reason: str) -> None:
        """The observations break off here: close or drop any open action, and forget the past."""

    def likely_over(self, now: float) -> bool:
        """Whether the first action will probably get no more frames, so captioning may begin."""
        return False

    def may_end(self, now: float) -> bool:
        """Whether the next observation could complete an action, and so should not be delayed."""
        return self.likely_over(now)
