"""Opens a simulator by name, importing only what that one needs."""

from dataclasses import dataclass

from compgen_ros.errors import CompgenError
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import World

SIMULATORS = ('mujoco', 'coppeliasim', 'pyrep')


@dataclass(frozen=True)
class Backend:
    simulator: str = 'mujoco'

    def open_world(self, scene: Scene) -> World:
        if self.simulator == 'mujoco':
            from compgen_ros.sim.mujoco_world import MujocoWorld

            return MujocoWorld(scene)
        raise CompgenError(
            f'Unknown simulator "{self.simulator}": choose from {", ".join(SIMULATORS)}.'
        )
