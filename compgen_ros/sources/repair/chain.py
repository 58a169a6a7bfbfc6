"""From observations as they arrive to joint states and images on one time line.

| Step | Repairs | Overridden by |
|---|---|---|
| `UnitConverter` | degrees, percentages, servo ticks | `units` |
| `StrayFilter` | a second publisher of the same joints | |
| `Timebase`, `stamps_are_off` | stamps that are zero, stuck, offset or start over | `clock` |
| `JointMerger` | partial messages, any rate, wrapping, wild values | `joints` |
| `JointHold` | a controller that is silent at rest | |
| `ImageBuffer` | any frame rate and size, a turned camera | `flip`, `rotate` |
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from compgen_ros.core.frames import CameraImage, JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import StreamSettings
from compgen_ros.sources.repair.alignment import stamps_are_off
from compgen_ros.sources.repair.cameras import ImageBuffer
from compgen_ros.sources.repair.hold import JointHold
from compgen_ros.sources.repair.joints import STATE_PERIOD, JointMerger
from compgen_ros.sources.repair.strays import StrayFilter
from compgen_ros.sources.repair.timebase import Timebase
from compgen_ros.sources.repair.units import UnitConverter

_HISTORY = 15.0  # seconds of joint states
_EARLY_IMAGES = 30  # that are kept until the joints begin


class Restart:
    """The time line breaks off. What came before can be flushed, until the next item is taken."""


class StreamRepair:
    """Gives each joint state and image once, and keeps the recent ones for look-up."""

    def __init__(self, settings: StreamSettings, notices: Notices) -> None:
        inputs = settings.inputs
        sizes = [inputs.size, *(camera.size for camera in inputs.cameras[1:])]
        self._units = UnitConverter(settings.mounting.units, notices)
        self._strays = StrayFilter(notices)
        self.clock = Timebase(inputs.joints, notices, settings.mounting.clock)
        self.merger = JointMerger(inputs.joints, notices)
        self.hold = JointHold(settings.detection)
        self.cameras = [ImageBuffer(size, settings, notices) for size in sizes]
        self.states: deque[JointState] = deque(maxlen=round(_HISTORY / STATE_PERIOD))
        self._settings = settings
        self._early: deque[ImageObservation] = deque(maxlen=_EARLY_IMAGES)
        self._restarts = self._corrections = 0

    def add(
        self, observation: JointObservation | ImageObservation, acting: bool = False
    ) -> Iterator[JointState | CameraImage | Restart]:
        """What an observation completes. `acting` says that an action waits for its end."""
        if isinstance(observation, JointObservation):
            return self._add_joints(observation, acting)
        return self._add_image(observation, acting)

    def flush(self, final: bool = False) -> list[JointState]:
        """The joint states that wait for a later message. If `final`, none will come."""
        states = self._keep(self.hold.add(self.merger.flush()))
        return states + self._keep(self.hold.finish()) if final else states

    def align_cameras(self) -> None:
        """Settle each doubt about a camera's stamps. The arm must have moved lately."""
        for camera, offset in self.clock.doubts(len(self.cameras)).items():
            buffer = self.cameras[camera]
            verdict = stamps_are_off(buffer.images, self.states, offset)
            buffer.move_back(self.clock.resolve(camera, verdict))

    def joints_at(self, times: Sequence[float]) -> np.ndarray:
        """Interpolated positions, (times, joints), at recent times of which the last is oldest."""
        if not self.states:
            return np.zeros((len(times), len(self._settings.inputs.joints)), np.float32)
        later = itertools.takewhile(lambda state: state.time > times[-1], reversed(self.states))
        states = list(itertools.islice(reversed(self.states), sum(1 for _ in later) + 1))[::-1]
        known, joints = [s.time for s in states], np.array([s.joints for s in states])
        return np.array([np.interp(times, known, joint) for joint in joints.T], np.float32).T

    def _add_joints(
        self, message: JointObservation, acting: bool
    ) -> Iterator[JointState | CameraImage | Restart]:
        if not (positions := self.merger.select(message)):
            return
        now, scales = self.clock.now, zip(message.names, message.scales, strict=False)
        recorded = {name: scale for name, scale in scales if name in positions}
        positions = self._units.convert(now or message.received, positions, recorded)
        if not self._strays.accepts(now or 0.0, positions):
            return
        if (time := self.clock.place(message)) is None:
            return
        if self.clock.restarts != self._restarts:
            yield from self._restart()
        self.hold.heard()
        if (corrections := self._units.corrections + self._strays.corrections) != self._corrections:
            self._corrections = corrections
            self.merger.restart(jumped=not acting)
        if state := self.merger.add(time, positions):
            yield from self._keep(self.hold.add(state))
        while self._early:
            yield from self._add_image(self._early.popleft(), acting)

    def _add_image(
        self, message: ImageObservation, acting: bool
    ) -> Iterator[JointState | CameraImage | Restart]:
        if message.camera >= len(self.cameras):
            return
        if (time := self.clock.place(message)) is None:
            if self._settings.inputs.joints:
                self._early.append(message)
            return
        if self.clock.restarts != self._restarts:
            yield from self._restart()
        if image := self.cameras[message.camera].offer(time, message):
            if silence := self.hold.silence(time, message.received):
                yield from self.flush()
                if acting and self.hold.is_rest(silence):
                    yield from self._keep(self.hold.fill(time))
            yield image

    def _restart(self) -> Iterator[Restart]:
        yield Restart()
        self._restarts, self.hold = self.clock.restarts, JointHold(self._settings.detection)
        self.merger.restart()
        for camera in self.cameras:
            camera.clear()

    def _keep(self, states: list[JointState]) -> list[JointState]:
        for state in states:
            while self.states and self.states[-1].time > state.time:  # a rest that was none
                self.states.pop()
            self.states.append(state)
        return states
