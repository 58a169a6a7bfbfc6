"""What all our nodes share: timers that need no /clock, and health reports."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from compgen_ros.core.notices import Notices
from compgen_ros.nodes.reports import FINISHED, RUNNING
from compgen_ros.sources import messages

GRACE = 3.5
"""Seconds of silence that are not yet a fault."""

_NOTICE_LIFE = 10.0
_NO_CLOCK = (
    'use_sim_time is set, but nothing comes on /clock. Work goes on, but diagnostics are stamped '
    '0. Publish /clock (ros2 bag play --clock), or unset use_sim_time.'
)

Health = tuple[str, str | None, Mapping[str, object]]
"""A part's name, what is wrong with it if anything, and figures to show."""


class BaseNode(Node):
    """Logs notices, and reports the node's health once a second.

    Its `role` is also its default name. The topic that it `serves` tells it from others like it.
    """

    def __init__(self, role: str, serves: str = 'caption_info') -> None:
        super().__init__(role)
        self._role, self.serves, self.state = role, self.resolve_topic_name(serves), RUNNING
        self.notices = Notices(lambda text: self.get_logger().warning(text))
        self._warnings = Notices(lambda text: self.get_logger().warning(text))  # not kept on show
        self._faults = Notices(lambda text: self.get_logger().error(text))
        self._faulty: dict[str, bool] = {}
        self._started = time.monotonic()
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._periodic: dict[float, list[Callable[[], object]]] = {}
        self.every(1.0, self._report_health)

    @property
    def finished(self) -> bool:
        """Whether it has no more to do."""
        return self.state == FINISHED

    def timer(self, seconds: float, callback: Callable[[], object]) -> Any:
        """A timer on the steady clock."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def every(self, seconds: float, callback: Callable[[], object]) -> Callable[[], None]:
        """Call it regularly, and return a function that ends this.

        Callbacks with one period share a timer, since each turn of the executor is costly.
        """
        if seconds not in self._periodic:
            self._periodic[seconds] = []
            self.timer(seconds, lambda: [call() for call in list(self._periodic[seconds])])
        self._periodic[seconds].append(callback)
        return lambda: self._periodic[seconds].remove(callback)

    def health(self) -> list[Health]:
        """The state of each part, for /diagnostics."""
        return []

    def rest(self) -> None:
        """Called after each callback, to let messages gather."""

    def close(self) -> None:
        """Finish the work in hand, and destroy the node."""
        self.destroy_node()

    def _report_health(self) -> None:
        now = self.get_clock().now().nanoseconds * 1e-9
        name = self.get_fully_qualified_name().lstrip('/')
        statuses: list[messages.Status] = []
        if now == 0 and time.monotonic() - self._started > GRACE:
            self._warnings.report('clock', _NO_CLOCK)
            statuses.append((f'{name}: clock', messages.WARN, _NO_CLOCK, {}))
        for part, fault, values in self.health():
            if fault:
                self._faults.report(f'{part}: {fault[:12]}', fault)
            elif self._faulty.get(part):
                self.get_logger().warning(f'The fault with the {part} is over.')
            self._faulty[part] = bool(fault)
            level = messages.ERROR if fault else messages.OK
            statuses.append((f'{name}: {part}', level, fault or 'OK', values))
        for kind, text in self.notices.recent(_NOTICE_LIFE).items():
            statuses.append((f'{name}: {kind}', messages.WARN, text, {}))
        identity = {'role': self._role, 'serves': self.serves, 'state': self.state}
        statuses.append((f'{name}: node', messages.OK, 'OK', identity))
        self._diagnostics.publish(messages.diagnostics(now, statuses))
