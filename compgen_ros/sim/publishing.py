"""The messages that a simulator step gives, for the bridge node and for generated bags alike."""

from collections.abc import Iterator, Sequence

from compgen_ros.bags import messages
from compgen_ros.sim.world import Tick


def tick_messages(
    tick: Tick, joint_names: Sequence[str], focal_length: float, compressed: bool
) -> Iterator[tuple[str, str, bytes]]:
    """Yield (relative topic, type, CDR bytes)."""
    joints = messages.joint_state(tick.time, joint_names, tick.joints)
    yield 'joint_states', messages.JOINT_STATE, joints
    if tick.image is not None:
        if compressed:
            frame = messages.jpeg(tick.time, tick.image)
            yield 'camera/image_raw/compressed', messages.COMPRESSED_IMAGE, frame
        else:
            yield 'camera/image_raw', messages.IMAGE, messages.image(tick.time, tick.image)
        height, width = tick.image.shape[:2]
        info = messages.camera_info(tick.time, (width, height), focal_length)
        yield 'camera/camera_info', messages.CAMERA_INFO, info
    if tick.label:
        yield 'label_info', messages.DIAGNOSTICS, messages.label_info(tick.label)
        yield 'label', messages.STRING, messages.string(tick.label.sentence)
