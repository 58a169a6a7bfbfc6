"""What `review` works on, and its state after each change, in forms that its processes share."""

from __future__ import annotations

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path

from compgen_ros.core.action import Action
from compgen_ros.core.settings import Detection, StreamSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.sources.base import Source
from compgen_ros.sources.settings import settings_for
from compgen_ros.training.job import Job

Times = tuple[float, float]
Place = tuple[int, float, float]
"""A recording's number, and a start and an end in it."""


def digest(*values: object) -> str:
    """A name for some values that does not give them away."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Project:
    """`job` has the ways to read the recordings, and the folder for the model that is learned."""

    job: Job
    sources: list[Source]
    labels: Path
    model: Path | None = None
    """The one that proposes from the start."""
    cache: Path | None = None
    trust_model_labels: bool = False

    def stream(self, source: Source, given: bool = True) -> StreamSettings:
        """The `given` model's settings if it can read a recording, or else those that suit that."""
        chosen = self.job.overrides
        theirs = ModelConfig.load(self.model).stream if self.model and given else None
        if theirs and (source.has_joints or not theirs.inputs.joints):
            return chosen.apply(theirs)
        stream = settings_for(
            [source], chosen if source.has_joints else dataclasses.replace(chosen, joints=())
        )
        if chosen.completion or chosen.thresholds or chosen.whole or source.duration is None:
            return stream
        return stream.with_detection(whole_up_to=stream.detection.max_duration)


@dataclass(frozen=True)
class Snapshot:
    """What the background processes work from. No proposal is ever part of it."""

    labels: dict[Place, Action]
    unlabelled: dict[int, list[Times]]
    """By the recordings' numbers, from the one in view on, whose work comes first."""
    detection: Detection | None = None
    """How actions are found, if the labels have decided that."""
    withdrawn: frozenset[Place] = frozenset()
    """Where labels were that the page has changed or removed."""
    saves: int = 0
    audits: int = 0
    """How often the user has asked for the model to be saved, and for the labels to be checked."""
    changes: int = 0
    """How often the label file has changed."""
