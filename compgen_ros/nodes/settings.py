"""The nodes' parameters.

The launch files read them under the system's Python, so whatever this module imports must load
with the standard library and PyYAML alone.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from compgen_ros.core.defaults import JPEG_QUALITY, PACES, RESTED, RUNTIMES, WITHHOLD_BELOW
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.settings import (
    CLOCKS,
    COMPLETIONS,
    THRESHOLDS,
    UNITS,
    Mounting,
    Overrides,
    StreamSettings,
)
from compgen_ros.language.conditions import SPLITS
from compgen_ros.sim.backends import SIMULATORS, Backend

RELIABILITIES = ('auto', 'reliable', 'best_effort')
TRANSPORTS = ('auto', 'raw', 'compressed')
MAX_INT = 2**31 - 1


def parameter(
    default: Any,
    purpose: str,
    limits: tuple[float, float] | None = None,
    choices: Sequence[str] = (),
    live: bool = False,
) -> Any:
    """A dataclass field. Only a `live` parameter can be set while the node runs."""
    metadata = {'help': purpose, 'range': limits, 'choices': choices, 'live': live}
    return dataclasses.field(default=default, metadata=metadata)


def _threshold(name: str) -> Any:
    purpose, (_, most) = THRESHOLDS[name]['help'], THRESHOLDS[name]['range']
    return parameter(0.0, f"{purpose}; 0 for the model's", (0, most), live=True)


@dataclass(frozen=True)
class InputParameters:
    """How a node subscribes to the camera and the joints."""

    reliability: str = parameter(
        'auto', 'QoS for camera and joints; auto follows the publishers', choices=RELIABILITIES
    )
    transport: str = parameter('auto', 'Which form of the camera topic to use', choices=TRANSPORTS)
    cameras: tuple[str, ...] = parameter((), 'The topics of several cameras, in order')


@dataclass(frozen=True)
class SensorParameters(InputParameters):
    """Those of a node that takes joints too."""

    joint_topics: tuple[str, ...] = parameter((), "Further JointState topics, such as a gripper's")


@dataclass(frozen=True)
class CaptionerParameters(SensorParameters):
    """The captioner's parameters."""

    model: str = parameter('', 'Model folder; empty for the shipped model', live=True)
    runtime: str = parameter('onnx', 'What executes the model', choices=RUNTIMES, live=True)
    threads: int = parameter(1, 'CPU threads for the model', (1, 256), live=True)
    enabled: bool = parameter(True, 'While false, input is ignored', live=True)
    joints: tuple[str, ...] = parameter(
        (), "This robot's names for the model's joints, in order; empty for the model's", live=True
    )
    flip: bool = parameter(False, 'The camera sends its bottom row first', live=True)
    rotate: int = parameter(
        0, 'Turn the picture clockwise by 0, 90, 180 or 270 degrees', (0, 270), live=True
    )
    units: str = parameter('auto', 'Of the joint positions', choices=UNITS, live=True)
    clock: str = parameter(
        'auto', 'Time messages by their stamps or their arrival', choices=CLOCKS, live=True
    )
    completion: str = parameter(
        '', "What ends an action; empty for the model's", choices=('', *COMPLETIONS), live=True
    )
    action_name: str = parameter(
        '', 'The ROS action whose goals end the actions, such as /move_action', live=True
    )
    settle: float = _threshold('settle')
    joint_threshold: float = _threshold('joint_threshold')
    image_threshold: float = _threshold('image_threshold')
    min_duration: float = _threshold('min_duration')
    max_duration: float = _threshold('max_duration')
    unsure_below: float = parameter(
        0.8, 'Confidence below which caption_info has the level WARN', (0, 1), live=True
    )
    withhold_below: float = parameter(
        WITHHOLD_BELOW, 'Probability below which the outcome is unknown', (0, 1), live=True
    )

    def stream(self, base: StreamSettings) -> StreamSettings:
        """A model's settings, with what these parameters change."""
        thresholds = {name: value for name in THRESHOLDS if (value := getattr(self, name))}
        if self.completion == 'action' and not self.action_name:
            raise CompgenError(
                'completion:=action needs action_name, such as /move_action. '
                '`ros2 action list` shows the names.'
            )
        completion = self.completion or 'action' * bool(self.action_name)
        mounting = Mounting(self.flip, self.rotate, self.units, self.clock)
        return Overrides(self.joints, mounting, completion, thresholds).apply(base)


@dataclass(frozen=True)
class RecorderParameters(SensorParameters):
    """The recorder's parameters."""

    out: str = parameter('', 'Folder for the new bag; empty for a name made of date and time')
    raw: bool = parameter(False, 'Store images as they come, and not as JPEG')
    jpeg_quality: int = parameter(JPEG_QUALITY, 'Quality of the JPEG images', (1, 100))


@dataclass(frozen=True)
class LivePageParameters(InputParameters):
    """Those of the node that serves the live page."""

    port: int = parameter(
        -1, "The page's port on 127.0.0.1; -1 for 8751 if it is free, 0 for any", (-1, 65535)
    )
    browser: bool = parameter(False, 'Open the page in a browser')


@dataclass(frozen=True)
class SimParameters:
    """The simulator bridge's parameters."""

    simulator: str = parameter(Backend.simulator, 'Which simulator to use', choices=SIMULATORS)
    mode: str = parameter(
        'drive',
        'Build our scene and act in it, or only publish yours',
        choices=('drive', 'observe'),
    )
    speed: float = parameter(1.0, 'Simulated seconds per real second', (0.01, 1000), live=True)
    compressed: bool = parameter(False, 'Publish JPEG in place of raw images')
    wait_for: int = parameter(
        0, 'Subscribers that camera and joints need before the start', (0, 99)
    )
    listeners: int = parameter(
        -1,
        'Subscribers of caption_info that a captioner must reach before the start; -1 for no wait',
        (-1, 99),
    )
    autoplay: bool = parameter(True, 'Act by itself between commands', live=True)
    showcase: bool = parameter(
        False, "Open with real actions and miss seldom, not by the scene's mix"
    )
    pace: str = parameter(RESTED, 'Rest between actions, or run them together', choices=PACES)
    condition: str = parameter('V6-C6-O9', 'Objects and colours, as for generate')
    split: str = parameter('validation', 'Which sentences to act out', choices=SPLITS)
    episodes: int = parameter(0, 'Actions after which to exit; 0 for no end', (0, MAX_INT))
    seed: int = parameter(-1, 'Seed of the scenes and motions; -1 for a random one', (-1, MAX_INT))
    scene: str = parameter('', 'YAML file that replaces parts of the shipped scene')
    host: str = parameter(Backend.host, "CoppeliaSim's host")
    port: int = parameter(Backend.port, "CoppeliaSim's ZMQ port", (1, 65535))
    scene_file: str = parameter('', 'The .ttt file that PyRep opens')
    sensor: str = parameter('', 'Observe mode: name of the vision sensor')
    joints: tuple[str, ...] = parameter((), 'Observe mode: names of the joints')
    frame_rate: float = parameter(5.0, 'Observe mode: frames per simulated second', (0.1, 1000))
