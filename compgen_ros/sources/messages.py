"""The standard ROS messages that we use, as CDR bytes: the same for a bag and for a publisher."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from compgen_ros.core.defaults import JPEG_QUALITY
from compgen_ros.core.errors import CompgenError

IMAGE = 'sensor_msgs/msg/Image'
COMPRESSED_IMAGE = 'sensor_msgs/msg/CompressedImage'
FFMPEG_PACKET = 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket'
COMPRESSED_VIDEO = 'foxglove_msgs/msg/CompressedVideo'
PICTURE_TYPES = (IMAGE, COMPRESSED_IMAGE, FFMPEG_PACKET, COMPRESSED_VIDEO)
CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
JOINT_STATE = 'sensor_msgs/msg/JointState'
STRING = 'std_msgs/msg/String'
HEADER = 'std_msgs/msg/Header'
DIAGNOSTICS = 'diagnostic_msgs/msg/DiagnosticArray'
CLOCK = 'rosgraph_msgs/msg/Clock'
GOAL_STATUS = 'action_msgs/msg/GoalStatusArray'
STATUS_SUFFIX = '/_action/status'
"""After an action's name, this gives the hidden topic that carries its GOAL_STATUS."""

_VIDEO_FIELDS = {
    FFMPEG_PACKET: 'std_msgs/Header header, int32 width, int32 height, string encoding, '
    'uint64 pts, uint8 flags, bool is_bigendian, uint8[] data',
    COMPRESSED_VIDEO: 'builtin_interfaces/Time timestamp, string frame_id, uint8[] data, '
    'string format',
}

OK, WARN, ERROR = 0, 1, 2

Status = tuple[str, int, str, Mapping[str, object]]
"""A diagnostic status: name, level, message and values."""


@functools.cache
def typestore(ros1: bool = False) -> Typestore:
    """The layouts of these messages are the same in every ROS 2 release."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for kind, fields in _VIDEO_FIELDS.items():
        store.register(get_types_from_msg(fields.replace(', ', '\n'), kind))
    return store


def deserialise(data: bytes, kind: str, ros1: bool = False) -> Any:
    """A message from its bytes, or CompgenError if they are malformed."""
    store = typestore(ros1)
    try:
        if ros1:
            return store.deserialize_ros1(data, kind)
        # Not deserialize_cdr, which refuses the spare bytes that rclpy leaves after empty arrays.
        if bytes(data[:2]) not in (b'\0\0', b'\0\1'):
            raise ValueError('it is not CDR')
        layout = store.get_msgdef(kind)
        read = layout.deserialize_cdr_le if data[1] else layout.deserialize_cdr_be
        message, end = read(memoryview(data)[4:], 0, layout.cls, store)
        if end + 4 > len(data):
            raise EOFError('it is cut short')
        return message
    except Exception as error:  # generated code fails in many ways on malformed bytes
        raise CompgenError(f'a {kind} message is malformed ({error!r})') from error


def _new(kind: str, *fields: Any) -> Any:
    return typestore().types[kind](*fields)


def _serialise(kind: str, *fields: object) -> bytes:
    return bytes(typestore().serialize_cdr(_new(kind, *fields), kind))


def _time(seconds: float) -> Any:
    return _new('builtin_interfaces/msg/Time', *divmod(round(seconds * 1e9), 10**9))


def _header(seconds: float, frame: str = '') -> Any:
    return _new(HEADER, _time(seconds), frame)


def camera_header(seconds: float) -> Any:
    """A Header in the camera's frame."""
    return _header(seconds, 'camera')


def string(text: str) -> bytes:
    """A String."""
    return _serialise(STRING, text)


def clock(seconds: float) -> bytes:
    """A Clock."""
    return _serialise(CLOCK, _time(seconds))


def joint_state(seconds: float, names: Sequence[str], positions: np.ndarray) -> bytes:
    """A JointState with positions only."""
    values, empty = np.asarray(positions, np.float64), np.empty(0)
    return _serialise(JOINT_STATE, _header(seconds), list(names), values, empty, empty)


def image(seconds: float, rgb: np.ndarray) -> bytes:
    """An rgb8 Image."""
    height, width = rgb.shape[:2]
    header = camera_header(seconds)
    return _serialise(IMAGE, header, height, width, 'rgb8', 0, 3 * width, rgb.ravel())


def jpeg(header: Any, rgb: np.ndarray, quality: int = JPEG_QUALITY) -> bytes:
    """A CompressedImage, encoded from RGB."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    data = cv2.imencode('.jpg', cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1]
    return compressed_image(header, 'jpeg', data.tobytes())


def compressed_image(header: Any, codec: str, data: bytes) -> bytes:
    """A CompressedImage of bytes that are encoded already."""
    description = f'rgb8; {codec} compressed bgr8'
    return _serialise(COMPRESSED_IMAGE, header, description, np.frombuffer(data, np.uint8))


def camera_info(seconds: float, size: tuple[int, int], focal_length: float) -> bytes:
    """The CameraInfo of a pinhole camera."""
    width, height = size
    f, x, y = focal_length, (width - 1) / 2, (height - 1) / 2
    projection = np.array([[f, 0, x, 0], [0, f, y, 0], [0, 0, 1, 0]])
    matrices = np.zeros(5), projection[:, :3].ravel(), np.eye(3).ravel(), projection.ravel()
    region = _new('sensor_msgs/msg/RegionOfInterest', 0, 0, 0, 0, False)
    header = camera_header(seconds)
    return _serialise(CAMERA_INFO, header, height, width, 'plumb_bob', *matrices, 0, 0, region)


def diagnostics(seconds: float, statuses: Sequence[Status]) -> bytes:
    """A DiagnosticArray."""
    entries = []
    for name, level, message, values in statuses:
        pairs = [_new('diagnostic_msgs/msg/KeyValue', k, str(v)) for k, v in values.items()]
        entries.append(
            _new('diagnostic_msgs/msg/DiagnosticStatus', level, name, message, '', pairs)
        )
    return _serialise(DIAGNOSTICS, _header(seconds), entries)
