"""What the rest of the package needs from a simulator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.sim.scene import Look, model_name

STOPPED = 'The simulation was stopped, which removed our scene.'


class SimulatorLostError(CompgenError):
    """The simulator is absent, dead or stopped. Connecting again may succeed."""


@dataclass(frozen=True)
class Item:
    """An object on the table."""

    colour: str
    shape: str
    pose: np.ndarray
    variant: int = 0
    """Which of its sizes and proportions it has, in a scene with clutter."""

    @property
    def model(self) -> str:
        """Its key in `Scene.shapes`."""
        return model_name(self.shape, self.variant)


@dataclass(frozen=True)
class Tick:
    """What one control step gives to publish. Images are uint8 RGB, top row first."""

    time: float
    joints: np.ndarray
    image: np.ndarray | None = None
    label: Action | None = None


class World(Protocol):
    """A simulator that holds our scene. The arm goes where it is told; objects obey physics."""

    def arrange(self, items: Sequence[Item]) -> None:
        """Replace all objects."""

    def set_look(self, look: Look) -> None:
        """Change the light, the colours and the camera's pose."""

    def place_arm(self, joints: np.ndarray) -> None:
        """Put the arm somewhere at once."""

    def step(self, joints: np.ndarray, opening: float) -> None:
        """Advance by one control step, in which the arm and fingers move to these values."""

    def attach(self, index: int) -> None:
        """Fix an object to the hand, as it lies."""

    def release(self) -> None:
        """Let go of the attached object."""

    def poses(self) -> list[np.ndarray]:
        """Each object's pose, in the order of `arrange`."""

    def paused(self) -> bool:
        """Whether the user holds the simulation, so that a step would do nothing."""
        return False

    def is_gone(self) -> bool:
        """Whether the user has stopped the simulation, which removes the scene."""
        return False

    def time(self) -> float:
        """Simulated seconds."""

    def joints(self) -> np.ndarray:
        """The arm's angles."""

    def image(self) -> np.ndarray:
        """What the camera sees, as uint8 RGB."""

    def close(self) -> None:
        """Remove the scene, and free the simulator."""
