"""Decides which action a sentence is about, when all that is known is when it was published."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.frames import CHANGED, JointState, difference, fit
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.spans import Span

_PERIOD = 0.1  # between the joint positions that are kept
_AFTERMATH = 0.3  # seconds after an action in which the arm may still be settling
_LEAST_MOTION = 0.05
_STILL = 0.01
_THUMBNAIL, _SCENE_CHANGED = (96, 64), 0.002


class Message(NamedTuple):
    """A sentence, with when it was published and what the camera showed then."""

    time: float
    sentence: str
    scene: np.ndarray | None


class LabelLog:
    """The sentences on a plain topic, beside what the arm did between them."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._times: list[float] = []
        self._positions: list[np.ndarray] = []
        self._image: ImageObservation | None = None

    def add_joints(self, state: JointState) -> None:
        """Note where the arm is."""
        if not self._times or state.time >= self._times[-1] + _PERIOD - 1e-3:
            self._times.append(state.time)
            self._positions.append(state.joints)

    def add_image(self, image: ImageObservation) -> None:
        """Note what the camera shows."""
        self._image = image

    def add_sentence(self, time: float, sentence: str) -> None:
        """Note a label."""
        try:
            scene = fit(self._image.decode(), _THUMBNAIL) if self._image else None
        except BadImageError:  # the stream reports such frames
            scene = None
        self._messages.append(Message(time, sentence, scene))

    def assign(self, segments: Sequence[Span], warn: Callable[[str], None]) -> dict[int, str]:
        """The sentence of each segment that has one, by the segment's index.

        A label is about the action in progress, or else the last, and corrects an earlier one.
        That does not hold if the arm has meanwhile done something that was not detected.
        """
        rests = ((a.end + _AFTERMATH, b.start) for a, b in itertools.pairwise(segments))
        noise = [self._travel(t, t + 0.5) for a, b in rests for t in np.arange(a, b - 0.5, 0.5)]
        least = max(_LEAST_MOTION, 3 * float(np.median(noise or [0])))
        starts = [segment.start for segment in segments]
        kept: dict[int, Message] = {}
        merged = set()
        for message in self._messages:
            index = bisect.bisect(starts, message.time) - 1
            label, earlier = f'the label "{message.sentence}"', kept.get(index)
            if index < 0:
                warn(f'{label} came before any action, and is left out.')
            elif self._follows_other_action(message, earlier, segments[index], least):
                warn(
                    f'{label}, at {message.time:.2f} s, seems to be for an action that was not '
                    'detected, and is left out. See `inspect`, and give its times in a label file.'
                )
            elif earlier and self._ended_an_action(earlier, message, segments[index], least):
                merged.add(index)
                warn(
                    f'the labels "{earlier.sentence}" and "{message.sentence}", at '
                    f'{message.time:.2f} s, seem to be for two actions that were detected as one. '
                    'Both are left out. Lower --settle, or give their times in a label file.'
                )
            else:
                kept[index] = message
        return {i: m.sentence for i, m in sorted(kept.items()) if m.sentence and i not in merged}

    def _follows_other_action(
        self, message: Message, earlier: Message | None, segment: Span, least: float
    ) -> bool:
        if self._travel(segment.end + _AFTERMATH, message.time) > least:
            return True
        # People often tidy up before their first label, so only a second one is judged by sight.
        if not earlier or earlier.time < segment.end or earlier.sentence == message.sentence:
            return False
        if earlier.scene is None or message.scene is None:
            return False
        return bool((difference(earlier.scene, message.scene) > CHANGED).mean() > _SCENE_CHANGED)

    def _ended_an_action(
        self, earlier: Message, message: Message, segment: Span, least: float
    ) -> bool:
        """Whether the earlier label came in a short rest, with motion before and after it."""
        time = earlier.time
        still = min(self._travel(time - 2 * _PERIOD, time), self._travel(time, time + 2 * _PERIOD))
        return (
            earlier.sentence != message.sentence
            and still < _STILL
            and min(self._travel(segment.start, time), self._travel(time, message.time)) > least
        )

    def _travel(self, start: float, end: float) -> float:
        """The widest range that a joint covered between two times."""
        first, last = (
            bisect.bisect(self._times, start - 1e-3),
            bisect.bisect(self._times, end + 1e-3),
        )
        if end <= start or last - first < 2:
            return 0.0
        return float(np.ptp(self._positions[first:last], axis=0).max())
