"""Boundaries that are known beforehand, as in training."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from compgen_ros.core.frames import CameraImage, JointState
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.base import Segmenter, TrackedSegment


class GivenSegmenter(Segmenter):
    """Announces each span when the observations reach its start."""

    def __init__(self, spans: Iterable[Span]) -> None:
        super().__init__()
        self._spans = deque(sorted(spans, key=lambda span: span.start))

    def add_joints(self, state: JointState) -> None:
        self._reach(state.time)

    def add_image(self, image: CameraImage) -> None:
        self._reach(image.time)

    def finish(self, time: float) -> bool:
        return False

    def interrupt(self, reason: str) -> None:
        """The spans hold, whatever the observations do."""

    def _reach(self, time: float) -> None:
        while self._spans and self._spans[0].start <= time:
            span = self._spans.popleft()
            fault = span.fault if isinstance(span, Segment) else ''
            self.segments.append(TrackedSegment(span.start, span.end, closed=True, fault=fault))
