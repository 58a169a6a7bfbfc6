"""Where objects lie on the table."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from compgen_ros.language.conditions import Pair
from compgen_ros.sim.geometry import shift, transform, turn
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Item

_DROP, _TOUCH = 0.004, 0.001
_ANGLES = np.linspace(0, 2 * math.pi, 48, endpoint=False)
_AXES = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


def outline(scene: Scene, item: Item) -> np.ndarray:
    """The object's vertices in the world, (N, 3)."""
    return transform(item.pose, scene.shapes[item.model].body.vertices)


def _radius(scene: Scene, item: Item) -> float:
    return float(np.linalg.norm(outline(scene, item)[:, :2] - item.pose[:2, 3], axis=1).max())


def scatter(scene: Scene, rng: np.random.Generator, pair: Pair, present: Sequence[Item]) -> Item:
    """Give an object a random place and pose, possibly touching but not inside another."""
    pose = turn('z', rng.uniform(-math.pi, math.pi))
    if rng.random() < scene.shapes[pair[1]].lying:
        pose = pose @ turn('x', math.pi / 2)
    item = Item(*pair, pose, int(rng.integers(scene.clutter.variants)))
    radius, bottom = _radius(scene, item), outline(scene, item)[:, 2].min()
    taken = [(other.pose[:2, 3], radius + _radius(scene, other)) for other in present]
    for _ in range(1000):
        place = rng.uniform(*scene.area)
        if all(np.linalg.norm(centre - place) >= reach for centre, reach in taken):
            break
    return dataclasses.replace(item, pose=shift((*place, scene.height - bottom + _DROP)) @ pose)


def put_against(scene: Scene, item: Item, other: Item, bearing: float) -> Item:
    """Move an object to the side of another that lies in a direction, so that they just touch."""
    heading = np.array([math.cos(bearing), math.sin(bearing), 0])
    pose = item.pose.copy()
    pose[:2, 3] = other.pose[:2, 3]
    depths, speeds = (
        _depths(scene, dataclasses.replace(item, pose=pose), other),
        heading[:2] @ _AXES,
    )
    distance = (depths[speeds > 0.1] / speeds[speeds > 0.1]).min() + _TOUCH
    return dataclasses.replace(item, pose=shift(distance * heading) @ pose)


def overlaps(scene: Scene, item: Item, others: Sequence[Item]) -> bool:
    """Whether the convex hull of an object, seen from above, cuts that of another."""
    return any(_depths(scene, item, other).min() > 0 for other in others)


def _depths(scene: Scene, item: Item, other: Item) -> np.ndarray:
    """How far an object would have to move along each axis to be clear of another."""
    own, its = (outline(scene, each)[:, :2] @ _AXES for each in (item, other))
    return np.asarray(its.max(0) - own.min(0))


def in_area(scene: Scene, item: Item) -> bool:
    """Whether an object lies where objects are placed."""
    low, high = scene.area
    inside = (low <= item.pose[:2, 3]) & (item.pose[:2, 3] <= high)
    return bool(inside.all()) and on_table(scene, item)


def on_table(scene: Scene, item: Item) -> bool:
    """Whether an object is still on the table."""
    offset = item.pose[:3, 3] - scene.table_centre
    return bool(offset[2] > 0 and (np.abs(offset[:2]) < scene.table_size[:2] / 2).all())
