"""The recorder node: cameras, joints, labels and captions to a rosbag2 bag."""

from __future__ import annotations

import time
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.nodes.bag_queue import BagQueue, Message
from compgen_ros.nodes.base import BaseNode, Health
from compgen_ros.nodes.goal_status import GoalStatusInput, action_names
from compgen_ros.nodes.inputs import Input
from compgen_ros.nodes.parameters import declare
from compgen_ros.nodes.sensors import Cameras, Joints, camera_topics
from compgen_ros.nodes.settings import RecorderParameters
from compgen_ros.sources import messages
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


class RecorderNode(BaseNode):
    """Keeps every message that reaches it, and counts those that do not."""

    def __init__(self) -> None:
        super().__init__('recorder')
        self._values = values = declare(self, RecorderParameters)
        self._cameras = Cameras(self, values, self._on_image, keep_all=True)
        self._cameras.listen(camera_topics(self, values.cameras, ()))
        self._joints = Joints(self, values, self._write, keep_all=True)
        self._others = [
            Input.of_type(self, name, kind, self._write) for name, kind in _OTHER_TOPICS.items()
        ]
        self._bag = BagWriter(Path(values.out or time.strftime('bag_%Y%m%d_%H%M%S')).expanduser())
        self._queue = BagQueue(self._bag, self._pack)
        self._heard = 0.0
        GoalStatusInput(self, lambda: action_names(self), self._write)
        self.every(0.25, self._joints.add_topics)
        self.every(5.0, lambda: self._tell('So far'))
        self.get_logger().info(f'Recording to {self._bag.path}. Ctrl-C finishes the bag.')

    def _write(self, topic: str, kind: str, data: bytes, droppable: bool = False) -> None:
        self._heard = time.monotonic()
        self._queue.put(topic, kind, data, droppable)

    def _on_image(self, _camera: int, topic: str, kind: str, data: bytes) -> None:
        self._write(topic, kind, data, droppable=True)

    def _pack(self, message: Message) -> Message:
        topic, kind, data = message
        if kind == messages.IMAGE and not self._values.raw:
            try:
                image = messages.deserialise(data, kind)
                packed = messages.jpeg(image.header, decode(image), self._values.jpeg_quality)
                return f'{topic}/compressed', messages.COMPRESSED_IMAGE, packed
            except CompgenError as error:
                self.notices.report('bad image', f'Storing a frame raw, not as JPEG. {error}')
        return message

    def _tell(self, heading: str) -> None:
        counts = ', '.join(f'{count} on {topic}' for topic, count in dict(self._bag.counts).items())
        self.get_logger().info(f'{heading}: {counts or "no messages"}')

    def _dropped(self) -> list[str]:
        return [
            f'Dropped {count} images on {topic}, which came faster than they could be stored. '
            "Free the CPU, use a faster disk, or record the camera's compressed topic."
            for topic, count in self._queue.dropped.items()
        ]

    def health(self) -> list[Health]:
        inputs = [*self._cameras.health(), self._joints.health()]
        return [*inputs, ('bag', ' '.join(self._dropped()) or None, dict(self._bag.counts))]

    def close(self) -> None:
        try:
            self._drain()
        finally:
            try:
                if (backlog := self._queue.backlog) > 100:
                    self.get_logger().info(f'Writing the last {backlog} messages.')
                self._queue.close()
            finally:
                self._tell(f'Finished {self._bag.path}')
                for loss in filter(None, [*map(Input.loss, self._inputs()), *self._dropped()]):
                    self.get_logger().error(f'The bag is incomplete. {loss}')
                super().close()

    def _inputs(self) -> list[Input]:
        return [*self._cameras.inputs, *self._joints.inputs, *self._others]

    def _drain(self) -> None:
        """Take what has arrived, and what is on its way."""
        self._heard = started = time.monotonic()
        while self.executor and (now := time.monotonic()) < started + _LONGEST_DRAIN:
            if now > self._heard + _QUIET:
                break
            self.executor.spin_once(0.02)
        for each in self._inputs():
            each.drain()
