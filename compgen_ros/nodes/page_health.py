"""What the live page says of the nodes, from their reports and their silences."""

from __future__ import annotations

import time
from collections.abc import Mapping

from compgen_ros.nodes.reports import CAPTIONER, DISABLED, FINISHED, SIMULATOR, WAITING, Report
from compgen_ros.web.live import Health
from compgen_ros.web.live_commands import SILENCE

_START_UP = 20.0  # seconds in which nodes that were started with the page may still be loading
_NAMES = {CAPTIONER: 'captioner', SIMULATOR: 'simulator'}


class PageHealth:
    """`topics` gives, for each role, the topic that the page's own node of that role serves."""

    def __init__(self, topics: Mapping[str, str]) -> None:
        self.exits: dict[str, str] = {}
        """How a node has ended, by its role, if the page's process has started it."""
        self._topics, self._opened = topics, time.monotonic()
        self._calm_until = self._opened + _START_UP
        self._reports: dict[str, tuple[float, Report]] = {}

    def take(self, report: Report) -> float:
        """Take any node's report. Return the length of the captioner's silence that it ends."""
        if self._topics.get(report.role) != report.serves:
            return 0
        now = time.monotonic()
        silence = now - self._reports.get(report.role, (now,))[0]
        self._reports[report.role] = now, report
        if report.state == WAITING:
            self._calm_until = max(self._calm_until, now + SILENCE)
        return silence if report.role == CAPTIONER and silence > SILENCE else 0

    def health(self) -> Health:
        """In a word, and with the reasons why captions may not come."""
        now = time.monotonic()
        gone, present = dict(self.exits), {}
        for role, (heard, report) in self._reports.items():
            if report.state == FINISHED:
                return Health('finished', [('info', 'The simulator has finished its run.')])
            if now - heard <= SILENCE and role not in gone:
                present[role] = report
            elif role in _NAMES:
                since = time.strftime('%H:%M:%S', time.localtime(time.time() - now + heard))
                gone.setdefault(
                    role,
                    f'The {_NAMES[role]} has been silent since {since}. '
                    'It has stopped, or the link to it is down.',
                )
        captioner = present.get(CAPTIONER)
        lacks_input = captioner is None or bool(captioner.errors)
        starting = lacks_input and now < self._calm_until and not gone
        reasons = [('error', text) for text in gone.values()]
        for role, report in present.items():
            if role != CAPTIONER or not starting:
                reasons += [('error', text) for text in report.errors]
            elif SIMULATOR not in present:  # which is about to send what the captioner lacks
                reasons += [('info', text) for text in report.errors]
            reasons += [('warning', text) for text in report.warnings]
        if captioner is None and not gone and now > self._opened + SILENCE:
            reasons.append(('info' if starting else 'error', self._absence()))
        if captioner and captioner.state == DISABLED:
            return Health('captioning is off', reasons)
        if starting:
            return Health('starting', reasons)
        return Health('not captioning' if lacks_input else 'listening', reasons)

    def _absence(self) -> str:
        return (
            f'No captioner is running on {self._topics[CAPTIONER]} yet. Unless one is starting, '
            'run it with the same ROS_DOMAIN_ID and namespace: '
            'ros2 launch compgen_ros captioner.launch.py'
        )
