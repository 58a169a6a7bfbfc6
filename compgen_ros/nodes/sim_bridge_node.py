"""The bridge node: steps a simulator in real time and publishes its camera, joints and labels."""

from __future__ import annotations

import secrets
import time
from pathlib import Path

from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import curriculum
from compgen_ros.nodes.base import BaseNode, Health
from compgen_ros.nodes.inputs import Input, message_class
from compgen_ros.nodes.parameters import declare
from compgen_ros.nodes.settings import MAX_INT, SimParameters
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.publishing import tick_messages, topic_types
from compgen_ros.sim.runs import DrivenRun, ObservedRun
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import SimulatorLostError, Tick
from compgen_ros.sources import messages

_RETRY = 1.0
_START_UP = 12.0  # seconds that other nodes may need


class SimBridgeNode(BaseNode):
    """All simulator calls happen on the executor's thread, as OpenGL and PyRep demand."""

    def __init__(self) -> None:
        super().__init__('sim_bridge')
        self._values = values = declare(self, SimParameters, self._apply)
        backend = Backend(values.simulator, values.host, values.port, values.scene_file)
        self._run: DrivenRun | ObservedRun
        if values.mode == 'observe':
            self._run = ObservedRun(backend, values.sensor, values.joints, values.frame_rate)
        else:
            seed = secrets.randbelow(MAX_INT) if values.seed < 0 else values.seed
            self.get_logger().info(f'The seed is {seed}.')
            scene = Scene.load(
                Path(values.scene).expanduser() if values.scene else None, values.pace
            )
            lessons = curriculum(values.condition, values.split)
            self._run = DrivenRun(
                backend, scene, lessons, seed, values.episodes or None, values.showcase
            )
        self._run.autoplay = values.autoplay
        try:
            self._run.connect()
        except SimulatorLostError:
            if values.episodes:  # a run with an end is not left waiting for ever
                raise
        self._outputs = {
            topic: self.create_publisher(
                message_class(kind), topic, 30 if 'camera' in topic else 500
            )
            for topic, kind in topic_types(values.compressed).items()
        }
        self._sim_clock = self.create_publisher(Clock, '/clock', 10)
        Input.of_type(self, 'command', messages.STRING, self._on_command)
        self._waiting, self._ready_at = values.wait_for > 0, time.monotonic()
        self._fault: str | None = None
        self._retry_at = 0.0
        self._time = 0.0
        self._timer = self.timer(0.05, self._step)

    def _apply(self, values: SimParameters) -> None:
        self._values = values
        self._run.autoplay = values.autoplay

    def _on_command(self, _topic: str, kind: str, data: bytes) -> None:
        try:
            self._run.command(messages.deserialise(data, kind).data)
        except CompgenError as error:
            self.get_logger().error(f'Refusing the command: {error}.')

    def _step(self) -> None:
        if self._waiting:
            sensors = list(self._outputs.values())[:2]
            self._waiting = min(p.get_subscription_count() for p in sensors) < self._values.wait_for
            return
        if time.monotonic() < self._retry_at:
            return
        try:
            tick = self._run.step()
        except SimulatorLostError as error:
            self._fault, self._retry_at = f'{error} Still trying.', time.monotonic() + _RETRY
            self.finished = self._run.finished
            return
        self._fault = None
        if tick:
            self._publish(tick)
        self.finished = self._run.finished
        self._timer.timer_period_ns = round(1e9 * self._run.period / self._values.speed)

    def _publish(self, tick: Tick) -> None:
        self._time = tick.time
        self._sim_clock.publish(messages.clock(tick.time))
        parts = tick_messages(
            tick, self._run.names, self._run.focal_length, self._values.compressed
        )
        for topic, data in parts:
            self._outputs[topic].publish(data)
        if tick.label:
            label = tick.label
            why = label.text if label.failed else label.note
            note = f' ({why})' if why else ''
            self.get_logger().info(f'Did: {tick.label.sentence}{note}')

    def health(self) -> list[Health]:
        if self._waiting and time.monotonic() - self._ready_at > _START_UP:
            wanted = self._values.wait_for
            self.notices.report('waiting', f'Waiting for {wanted} subscriber(s), as wait_for asks.')
        if reason := self._run.stall_reason():
            self.notices.report('simulation', reason)
        return [('simulator', self._fault, {'time': f'{self._time:.2f}'})]

    def close(self) -> None:
        self._run.close()
        if self.finished:  # let the last messages arrive
            for publisher in self._outputs.values():
                publisher.wait_for_all_acked(Duration(seconds=1))
        super().close()
