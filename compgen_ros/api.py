"""The public Python interface. Every other module is internal, and may change in any release."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from compgen_ros.bags.recording import Topics, open_recordings
from compgen_ros.errors import CompgenError
from compgen_ros.model.captioning import Caption, Captioner, Model
from compgen_ros.stream.actions import ActionStream
from compgen_ros.stream.notices import Notices
from compgen_ros.training.evaluation import caption_recording

__all__ = ['Caption', 'CaptionStream', 'CompgenError', 'Model', 'caption_bag']

_log = logging.getLogger(__name__)


def caption_bag(
    path: Path | str,
    model: Model | None = None,
    *,
    image_topic: str | None = None,
    joint_topic: str | None = None,
) -> Iterator[Caption]:
    """Caption each motion in a bag or a folder of bags, those that are `nothing` included."""
    model = model or Model()
    for recording in open_recordings([Path(path)], Topics(image_topic, joint_topic)):
        yield from caption_recording(model, recording, model.config.stream)


class CaptionStream:
    """Captions messages as they come. Each call returns the motions that it has completed.

    Messages are rclpy's, or any objects with their fields. `received` is the arrival time in
    seconds, by default now; it matters only if the stamps are unusable. Faults are logged.
    """

    def __init__(self, model: Model | None = None) -> None:
        model, notices = model or Model(), Notices(_log.warning)
        self._stream = ActionStream(model.config.stream, notices)
        self._captioner = Captioner(model, notices)

    def add_image(self, message: Any, received: float | None = None) -> list[Caption]:
        """Take an Image or a CompressedImage."""
        events = self._stream.add_image(message, time.time() if received is None else received)
        return list(self._captioner.captions(events))

    def add_joints(self, message: Any, received: float | None = None) -> list[Caption]:
        """Take a JointState."""
        events = self._stream.add_joints(message, time.time() if received is None else received)
        return list(self._captioner.captions(events))

    def close(self) -> list[Caption]:
        """End the stream. A motion that has not come to rest is dropped."""
        if lack := self._stream.merger.lack():
            raise CompgenError(lack)
        return list(self._captioner.captions(self._stream.close()))
