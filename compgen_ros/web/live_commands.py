"""The commands that were sent from the live page, and what has become of each."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from compgen_ros.core.errors import CompgenError
from compgen_ros.sim.commands import WAITING, Command

SILENCE = 5.0
"""Seconds after which a node that reports every second counts as gone."""
MAX_COMMAND = 200
SENT, LOST, PUBLISHED = 'sent', 'lost', 'published'
_KEPT = 200


@dataclass
class _Sent:
    text: str
    time: float
    expects_answer: bool
    answer: Command | None = None
    """The simulator's record of it."""


class Commands:
    """A page gives each command an id, so that sending it again does nothing.

    `command` carries only text. So the simulator's record of a command is found by that text once,
    and by the simulator's own id from then on. Any other subscriber gives no answer at all.
    """

    def __init__(self, publish: Callable[[str], None]) -> None:
        self._publish, self._lock = publish, threading.Lock()
        self._sent: dict[str, _Sent] = {}
        self._listed: set[str] = set()
        self._heard = -math.inf
        self._subscribed = self._answers = False

    @property
    def obstacle(self) -> str:
        """Why no command can be sent; empty if one can."""
        if not self._subscribed:
            return 'Nothing listens for commands. The simulator does, when it runs.'
        return 'The simulator does not answer.' if self._answers and self._is_silent() else ''

    def set_subscribed(self, subscribed: bool) -> None:
        """Take whether anything subscribes to `command`."""
        self._subscribed = subscribed
        self._answers &= subscribed

    def send(self, name: object, text: object) -> None:
        """Publish a page's command, or raise the reason for not doing so."""
        if not isinstance(text, str) or not text.isprintable() or not text.strip():
            raise CompgenError('A command is one line of text.')
        if len(text) > MAX_COMMAND:
            raise CompgenError(f'A command has at most {MAX_COMMAND} characters.')
        if not isinstance(name, str) or not 0 < len(name) <= MAX_COMMAND:
            raise CompgenError('A command needs an id.')
        with self._lock:
            if name in self._sent:
                return
            if obstacle := self.obstacle:
                raise CompgenError(obstacle)
            self._sent[name] = _Sent(text.strip(), time.monotonic(), self._answers)
            self._sent = dict(list(self._sent.items())[-_KEPT:])
            self._publish(text.strip())

    def update(self, listed: Sequence[Command]) -> None:
        """Take a message on `command_info`."""
        with self._lock:
            for command in listed:
                if sent := self._find(command):
                    sent.answer = command
            self._listed = {command.id for command in listed}
            self._heard, self._answers = time.monotonic(), True

    def states(self) -> dict[str, tuple[str, str]]:
        """The state of each and the reason for it, by the page's id."""
        with self._lock:
            return {name: self._state(sent) for name, sent in self._sent.items()}

    def _find(self, command: Command) -> _Sent | None:
        known = (s for s in self._sent.values() if s.answer and s.answer.id == command.id)
        if (sent := next(known, None)) or command.id in self._listed:
            return sent
        alike = [s for s in self._sent.values() if not s.answer and s.text == command.text]
        return min(alike, key=self._is_overdue, default=None)

    def _state(self, sent: _Sent) -> tuple[str, str]:
        if sent.answer is None:
            if not sent.expects_answer:
                return PUBLISHED, 'Its subscriber does not say what becomes of commands.'
            if self._is_overdue(sent):
                return LOST, 'The simulator has not confirmed it.'
            return SENT, ''
        if sent.answer.state == WAITING and (
            self._is_silent() or sent.answer.id not in self._listed
        ):
            return LOST, 'The simulator went away before it was done.'
        return sent.answer.state, sent.answer.reason

    def _is_silent(self) -> bool:
        return time.monotonic() - self._heard > SILENCE

    @staticmethod
    def _is_overdue(sent: _Sent) -> bool:
        return time.monotonic() - sent.time > SILENCE
