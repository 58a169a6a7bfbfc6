"""What the live page says of the nodes, from their reports and their silences."""

from __future__ import annotations

import time
from collections.abc import Mapping

from compgen_ros.nodes.reports import CAPTIONER, DISABLED, FINISHED, SIMULATOR, WAITING, Report
from compgen_ros.web.live import SILENCE, Health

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
        present = {role: r for role, (heard, r) in self._reports.items() if now - heard <= SILENCE}
        captioner = None if CAPTIONER in self.exits else present.get(CAPTIONER)
        lacks_input = captioner is None or bool(captioner.errors)
        gone = {
            role: self._silence(role) for role in _NAMES if role in self._reports.keys() - present
        }
        if not lacks_input:  # a robot or a bag has taken the simulator's place
            gone.pop(SIMULATOR, None)
        if SIMULATOR in {*present, *gone} and self._reports[SIMULATOR][1].state == FINISHED:
            return Health(FINISHED, [('info', 'The simulator has finished its run.')])
        reasons = [('error', text) for text in (gone | self.exits).values()]
        starting = lacks_input and now < self._calm_until and not reasons
        if captioner is None and not reasons and now > self._opened + SILENCE:
            reasons.append(('info' if starting else 'error', self._absence()))
        for role, report in present.items():
            calm = starting and role == CAPTIONER
            if not (calm and SIMULATOR in present):  # which is about to send what is lacking
                reasons += [('info' if calm else 'error', text) for text in report.errors]
                reasons += [('warning', text) for text in report.warnings]
        if captioner and captioner.state == DISABLED:
            return Health('captioning is off', reasons)
        if starting:
            return Health('starting', reasons)
        return Health('not captioning' if lacks_input else 'listening', reasons)

    def _silence(self, role: str) -> str:
        heard = time.localtime(time.time() - time.monotonic() + self._reports[role][0])
        return (
            f'The {_NAMES[role]} has been silent since {time.strftime("%X", heard)}. '
            'It has stopped, or the link to it is down.'
        )

    def _absence(self) -> str:
        return (
            f'No captioner is running on {self._topics[CAPTIONER]} yet. Unless one is starting, '
            'run it with the same ROS_DOMAIN_ID and namespace: '
            'ros2 launch compgen_ros captioner.launch.py'
        )
