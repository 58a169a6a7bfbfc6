"""An action is the motion during one goal of a ROS action server."""

from __future__ import annotations

from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import GoalStatus, Signal
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.signal import SignalSegmenter


class GoalSegmenter(SignalSegmenter):
    """A goal that is cancelled or aborted ends its action too, and marks it."""

    signals = (GoalStatus,)
    _remedy = 'check that the action server ends its goals'
    _held_seconds = 0.3  # a goal's first motion may be heard of before the goal is

    def __init__(self, settings: StreamSettings, notices: Notices) -> None:
        super().__init__(settings, notices)
        self._running: frozenset[bytes] = frozenset()

    def add_signal(self, time: float, signal: Signal) -> None:
        if not isinstance(signal, GoalStatus):
            return
        if ended := self._running - signal.running:
            if self.finish(time) and ended & signal.aborted:
                self.segments[-1].aborted = True
        elif signal.running and not self._running:
            self._release(time - self._held_seconds)
            self._current = None
        self._running = signal.running

    def may_end(self, now: float) -> bool:
        return bool(self._running)

    def _release(self, until: float) -> None:
        super()._release(until)
        if self._current and self._announced and not self._running:
            self._drop(self._current, 'the action server had no goal then. Check action_name')
