"""The nodes on real robots' topics: video, several cameras and drivers, and heavy load."""

import re
import shutil
import signal
import sys
from fractions import Fraction

import av
import numpy as np
from helpers import ROOT, open_bags

from compgen_ros.api import caption_bag
from compgen_ros.model.config import model_folder
from compgen_ros.sources import messages
from compgen_ros.sources.ros_images import decode
from compgen_ros.sources.ros_observations import stamp_of

BAG = ROOT / 'test' / 'stored' / '0.1' / 'bag'


def connect(ros, kinds, best_effort=False):
    publishers = {topic: ros.publisher(topic, kind, best_effort) for topic, kind in kinds.items()}
    ros.until(lambda: all(each.get_subscription_count() for each in publishers.values()))
    ros.pause(1)
    return publishers


def counts(path):
    return {name.split('/', 2)[2]: t.count for name, t in open_bags([path])[0].topics.items()}


def test_a_stalled_recorder_loses_nothing_and_drains_on_exit(ros, tmp_path):
    cameras = [f'--camera={ros.namespace}/{name}' for name in ('top', 'wrist')]
    joints = f'--joint-topic={ros.namespace}/joint_states'
    node = ros.run(
        sys.executable, '-m', 'compgen_ros', 'record', tmp_path / 'bag', *cameras, joints
    )
    kinds = dict.fromkeys(['top', 'wrist'], messages.IMAGE)
    kinds |= dict.fromkeys(['joint_states', 'gripper/joint_states'], messages.JOINT_STATE)
    publishers = connect(ros, kinds)
    node.send_signal(signal.SIGSTOP)
    for n in range(1, 101):
        for topic, publisher in publishers.items():
            picture = messages.image(n, np.full((6, 8, 3), n, np.uint8))
            state = messages.joint_state(n, [topic], [0])
            publisher.publish(picture if kinds[topic] == messages.IMAGE else state)
    node.stop(signal.SIGINT, signal.SIGCONT)
    topics = ['top/compressed', 'wrist/compressed', 'joint_states', 'gripper/joint_states']
    assert counts(tmp_path / 'bag') == dict.fromkeys(topics, 100)
    assert 'incomplete' not in node.log


def test_what_a_best_effort_camera_loses_is_counted_and_told(ros, tmp_path):
    node = ros.start('recorder', out=str(tmp_path / 'bag'))
    [camera] = connect(ros, {'camera/image_raw': messages.IMAGE}, best_effort=True).values()

    def send(count, size, pause):
        for _ in range(count):
            camera.publish(messages.image(1, np.zeros((*size, 3), np.uint8)))
            ros.pause(pause)

    ros.until(lambda: send(1, (6, 8), 0.3) or '/compressed' in node.log)
    node.send_signal(signal.SIGSTOP)
    send(12, (720, 1280), 0)
    node.send_signal(signal.SIGCONT)
    ros.until(lambda: send(1, (6, 8), 0.3) or 'Lost' in node.log)
    node.stop()
    lost, total = map(int, re.search(r'incomplete\. Lost (\d+) of (\d+)', node.log).groups())
    assert 0 < lost <= 12
    assert counts(tmp_path / 'bag') == {'camera/image_raw/compressed': total - lost}
    assert 'fastdds.xml' in node.log


def field_messages():
    """The bag as two cameras, one in H.264, and two drivers that are silent at rest."""
    [bag] = open_bags([BAG])
    encoder, before = av.CodecContext.create('libx264', 'w'), None
    encoder.width, encoder.height, encoder.pix_fmt = 398, 224, 'yuv420p'
    encoder.time_base, encoder.options = Fraction(1, 5), {'tune': 'zerolatency', 'crf': '16'}
    kinds = messages.JOINT_STATE, messages.COMPRESSED_IMAGE
    for _, time, message in bag.read([n for n, t in bag.topics.items() if t.type in kinds]):
        if hasattr(message, 'format'):
            [packet] = encoder.encode(av.VideoFrame.from_ndarray(rgb := decode(message)))
            fields = message.header, 'h264', np.frombuffer(bytes(packet), np.uint8)
            video = messages.typestore().types[kinds[1]](*fields)
            yield time, 'top/compressed', bytes(messages.typestore().serialize_cdr(video, kinds[1]))
            yield time, 'camera2/image_raw', messages.image(stamp_of(message), rgb)
            continue
        if before is not None and (message.position != before).any():
            for topic, part in ('joint_states', slice(5)), ('hand/joint_states', slice(5, 6)):
                names, positions = message.name[part], message.position[part]
                yield time, topic, messages.joint_state(stamp_of(message), names, positions)
        before = message.position


def test_the_captioner_takes_video_two_cameras_and_two_joint_topics(ros, tmp_path):
    config = shutil.copytree(model_folder(None), tmp_path / 'model') / 'model.yaml'
    names = f'{ros.namespace}/top/compressed', 'observation.images.wrist'
    cameras = ', '.join(f'{{name: {name}, size: [398, 224]}}' for name in names)
    config.write_text(config.read_text().replace('cameras: []', f'cameras: [{cameras}]'))
    infos = ros.listen('caption_info', messages.DIAGNOSTICS)
    ros.start('captioner', model=str(config.parent))
    kinds = {'top/compressed': messages.COMPRESSED_IMAGE, 'camera2/image_raw': messages.IMAGE}
    publishers = connect(ros, {**kinds, 'joint_states': messages.JOINT_STATE})
    stream = list(field_messages())
    publishers['joint_states'].publish(next(d for _, t, d in stream if t == 'joint_states'))
    publishers |= connect(ros, {'hand/joint_states': messages.JOINT_STATE})
    expected = list(caption_bag(BAG))[:2]
    last = 0
    for time, topic, data in stream:
        if time < expected[-1].end + 0.95:
            ros.pause((time - last) / 2)
            publishers[topic].publish(data)
            last = time
    ros.until(lambda: len(infos) == len(expected))
    assert [info.status[0].message for info in infos] == [each.sentence for each in expected]


def test_two_arms_with_the_same_joint_names_are_watched_together(ros):
    """Each of two topics has half of the shipped arm's joints, as a, b and c."""
    arms = {'left/joint_states': slice(3), 'right/joint_states': slice(3, 6)}
    names = [f'{ros.namespace[1:]}/{arm}/{joint}' for arm in ('left', 'right') for joint in 'abc']
    kinds = dict.fromkeys(arms, messages.JOINT_STATE)
    kinds['camera/image_raw/compressed'] = messages.COMPRESSED_IMAGE
    captions = ros.listen('caption')
    ros.start('captioner', joints=names)
    publishers, [bag], first = connect(ros, kinds), open_bags([BAG]), next(iter(caption_bag(BAG)))
    for _, time, message in bag.read(
        [n for n, t in bag.topics.items() if t.type in kinds.values()]
    ):
        if time > first.end + 0.9:
            break
        if hasattr(message, 'format'):
            image = messages.compressed_image(message.header, 'jpeg', message.data.tobytes())
            publishers['camera/image_raw/compressed'].publish(image)
            continue
        for topic, part in arms.items():
            state = messages.joint_state(stamp_of(message), 'abc', message.position[part])
            publishers[topic].publish(state)
        ros.pause(0.02)
    assert ros.until(lambda: captions)[0].data == first.sentence
