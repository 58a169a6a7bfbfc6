"""What `review` was asked to do, in a form that its processes can share."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from compgen_ros.core.settings import StreamSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.sources.base import Source
from compgen_ros.sources.settings import settings_for
from compgen_ros.training.job import Job


@dataclass(frozen=True)
class Plan:
    """`job` has the ways to read the recordings, and the folder for the model that is learned."""

    job: Job
    sources: list[Source]
    labels: Path
    model: Path | None = None
    """The one that proposes from the start."""
    cache: Path | None = None

    def stream(self, source: Source) -> StreamSettings:
        """How a recording's actions are found until the labels teach something else."""
        if self.model:
            return self.job.overrides.apply(ModelConfig.load(self.model).stream)
        return self.own_stream(source)

    def own_stream(self, source: Source) -> StreamSettings:
        """The settings that suit a recording. A short video or episode starts as one action."""
        chosen = self.job.overrides
        stream = settings_for(
            [source], chosen if source.has_joints else dataclasses.replace(chosen, joints=())
        )
        if chosen.completion or chosen.thresholds or chosen.whole or source.duration is None:
            return stream
        return stream.with_detection(whole_up_to=stream.detection.max_duration)
