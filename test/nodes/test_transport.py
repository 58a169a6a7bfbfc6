"""Large raw frames from a camera that has Fast DDS's default settings."""

import os

import numpy as np
import pytest
from helpers import open_bags

from compgen_ros.nodes import transport
from compgen_ros.sources import messages

pytest.importorskip('rclpy')


def test_the_recorder_gets_large_best_effort_frames(ros, tmp_path):
    if not transport._RMEM_MAX.exists() or int(transport._RMEM_MAX.read_text()) < 4 << 20:
        pytest.skip('net.core.rmem_max is too small')
    node = ros.start('recorder', out=str(tmp_path / 'bag'), reliability='best_effort')
    camera = ros.publisher('camera/image_raw', messages.IMAGE, best_effort=True)
    ros.until(camera.get_subscription_count)
    ros.pause(1)
    for stamp in range(1, 21):
        camera.publish(messages.image(stamp, np.zeros((720, 1280, 3), np.uint8)))
        ros.pause(0.1)
    node.stop()
    [topic] = open_bags([tmp_path / 'bag'])[0].topics.values()
    assert topic.count >= 19


@pytest.mark.parametrize(
    ('environment', 'file', 'buffer', 'chosen'),
    [
        ({}, 'other', 4 << 20, True),
        ({}, 'other', 212992, False),
        ({}, 'DEFAULT_FASTRTPS_PROFILES.xml', 4 << 20, False),
        ({'FASTRTPS_DEFAULT_PROFILES_FILE': 'mine.xml'}, 'other', 4 << 20, False),
        ({'FASTDDS_DEFAULT_PROFILES_FILE': 'mine.xml'}, 'other', 4 << 20, False),
        ({'FASTDDS_BUILTIN_TRANSPORTS': 'LARGE_DATA'}, 'other', 4 << 20, False),
        ({'ROS_LOCALHOST_ONLY': '1'}, 'other', 4 << 20, False),
    ],
)
@pytest.mark.parametrize(('rclpy', 'name'), [('7.1.6', 'FASTRTPS'), ('9.1.2', 'FASTDDS')])
def test_a_user_s_own_settings_stand(
    monkeypatch, tmp_path, environment, file, buffer, chosen, rclpy, name
):
    (tmp_path / file).write_text(str(buffer))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transport, '_RMEM_MAX', tmp_path / file)
    monkeypatch.setattr(os, 'environ', dict(environment))
    monkeypatch.setattr('importlib.metadata.version', lambda _: rclpy)
    transport.choose_profile(publishes_frames=False)
    added = dict(os.environ.items() - environment.items())
    assert list(added) == [f'{name}_DEFAULT_PROFILES_FILE'] * chosen
