"""Decides what the arm does next, sets the table for it, and labels what really happened."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np

from compgen_ros.core.action import FAILED, NOTHING, SUCCEEDED, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import (
    MAX_VISIBLE,
    PICKED_UP,
    PUSHED_LEFT,
    PUSHED_RIGHT,
    PUT_DOWN,
    Curriculum,
    Sentence,
)
from compgen_ros.sim.controller import Attempt, Controller
from compgen_ros.sim.layout import in_area
from compgen_ros.sim.planner import SIDES, Plan
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.tasks import Contact, Task, TaskSampler
from compgen_ros.sim.world import STOPPED, Item, SimulatorLostError, Tick, World

AIR = 'air'
_EMPTY = {
    PUSHED_LEFT: 'empty push',
    PUSHED_RIGHT: 'empty push',
    PICKED_UP: 'empty grasp',
    PUT_DOWN: 'empty release',
}
_SETTLE = 0.4  # seconds between setting the table and the arm's start
_LAST_REST = 1.2  # seconds for which a fluent run goes on after its last action
_RESTOCK_WITHIN, _RESTOCK_ABOVE = 1.5, 0.18  # seconds into an action, and the hand's least height
_UNMOVED = 0.02
_OPENING, _MISS_EVERY = 3, 4  # in a showcase: actions before the first miss, and between misses


class Director:
    """One continuous run. With `autoplay` off, the arm acts only on commands.

    A `showcase` is for watching: a few misses at set places replace the scene's random mix.

    At the rested pace, each action gets a new table. At the fluent pace the table stays, and the
    object for the next action is put on it at a random moment during the current one.
    """

    def __init__(
        self,
        scene: Scene,
        world: World,
        curriculum: Curriculum,
        seed: int | Sequence[int],
        showcase: bool = False,
    ) -> None:
        self._scene, self._world, self._curriculum = scene, world, curriculum
        self._rng = np.random.default_rng(seed)
        self._controller = Controller(scene, world, self._rng)
        self._planner = self._controller.planner
        self._sampler = TaskSampler(scene, curriculum, self._planner, self._rng)
        self._deck: list[Sentence] = []
        self._next: tuple[Task, int] | None = None
        """The task that is on the table already, and the index of its object."""
        self._showcase, self._actions, self._misses = showcase, 0, 0
        self.autoplay = True

    def run(
        self, episodes: int | None = None, commands: deque[Sentence] | None = None
    ) -> Iterator[Tick]:
        """Step until so many actions have succeeded, or for ever.

        Sentences that are appended to `commands` meanwhile are acted out next, and then removed.
        """
        done = 0
        try:
            for tick in self._perform(commands):
                yield tick
                done += bool(tick.label and tick.label.outcome == SUCCEEDED)
                if done == episodes:
                    break
            yield from self._controller.wait(_LAST_REST if self._scene.fluent else _SETTLE)
        except CompgenError as error:  # the user may press stop at any moment
            if not isinstance(error, SimulatorLostError) and self._world.is_gone():
                raise SimulatorLostError(STOPPED) from error
            raise

    def _perform(self, commands: deque[Sentence] | None) -> Iterator[Tick]:
        self._world.set_look(self._scene.draw_look(self._rng))
        self._controller.arrange(self._sampler.bystanders([]))
        yield from self._controller.wait(_SETTLE)
        while True:
            if commands:
                yield from self._obey(commands[0])
                commands.popleft()
            elif not self.autoplay:
                yield self._controller.step()
            elif self._controller.held is not None:
                yield from self._put_down(slips=not self._showcase and self._fumbles())
            elif self._next:
                yield from self._flow_on(*self._next)
            elif self._wanders():
                yield from self._controller.wait(_SETTLE)
                plan = self._planner.wander(self._controller.point)
                yield from self._label(self._controller.push(plan, None, 0), None, AIR)
            else:
                yield from self._act_in_new_scene(self._sampler.task(*self._draw()))

    def _fumbles(self) -> bool:
        return bool(self._rng.random() < self._scene.motion.fumble)

    def _wanders(self) -> bool:
        """Without a rest, a way through the air is only the start of the next action."""
        if self._showcase or self._scene.fluent:
            return False
        return bool(self._rng.random() < self._scene.motion.nothing / 4)

    def _draw(self) -> tuple[Sentence, Contact]:
        """What to try next, and how it will go. A showcase fails and pushes at nothing in turn."""
        if self._showcase:
            fails = empty = False
            if self._actions >= _OPENING + _MISS_EVERY * self._misses:
                self._misses += 1
                fails, empty = self._misses % 2 == 1, self._misses % 2 == 0
        else:
            nothing = self._scene.motion.nothing
            empty, fails = self._rng.random() < 3 * nothing / (4 - nothing), self._fumbles()
        if empty:
            actions = [PUSHED_LEFT] if self._showcase else [*SIDES, PICKED_UP]
            return (str(self._rng.choice(actions)), *self._sampler.draw_pair()), 'empty'
        sentence = self._draw_sentence()
        if not fails:
            return sentence, 'hit'
        return sentence, 'slip' if sentence[0] == PICKED_UP and self._rng.random() < 0.5 else 'miss'

    def _draw_sentence(self) -> Sentence:
        """Sentences come in shuffled passes. Putting down is not drawn: it follows picking up."""
        if not self._deck:
            sentences = [s for s in self._curriculum.sentences if s[0] != PUT_DOWN]
            self._deck = [sentences[i] for i in self._rng.permutation(len(sentences))]
        return self._deck.pop()

    def _act_in_new_scene(self, task: Task) -> Iterator[Tick]:
        self._world.set_look(self._scene.draw_look(self._rng))
        self._controller.arrange([*task.objects, *self._sampler.bystanders([task])])
        yield from self._controller.wait(_SETTLE)
        task = self._updated(task, 0) or task
        yield from self._act(task, 0, self._draw() if self._scene.fluent else None)

    def _flow_on(self, task: Task, index: int) -> Iterator[Tick]:
        """If the last action has spoilt a task, another is set up during a push at nothing."""
        if ready := self._updated(task, index):
            yield from self._act(ready, index, self._draw())
        else:
            push = (str(self._rng.choice(list(SIDES))), *self._sampler.draw_pair())
            filler = self._sampler.task(push, 'empty', self._controller.items())
            self._deck += [task.sentence] * len(task.objects)
            yield from self._act(filler, 0, self._draw())

    def _updated(self, task: Task, index: int) -> Task | None:
        """The task for the table as it now is, or None if it can no longer be done there."""
        others = self._controller.items()
        target = others.pop(index) if task.objects else task.target
        moved = np.linalg.norm((target.pose - task.target.pose)[:3, 3]) > _UNMOVED
        task = dataclasses.replace(task, target=target)
        if not moved and self._planner.is_clear(task.plan, others):
            return task
        if task.contact in ('miss', 'empty') or not in_area(self._scene, target):
            return None
        plan = self._first_clear(lambda: self._planner.handle(task.sentence[0], target), others)
        return (
            dataclasses.replace(task, plan=plan) if self._planner.is_clear(plan, others) else None
        )

    def _obey(self, sentence: Sentence) -> Iterator[Tick]:
        """Do what the sentence presupposes too: free the hand, add the object, or pick it up."""
        action, colour, shape = sentence
        controller, self._next = self._controller, None
        if controller.held is not None:
            held = controller.items()[controller.held]
            yield from self._put_down()
            if sentence == (PUT_DOWN, held.colour, held.shape):
                return
        items = [item for item in controller.items() if in_area(self._scene, item)]
        items.sort(key=lambda item: (item.colour, item.shape) != (colour, shape))
        first = (PICKED_UP if action == PUT_DOWN else action, colour, shape)
        task, others = None, items[: MAX_VISIBLE - 1]
        if items and (items[0].colour, items[0].shape) == (colour, shape):
            target, *others = items
            plan = self._first_clear(lambda: self._planner.handle(first[0], target), others)
            task = Task(first, 'hit', target, plan)
        if task is None or not self._planner.is_clear(task.plan, others):
            task = self._sampler.task(first, 'hit', others)
        controller.arrange([task.target, *others])
        yield from controller.wait(_SETTLE)
        yield from self._act(self._updated(task, 0) or task, 0, None)
        if action == PUT_DOWN and controller.held is not None:
            yield from self._put_down()

    def _act(self, task: Task, index: int, then: tuple[Sentence, Contact] | None) -> Iterator[Tick]:
        """Do a task on the object with this index, and meanwhile set the table for the next."""
        action, plan, controller = task.sentence[0], task.plan, self._controller
        target = index if task.objects else None
        if action == PICKED_UP:
            attempt = controller.pick(plan, target, slips=task.contact == 'slip')
        else:
            attempt = controller.push(plan, target, SIDES[action])
        if then:
            attempt = self._restocking(attempt, lambda: self._restock(task, index, *then))
        yield from self._label(attempt, task.sentence if task.objects else None, _EMPTY[action])
        if action == PICKED_UP and not task.objects:
            # As high as the absent object would have been set down.
            grasp = np.linalg.inv(self._scene.arm.hand_pose(plan.before[-1])) @ task.target.pose
            body = self._scene.shapes[task.target.model].body
            yield from self._put_down(absent=body.moved(grasp).vertices)

    def _restocking(self, attempt: Attempt, restock: Callable[[], None]) -> Attempt:
        due = self._world.time() + self._rng.uniform(0, _RESTOCK_WITHIN)
        low = self._scene.height + _RESTOCK_ABOVE
        while (tick := next(attempt)).time < due and self._controller.point[2] > low:
            yield tick
        yield tick
        restock()
        return (yield from attempt)

    def _restock(self, current: Task, index: int, sentence: Sentence, contact: Contact) -> None:
        """Take away the last action's object and the oldest bystander, and add the next ones."""
        task, old = self._sampler.task_after(current, sentence, contact), self._controller.items()
        fewest = index if current.objects and not task.objects else 0
        items = [*task.objects, *self._sampler.bystanders([current, task], old[2:-1], fewest)]
        if current.objects:  # it keeps its index, so the first two places take turns
            items.insert(index, old[index])
        self._controller.arrange(items)
        self._next = task, int(bool(current.objects) and index == 0)

    def _put_down(self, absent: np.ndarray | None = None, slips: bool = False) -> Iterator[Tick]:
        controller = self._controller
        yield from controller.wait(0 if self._scene.fluent else _SETTLE)
        others = controller.items()
        if absent is None:
            item = others.pop(controller.held or 0)
            vertices = controller.in_hand_frame(item)
            sentence: Sentence | None = (PUT_DOWN, item.colour, item.shape)
        else:
            vertices, sentence = absent, None
        plan = self._first_clear(lambda: self._planner.put(vertices), others)
        yield from self._label(controller.put(plan, slips), sentence, _EMPTY[PUT_DOWN])

    def _first_clear(self, propose: Callable[[], Plan], others: Sequence[Item]) -> Plan:
        for _ in range(50):
            if self._planner.is_clear(plan := propose(), others):
                break
        return plan

    def _label(
        self, attempt: Attempt, sentence: Sentence | None, idle: str
    ) -> Generator[Tick, None, None]:
        """Run an attempt and any rest after it, whose last step carries the label.

        With no sentence, it is a motion of the kind `idle`.
        """
        start = self._world.time()
        succeeded = yield from attempt
        end = self._world.time()
        if not self._scene.fluent:
            yield from self._controller.wait(self._rng.uniform(*self._scene.motion.rest) - _SETTLE)
        tick = self._controller.step()
        end = tick.time if self._scene.fluent else end
        if sentence is None:
            label = Action(start, end, NOTHING, note=idle)
        elif succeeded:
            label = Action(start, end, self._scene.say(sentence))
            self._actions += 1
        else:
            label = Action(start, end, self._scene.say(sentence), FAILED, note=FAILED)
        yield dataclasses.replace(tick, label=label)
