"""Actions begin and end where a model has learned from labels that they do."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import CameraImage, JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.base import Segmenter
from compgen_ros.segmenters.boundary_model import BEHIND, BOUNDARIES_FILE, read_boundaries
from compgen_ros.segmenters.decoder import Decoder
from compgen_ros.segmenters.halts import HaltFilter
from compgen_ros.segmenters.tracks import TICK, Sample, Sampler

_AT_REST = 0.2  # seconds of stillness with which an action counts as complete when messages end
_RISING = 0.15  # a boundary score below this says that no end is in sight


class LearnedSegmenter(Segmenter):
    """Scores each tick as soon as it has seen as far ahead as its model looks."""

    precision = TICK

    def __init__(self, settings: StreamSettings, notices: Notices) -> None:
        super().__init__()
        self._model = model = read_boundaries(settings.detection.boundaries)
        if (count := len(model.features.scales)) not in (0, len(settings.inputs.joints)):
            raise CompgenError(
                f'{BOUNDARIES_FILE} was learned from {count} joints, but the model takes '
                f'{len(settings.inputs.joints)}. It belongs to another model.'
            )
        self.needs_images = model.features.pictures
        self._longest, self._notices = settings.detection.max_duration, notices
        self._sampler = Sampler(bool(model.features.scales), model.features.pictures)
        self._decoder = Decoder(model.timing, self.segments)
        self._last: Sample | None = None
        self._unscored: deque[Sample] = deque()
        self._motion = np.zeros(0)
        """The signals up to the last sample, and then zeros for as far as the model looks ahead."""
        self._halts = HaltFilter(model.features)
        self._tick = 0
        self._score_so_far = 0.0

    @property
    def undecided_since(self) -> float:
        if self._decoder.start is not None:
            return self._decoder.start * TICK
        return (self._last.tick - len(self._unscored)) * TICK if self._last else math.inf

    def likely_over(self, now: float) -> bool:
        """Whether the boundary score has begun to rise, or the first action has been closed."""
        return bool(self.segments) and (self._score_so_far > _RISING or self.segments[0].closed)

    def add_joints(self, state: JointState) -> None:
        self._add(self._sampler.add_joints(state))

    def add_image(self, image: CameraImage) -> None:
        self._add(self._sampler.add_image(image))

    def finish(self, time: float) -> bool:
        self._add(self._sampler.flush())
        self._take(self._halts.flush(), keep=0)
        action = self._decoder.action
        if self._last:
            self._decoder.close(self._last.tick)
        return action is not None

    def interrupt(self, reason: str) -> None:
        self._add(self._sampler.flush())
        self._break_off(reason)
        self._sampler = Sampler(bool(self._model.features.scales), self.needs_images)

    def _add(self, samples: list[Sample]) -> None:
        for sample in samples:
            if self._last and (ticks := sample.tick - self._tick) > 1:
                self._break_off(f'no messages came for {ticks * TICK:.1f} s')
            self._tick = sample.tick
            unfinished = self._decoder.action is not None and self._score_so_far < _RISING
            self._take(self._halts.add(sample, unfinished), self._model.features.ahead)

    def _take(self, samples: list[Sample], keep: int) -> None:
        features = self._model.features
        span = BEHIND + features.ahead
        for sample in samples:
            step = sample.joints - (self._last or sample).joints
            signals = features.signals(step[None], sample.picture[None])
            if self._last is None:
                self._motion = np.zeros((span + features.ahead, signals.shape[1]))
            self._motion[: span - 1] = self._motion[1:span]
            self._motion[span - 1] = signals
            self._last = sample
            self._unscored.append(sample)
            self._score(features.ahead)
        self._score(keep)

    def _score(self, keep: int) -> None:
        """Pass every tick but the last few to the decoder."""
        features = self._model.features
        while len(self._unscored) > keep:
            sample = self._unscored.popleft()
            first = features.ahead - len(self._unscored)
            around = self._motion[first : first + BEHIND + features.ahead]
            row = features.describe(around[None], sample.joints[None])
            [[self._score_so_far, idle]] = self._model.scorer.predict(row).tolist()
            moving = around[BEHIND - 1, 0] > features.still
            self._decoder.add(sample.tick, self._score_so_far, idle, moving)
            if (action := self._decoder.action) and action.end - action.start > self._longest:
                self._drop(f'it lasted over max_duration, {self._longest:g} s. Raise that')

    def _break_off(self, reason: str) -> None:
        if self._last is None:
            return
        self._take(self._halts.flush(), keep=0)
        tick = self._last.tick
        if self._decoder.still_for(tick) < _AT_REST - 1e-6:
            self._drop(reason)
        self._decoder.close(tick)
        self._last = None

    def _drop(self, reason: str) -> None:
        if self._decoder.action:
            self._decoder.action.drop(reason, self._notices)
