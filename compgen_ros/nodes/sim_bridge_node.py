"""The bridge node: steps a simulator in real time and publishes its camera, joints and labels."""

from __future__ import annotations

import secrets
import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import curriculum
from compgen_ros.language.vocabulary import check_length
from compgen_ros.nodes.base import BaseNode, Health
from compgen_ros.nodes.inputs import Input, message_class
from compgen_ros.nodes.parameters import declare
from compgen_ros.nodes.reports import FINISHED, RUNNING, SIMULATOR, WAITING
from compgen_ros.nodes.settings import MAX_INT, SimParameters
from compgen_ros.nodes.start_gate import StartGate
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.commands import REFUSED, Command, CommandLog, as_sentence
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
        super().__init__(SIMULATOR, serves='command')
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
        Input(self, 'command', messages.STRING, self._on_command)
        self._commands = CommandLog()
        self._command_info = self.create_publisher(DiagnosticArray, 'command_info', 10)
        self.every(1.0, self._tell_commands)
        sensors = list(self._outputs.values())[:2]
        self._gate = StartGate(self, sensors, values.wait_for, values.listeners)
        self.state, self._ready_at = WAITING, time.monotonic()
        self._fault: str | None = None
        self._retry_at = 0.0
        self._time, self._did = 0.0, ''
        self._timer = self.timer(0.05, self._step)

    def _apply(self, values: SimParameters) -> None:
        self._values = values
        self._run.autoplay = values.autoplay

    def _on_command(self, _topic: str, kind: str, data: bytes) -> None:
        command = Command('')
        try:
            command.text = check_length(messages.deserialise(data, kind).data)
            self._run.command(as_sentence(command.text))
        except CompgenError as error:
            self.get_logger().error(f'Refusing the command: {error}.')
            command.state, command.reason = REFUSED, str(error)
        self._commands.add(command)
        self._tell_commands()

    def _tell_commands(self) -> None:
        self._command_info.publish(self._commands.command_info(self._time))

    def _step(self) -> None:
        if self.state == WAITING:
            if not self._gate.waiting_for():
                self._gate.close()
                self.state = RUNNING
            return
        if time.monotonic() < self._retry_at:
            return
        try:
            tick = self._run.step()
        except SimulatorLostError as error:
            self._fault, self._retry_at = f'{error} Still trying.', time.monotonic() + _RETRY
        else:
            self._fault = None
            if tick:
                self._publish(tick)
        left = [' '.join(sentence) for sentence in self._run.commands]
        if self._run.finished and left[:1] == [self._did]:  # the run ended with that command
            del left[0]
        if self._commands.finish(len(left)):
            self._tell_commands()
        if self._run.finished:
            self.state = FINISHED
            self._report_health()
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
            label, self._did = tick.label, tick.label.description
            why = label.text if label.failed else label.note
            note = f' ({why})' if why else ''
            self.get_logger().info(f'Did: {tick.label.sentence}{note}')

    def health(self) -> list[Health]:
        late = self.state == WAITING and time.monotonic() - self._ready_at > _START_UP
        if late and (lacking := self._gate.waiting_for()):
            self.notices.report('waiting', f'Waiting for {lacking}.')
        if reason := self._run.stall_reason():
            self.notices.report('simulation', reason)
        return [('simulator', self._fault, {'time': f'{self._time:.2f}'})]

    def close(self) -> None:
        self._run.close()
        if self.finished:  # let the last messages arrive
            for publisher in self._outputs.values():
                publisher.wait_for_all_acked(Duration(seconds=1))
        super().close()
