"""Plans for the four actions and for idle moves. They know geometry, but no simulator.

A point is (x, y, z, yaw, lean), as `Arm.hand_pose` takes it.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.language.conditions import PICKED_UP, PUSHED_LEFT, PUSHED_RIGHT
from compgen_ros.sim.arm import PALM_THICKNESS
from compgen_ros.sim.geometry import distance_to_segment, shift, transform
from compgen_ros.sim.layout import outline
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Item

SIDES = {PUSHED_LEFT: -1, PUSHED_RIGHT: 1}
_TRAVEL_HEIGHT = (0.26, 0.38)  # of the fingertips above the table
_HAND_RADIUS = 0.035  # with the fingers closed
_SMOOTHING = 0.2  # seconds over which speed and direction change
_GAP = (0.01, 0.035)  # by which a near miss passes its object
# Twice as far from the hand's way as the object of a near miss. Were another object nearer,
# nobody could tell which was meant, or a near miss from a motion that meant none.
_ALONE = 0.13
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True)
class Plan:
    """The points to pass before the gripper acts, and those to pass afterwards."""

    before: Sequence[np.ndarray]
    after: Sequence[np.ndarray]
    way: tuple[np.ndarray, np.ndarray]
    """The ends (x, y) of the line on the table that the hand needs to get to its target."""
    margin: float
    """How far other objects must be from that line."""

    def alone(self) -> Plan:
        """The same motion, with no other object near any part of it."""
        way = self.way if self.after else (self.way[0], self.before[2][:2])
        return dataclasses.replace(self, way=way, margin=_ALONE)


class Planner:
    """Plans the hand's way through each kind of action."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._scene = scene
        self._rng = rng
        self.window = round(_SMOOTHING * scene.rate)
        """The control steps over which a path is smoothed."""

    def handle(self, action: str, target: Item) -> Plan:
        """Plan a grasp or a push."""
        return self.pick(target) if action == PICKED_UP else self.push(target, SIDES[action])

    def push(self, target: Item, side: int) -> Plan:
        """Come down beside the target and sweep through its place, toward +y or -y.

        What lies beyond the target is hit in turn.
        """
        rng, points = self._rng, outline(self._scene, target)
        centre = target.pose[:2, 3]
        angle = rng.uniform(-0.4, 0.4)
        heading = np.array([math.sin(angle), side * math.cos(angle)])
        behind = ((centre - points[:, :2]) @ heading).max()
        start = centre - heading * (behind + rng.uniform(0.07, 0.14))
        end = centre + heading * rng.uniform(0.06, 0.2)
        z = self._scene.height + rng.uniform(0.012, 0.03)
        hand = self._hand(rng.uniform(-0.6, 0.6) + math.pi / 2)
        low = [np.array([*place, z, *hand]) for place in (start, end)]
        points_before = [self._above(low[0]), *low, self._above(low[1])]
        return Plan(points_before, [], (start, centre), _HAND_RADIUS)

    def pick(self, target: Item) -> Plan:
        """Lower the open fingers around the target, across a side that fits, and lift."""
        arm, points = self._scene.arm, outline(self._scene, target)
        z = max(self._scene.height + 0.02, points[:, 2].max() - arm.finger[2] + 0.035)
        grasps = []
        for yaw in self._rng.uniform(-1.5, 1.5, 8):
            point = np.array([*target.pose[:2, 3], z, *self._hand(yaw)])
            pose = arm.hand_pose(point)
            across = transform(np.linalg.inv(pose), points)[:, 1]
            point[:2] += pose[:2, 1] * (across.max() + across.min()) / 2
            grasps.append((max(np.ptp(across), arm.opening - 0.035), point, pose[:2, 1]))
        _, point, jaw = min(grasps, key=lambda grasp: grasp[0])
        reach = jaw * arm.opening / 2
        way = point[:2] - reach, point[:2] + reach
        return Plan([self._above(point), point], [self._above(point)], way, _HAND_RADIUS)

    def displace(self, target: Item, plan: Plan) -> Item:
        """Move an object just out of a plan's reach: beside the hand's way, or beyond a push."""
        along = (plan.way[1] - plan.way[0]) / math.dist(*plan.way)
        beside = np.array([along[1], -along[0]])
        directions = [beside, -beside] if plan.after else [beside, -beside, along]
        points, gap = outline(self._scene, target), self._rng.uniform(*_GAP)
        places = []
        for direction in self._rng.permutation(directions):
            overlap = 0.0
            for part in self._hand_parts(plan):
                level = points[points[:, 2] > part[:, 2].min() - 0.01, :2]
                if len(level):
                    reach = (part[:, :2] @ direction).max() - (level @ direction).min()
                    overlap = max(overlap, reach)
            places.append(shift((*direction * (overlap + gap), 0)) @ target.pose)

        def outside(pose: np.ndarray) -> float:
            return math.dist(pose[:2, 3], np.clip(pose[:2, 3], *self._scene.area))

        return dataclasses.replace(target, pose=min(places, key=outside))

    def put(self, held: np.ndarray) -> Plan:
        """Carry to a random spot and lower until `held`, points in the hand's frame, touch down."""
        place = self._rng.uniform(*self._scene.area)
        point = np.array([*place, 0, *self._hand(self._rng.uniform(-1.2, 1.2))])
        points = transform(self._scene.arm.hand_pose(point), held)
        point[2] = self._scene.height + max(0.012, 0.004 - points[:, 2].min())
        radius = np.linalg.norm(points[:, :2] - place, axis=1).max()
        return Plan([self._above(point), point], [self._above(point)], (place, place), radius)

    def wander(self, start: np.ndarray) -> Plan:
        """Pass through the air, above everything on the table."""
        for _ in range(50):
            points = []
            for _ in range(self._rng.integers(1, 4)):
                place = self._rng.uniform(*self._scene.area)
                hand = self._hand(self._rng.uniform(-1.5, 1.5))
                points.append(self._above(np.array([*place, 0, *hand])))
            if math.dist(points[0][:3], start[:3]) > 0.25:
                break
        return Plan(points, [], (place, place), 0)

    def is_clear(self, plan: Plan, items: Sequence[Item]) -> bool:
        """Whether none of these objects is in a plan's way."""
        for item in items:
            points = outline(self._scene, item)[:, :2]
            filled = np.vstack([points, (points + item.pose[:2, 3]) / 2])
            if distance_to_segment(filled, *plan.way) < plan.margin:
                return False
        return True

    def path(self, points: Sequence[np.ndarray], speed: float, pause: float = 0) -> np.ndarray:
        """One point per control step along straight lines, with rounded corners and soft ends.

        It halts for `pause` seconds at a random place on the way.
        """
        corners, rate, window = np.array(points), self._scene.rate, self.window
        lengths = np.linalg.norm(np.diff(corners, axis=0) * (1, 1, 1, 0.2, 0.2), axis=1)
        speeds = speed * self._rng.uniform(0.85, 1.15, len(lengths))
        arrivals = np.append(0, np.cumsum(lengths / speeds)) * rate
        steps = np.arange(2.0 - window, math.ceil(arrivals[-1] + pause * rate) + window)
        if pause:
            steps -= np.clip(steps - self._rng.uniform(0.1, 0.9) * arrivals[-1], 0, pause * rate)
        lines = [np.interp(steps, arrivals, column) for column in corners.T]
        return np.array([np.convolve(line, np.ones(window) / window, 'valid') for line in lines]).T

    def _hand_parts(self, plan: Plan) -> list[np.ndarray]:
        """The corners of the fingers, and those of the palm, wherever a plan has the hand low."""
        arm = self._scene.arm
        low, opening = (plan.before[1:], arm.opening) if plan.after else (plan.before[1:3], 0)
        fingers = _CORNERS * np.add(arm.finger, (0, arm.finger[1] + opening, 0))
        palm = _CORNERS * arm.palm - (0, 0, (arm.finger[2] + PALM_THICKNESS) / 2)
        poses = [arm.hand_pose(point) @ shift((0, 0, -arm.finger[2] / 2)) for point in low]
        return [np.vstack([transform(pose, part) for pose in poses]) for part in (fingers, palm)]

    def _hand(self, yaw: float) -> tuple[float, float]:
        return yaw, self._rng.uniform(-0.08, 0.08)

    def _above(self, point: np.ndarray) -> np.ndarray:
        height = max(self._scene.height + self._rng.uniform(*_TRAVEL_HEIGHT), point[2] + 0.22)
        return np.array([*point[:2] + self._rng.uniform(-0.015, 0.015, 2), height, *point[3:]])
