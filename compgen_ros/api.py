"""The public Python interface. Every other module is internal, and may change in any release."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from compgen_ros.core.action import Action
from compgen_ros.core.defaults import WITHHOLD_BELOW
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import Observation
from compgen_ros.pipeline import Model, Pipeline
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.sources.ros_observations import CameraReader, joint_observation
from compgen_ros.workflows.annotate import annotate
from compgen_ros.workflows.audit import audit
from compgen_ros.workflows.batch import captioning
from compgen_ros.workflows.evaluate import evaluate
from compgen_ros.workflows.judge import judge
from compgen_ros.workflows.options import BatchOptions
from compgen_ros.workflows.train import train

Caption = Action

__all__ = [
    'Caption',
    'CaptionStream',
    'CompgenError',
    'Model',
    'annotate',
    'audit',
    'caption_bag',
    'evaluate',
    'judge',
    'train',
]

_log = logging.getLogger(__name__)


def caption_bag(path: Path | str, model: Model | None = None, **options: Any) -> Iterator[Caption]:
    """Caption each motion in a bag, a video, a LeRobot dataset or a folder of them.

    Those that are `nothing` are included. The options are the bag, model and batch options.
    """
    chosen = BatchOptions(model=model, **options)
    sources = chosen.open(path, chosen.loaded)
    with captioning(chosen, sources) as captions_of:
        for source in sources:
            yield from captions_of(source)


class CaptionStream:
    """Captions messages as they come. Each call returns the motions that it has completed.

    Messages are rclpy's, or any objects with their fields. `received` is the arrival time in
    seconds, by default now; it matters only if the stamps are unusable. Faults are logged.
    """

    def __init__(self, model: Model | None = None, withhold_below: float = WITHHOLD_BELOW) -> None:
        model, notices = model or Model(), Notices(_log.warning)
        self._stream = SegmentStream(model.config.stream, notices)
        self._pipeline = Pipeline(model, notices, withhold_below=withhold_below)
        cameras = range(len(model.config.stream.inputs.cameras) or 1)
        self._cameras = [CameraReader(notices, number) for number in cameras]

    def add_image(
        self, message: Any, received: float | None = None, camera: int = 0
    ) -> list[Caption]:
        """Take an image or a video packet, from the model's camera with this number."""
        if not 0 <= camera < len(self._cameras):
            raise CompgenError(
                f'The model has the cameras 0 to {len(self._cameras) - 1}, not {camera}.'
            )
        images = self._cameras[camera].read(message, time.time() if received is None else received)
        return [caption for image in images for caption in self._add(image)]

    def add_joints(self, message: Any, received: float | None = None) -> list[Caption]:
        """Take a JointState."""
        return self._add(joint_observation(message, time.time() if received is None else received))

    def partial(self) -> str:
        """What the arm appears to be attempting, once the model is sure; otherwise empty."""
        return self._pipeline.partial()

    def close(self) -> list[Caption]:
        """End the stream. A motion that has not come to rest is dropped."""
        if problem := self._stream.merger.explain_missing():
            raise CompgenError(problem)
        return list(self._pipeline.captions(self._stream.close()))

    def _add(self, observation: Observation) -> list[Caption]:
        return list(self._pipeline.captions(self._stream.add(observation)))
