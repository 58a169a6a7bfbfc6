"""An action begins with motion, and ends when a controller or an action server says so."""

from __future__ import annotations

import math
from collections import deque

from compgen_ros.core.frames import CameraImage, JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import DoneSignal, GoalStatus, Signal
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.base import TrackedSegment
from compgen_ros.segmenters.stillness import StillnessSegmenter

_SLACK = 0.1  # seconds of motion after its signal's stamp that do not spoil an action


class SignalSegmenter(StillnessSegmenter):
    """Stillness ends no action: only a signal does.

    It holds the latest seconds back, so that after a late signal they go to the next action.
    """

    signals: tuple[type, ...] = (DoneSignal,)
    _remedy = 'publish on action_done'
    _held_seconds = 3.0

    def __init__(self, settings: StreamSettings, notices: Notices) -> None:
        super().__init__(settings, notices)
        self._held: deque[JointState | CameraImage] = deque()
        self._releasing = False

    @property
    def undecided_since(self) -> float:
        return self._held[0].time if self._held else math.inf

    def add_joints(self, state: JointState) -> None:
        if not self.needs_images:
            self._hold(state)

    def add_image(self, image: CameraImage) -> None:
        if self.needs_images:
            self._hold(image)

    def add_signal(self, time: float, signal: Signal) -> None:
        action = self._current if self._announced else None
        if action and time <= action.start:
            self._notices.report('idle', 'action_done came with a stamp from before the action.')
            return
        if action and action.end > time + _SLACK:
            action.drop(f'its action_done came over {self._held_seconds:g} s late', self._notices)
            self._current = None
        elif not self.finish(time):
            self._notices.report('idle', 'action_done came, but the arm had not been moving.')

    def finish(self, time: float) -> bool:
        self._release(time)
        return super().finish(time)

    def interrupt(self, reason: str) -> None:
        if not self._releasing:  # else the break lies before what is held
            self._release(math.inf)
        super().interrupt(reason)

    def likely_over(self, now: float) -> bool:
        return False

    def may_end(self, now: float) -> bool:
        return True

    def _hold(self, sample: JointState | CameraImage) -> None:
        self._held.append(sample)
        self._release(sample.time - self._held_seconds)

    def _release(self, until: float) -> None:
        self._releasing = True
        while self._held and self._held[0].time <= until + 1e-6:
            if isinstance(sample := self._held.popleft(), JointState):
                super().add_joints(sample)
            else:
                super().add_image(sample)
        self._releasing = False

    def _ends_at_rest(self, segment: TrackedSegment) -> bool:
        return segment.dropped or not self._announced


class GoalSegmenter(SignalSegmenter):
    """An action is the motion during one goal."""

    signals = (GoalStatus,)
    _remedy = 'check that the action server ends its goals'
    _held_seconds = 0.3  # a goal's first motion may be heard of before the goal is

    def __init__(self, settings: StreamSettings, notices: Notices) -> None:
        super().__init__(settings, notices)
        self._running: frozenset[bytes] = frozenset()

    def add_signal(self, time: float, signal: Signal) -> None:
        if not isinstance(signal, GoalStatus):
            return
        if self._running - signal.running:
            self.finish(time)
        elif signal.running and not self._running:
            self._release(time - self._held_seconds)
            self._current = None
        self._running = signal.running

    def may_end(self, now: float) -> bool:
        return bool(self._running)

    def _release(self, until: float) -> None:
        super()._release(until)
        if self._current and self._announced and not self._running:
            reason = 'the action server had no goal then. Check action_name'
            self._current.drop(reason, self._notices)
