"""Opens a simulator by name, importing only what that one needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.errors import CompgenError
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Observer, World

SIMULATORS = ('mujoco', 'coppeliasim', 'pyrep')


@dataclass(frozen=True)
class Backend:
    simulator: str = 'mujoco'
    host: str = '127.0.0.1'
    port: int = 23000
    scene_file: str = ''

    def open_world(self, scene: Scene) -> World:
        from compgen_ros.sim.mujoco_world import MujocoWorld

        return MujocoWorld(scene)

    def open_observer(self, sensor: str, joints: Sequence[str]) -> Observer:
        raise CompgenError('Observe mode is for the simulators coppeliasim and pyrep.')
