"""A ROS action server's status messages to observations, the same live and in bags."""

from typing import Any

from compgen_ros.core.observations import GoalStatus
from compgen_ros.sources.messages import STATUS_SUFFIX

_ACCEPTED, _EXECUTING, _CANCELING, _CANCELED, _ABORTED = 1, 2, 3, 5, 6


def status_topic(action: str) -> str:
    """The topic for an action's name. The topic's own name serves as well."""
    return action.rstrip('/').removesuffix(STATUS_SUFFIX) + STATUS_SUFFIX


def goal_status(message: Any, received: float) -> GoalStatus:
    """From a GoalStatusArray, which also lists the goals that ended a while ago."""

    def goals(*codes: int) -> frozenset[bytes]:
        chosen = (goal for goal in message.status_list if goal.status in codes)
        return frozenset(bytes(goal.goal_info.goal_id.uuid) for goal in chosen)

    # Beside a goal that executes, one that is only accepted waits its turn.
    running = goals(_EXECUTING, _CANCELING) or goals(_ACCEPTED)
    return GoalStatus(0.0, received, running, goals(_CANCELED, _ABORTED))
