"""What the server tells its background processes after every change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.core.action import Action
from compgen_ros.core.settings import StreamSettings
from compgen_ros.web.actions import Entry
from compgen_ros.web.labels import is_label

Times = tuple[float, float]


@dataclass(frozen=True)
class Lesson:
    """Each list has an entry for each recording. No proposal is ever part of it."""

    labels: list[list[Action]]
    unlabelled: list[list[Times]]
    view: int = 0
    """The recording that the page shows, whose work comes first."""
    boundaries: StreamSettings | None = None
    """How actions are found, if the labels have changed that."""

    @classmethod
    def of(
        cls, actions: Sequence[Sequence[Entry]], view: int, boundaries: StreamSettings | None
    ) -> Lesson:
        """From each recording's actions."""
        labels = [[a.row.annotation() for a in some if is_label(a.row)] for some in actions]
        others = [[(a.start, a.end) for a in some if not is_label(a.row)] for some in actions]
        return cls(labels, others, view, boundaries)

    @property
    def order(self) -> list[int]:
        """The recordings' numbers, from the one in view on."""
        return [*range(self.view, len(self.labels)), *range(self.view)]
