"""Times a captioner process from outside, over DDS, by playing messages to it in real time."""

from __future__ import annotations

import contextlib
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import psutil
from rclpy.node import Node

from compgen_ros.core.action import SUCCEEDED, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.notices import Notices
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.nodes.inputs import message_class
from compgen_ros.nodes.runner import parameter_arguments, start_node
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.sim.world import Tick
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import read_actions
from compgen_ros.sources.ros_observations import CameraReader, joint_observation

_PATIENCE = 60.0
_STILL_SECONDS = 8


@dataclass(frozen=True)
class Timings:
    """What one playing measured."""

    latencies: list[float]
    """Seconds from the message that completes each action to its caption."""
    delays: list[float]
    """Seconds from the arm's true stop."""
    waits: list[float]
    """Seconds from the arm's true stop to the message that completes the action."""
    cpu_per_action: float
    guesses: Proportion
    """Of the successes, those whose likeliest sentence was the simulator's."""


class Player(Node):
    """Publishes a simulated run, and notes when each caption comes."""

    def __init__(self, executor: Any, names: Sequence[str]) -> None:
        super().__init__('bench')
        executor.add_node(self)
        self._spin, self._names = executor.spin_once, names
        self._joints = self.create_publisher(
            message_class(messages.JOINT_STATE), 'joint_states', 100
        )
        self._camera = self.create_publisher(message_class(messages.IMAGE), 'camera/image_raw', 30)
        self._arrivals: list[tuple[float, Any]] = []
        self.create_subscription(
            message_class(messages.DIAGNOSTICS),
            'caption_info',
            lambda data: self._arrivals.append((time.perf_counter(), data)),
            100,
            raw=True,
        )

    @contextlib.contextmanager
    def captioner(self, model: Path, threads: int) -> Iterator[tuple[psutil.Process, float]]:
        """A running captioner, and the seconds until we discovered it."""
        self._wait_for(lambda: not self._joints.get_subscription_count())
        started = time.perf_counter()
        with start_node('captioner', {'model': str(model), 'threads': threads}) as process:
            self._wait_for(self._joints.get_subscription_count)
            found = time.perf_counter() - started
            self._wait_until(time.perf_counter() + 1)
            yield psutil.Process(process.pid), found

    def play(
        self, ticks: Sequence[Tick], settings: StreamSettings, process: psutil.Process
    ) -> Timings:
        """Send the ticks in real time to a running captioner."""
        actions, completing = self._find_completions(ticks, settings)
        self._arrivals.clear()
        cpu, sent = _cpu_seconds(process), []
        origin = time.perf_counter() - ticks[0].time
        for tick in ticks:
            state = messages.joint_state(tick.time, self._names, tick.joints)
            self._wait_until(origin + tick.time)
            sent.append(time.perf_counter())
            self._joints.publish(state)
            if tick.image is not None:
                self._camera.publish(messages.image(tick.time, tick.image))
        self._wait_for(lambda: len(self._arrivals) >= len(actions))
        labels: list[Action] = [tick.label for tick in ticks if tick.label]
        heard, data = zip(*self._arrivals, strict=True)
        said = [read_actions(messages.deserialise(each, messages.DIAGNOSTICS))[0] for each in data]
        pairs = match(actions, labels).items()
        successes = [(i, j) for i, j in pairs if labels[j].outcome == SUCCEEDED]
        ends = {i: origin + labels[j].end for i, j in pairs}
        return Timings(
            [moment - sent[i] for moment, i in zip(heard, completing, strict=False)],
            [heard[i] - end for i, end in ends.items()],
            [sent[completing[i]] - end for i, end in ends.items()],
            (_cpu_seconds(process) - cpu) / len(actions),
            Proportion.of([said[i].guess == labels[j].sentence for i, j in successes]),
        )

    def stand_still(self, tick: Tick, process: psutil.Process) -> float:
        """The fraction of a core that 640x480 at 30 Hz and joints at 100 Hz take."""
        assert tick.image is not None
        scaled = cv2.resize(tick.image, (640, 360))
        frame = cv2.copyMakeBorder(scaled, 60, 60, 0, 0, cv2.BORDER_REPLICATE)
        cpu, origin = _cpu_seconds(process), time.perf_counter()
        for step in range(100 * _STILL_SECONDS):
            self._wait_until(origin + step / 100)
            stamp = 1e6 + step / 100
            self._joints.publish(messages.joint_state(stamp, self._names, tick.joints))
            if 3 * step % 10 < 3:
                self._camera.publish(messages.image(stamp, frame))
        return (_cpu_seconds(process) - cpu) / (time.perf_counter() - origin)

    def _find_completions(
        self, ticks: Sequence[Tick], settings: StreamSettings
    ) -> tuple[list[Segment], list[int]]:
        """The actions, and for each the tick whose messages end it."""
        stream, actions, indices = SegmentStream(settings, Notices()), [], []
        camera = CameraReader(Notices(), 0)
        for i, tick in enumerate(ticks):
            data = messages.joint_state(tick.time, self._names, tick.joints)
            state = joint_observation(messages.deserialise(data, messages.JOINT_STATE), 0)
            events = stream.add(state)
            if tick.image is not None:
                data = messages.image(tick.time, tick.image)
                for image in camera.read(messages.deserialise(data, messages.IMAGE), 0):
                    events += stream.add(image)
            for event in events:
                if isinstance(event, Segment) and not event.dropped:
                    actions.append(event)
                    indices.append(i)
        return actions, indices

    def _wait_until(self, moment: float) -> None:
        while (left := moment - time.perf_counter()) > 0:
            self._spin(left)

    def _wait_for(self, condition: Any) -> None:
        deadline = time.perf_counter() + _PATIENCE
        while not condition():
            if time.perf_counter() > deadline:
                raise CompgenError(f'The captioner, run by {sys.executable}, does not answer.')
            self._spin(0.01)


def time_start(threads: int) -> float:
    """Seconds from starting a captioner until it says that it is ready."""
    command = [sys.executable, '-m', 'compgen_ros.nodes.captioner']
    command += parameter_arguments({'threads': threads})
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        if not any(b'Ready' in line for line in process.stdout or ()):
            raise CompgenError(f'The captioner, run by {sys.executable}, does not start.')
        process.terminate()
        return time.perf_counter() - started


def _cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))
