"""The topics that a node takes its cameras, its joints and its goals from."""

from __future__ import annotations

from collections.abc import Sequence

from compgen_ros.core.settings import Camera
from compgen_ros.nodes.base import BaseNode, Health
from compgen_ros.nodes.inputs import Input, Receive
from compgen_ros.nodes.settings import InputParameters, SensorParameters
from compgen_ros.sources import messages
from compgen_ros.sources.ros_observations import joint_prefix
from compgen_ros.sources.rosbag.topics import camera_of

_RAW = [('', messages.IMAGE)]
_PACKED = [
    ('/compressed', messages.COMPRESSED_IMAGE),
    ('/ffmpeg', messages.FFMPEG_PACKET),
    ('/foxglove', messages.COMPRESSED_VIDEO),
]
_PACKED += [('', kind) for _, kind in _PACKED]
_TRANSPORTS = {'auto': _RAW + _PACKED, 'raw': _RAW, 'compressed': _PACKED}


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


def camera(
    node: BaseNode, values: InputParameters, topic: str, receive: Receive, depth: int | None = 60
) -> Input:
    """One camera, in whichever form it is published."""
    return Input(node, topic, _TRANSPORTS[values.transport], receive, values.reliability, depth)


def camera_health(cameras: Sequence[Input]) -> list[Health]:
    """A report for each camera."""
    return [each.health(f'camera {n + 1}' if n else 'camera') for n, each in enumerate(cameras)]


def action_names(node: BaseNode) -> list[str]:
    """The ROS actions whose servers are running."""
    return sorted(
        topic.removesuffix(messages.STATUS_SUFFIX)
        for topic, kinds in node.get_topic_names_and_types()
        if topic.endswith(messages.STATUS_SUFFIX)
        and messages.GOAL_STATUS in kinds
        and node.count_publishers(topic)
    )


class Joints:
    """Listens to `joint_states`, to the `joint_topics`, and on request to its neighbours."""

    def __init__(
        self, node: BaseNode, values: SensorParameters, receive: Receive, depth: int | None = 1000
    ) -> None:
        self._node = node
        self._subscribe = lambda name: Input(
            node, name, messages.JOINT_STATE, receive, values.reliability, depth
        )
        self.inputs = [self._subscribe(name) for name in ('joint_states', *values.joint_topics)]
        self._named = {each.topic for each in self.inputs}
        self._owners: dict[str, str] = {}

    def owns(self, topic: str, names: Sequence[str]) -> bool:
        """Whether to heed a message. A neighbour counts only for joints that no other topic has."""
        if topic not in self._named and any(self._owners.get(n, topic) != topic for n in names):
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
        heard = (each for each in self.inputs if each.received)
        return next(heard, self.inputs[0]).health('joints')
