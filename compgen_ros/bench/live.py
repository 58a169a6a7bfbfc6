"""Times a captioner process from outside, over DDS, by playing messages to it in real time."""

from __future__ import annotations

import contextlib
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import psutil
from rclpy.node import Node

from compgen_ros.core.action import SUCCEEDED
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.notices import Notices
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.nodes.inputs import message_class
from compgen_ros.nodes.runner import parameter_arguments
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.sim.world import Tick
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import read_actions
from compgen_ros.sources.ros_observations import image_observation, joint_observation

_PATIENCE = 60.0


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


def serialised(ticks: Iterable[Tick], names: Sequence[str]) -> Iterator[tuple[float, str, bytes]]:
    """The time, the type and the bytes of each message."""
    for tick in ticks:
        yield tick.time, messages.JOINT_STATE, messages.joint_state(tick.time, names, tick.joints)
        if tick.image is not None:
            yield tick.time, messages.IMAGE, messages.image(tick.time, tick.image)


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
    def listener(
        self, node: contextlib.AbstractContextManager[subprocess.Popen[bytes]]
    ) -> Iterator[tuple[psutil.Process, float]]:
        """A node from `start_node` once it is running, and the seconds until we discovered it."""
        self._wait_for(lambda: not self._joints.get_subscription_count())
        started = time.perf_counter()
        with node as process:
            self._wait_for(self._joints.get_subscription_count)
            self._wait_for(self._camera.get_subscription_count)
            found = time.perf_counter() - started
            self._wait_until(time.perf_counter() + 1)
            yield psutil.Process(process.pid), found

    def send(self, ticks: Iterable[Tick]) -> dict[float, float]:
        """Publish in real time. Give the moment at which each tick began to go out, by its time."""
        sent: dict[float, float] = {}
        origin = None
        for stamp, kind, data in serialised(ticks, self._names):
            origin = time.perf_counter() - stamp if origin is None else origin
            self._wait_until(origin + stamp)
            sent.setdefault(stamp, time.perf_counter())
            (self._camera if kind == messages.IMAGE else self._joints).publish(data)
        return sent

    def play(
        self, ticks: Sequence[Tick], settings: StreamSettings, process: psutil.Process
    ) -> Timings:
        """Send the ticks to a running captioner."""
        completing = list(self._completions(ticks, settings))
        self._arrivals.clear()
        cpu, sent = cpu_seconds(process), self.send(ticks)
        self._wait_for(lambda: len(self._arrivals) >= len(completing))
        labels = [tick.label for tick in ticks if tick.label]
        heard, data = zip(*self._arrivals, strict=True)
        said = [read_actions(messages.deserialise(each, messages.DIAGNOSTICS))[0] for each in data]
        pairs, origin = match(said, labels).items(), sent[ticks[0].time] - ticks[0].time
        successes = [(i, j) for i, j in pairs if labels[j].outcome == SUCCEEDED]
        ends = {i: origin + labels[j].end for i, j in pairs}
        return Timings(
            [moment - sent[stamp] for moment, stamp in zip(heard, completing, strict=False)],
            [heard[i] - end for i, end in ends.items()],
            [sent[completing[i]] - end for i, end in ends.items()],
            (cpu_seconds(process) - cpu) / len(completing),
            Proportion.of([said[i].guess == labels[j].sentence for i, j in successes]),
        )

    def _completions(self, ticks: Sequence[Tick], settings: StreamSettings) -> Iterator[float]:
        """For each action, the time of the tick whose messages end it."""
        stream = SegmentStream(settings, Notices())
        for stamp, kind, data in serialised(ticks, self._names):
            read = image_observation if kind == messages.IMAGE else joint_observation
            events = stream.add(read(messages.deserialise(data, kind), 0))
            yield from (stamp for each in events if isinstance(each, Segment) and not each.dropped)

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


def cpu_seconds(process: psutil.Process) -> float:
    """In user and in system mode."""
    return float(sum(process.cpu_times()[:2]))
