"""The messages that a simulator step gives, for the bridge node and for generated bags alike."""

from collections.abc import Iterator, Sequence

from compgen_ros.sim.world import Tick
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import action_info

_RAW, _COMPRESSED = 'camera/image_raw', 'camera/image_raw/compressed'


def topic_types(compressed: bool) -> dict[str, str]:
    """Each relative topic's type; the joints and the image come first."""
    image = {_COMPRESSED: messages.COMPRESSED_IMAGE} if compressed else {_RAW: messages.IMAGE}
    return {
        'joint_states': messages.JOINT_STATE,
        **image,
        'camera/camera_info': messages.CAMERA_INFO,
        'label_info': messages.DIAGNOSTICS,
        'label': messages.STRING,
    }


def tick_messages(
    tick: Tick, joint_names: Sequence[str], focal_length: float, compressed: bool
) -> Iterator[tuple[str, bytes]]:
    """Yield (relative topic, CDR bytes)."""
    if joint_names:
        yield 'joint_states', messages.joint_state(tick.time, joint_names, tick.joints)
    if tick.image is not None:
        if compressed:
            yield _COMPRESSED, messages.jpeg(messages.camera_header(tick.time), tick.image)
        else:
            yield _RAW, messages.image(tick.time, tick.image)
        height, width = tick.image.shape[:2]
        yield 'camera/camera_info', messages.camera_info(tick.time, (width, height), focal_length)
    if tick.label:
        yield 'label_info', action_info(tick.label)
        yield 'label', messages.string(tick.label.sentence)
