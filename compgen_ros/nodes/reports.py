"""What one of our nodes says of itself on /diagnostics.

A node is known by its role and by the topic that it serves. Its name is of no use for that: users
rename nodes, and the graph forgets the name of one that returns after a silence.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import key_values

CAPTIONER, SIMULATOR, LIVE_PAGE = 'captioner', 'sim_bridge', 'live_page'
WAITING, RUNNING, DISABLED, FINISHED = 'waiting', 'running', 'disabled', 'finished'


@dataclass(frozen=True)
class Report:
    """One message, which holds all of a node's parts."""

    role: str
    serves: str
    state: str
    values: dict[str, str]
    errors: list[str]
    warnings: list[str]

    @classmethod
    def read(cls, message: Any) -> Report:
        """The report of a node that is not ours has no role."""
        values = {k: v for status in message.status for k, v in key_values(status).items()}
        errors, warnings = (
            [status.message for status in message.status if level(status) == wanted]
            for wanted in (messages.ERROR, messages.WARN)
        )
        role, serves, state = (values.get(key, '') for key in ('role', 'serves', 'state'))
        return cls(role, serves, state, values, errors, warnings)


def level(status: Any) -> int:
    """rclpy gives it as a byte."""
    return int.from_bytes(status.level, 'little')
