"""How observations become actions, and the one place that decides between a model and its user.

`Inputs` belong to the model, `Mounting` to the robot, and `Detection` to the way that it moves.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from compgen_ros.core.errors import CompgenError

ROTATIONS = (0, 90, 180, 270)
COMPLETIONS = ('motion', 'topic', 'image', 'learned', 'action')
UNITS = ('auto', 'radians', 'degrees', 'percent', 'ticks')
CLOCKS = ('auto', 'stamps', 'arrival')


@dataclass(frozen=True)
class Camera:
    """One of several cameras: its name in training, and the size that its frames are brought to."""

    name: str
    size: tuple[int, int]


@dataclass(frozen=True)
class Inputs:
    """What a model takes in."""

    joints: tuple[str, ...]
    """Names, in the model's order. Empty for a model that sees images only."""
    size: tuple[int, int] = (398, 224)
    """Width and height that frames are brought to."""
    rate: float = 5.0
    """Frames per second that are kept."""
    cameras: tuple[Camera, ...] = ()
    """Every camera, in order, for a model that sees several. `size` is that of the first."""

    def __post_init__(self) -> None:
        if len(set(self.joints)) < len(self.joints):
            raise CompgenError(f'A joint is named twice in {", ".join(self.joints)}.')

    @property
    def stillness(self) -> str:
        """The completion that waits for stillness, in the joints if there are any."""
        return 'motion' if self.joints else 'image'


@dataclass(frozen=True)
class Mounting:
    """How this robot's sensors report. No model stores it."""

    flip: bool = False
    """Whether the camera sends its bottom row first."""
    rotate: int = 0
    """Degrees by which the first camera's pictures are turned clockwise, after `flip`."""
    units: str = 'auto'
    """Of the joint positions. `radians` takes them as they are, and `ticks` are 4096 a turn."""
    clock: str = 'auto'
    """Whether messages are timed by their `stamps` or their `arrival`; `auto` checks the stamps."""

    def __post_init__(self) -> None:
        if self.rotate not in ROTATIONS:
            raise CompgenError(f'rotate is {self.rotate}, but must be 0, 90, 180 or 270.')
        _check_choice('units', self.units, UNITS)
        _check_choice('clock', self.clock, CLOCKS)


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise CompgenError(f'{name} is "{value}", but must be one of {", ".join(choices)}.')


def _threshold(default: float, low: float, high: float, purpose: str) -> Any:
    return dataclasses.field(default=default, metadata={'range': (low, high), 'help': purpose})


@dataclass(frozen=True)
class Detection:
    """How actions are found."""

    completion: str = 'motion'
    settle: float = _threshold(0.5, 0.05, 60, 'Seconds of stillness that end an action')
    joint_threshold: float = _threshold(
        0.015, 1e-5, 1, 'Change of a joint (rad or m) that counts as motion'
    )
    image_threshold: float = _threshold(
        0.002, 1e-5, 1, 'Fraction of changed pixels that counts as motion, with completion by image'
    )
    min_duration: float = _threshold(0.4, 0, 60, 'Seconds of motion below which there is no action')
    max_duration: float = _threshold(30, 1, 600, 'Seconds after which an action is dropped')
    whole_up_to: float = 0.0
    """A video or an episode of at most this many seconds is one action."""
    boundaries: bytes = dataclasses.field(default=b'', repr=False)
    """The contents of the model's file of learned boundaries, if it has one."""

    def __post_init__(self) -> None:
        for name, value in self.thresholds.items():
            low, high = THRESHOLDS[name]['range']
            if not low <= value <= high:
                raise CompgenError(f'{name} is {value}, but must be from {low} to {high}.')
        _check_choice('completion', self.completion, COMPLETIONS)
        if self.completion == 'learned' and not self.boundaries:
            raise CompgenError(
                'completion is "learned", but the model has learned no boundaries: its folder '
                'lacks boundaries.npz. Choose another completion, or train one that learns them.'
            )

    @property
    def thresholds(self) -> dict[str, float]:
        """The values of THRESHOLDS."""
        return {name: getattr(self, name) for name in THRESHOLDS}


THRESHOLDS = {each.name: each.metadata for each in dataclasses.fields(Detection) if each.metadata}
"""The `range` and the `help` of each number that users may set."""


@dataclass(frozen=True)
class StreamSettings:
    """All that a stream needs to know."""

    inputs: Inputs
    detection: Detection = Detection()
    mounting: Mounting = Mounting()

    def with_inputs(self, **changes: Any) -> StreamSettings:
        """A copy with other inputs."""
        return dataclasses.replace(self, inputs=dataclasses.replace(self.inputs, **changes))

    def with_detection(self, **changes: Any) -> StreamSettings:
        """A copy that finds actions in another way."""
        return dataclasses.replace(self, detection=dataclasses.replace(self.detection, **changes))


@dataclass(frozen=True)
class Overrides:
    """What a user has chosen, by flag, parameter or keyword. What is empty is left as it is."""

    joints: tuple[str, ...] | None = None
    """This robot's names for the model's joints."""
    mounting: Mounting = Mounting()
    completion: str = ''
    thresholds: Mapping[str, float] = dataclasses.field(default_factory=dict)
    whole: bool = False
    """Each video or episode is one action."""

    def apply(self, base: StreamSettings) -> StreamSettings:
        """The settings of a model, or those that suit a recording, with these choices on top."""
        inputs, detection, completion = base.inputs, base.detection, self.completion
        if self.joints and len(self.joints) != len(inputs.joints):
            raise CompgenError(
                f'{len(self.joints)} joints are named, but the model takes {len(inputs.joints)}: '
                f'{", ".join(inputs.joints) or "it uses none"}.'
            )
        if detection.completion == 'learned' and set(self.thresholds) - {'max_duration'}:
            completion = completion or inputs.stillness  # they are thresholds of stillness
        whole_up_to = 0.0 if completion or self.thresholds else detection.whole_up_to
        chosen = base.with_inputs(joints=self.joints or inputs.joints).with_detection(
            completion=completion or detection.completion,
            whole_up_to=math.inf if self.whole else whole_up_to,
            **self.thresholds,
        )
        return dataclasses.replace(chosen, mounting=self.mounting)
