"""One pass over a recording that gives its track, and the actions that several settings find."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.core.frames import CameraImage, JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.base import Segmenter, TrackedSegment
from compgen_ros.segmenters.registry import SEGMENTERS
from compgen_ros.segmenters.replay import replay
from compgen_ros.segmenters.tracks import Sample, Sampler, Track
from compgen_ros.sources.base import Source


class _Surveyor(Segmenter):
    """Announces nothing, but passes everything on to a sampler and to other segmenters."""

    def __init__(
        self, settings: StreamSettings, others: Sequence[StreamSettings], pictures: bool
    ) -> None:
        super().__init__()
        self.needs_images = pictures
        self.samples: list[Sample] = []
        self.others = [SEGMENTERS[other.detection.completion](other, Notices()) for other in others]
        self._sampler = Sampler(bool(settings.inputs.joints), pictures)

    def add_joints(self, state: JointState) -> None:
        self.samples += self._sampler.add_joints(state)
        for other in self.others:
            other.add_joints(state)

    def add_image(self, image: CameraImage) -> None:
        self.samples += self._sampler.add_image(image)
        for other in self.others:
            other.add_image(image)

    def finish(self, time: float) -> bool:
        for other in self.others:
            other.finish(time)
        return False

    def interrupt(self, reason: str) -> None:
        self.samples += self._sampler.flush()
        for other in self.others:
            other.interrupt(reason)


@dataclass(frozen=True)
class Survey:
    """What one recording gives, whatever its labels are."""

    track: Track
    found: list[list[TrackedSegment]]
    """The actions that each of the `others` found."""


def survey(
    source: Source,
    settings: StreamSettings,
    others: Sequence[StreamSettings] = (),
    pictures: bool = True,
) -> Survey:
    """Read a recording, and decode the first camera's `pictures` if asked to."""
    segmenter = _Surveyor(settings, others, pictures)
    for _ in replay(source, settings, segmenter, pictures, quiet=True):
        pass
    found = [[each for each in other.segments if not each.dropped] for other in segmenter.others]
    return Survey(Track.of(segmenter.samples), found)
