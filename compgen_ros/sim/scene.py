"""The scene file, read once into data that every simulator builds from."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from compgen_ros.core.defaults import FLUENT, RESTED
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.resources import shared_path
from compgen_ros.core.text_files import read_yaml
from compgen_ros.formats.scene import Object, SceneFile
from compgen_ros.formats.schema import check_version, validate
from compgen_ros.language.conditions import Sentence
from compgen_ros.sim import meshes
from compgen_ros.sim.arm import Arm
from compgen_ros.sim.geometry import shift, turn

TABLE_THICKNESS = 0.04
OBJECT_MASS, OBJECT_INERTIA = 0.2, 5e-4
# Each a box's size and centre.
FLOOR = np.array([[5, 12, 0.02], [0, 0, -0.008]])
WALL = np.array([[0.02, 18, 6], [-2.5, 0, 2]])
Colour = tuple[float, ...]


@dataclass(frozen=True)
class Shape:
    """One kind of object, with its origin at its centre."""

    body: meshes.Mesh
    trim: meshes.Mesh | None
    trim_colour: Colour
    lying: float

    @classmethod
    def build(cls, entry: Object) -> Shape:
        """From its entry in the scene file."""
        body = meshes.build(entry.body)
        middle = (body.vertices.min(0) + body.vertices.max(0)) / 2
        centring = shift(-(middle + body.vertices.mean(0)) / 2)
        trim = meshes.build(entry.trim).moved(centring) if entry.trim else None
        return cls(body.moved(centring), trim, entry.trim_colour, entry.lying)

    def scaled(self, factors: np.ndarray) -> Shape:
        """A copy that is stretched along x, y and z."""
        scale = np.diag([*factors, 1])
        trim = self.trim.moved(scale) if self.trim else None
        return Shape(self.body.moved(scale), trim, self.trim_colour, self.lying)


def model_name(shape: str, variant: int) -> str:
    """The key of an object's variant in `Scene.shapes`."""
    return f'{shape} {variant}' if variant else shape


@dataclass(frozen=True)
class Camera:
    """A pinhole camera."""

    size: tuple[int, int]
    """Width and height in pixels."""
    fov: float
    """Across the width, in radians."""
    pose: np.ndarray
    """Looks along its own -z, with x to the right and y up."""

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.size[0] / 2 / math.tan(self.fov / 2)

    @property
    def vertical_fov(self) -> float:
        """The angle of view from top to bottom."""
        return 2 * math.atan(self.size[1] / 2 / self.focal_length)

    @property
    def widest_fov(self) -> float:
        """The angle of view across the longer side."""
        return float(max(self.fov, self.vertical_fov))


@dataclass(frozen=True)
class Look:
    """One draw of lights, surface colours and camera error."""

    light: np.ndarray
    """Unit vector toward the light."""
    ambient: float
    diffuse: float
    specular: float
    table: Colour
    floor: Colour
    wall: Colour
    camera: np.ndarray


class Scene:
    """The table, arm, objects, camera and motions that the scene file describes."""

    def __init__(self, file: SceneFile, pace: str = RESTED) -> None:
        self.rate, self.motion, self.clutter = file.rate, file.motion, file.clutter
        self.fluent = file.fluent if pace == FLUENT else None
        self.arm, self.colours = Arm(file.arm), file.colours
        self._look, self._wording = file.look, file.wording
        self.shapes = {name: Shape.build(entry) for name, entry in file.objects.items()}
        rng, clutter = np.random.default_rng(0), file.clutter  # the same variants in every run
        for name, variant in itertools.product(file.objects, range(1, clutter.variants)):
            factors = rng.uniform(*clutter.size) * rng.uniform(*clutter.stretch, 3)
            self.shapes[model_name(name, variant)] = self.shapes[name].scaled(factors)
        self.table_centre = np.array(file.table.centre)
        self.table_size = np.array([*file.table.size, TABLE_THICKNESS])
        self.height = file.table.centre[2]
        self.area = np.array(file.table.area).T
        """Lowest and highest (x, y) of an object's place."""
        camera = file.camera
        yaw, tilt, fov = np.radians([camera.yaw, camera.tilt, camera.fov])
        aim = turn('z', yaw - math.pi / 2) @ turn('x', math.pi / 2 - tilt)
        self.camera = Camera(camera.size, fov, shift(camera.position) @ aim)
        self.steps_per_frame = max(1, round(self.rate / camera.rate))

    @classmethod
    def load(cls, path: Path | None = None, pace: str = RESTED) -> Scene:
        """Read a scene file. Its sections replace those of the shipped scene."""
        try:
            data = read_yaml(shared_path('config/scene.yaml'))
            data |= validate(dict[str, Any], read_yaml(path)) if path else {}
            return cls(validate(SceneFile, check_version(data, 1)), pace)
        except (OSError, ValueError, CompgenError) as error:
            raise CompgenError(f'Cannot read the scene {path}: {error}') from error

    def say(self, sentence: Sentence) -> str:
        """Put a sentence in this scene's own words, if it has any."""
        action, colour, shape = (self._wording.words.get(word, word) for word in sentence)
        return self._wording.template.format(action=action, colour=colour, object=shape)

    def table_top(self) -> np.ndarray:
        """The centre of the box of `table_size` that objects lie on."""
        return self.table_centre - (0, 0, TABLE_THICKNESS / 2)

    def table_legs(self) -> meshes.Mesh:
        """The four legs, in the table's frame."""
        leg = meshes.box((0.06, 0.06, self.height - TABLE_THICKNESS))
        x, y = self.table_size[:2] / 2 - 0.07
        z = -(self.height + TABLE_THICKNESS) / 2
        corners = ((a * x, b * y, z) for a in (1, -1) for b in (1, -1))
        return meshes.merge(leg.moved(shift(self.table_centre + corner)) for corner in corners)

    def draw_look(self, rng: np.random.Generator) -> Look:
        """Draw the light, colours and camera pose at random."""

        def shade(bounds: ArrayLike) -> Colour:
            dark, light = np.array(bounds)
            return tuple(dark + (light - dark) * (0.8 * rng.random() + 0.2 * rng.random(3)))

        look = self._look
        azimuth, elevation = rng.uniform(*look.light_azimuth), rng.uniform(*look.light_elevation)
        light = (turn('z', np.radians(azimuth)) @ turn('y', -np.radians(elevation)))[:3, 0]
        camera = self.camera.pose @ shift(rng.uniform(-1, 1, 3) * look.camera_shift)
        for axis in 'xyz':
            camera = camera @ turn(axis, math.radians(rng.uniform(-1, 1) * look.camera_turn))
        ambient, diffuse, specular = (
            rng.uniform(*bounds) for bounds in (look.ambient, look.diffuse, look.specular)
        )
        table, floor, wall = map(shade, (look.table, look.floor, look.wall))
        return Look(light, ambient, diffuse, specular, table, floor, wall, camera)
