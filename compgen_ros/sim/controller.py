"""Carries out plans in a simulator, one control step at a time, and checks what came of them."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np

from compgen_ros.sim.encoders import Encoders
from compgen_ros.sim.geometry import transform
from compgen_ros.sim.layout import on_table, outline
from compgen_ros.sim.planner import Plan, Planner
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Item, Tick, World

PUSH_DISTANCE = 0.04  # an object must move this far to count as pushed
LIFT_HEIGHT = 0.1  # and rise this far to count as picked up
_GRIP_TIME = 0.15
_SLIP_RISE = 0.05  # an object that slips from a grasp has risen at most this far
_LOOSE = 0.02  # by which the fingers give way when it does

Attempt = Generator[Tick, None, bool]
"""Yields each step, and returns whether the action succeeded."""


class Controller:
    """A grasp fixes the object to the hand, if the closing fingers find it between them."""

    def __init__(self, scene: Scene, world: World, rng: np.random.Generator) -> None:
        self._scene, self._world, self._rng = scene, world, rng
        self.planner = Planner(scene, rng)
        self._home = np.array([*scene.arm.home, 0, 0])
        self.point = self._home
        self._joints = scene.arm.solve(scene.arm.hand_pose(self.point), scene.arm.rest, steps=50)
        self._opening = 0.0
        self._items: list[Item] = []
        self._steps = 0
        self.held: int | None = None
        self._tempo = 1.0
        self._pauses: list[float] = []
        self._lagging: deque[np.ndarray] = deque()
        """How far the hand is short of `point` in the next steps, while it finishes a motion."""
        self._encoders = None
        if fluent := scene.fluent:
            lag = rng.uniform(*fluent.joint_lag) * scene.rate
            self._encoders = Encoders(lag, fluent.joint_noise, rng)
        world.place_arm(self._joints)

    def arrange(self, items: Sequence[Item]) -> None:
        """Replace all objects."""
        self._items, self.held = list(items), None
        self._world.arrange(items)

    def items(self) -> list[Item]:
        """The objects, where they are now."""
        poses = zip(self._items, self._world.poses(), strict=True)
        return [dataclasses.replace(item, pose=pose) for item, pose in poses]

    def in_hand_frame(self, item: Item) -> np.ndarray:
        """An object's outline, in the hand's frame."""
        hand = self._scene.arm.frames(self._joints)[-1]
        return transform(np.linalg.inv(hand), outline(self._scene, item))

    def wait(self, seconds: float) -> Iterator[Tick]:
        """Hold still."""
        for _ in range(round(seconds * self._scene.rate)):
            yield self.step()

    def step(self, point: np.ndarray | None = None) -> Tick:
        """Take one control step, toward a point if one is given, with a picture if one is due."""
        world, arm = self._world, self._scene.arm
        if point is not None or self._lagging:
            self.point = self.point if point is None else point
            goal = self.point + self._lagging.popleft() if self._lagging else self.point
            self._joints = arm.solve(arm.hand_pose(goal), self._joints)
        world.step(self._joints, self._opening)
        self._steps += 1
        due = self._steps % self._scene.steps_per_frame == 0
        joints = self._encoders.read(world.joints()) if self._encoders else world.joints()
        return Tick(world.time(), joints, world.image() if due else None)

    def push(self, plan: Plan, target: int | None, side: int) -> Attempt:
        """Push the target, if there is one, toward side +1 or -1."""
        before = self.items()
        yield from self._begin(plan, 0.0)
        yield from self._finish(plan)
        if target is None:
            return False
        return bool(side * (self.items()[target].pose - before[target].pose)[1, 3] >= PUSH_DISTANCE)

    def pick(self, plan: Plan, target: int | None, slips: bool = False) -> Attempt:
        """Close the fingers where the plan says, and lift what they hold, unless it `slips`."""
        yield from self._begin(plan, self._scene.arm.opening)
        width = None if target is None else self._width_between_fingers(self.items()[target])
        yield from self._grip(width or 0.0)
        if target is not None and width is not None:
            self._world.attach(target)
            self.held = target
        height = self.point[2] + self._rng.uniform(0, _SLIP_RISE)
        yield from self._losing_grip(self._finish(plan), lambda: slips and self.point[2] > height)
        if self.held is None:
            return False
        lowest = outline(self._scene, self.items()[self.held])[:, 2].min()
        to_come = -self._lagging[0][2] if self._lagging else 0
        return bool(lowest + to_come > self._scene.height + LIFT_HEIGHT)

    def put(self, plan: Plan, slips: bool = False) -> Attempt:
        """Lower the hand, let go, and retreat. If the object `slips`, it falls on the way there."""
        place = plan.before[0][:2]
        left = max(0.03, self._rng.uniform(0.2, 0.7) * math.dist(self.point[:2], place))
        yield from self._losing_grip(
            self._begin(plan, None), lambda: slips and math.dist(self.point[:2], place) < left
        )
        target, self.held = self.held, None
        self._world.release()
        yield from self._grip(self._scene.arm.opening)
        yield from self._finish(plan)
        if target is None:
            return False
        item = self.items()[target]
        lowest = outline(self._scene, item)[:, 2].min()
        return on_table(self._scene, item) and bool(lowest < self._scene.height + LIFT_HEIGHT / 2)

    def _losing_grip(self, ticks: Iterator[Tick], now: Callable[[], bool]) -> Iterator[Tick]:
        for tick in ticks:
            yield tick
            if self.held is not None and now():
                self.held = None
                self._world.release()
                self._opening = min(self._opening + _LOOSE, self._scene.arm.opening)

    def _width_between_fingers(self, item: Item) -> float | None:
        """The opening at which a finger touches the object, or None if they would miss it."""
        arm, points = self._scene.arm, self.in_hand_frame(item)
        # The part above the fingertips: vertices, and the places where edges cross that level.
        faces = self._scene.shapes[item.model].body.faces
        a, b = points[faces.ravel()], points[np.roll(faces, 1, axis=1).ravel()]
        crossing = (a[:, 2] < 0) & (b[:, 2] >= 0)
        a, b = a[crossing], b[crossing]
        crossings = a + (b - a) * a[:, 2:] / (a[:, 2:] - b[:, 2:])
        points = np.vstack([points[points[:, 2] < 0], crossings])
        if not len(points) or (points[:, :2].min(0) > 0).any() or (points[:, :2].max(0) < 0).any():
            return None
        width = 2 * float(np.abs(points[:, 1]).max())
        return min(width, arm.opening) if width < arm.opening + arm.finger[1] else None

    def _grip(self, opening: float) -> Iterator[Tick]:
        steps = round(_GRIP_TIME * self._scene.rate)
        for value in np.linspace(self._opening, opening, steps + 1)[1:]:
            self._opening = value
            yield self.step()

    def _begin(self, plan: Plan, opening: float | None) -> Iterator[Tick]:
        """Move up to where the gripper acts. With no `opening`, the fingers stay as they are."""
        motion, fluent, points = self._scene.motion, self._scene.fluent, plan.before
        if fluent:
            self._tempo = math.exp(self._rng.uniform(*np.log(fluent.tempo)))
            fractions = [0.7, 0.3] if plan.after else [1]  # before the gripper acts, and after
            pausing = self._rng.random(len(fractions)) < fluent.pausing * np.array(fractions)
            self._pauses = list(pausing * self._rng.uniform(*fluent.pause, len(fractions)))
        elif motion.pause and len(points) > 1:
            halt = int(self._rng.integers(1, len(points)))
            yield from self._move(points[:halt], opening)
            yield from self.wait(self._rng.uniform(*motion.pause))
            points = points[halt:]
        yield from self._move(points, opening, last=not (plan.after or motion.return_home))

    def _finish(self, plan: Plan) -> Iterator[Tick]:
        points = [*plan.after, self._home] if self._scene.motion.return_home else plan.after
        if points:
            yield from self._move(points, None, last=True)

    def _move(
        self, points: Sequence[np.ndarray], opening: float | None, last: bool = False
    ) -> Iterator[Tick]:
        """At the fluent pace, an action's `last` move returns early, and blends into the next."""
        speed = self._tempo * self._rng.uniform(*self._scene.motion.speed)
        pause = self._pauses.pop(0) if self._pauses else 0
        path = self.planner.path([self.point, *points], speed, pause)
        cut = len(path) - (self.planner.window - 1 if last and self._scene.fluent else 0)
        most = 2 * self._scene.arm.opening / self._scene.rate * max(self._tempo, 1)
        for point in path[:cut]:
            if opening is not None:
                self._opening += float(np.clip(opening - self._opening, -most, most))
            yield self.step(point)
        self.point = path[-1]
        self._lagging.extend(path[cut:] - path[-1])
