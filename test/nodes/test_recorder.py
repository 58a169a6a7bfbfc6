import signal
import sys

import numpy as np
import pytest
from helpers import open_bags

from compgen_ros.sources import messages

FRAME = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)


def send(ros, count, best_effort=False):
    camera = ros.publisher('camera/image_raw', messages.IMAGE, best_effort)
    joints = ros.publisher('joint_states', messages.JOINT_STATE, best_effort)
    ros.until(lambda: camera.get_subscription_count() and joints.get_subscription_count())
    ros.pause(1)
    for i in range(count):
        camera.publish(messages.image(1 + i, FRAME))
        joints.publish(messages.joint_state(1 + i, ['a'], np.zeros(1)))
        ros.pause(0.03)


def read(path):
    [bag] = open_bags([path])
    kinds = [bag.topics[record.topic].type for record in bag.read(bag.topics)]
    return {kind: kinds.count(kind) for kind in kinds}, bag.warnings


@pytest.mark.parametrize(
    ('signals', 'raw'),
    [([signal.SIGINT], False), ([signal.SIGTERM], True), ([signal.SIGINT, signal.SIGINT], False)],
)
def test_a_signal_leaves_a_whole_bag(ros, tmp_path, signals, raw):
    node = ros.start('recorder', out=str(tmp_path / 'bag'), raw=raw)
    send(ros, 20, best_effort=raw)
    node.stop(*signals)
    image = messages.IMAGE if raw else messages.COMPRESSED_IMAGE
    assert read(tmp_path / 'bag') == ({image: 20, messages.JOINT_STATE: 20}, [])
    assert f'20 on {ros.namespace}/joint_states' in node.log


FULL_DISK = """
import sys
from compgen_ros.nodes import recorder
from compgen_ros.sources.rosbag.writer import BagWriter
write = BagWriter.write
def fill(bag, *message):
    write(bag, *message)
    bag._file.full = bag.counts.total() >= 6
BagWriter.write = fill
sys.exit(recorder.main())
"""


def test_a_full_disk_ends_the_node_with_its_cause_and_a_whole_bag(ros, tmp_path):
    node = ros.start('recorder', program=['-c', FULL_DISK], out=str(tmp_path / 'bag'))
    send(ros, 10)
    assert node.wait(60) == 2
    assert 'error: The disk is full' in node.log
    counts, warnings = read(tmp_path / 'bag')
    assert (sum(counts.values()), warnings) == (6, [])


def test_a_kill_loses_at_most_two_seconds_and_the_bag_is_never_overwritten(ros, tmp_path):
    topics = [f'--{name}-topic={ros.namespace}/{topic}' for name, topic in
              {'image': 'camera/image_raw', 'joint': 'joint_states'}.items()]  # fmt: skip
    command = sys.executable, '-m', 'compgen_ros', 'record', tmp_path / 'bag', *topics
    node = ros.run(*command)
    send(ros, 20)
    ros.pause(2)
    node.kill()
    node.wait()
    again = ros.run(*command)
    assert again.wait(60) == 2
    assert 'never overwritten' in again.log
    counts, warnings = read(tmp_path / 'bag')
    assert list(counts.values()) == [20, 20]
    assert any('cut short' in warning for warning in warnings)
