"""Our decoding of raw images, judged by ROS's own cv_bridge.

apt builds cv_bridge for the system's NumPy 1, so it runs in the system's Python, not in ours.
"""

import json
import subprocess

import numpy as np
import pytest
from helpers import image

from compgen_ros.sources import ros_images

SYSTEM_PYTHON = '/usr/bin/python3'
JUDGE = """
import json, sys
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

for line in sys.stdin:
    fields = json.loads(line)
    message = Image(**{**fields, 'data': bytes(fields['data'])})
    print(CvBridge().imgmsg_to_cv2(message, 'rgb8').tolist())
"""
WIDTH, HEIGHT = 8, 6
# Older versions of cv_bridge, Debian's among them, know YUV 4:2:2 only as `yuv422`.
ENCODINGS = sorted(ros_images._ENCODINGS.keys() - {'uyvy', 'yuyv', 'yuv422_yuy2'})


def noise(encoding, big):
    depth, channels, _ = ros_images._ENCODINGS[encoding]
    step = WIDTH * channels * depth
    data = np.random.default_rng(0).integers(0, 256, HEIGHT * step).tolist()
    sizes = {'width': WIDTH, 'height': HEIGHT, 'step': step}
    return {'encoding': encoding, 'data': data, 'is_bigendian': big, **sizes}


def test_raw_images_decode_as_in_cv_bridge():
    probe = subprocess.run(f'{SYSTEM_PYTHON} -c "import cv_bridge"', shell=True, check=False)
    if probe.returncode:
        pytest.skip("needs apt's cv_bridge: ros-DISTRO-cv-bridge, or python3-cv-bridge without ROS")
    frames = [noise(encoding, big) for encoding in ENCODINGS for big in (0, 1)]
    lines = '\n'.join(map(json.dumps, frames))
    answers = subprocess.check_output([SYSTEM_PYTHON, '-c', JUDGE], input=lines, text=True)
    for frame, answer in zip(frames, answers.splitlines(), strict=True):
        big = frame.pop('is_bigendian')
        ours = ros_images.decode(image(**frame, big=big))
        assert np.abs(ours - np.array(json.loads(answer))).max() <= 1, (frame['encoding'], big)
