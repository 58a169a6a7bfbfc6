"""Sets the table for a motion: the hand's way is planned first, and the objects are put around it.

So the way is drawn alike whether the hand will hit, miss or find nothing, and the joints cannot
tell which.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from compgen_ros.language.conditions import PICKED_UP, Curriculum, Pair, Sentence
from compgen_ros.sim.layout import in_area, overlaps, put_against, scatter
from compgen_ros.sim.planner import Plan, Planner
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Item

Contact = Literal['hit', 'miss', 'slip', 'empty']
"""The object is where the hand expects it, lies just elsewhere, will slip, or is absent."""
_TRIES = 100


@dataclass(frozen=True)
class Task:
    """A push or a grasp that has been planned."""

    sentence: Sentence
    contact: Contact
    target: Item
    """Where the object is put or, if the task is `empty`, would have been."""
    plan: Plan

    @property
    def objects(self) -> list[Item]:
        """What it puts on the table."""
        return [] if self.contact == 'empty' else [self.target]


class TaskSampler:
    """Draws tasks, and the bystanders around them."""

    def __init__(
        self, scene: Scene, curriculum: Curriculum, planner: Planner, rng: np.random.Generator
    ) -> None:
        self._scene, self._curriculum, self._planner, self._rng = scene, curriculum, planner, rng

    def draw_pair(self) -> Pair:
        """Any colour and shape that may lie about."""
        return self._curriculum.distractors[self._rng.integers(len(self._curriculum.distractors))]

    def task(self, sentence: Sentence, contact: Contact, around: Sequence[Item] = ()) -> Task:
        """Plan a task at a random place, if possible with nothing `around` in its way."""
        action, colour, shape = sentence
        for _ in range(_TRIES):
            target = scatter(self._scene, self._rng, (colour, shape), around)
            plan = self._planner.handle(action, target)
            if contact == 'miss':
                target = self._planner.displace(target, plan)
            if contact in ('miss', 'empty'):
                plan = plan.alone()
            if self._planner.is_clear(plan, around):
                break
        return Task(sentence, contact, target, plan)

    def task_after(self, current: Task, sentence: Sentence, contact: Contact) -> Task:
        """Plan a task that can share the table with the current one."""
        ends = current.objects
        if current.contact == 'hit' and current.sentence[0] != PICKED_UP:
            pushed = current.target.pose.copy()
            pushed[:2, 3] = current.plan.before[-1][:2]
            ends.append(dataclasses.replace(current.target, pose=pushed))
        for _ in range(_TRIES):
            task = self.task(sentence, contact, ends)
            if self._planner.is_clear(current.plan.alone(), task.objects):
                break
        return task

    def bystanders(
        self, tasks: Sequence[Task], old: Sequence[Item] = (), at_least: int = 0
    ) -> list[Item]:
        """Fill the table up around some tasks, with those `old` objects that can stay."""
        targets = [item for task in tasks for item in task.objects]
        fewest, most = self._curriculum.visible
        count = max(at_least, int(self._rng.integers(fewest, most + 1)) - len(targets))

        def may_stay(item: Item) -> bool:
            clear = all(self._planner.is_clear(task.plan, [item]) for task in tasks)
            return clear and in_area(self._scene, item) and not overlaps(self._scene, item, targets)

        items = [item for item in old if may_stay(item)][:count]
        while len(items) < count:
            pair, present = self.draw_pair(), [*targets, *items]
            touches = present and self._rng.random() < self._scene.clutter.touching
            for attempt in range(2 * _TRIES):
                item = scatter(self._scene, self._rng, pair, present)
                if touches and attempt < _TRIES:  # half the time, it touches what is handled
                    other = present[self._rng.integers(len(present)) * self._rng.integers(2)]
                    item = put_against(self._scene, item, other, self._rng.uniform(-np.pi, np.pi))
                if may_stay(item) and not overlaps(self._scene, item, items):
                    break
            items.insert(0, item)
        return items
