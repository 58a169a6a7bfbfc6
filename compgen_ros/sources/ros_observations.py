"""ROS messages to observations, the same for live topics and for bags.

A message is rclpy's, or any object with its fields.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import (
    DoneSignal,
    ImageObservation,
    Instruction,
    JointObservation,
    Observation,
)
from compgen_ros.sources.ros_images import UNTYPED, decode, description
from compgen_ros.sources.ros_video import VideoDecoder, decoder_name


def seconds(header: Any) -> float:
    """A header's stamp."""
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def singly(
    convert: Callable[[Any, float], Observation],
) -> Callable[[Any, float], list[Observation]]:
    """A converter that gives a list, as `CameraReader.read` does."""
    return lambda message, received: [convert(message, received)]


def stamp_of(message: Any) -> float:
    """The stamp of a sensor's message. A CompressedVideo has it outside any header."""
    if hasattr(message, 'header'):
        return seconds(message.header)
    return float(message.timestamp.sec + message.timestamp.nanosec * 1e-9)


class CameraReader:
    """Takes one camera's messages in order, whether they are images or packets of a video."""

    def __init__(self, notices: Notices, camera: int = 0) -> None:
        self._notices, self._camera = notices, camera
        self._video: VideoDecoder | None = None
        self._kind: str | None = None

    def read(self, message: Any, received: float) -> list[ImageObservation]:
        """The pictures that a message completes."""
        kind, before = description(message), self._kind
        self._kind = kind
        if decoder_name(kind):
            if self._video is None or kind != before:
                self._video = VideoDecoder(kind, self._camera, self._notices)
            return self._video.add(bytes(message.data), stamp_of(message), received)
        if hasattr(message, 'pts') or not hasattr(message, 'header'):
            refusal = functools.partial(_refuse_codec, kind)
            return [ImageObservation(stamp_of(message), received, refusal, self._camera)]
        if kind != before and UNTYPED.get(kind.lower(), '').startswith('bgr'):
            self._notices.report(
                'untyped image',
                f'The encoding "{kind}" names no colours, and is read as BGR. If red and blue are '
                'swapped, have the publisher name the encoding, such as rgb8.',
            )
        return [image_observation(message, received, self._camera)]

    def close(self) -> list[ImageObservation]:
        """The pictures that a video's decoder still holds."""
        video, self._video = self._video, None
        return video.close() if video else []


def _refuse_codec(kind: str) -> NoReturn:
    raise BadImageError(f'The video codec "{kind}" is not supported. Use H.264, H.265, AV1 or VP9.')


def image_observation(message: Any, received: float, camera: int = 0) -> ImageObservation:
    """From an Image or a CompressedImage."""
    pixels = functools.partial(decode, message)
    return ImageObservation(seconds(message.header), received, pixels, camera)


def joint_prefix(topic: str) -> str:
    """What tells a topic's joints from those of the same names on another, such as `left/`."""
    return (topic.removesuffix('/joint_states') + '/').lstrip('/')


def joint_observation(
    message: Any, received: float, topic: str = '', known: Collection[str] = ()
) -> JointObservation:
    """From a JointState. A name gets its topic's `joint_prefix` if it is `known` with that."""
    names = message.name
    if prefix := joint_prefix(topic):
        names = [prefix + name if prefix + name in known else name for name in names]
    return JointObservation(seconds(message.header), received, names, message.position)


def instruction(message: Any, received: float) -> Instruction:
    """From a String on `instruction`."""
    return Instruction(0.0, received, message.data)


def done_signal(header: Any, received: float) -> DoneSignal:
    """From a Header on `action_done`."""
    return DoneSignal(seconds(header), received)
