"""Triangle meshes from the scene file's parts, so that every simulator shows the same shapes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from compgen_ros.core.errors import CompgenError
from compgen_ros.formats.scene import Part
from compgen_ros.sim.geometry import shift, transform


@dataclass(frozen=True)
class Mesh:
    """Vertices (N, 3) and triangles (M, 3), counter-clockwise as seen from outside."""

    vertices: np.ndarray
    faces: np.ndarray

    def moved(self, pose: np.ndarray) -> Mesh:
        """A copy at a pose."""
        return Mesh(transform(pose, self.vertices), self.faces)


def merge(meshes: Iterable[Mesh]) -> Mesh:
    """One mesh of several."""
    vertices, faces, count = [], [], 0
    for mesh in meshes:
        vertices.append(mesh.vertices)
        faces.append(mesh.faces + count)
        count += len(mesh.vertices)
    return Mesh(np.concatenate(vertices), np.concatenate(faces))


def build(parts: Iterable[Part]) -> Mesh:
    """Merge the parts of one object into a mesh."""
    return merge(_part(part).moved(shift(part.at)) for part in parts)


def _part(part: Part) -> Mesh:
    if part.tube:
        return _tube(np.array(part.tube), part.radii)
    for key, maker in _SOLIDS.items():
        if size := getattr(part, key):
            return maker(size)
    raise CompgenError(f'a part needs one of the keys {", ".join(_SOLIDS)} or tube')


def _skin(rings: np.ndarray) -> Mesh:
    """Join closed rings, of shape (rings, points, 3), leaving out triangles with no area."""
    index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    a, b = index[:-1], np.roll(index, -1, axis=1)[:-1]
    c, d = b + rings.shape[1], a + rings.shape[1]
    faces = np.concatenate([np.stack(f, -1).reshape(-1, 3) for f in ((a, b, c), (a, c, d))])
    vertices = rings.reshape(-1, 3)
    edges = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
    faces = faces[np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) > 1e-10]
    used, faces = np.unique(faces, return_inverse=True)
    return Mesh(vertices[used], faces.reshape(-1, 3))


def _circle(points: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _rings(outline: np.ndarray, profile: ArrayLike) -> np.ndarray:
    """Copies of a flat outline, one for each (scale, z) of the profile."""
    return np.array([np.c_[outline * s, np.full(len(outline), z)] for s, z in np.array(profile)])


def lathe(profile: ArrayLike) -> Mesh:
    """A surface of revolution about z."""
    return _skin(_rings(_circle(16), profile))


def _prism(outline: np.ndarray, height: float) -> Mesh:
    """Each face has its own vertices, so that smooth shading keeps the edges sharp."""
    low, high = -height / 2, height / 2
    prism = _skin(_rings(outline, [(0, low), (1, low), (1, high), (0, high)]))
    corners = prism.vertices[prism.faces].reshape(-1, 3)
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def box(size: ArrayLike) -> Mesh:
    """A box with these sides."""
    x, y, z = np.array(size, float)
    return _prism(np.array([(x, y), (-x, y), (-x, -y), (x, -y)]) / 2, z)


def cylinder(radius: float, low: float, high: float) -> Mesh:
    """A cylinder along z."""
    sides = [(0, low), (radius, low), (radius, high), (0, high)]
    return merge(lathe(pair) for pair in itertools.pairwise(sides))


def _star(size: list[float]) -> Mesh:
    return _prism(_circle(10) * np.tile(size[:2], 5)[:, None], size[2])


def _sphere(radius: float) -> Mesh:
    angles = np.linspace(0, np.pi, 11)
    return lathe(radius * np.c_[np.sin(angles), -np.cos(angles)])


def _torus(size: list[float]) -> Mesh:
    section = _circle(8) * size[1] + (size[0], 0)
    return lathe(np.r_[section, section[:1]])


def _across(direction: np.ndarray) -> np.ndarray:
    """Two unit vectors (2, 3) that form a right-handed frame with a direction."""
    first = np.cross((0.1, 0.7, 0.7), direction)
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(direction / np.linalg.norm(direction), first)])


def _tube(path: np.ndarray, radii: list[float]) -> Mesh:
    directions = np.gradient(path, axis=0)
    first = _across(directions[0])[0]
    rings = []
    for point, direction, radius in zip(path, directions, radii, strict=True):
        direction = direction / np.linalg.norm(direction)
        first = first - direction * (first @ direction)
        first /= np.linalg.norm(first)
        rings.append(point + radius * _circle(8) @ np.array([first, np.cross(direction, first)]))
    return _skin(np.array([np.tile(path[0], (8, 1)), *rings, np.tile(path[-1], (8, 1))]))


def _spots(radius: float) -> Mesh:
    golden = (1 + 5**0.5) / 2
    corners = [np.roll((0, a, b * golden), k) for a in (1, -1) for b in (1, -1) for k in range(3)]
    spots = []
    for corner in corners:
        centre = corner / np.linalg.norm(corner)
        rim = 0.96 * centre + 0.33 * _circle(5) @ _across(centre)
        spots.append(_skin(radius * np.array([rim, np.tile(1.03 * centre, (5, 1))])))
    return merge(spots)


_SOLIDS: dict[str, Callable[[Any], Mesh]] = {
    'box': box,
    'lathe': lathe,
    'sphere': _sphere,
    'spots': _spots,
    'star': _star,
    'torus': _torus,
}
