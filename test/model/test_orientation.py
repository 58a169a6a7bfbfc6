"""Cameras that are mounted on their side or upside down, and the flags for detection."""

import numpy as np
import pytest
from helpers import ramp, times

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.settings import Detection, Inputs, Mounting, StreamSettings
from compgen_ros.nodes.settings import CaptionerParameters
from compgen_ros.sources import messages
from compgen_ros.sources.repair.cameras import ImageBuffer
from compgen_ros.sources.rosbag.writer import BagWriter

UPRIGHT = np.random.default_rng(0).integers(0, 255, (32, 64, 3), np.uint8)


@pytest.mark.parametrize('flip', [False, True])
@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
def test_flip_and_then_a_clockwise_turn_restore_the_picture(rotate, flip):
    sent = np.rot90(UPRIGHT, rotate // 90)[:: -1 if flip else 1].copy()
    base = StreamSettings(Inputs((), UPRIGHT.shape[1::-1]), Detection('image'))
    settings, notices = CaptionerParameters(flip=flip, rotate=rotate).stream(base), Notices()
    queue = ImageBuffer(settings.inputs.size, settings, notices)
    assert np.array_equal(queue.offer(1, ImageObservation(1, 1, lambda: sent)).rgb, UPRIGHT)
    assert not notices.recent()


def test_other_angles_are_refused():
    with pytest.raises(CompgenError, match='must be 0, 90, 180 or 270'):
        Mounting(rotate=45)


@pytest.mark.parametrize(
    ('flags', 'count'),
    [
        ([], 1),
        (['--joint-threshold', 1], 0),
        (['--min-duration', 3], 0),
        (['--max-duration', 1], 0),
        (['--settle', 5], 0),
    ],
)
def test_detection_settings_have_flags(cli, tmp_path, flags, count):
    with BagWriter(tmp_path / 'bag') as bag:
        for now in times(1, 8, 20):
            bag.write('/j', messages.JOINT_STATE, now, messages.joint_state(now, 'a', [ramp(now)]))
    assert len(cli('inspect', bag.path, *flags, '--json').json[0]['actions']) == count
