"""The commands that the simulator takes, and what it tells of them on `command_info`."""

from __future__ import annotations

import secrets
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary import normalise
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import key_values

WAITING, DONE, REFUSED = 'waiting', 'done', 'refused'
_PAST = {'pick': 'picked', 'push': 'pushed'}
_FILLERS = ('the', 'a', 'an', 'to', 'please')
_SETTLED_KEPT = 32


@dataclass
class Command:
    """A text as it came on `command`, and what has become of it."""

    text: str
    state: str = WAITING
    reason: str = ''
    id: str = field(default_factory=lambda: secrets.token_hex(6))


def as_sentence(text: str) -> str:
    """The sentence that an order such as "push the blue star left" is to make true."""
    words = normalise(text).rstrip('!').replace(',', ' ').split()
    words = [_PAST.get(word, word) for word in words if word not in _FILLERS]
    wanted = sorted(words)
    known = (each for each in PAPER_VOCABULARY.sentences() if sorted(each.split()) == wanted)
    return next(known, ' '.join(words))


class CommandLog:
    """The commands that wait, and the last few that do not."""

    def __init__(self) -> None:
        self._waiting: deque[Command] = deque()
        self._settled: deque[Command] = deque(maxlen=_SETTLED_KEPT)

    def add(self, command: Command) -> None:
        """Take one that waits, or that is refused."""
        (self._waiting if command.state == WAITING else self._settled).append(command)

    def finish(self, left: int) -> bool:
        """Mark the oldest as done, until so many are left. Return whether any was."""
        changed = len(self._waiting) > left
        while len(self._waiting) > left:
            self._settled.append(self._waiting.popleft())
            self._settled[-1].state = DONE
        return changed

    def command_info(self, seconds: float) -> bytes:
        """All of them in one message, so that the next makes up for one that is lost."""
        statuses: list[messages.Status] = []
        for each in (*self._settled, *self._waiting):
            level = messages.WARN if each.state == REFUSED else messages.OK
            values = {'id': each.id, 'state': each.state, 'reason': each.reason}
            statuses.append(('command', level, each.text, values))
        return messages.diagnostics(seconds, statuses)


def read_command_info(message: Any) -> list[Command]:
    """Undo `CommandLog.command_info`."""
    return [
        Command(status.message, *(key_values(status).get(k, '') for k in ('state', 'reason', 'id')))
        for status in message.status
    ]
