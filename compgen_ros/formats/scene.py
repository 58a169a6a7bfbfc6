"""A scene file. config/scene.yaml explains the keys; pairs are ranges that are drawn from."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from compgen_ros.formats.schema import Schema

Probability = Annotated[float, Field(ge=0, le=1)]
Vector = tuple[float, float, float]
Range = tuple[float, float]
Seconds = tuple[NonNegativeFloat, NonNegativeFloat]
Factors = tuple[PositiveFloat, PositiveFloat]
Sides = tuple[PositiveFloat, PositiveFloat, PositiveFloat]


class Camera(Schema):
    size: tuple[PositiveInt, PositiveInt]
    rate: PositiveFloat
    position: Vector
    yaw: float
    tilt: float
    fov: float = Field(gt=0, lt=180)


class Table(Schema):
    centre: Vector
    size: Factors
    area: tuple[Range, Range]


class Look(Schema):
    light_azimuth: Range
    light_elevation: Range
    ambient: Range
    diffuse: Range
    specular: Range
    table: tuple[Vector, Vector]
    floor: tuple[Vector, Vector]
    wall: tuple[Vector, Vector]
    camera_shift: float
    camera_turn: float


class Motion(Schema):
    speed: Factors
    rest: Seconds
    pause: Seconds | None
    return_home: bool
    nothing: Probability
    fumble: Probability = 0.0


class Fluent(Schema):
    tempo: Factors
    pausing: NonNegativeFloat
    pause: Seconds
    joint_noise: NonNegativeFloat
    joint_lag: Seconds


class Clutter(Schema):
    touching: Probability = 0.0
    variants: int = Field(default=1, ge=1, le=16)
    size: Factors = (1, 1)
    stretch: Factors = (1, 1)


class Joint(Schema):
    name: str
    axis: Literal['x', 'y', 'z']
    length: NonNegativeFloat
    radius: PositiveFloat
    rest: float


class Gripper(Schema):
    opening: PositiveFloat
    finger: Sides
    colour: Vector


class Arm(Schema):
    base: Vector
    home: Vector
    tilt: tuple[list[float], list[float]]
    joints: list[Joint] = Field(min_length=1)
    colour: Vector
    gripper: Gripper


class Part(Schema):
    """One of these solids, at an offset."""

    at: Vector = (0, 0, 0)
    box: Sides | None = None
    sphere: PositiveFloat | None = None
    lathe: list[Range] = Field(default_factory=list)
    """Radii and heights of an outline, from the bottom up, that is turned about z."""
    tube: list[Vector] = Field(default_factory=list)
    radii: list[float] = Field(default_factory=list)
    """One for each point of the tube."""
    torus: Factors | None = None
    """Radius and thickness."""
    star: Sides | None = None
    """Outer radius, inner radius and height."""
    spots: PositiveFloat | None = None
    """The radius of the ball that has a football's twelve pentagons."""


class Object(Schema):
    body: list[Part] = Field(min_length=1)
    trim: list[Part] = Field(default_factory=list)
    trim_colour: Vector = (0, 0, 0)
    lying: Probability = 0.0


class Wording(Schema, coerce_numbers_to_str=True):
    template: str = '{action} {colour} {object}'
    words: dict[str, str] = Field(default_factory=dict)

    @field_validator('template')
    @classmethod
    def _fits(cls, template: str) -> str:
        try:
            template.format(action='', colour='', object='')
        except (LookupError, AttributeError) as error:
            raise ValueError('only {action}, {colour} and {object} can be filled in') from error
        return template


class SceneFile(Schema):
    format: int
    rate: float = Field(gt=0, lt=400)
    camera: Camera
    table: Table
    look: Look
    motion: Motion
    fluent: Fluent
    arm: Arm
    colours: dict[str, Vector]
    objects: dict[str, Object]
    clutter: Clutter = Field(default_factory=Clutter)
    wording: Wording = Field(default_factory=Wording)
