"""Small messages and streams that can be checked by hand."""

import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from compgen_ros.core.frames import Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import Detection, Inputs, StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.sources import messages
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.ros_observations import done_signal, image_observation, joint_observation
from compgen_ros.sources.rosbag import storage
from compgen_ros.sources.rosbag.writer import BagWriter

ROOT = Path(__file__).resolve().parent.parent


def wait_until(condition, seconds=40, meanwhile=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, 'timed out'
        meanwhile()
    return result


def open_bags(paths):
    return [source.bag for source in open_sources(paths)]


def rewrite(bag, out, change=lambda topic, message: None, end=float('inf')):
    """Copy a bag. `change` gives an image's or joint state's new bytes, None, or b'' to drop it."""
    with BagWriter(out) as writer:
        for raw in storage.read(open_bags([bag])[0].files[0], None, print):
            if raw.time * 1e-9 > end:
                break
            data = None
            if raw.type in (messages.COMPRESSED_IMAGE, messages.JOINT_STATE):
                data = change(raw.topic, messages.deserialise(raw.data, raw.type))
            if data != b'':
                writer.write(raw.topic, raw.type, raw.time * 1e-9, data or raw.data)
    return out


def header(stamp):
    return messages.camera_header(stamp)


def image(stamp=1.0, data=bytes(3), encoding='rgb8', width=1, height=1, step=0, big=False):
    sizes = {'width': width, 'height': height, 'step': step, 'is_bigendian': big}
    return SimpleNamespace(header=header(stamp), data=bytes(data), encoding=encoding, **sizes)


def compressed(data, description='jpeg'):
    return SimpleNamespace(header=header(1.0), format=description, data=bytes(data))


def joints(stamp, velocity=(), **positions):
    values = {'name': list(positions), 'position': list(positions.values()), 'velocity': velocity}
    return SimpleNamespace(header=header(stamp), **values)


def goal_status(code, logged):
    """The type, log time and bytes of a status with one goal, as BagWriter.write takes them."""
    types = messages.typestore().types
    goal = types['unique_identifier_msgs/msg/UUID'](np.ones(16, np.uint8))
    info = types['action_msgs/msg/GoalInfo'](goal, header(0).stamp)
    array = types[messages.GOAL_STATUS]([types['action_msgs/msg/GoalStatus'](info, code)])
    data = bytes(messages.typestore().serialize_cdr(array, messages.GOAL_STATUS))
    return messages.GOAL_STATUS, logged, data


def times(start, end, rate):
    return (np.arange(round(start * rate), round(end * rate)) / rate).tolist()


def ramp(time, start=3.0, end=5.0):
    """A joint that moves by one radian between two times."""
    return float(np.clip((time - start) / (end - start), 0, 1))


class Feed:
    """A SegmentStream that remembers what came out of it."""

    def __init__(self, names=('a',), completion='motion', **thresholds):
        self.notices = Notices()
        settings = StreamSettings(
            Inputs(tuple(names), (64, 64)), Detection(completion, **thresholds)
        )
        self.stream = SegmentStream(settings, self.notices)
        self.events = []

    def joints(self, message, received=0.0):
        self.events += self.stream.add(joint_observation(message, received))

    def image(self, message, received=0.0):
        self.events += self.stream.add(image_observation(message, received))

    def done(self, header, received):
        self.events += self.stream.add(done_signal(header, received))

    def play(self, position=ramp, start=1, end=8, camera=5):
        """Joint `a` at 60 Hz, and a camera."""
        for step, now in enumerate(times(start, end, 60)):
            self.joints(joints(now, a=position(now)), now)
            if step % (60 // camera) == 0:
                self.image(image(now), now)
        return self

    @property
    def actions(self):
        return [event for event in self.events if isinstance(event, Segment) and not event.dropped]

    @property
    def frames(self):
        return [event for event in self.events if isinstance(event, Frame)]

    @property
    def said(self):
        return ' '.join(self.notices.recent().values())
