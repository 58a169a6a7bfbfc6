"""The recorder node: cameras, joints, labels and captions to a rosbag2 bag."""

from __future__ import annotations

import functools
import time
from collections import Counter
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.nodes.base import BaseNode, Health
from compgen_ros.nodes.inputs import Input
from compgen_ros.nodes.parameters import declare
from compgen_ros.nodes.reports import FINISHED
from compgen_ros.nodes.sensors import Joints, action_names, camera, camera_health, camera_topics
from compgen_ros.nodes.settings import RecorderParameters
from compgen_ros.nodes.worker import Worker
from compgen_ros.sources import messages
from compgen_ros.sources.ros_goals import status_topic
from compgen_ros.sources.ros_images import decode
from compgen_ros.sources.rosbag.writer import BagWriter

_OTHER_TOPICS = {
    'camera/camera_info': messages.CAMERA_INFO,
    'instruction': messages.STRING,
    'label': messages.STRING,
    'label_info': messages.DIAGNOSTICS,
    'caption': messages.STRING,
    'caption_failed': messages.STRING,
    'caption_info': messages.DIAGNOSTICS,
    'action_done': messages.HEADER,
}
_QUIET, _LONGEST_DRAIN = 0.25, 1.5  # seconds
_MAX_BACKLOG = 1 << 30  # bytes of images that may wait; other messages are small, and always do


class RecorderNode(BaseNode):
    """Keeps every message that reaches it, and counts those that do not."""

    def __init__(self) -> None:
        super().__init__('recorder')
        self._values = values = declare(self, RecorderParameters)
        on_image = functools.partial(self._receive, droppable=True)
        topics = camera_topics(self, values.cameras, ())
        self._cameras = [camera(self, values, topic, on_image, depth=None) for topic in topics]
        self._joints = Joints(self, values, self._receive, depth=None)
        self._others = [Input(self, *topic, self._receive) for topic in _OTHER_TOPICS.items()]
        self._bag = BagWriter(Path(values.out or time.strftime('bag_%Y%m%d_%H%M%S')).expanduser())
        self._worker = Worker(self._fail)
        self._error: Exception | None = None
        self._dropped: Counter[str] = Counter()
        self._queued = self._stored = 0  # bytes; each is changed by one thread only
        self._heard = 0.0
        self.every(0.25, self._add_topics)
        self.every(0.5, lambda: self._worker.submit(self._bag.flush))
        self.every(5.0, lambda: self._tell('So far'))
        self.get_logger().info(f'Recording to {self._bag.path}. Ctrl-C finishes the bag.')

    def _add_topics(self) -> None:
        self._joints.add_topics()
        for topic in {*map(status_topic, action_names(self))} - {i.topic for i in self._others}:
            self._others.append(Input(self, topic, messages.GOAL_STATUS, self._receive))

    def _receive(self, topic: str, kind: str, data: bytes, droppable: bool = False) -> None:
        self._heard = time.monotonic()
        if droppable and self._queued - self._stored > _MAX_BACKLOG:
            self._dropped[topic] += 1
        else:
            self._queued += len(data)
            self._worker.submit(functools.partial(self._store, topic, kind, time.time(), data))

    def _store(self, topic: str, kind: str, logged: float, data: bytes) -> None:
        self._stored += len(data)
        if kind == messages.IMAGE and not (self._values.raw or self._error):
            try:
                image = messages.deserialise(data, kind)
                data = messages.jpeg(image.header, decode(image), self._values.jpeg_quality)
                topic, kind = f'{topic}/compressed', messages.COMPRESSED_IMAGE
            except CompgenError as error:
                self.notices.report('bad image', f'Storing a frame raw, not as JPEG. {error}')
        if not self._error:
            self._bag.write(topic, kind, logged, data)

    def _fail(self, error: Exception) -> None:
        """What stops the writing, such as a full disk, ends the node, and `close` raises it."""
        self._error, self.state = self._error or error, FINISHED

    def _tell(self, heading: str) -> None:
        counts = ', '.join(f'{count} on {topic}' for topic, count in dict(self._bag.counts).items())
        self.get_logger().info(f'{heading}: {counts or "no messages"}')

    def _drops(self) -> list[str]:
        return [
            f'Dropped {count} images on {topic}, which came faster than they could be stored. '
            "Free the CPU, use a faster disk, or record the camera's compressed topic."
            for topic, count in self._dropped.items()
        ]

    def health(self) -> list[Health]:
        bag = 'bag', ' '.join(self._drops()) or None, dict(self._bag.counts)
        return [*camera_health(self._cameras), self._joints.health(), bag]

    def close(self) -> None:
        inputs = [*self._cameras, *self._joints.inputs, *self._others]
        try:
            self._drain(inputs)
        finally:
            if (backlog := self._worker.backlog()) > 100:
                self.get_logger().info(f'Writing the last {backlog} messages.')
            self._worker.submit(self._bag.close)
            self._worker.close(drain=True)
        self._tell(f'Finished {self._bag.path}')
        for loss in filter(None, [*map(Input.loss, inputs), *self._drops()]):
            self.get_logger().error(f'The bag is incomplete. {loss}')
        super().close()
        if self._error:
            raise self._error

    def _drain(self, inputs: list[Input]) -> None:
        """Take what has arrived, and what is on its way."""
        self._heard = started = time.monotonic()
        while self.executor and time.monotonic() < min(
            started + _LONGEST_DRAIN, self._heard + _QUIET
        ):
            self.executor.spin_once(0.02)
        for each in inputs:
            each.drain()
