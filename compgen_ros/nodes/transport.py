"""Chooses the Fast DDS profile with which large raw frames arrive, unless the user has one.

Fast DDS sends through the publisher's shared memory, which by default holds 512 kB. So a publisher
of ours enlarges that, while a subscriber can only ask for UDP, with a large buffer.
"""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import shutil
from pathlib import Path

from compgen_ros.core.resources import shared_path

_NAMES = ('FASTRTPS', 'FASTDDS')  # before Kilted, and since; Kilted warns of the old one
_KILTED = 9  # rclpy's major version
_LEAST_BUFFER = 4 << 20  # below it, UDP is worse than a camera's own large shared memory
_LEAST_FREE_MEMORY = 256 << 20  # a container has 64 MB, and the profile takes all that
_RMEM_MAX = Path('/proc/sys/net/core/rmem_max')


def choose_profile(publishes_frames: bool) -> None:
    """Call it before the process creates its first node."""
    sender, receiver = _profiles()
    given = [os.environ.get(f'{name}_DEFAULT_PROFILES_FILE') for name in _NAMES]
    if (
        any(path and path != receiver for path in given)  # which a node may inherit from `demo`
        or any(Path(f'DEFAULT_{name}_PROFILES.xml').exists() for name in _NAMES)
        or os.environ.get('FASTDDS_BUILTIN_TRANSPORTS')
    ):
        return
    confined = os.environ.get('ROS_LOCALHOST_ONLY') == '1'  # on Humble, our UDP would undo that
    with contextlib.suppress(OSError):  # these are Linux's
        if publishes_frames and shutil.disk_usage('/dev/shm').free >= _LEAST_FREE_MEMORY:
            os.environ[_variable()] = sender
        elif not confined and int(_RMEM_MAX.read_text()) >= _LEAST_BUFFER:
            os.environ[_variable()] = receiver


def remedy() -> str:
    """What to do if large frames get lost all the same."""
    return (
        'For large images, run `sudo sysctl -w net.core.rmem_max=33554432` and start again, or '
        f'start the camera and this node with {_variable()}={_profiles()[0]}'
    )


def _profiles() -> tuple[str, str]:
    return str(shared_path('config/fastdds.xml')), str(shared_path('config/fastdds_udp.xml'))


def _variable() -> str:
    major = int(importlib.metadata.version('rclpy').partition('.')[0])
    return f'{_NAMES[major >= _KILTED]}_DEFAULT_PROFILES_FILE'
