"""The topics that a node takes its cameras and its joints from."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from compgen_ros.core.settings import Camera
from compgen_ros.nodes.base import BaseNode, Health
from compgen_ros.nodes.inputs import Input, Receive
from compgen_ros.nodes.settings import InputParameters, SensorParameters
from compgen_ros.sources import messages
from compgen_ros.sources.ros_observations import joint_prefix
from compgen_ros.sources.rosbag.topics import camera_of

_CAMERA_DEPTH = 30


def camera_topics(node: BaseNode, given: Sequence[str], trained: Sequence[Camera]) -> list[str]:
    """Those that are given or remapped, or else those that several cameras had in training."""
    usual = ['camera/image_raw', *(f'camera{n + 1}/image_raw' for n in range(1, len(trained)))]
    if given or len(trained) < 2:
        return list(given) or usual
    return [
        camera_of(camera.name)
        if camera.name.startswith('/')
        and node.resolve_topic_name(name) == node.resolve_topic_name(name, only_expand=True)
        else name
        for name, camera in zip(usual, trained, strict=True)
    ]


class Cameras:
    """An input for each camera. `receive` takes the camera's number before each message."""

    def __init__(
        self,
        node: BaseNode,
        values: InputParameters,
        receive: Callable[[int, str, str, bytes], None],
        keep_all: bool = False,
    ) -> None:
        self._node, self._values, self._receive = node, values, receive
        self._depth = None if keep_all else _CAMERA_DEPTH
        self._topics: list[str] = []
        self.inputs: list[Input] = []

    def listen(self, topics: list[str]) -> None:
        """Subscribe to these topics, in place of any others."""
        if topics == self._topics:
            return
        raw = [('', messages.IMAGE)]
        packed = [
            ('/compressed', messages.COMPRESSED_IMAGE),
            ('/ffmpeg', messages.FFMPEG_PACKET),
            ('/foxglove', messages.COMPRESSED_VIDEO),
        ]
        packed += [('', kind) for _, kind in packed]
        offers = {'auto': raw + packed, 'raw': raw, 'compressed': packed}[self._values.transport]
        for each in self.inputs:
            each.close()
        self._topics, self.inputs = topics, []
        for number, topic in enumerate(topics):
            receive = functools.partial(self._receive, number)
            reliability = self._values.reliability
            self.inputs.append(Input(self._node, topic, offers, receive, reliability, self._depth))

    def drain(self) -> None:
        """Handle the messages that have arrived."""
        for each in self.inputs:
            each.drain()

    def health(self) -> list[Health]:
        """A report for each camera."""
        return [
            each.health(f'camera {n + 1}' if n else 'camera') for n, each in enumerate(self.inputs)
        ]


class Joints:
    """Listens to `joint_states`, to the `joint_topics`, and on request to its neighbours."""

    def __init__(
        self, node: BaseNode, values: SensorParameters, receive: Receive, keep_all: bool = False
    ) -> None:
        self._node = node
        self._subscribe = functools.partial(
            Input,
            node,
            offers=[('', messages.JOINT_STATE)],
            receive=receive,
            reliability=values.reliability,
            depth=None if keep_all else 1000,
        )
        self.inputs = [self._subscribe(name) for name in ('joint_states', *values.joint_topics)]
        self._named = {each.topic for each in self.inputs}
        self._owners: dict[str, str] = {}

    def owns(self, topic: str, names: Sequence[str]) -> bool:
        """Whether to heed a message. A neighbour counts only for joints that no other topic has."""
        if topic in self._named:
            self._owners.update(dict.fromkeys(names, topic))
            return True
        if any(self._owners.get(name, topic) != topic for name in names):
            return False
        self._owners.update(dict.fromkeys(names, topic))
        return True

    def add_topics(self, joints: Sequence[str] = (), neighbours: bool = True) -> None:
        """Also listen to the topics that `joints` such as left/elbow name, and to `neighbours`.

        Those are topics such as gripper/joint_states, in the namespace of the main one.
        """
        if not (joints or neighbours):
            return
        namespace = self.inputs[0].topic.rpartition('/')[0] + '/'
        for topic, kinds in self._node.get_topic_names_and_types():
            new = messages.JOINT_STATE in kinds and all(topic != each.topic for each in self.inputs)
            near = topic.startswith(namespace) and topic.endswith(('joint_states', 'joint_state'))
            prefix = joint_prefix(topic)
            named = prefix and any(name.startswith(prefix) for name in joints)
            if new and (named or (near and neighbours)) and self._node.count_publishers(topic):
                self._node.get_logger().info(f'Also listening for joints on {topic}.')
                self.inputs.append(self._subscribe(topic))

    def health(self) -> Health:
        """That of the main topic, unless only others have ever had a message."""
        return next((each for each in self.inputs if each.received), self.inputs[0]).health(
            'joints'
        )

    def drain(self) -> None:
        """Handle the messages that have arrived."""
        for each in self.inputs:
            each.drain()
