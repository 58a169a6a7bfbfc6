"""Holds the simulator back until its first action can reach everyone who listens."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from compgen_ros.nodes.reports import CAPTIONER, Report

CAPTION_TOPICS = ('caption', 'caption_failed', 'caption_info')
_PATIENCE = 5.0  # seconds for a stranger, whose QoS may never match the captioner's


class StartGate:
    """Waits for `subscribers` on each of the `sensors`, and for the captioner's `listeners`.

    DDS connects each pair of processes by itself, up to seconds apart. So the captioner can have
    its input while its captions still go to nobody, and only it knows how many it reaches.
    """

    def __init__(
        self, node: Node, sensors: Sequence[Any], subscribers: int, listeners: int
    ) -> None:
        self._node, self._sensors = node, sensors
        self._subscribers, self._listeners = subscribers, listeners
        self._topic = node.resolve_topic_name('caption_info')
        self._reached: dict[str, int] = {}
        self._since: float | None = None
        self._subscription = node.create_subscription(
            DiagnosticArray, '/diagnostics', self._on_health, 100
        )

    def waiting_for(self) -> str:
        """What is still lacking; empty if nothing is."""
        if min(each.get_subscription_count() for each in self._sensors) < self._subscribers:
            return f'{self._subscribers} subscriber(s), as wait_for asks'
        if self._listeners < 0:
            return ''
        if self._reached.get('caption_info', -1) < self._listeners:
            return f'a captioner that reaches {self._listeners} subscriber(s), as listeners asks'
        self._since = self._since or time.monotonic()
        if time.monotonic() < self._since + _PATIENCE:
            for topic, reached in self._reached.items():
                if reached < self._node.count_subscribers(self._node.resolve_topic_name(topic)):
                    return f'the captioner to reach every subscriber of {topic}'
        return ''

    def close(self) -> None:
        """Stop listening."""
        self._node.destroy_subscription(self._subscription)

    def _on_health(self, message: DiagnosticArray) -> None:
        report = Report.read(message)
        if report.role == CAPTIONER and report.serves == self._topic:
            self._reached = {t: int(report.values.get(f'listeners.{t}', 0)) for t in CAPTION_TOPICS}
