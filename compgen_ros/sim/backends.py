"""Opens a simulator by name, importing only what that one needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from compgen_ros.core.errors import CompgenError, needs_extra

if TYPE_CHECKING:  # the launch files import this module where there is no NumPy
    from compgen_ros.sim.coppelia.api import Api
    from compgen_ros.sim.scene import Scene
    from compgen_ros.sim.world import World

SIMULATORS = ('mujoco', 'coppeliasim', 'pyrep')


@dataclass(frozen=True)
class Backend:
    """Which simulator to use, and where it is."""

    simulator: str = 'mujoco'
    host: str = '127.0.0.1'
    port: int = 23000
    scene_file: str = ''

    def open_world(self, scene: Scene) -> World:
        """Build our scene in it."""
        if self.simulator == 'mujoco':
            with needs_extra('sim'):
                from compgen_ros.sim.mujoco_world import MujocoWorld
            return MujocoWorld(scene)
        with needs_extra('coppeliasim'):
            from compgen_ros.sim.coppelia.drive import CoppeliaWorld
        return CoppeliaWorld(self.open_api(), scene)

    def open_api(self) -> Api:
        """Connect to CoppeliaSim."""
        if self.simulator == 'coppeliasim':
            with needs_extra('coppeliasim'):
                from compgen_ros.sim.coppelia.zmq_api import ZmqApi
            return ZmqApi(self.host, self.port)
        if self.simulator == 'pyrep':
            with needs_extra('coppeliasim'):
                from compgen_ros.sim.coppelia.pyrep_api import PyRepApi
            return PyRepApi(self.scene_file)
        raise CompgenError(f'This needs the simulator coppeliasim or pyrep, not {self.simulator}.')
