"""A simulator as the bridge sees it: a source of ticks that connects again when it is lost."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from compgen_ros.core.action import SUCCEEDED
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import PAPER_VOCABULARY, Curriculum, Sentence
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.coppelia.api import Api, Kind
from compgen_ros.sim.director import Director
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import SimulatorLostError, Tick, World

_MAX_COMMANDS = 16
_LIVE = 2**16  # in the seed, so that no live run repeats generated data
_STALL = 2.0


class DrivenRun:
    """Our scene, acted out. After a loss, the scene is built again and the count goes on."""

    def __init__(
        self,
        backend: Backend,
        scene: Scene,
        curriculum: Curriculum,
        seed: int,
        episodes: int | None,
        showcase: bool = False,
    ) -> None:
        self.names: Sequence[str] = scene.arm.names
        self.focal_length = scene.camera.focal_length
        self.period = 1 / scene.rate
        self.autoplay = True
        self.finished = self._paused = False
        self._backend, self._scene, self._curriculum = backend, scene, curriculum
        self._seed, self._episodes, self._done = seed, episodes, 0
        self._showcase = showcase
        self.commands: deque[Sentence] = deque()
        """Those that wait, after the one that is being acted out."""
        self._world: World | None = None
        self._director: Director | None = None
        self._ticks: Iterator[Tick] = iter(())

    def command(self, text: str) -> None:
        """Queue a sentence to act out, or raise the reason for refusing it."""
        action, colour, shape = PAPER_VOCABULARY.words(text).values()
        if len(self.commands) >= _MAX_COMMANDS:
            raise CompgenError(f'{_MAX_COMMANDS} commands are waiting already')
        self.commands.append((action, colour, shape))

    def connect(self) -> tuple[World, Director]:
        """Build the scene, unless it stands already."""
        if self._world is None or self._director is None:
            self._world = self._backend.open_world(self._scene)
            seed = (self._seed, _LIVE, self._done)
            self._director = Director(
                self._scene, self._world, self._curriculum, seed, self._showcase
            )
            left = self._episodes - self._done if self._episodes else None
            self._ticks = self._director.run(left, self.commands)
        return self._world, self._director

    def step(self) -> Tick | None:
        """Return None while the simulator is paused, and when the run has finished."""
        try:
            world, director = self.connect()
            director.autoplay = self.autoplay
            self._paused = world.paused()
            tick = None if self._paused else next(self._ticks, None)
        except SimulatorLostError:
            self.finished = self._done == self._episodes
            self.close()
            raise
        self._done += bool(tick and tick.label and tick.label.outcome == SUCCEEDED)
        self.finished = tick is None and not self._paused
        return tick

    def stall_reason(self) -> str | None:
        """Why no ticks come, if the user can mend that."""
        return 'The simulation is paused. Press play.' if self._paused else None

    def close(self) -> None:
        """Remove the scene."""
        world, self._world, self._director = self._world, None, None
        if world:
            world.close()


class ObservedRun:
    """The user's own scene in CoppeliaSim, which is only read. Its angles are passed on raw."""

    def __init__(self, backend: Backend, sensor: str, joints: Sequence[str], rate: float) -> None:
        if not sensor:
            raise CompgenError("Observe mode needs the parameter sensor: a vision sensor's name.")
        if backend.simulator == 'pyrep' and not backend.scene_file:
            raise CompgenError('To observe with PyRep, set scene_file to your .ttt file.')
        self.names = [name.rpartition('/')[2] for name in joints]
        self.focal_length = 0.0
        self.period = 0.05
        self.autoplay = self.finished = False
        self.commands = ()
        self._backend, self._rate = backend, rate
        self._sensor_name, self._joint_names = sensor, joints
        self._api: Api | None = None
        self._time = self._framed = -float('inf')
        self._advanced = time.monotonic()

    def command(self, text: str) -> None:
        """Refuse it."""
        raise CompgenError('in observe mode, the scene moves its own arm')

    def connect(self) -> Api:
        """Find the sensor and the joints, unless that has been done."""
        if self._api is None:
            self._api = api = self._backend.open_api()
            try:
                if self._backend.simulator == 'pyrep':  # it has no window in which to press play
                    api.start()
                self._sensor = _find(api, self._sensor_name, 'vision sensor')
                self._joints = [_find(api, name, 'joint') for name in self._joint_names]
                (size, angle), self.period = api.optics(self._sensor), api.time_step()
            except CompgenError:
                self.close()
                raise
            self.focal_length = max(size) / 2 / math.tan(angle / 2)
        return self._api

    def step(self) -> Tick | None:
        """Return None while simulation time stands still."""
        try:
            return self._read(self.connect())
        except SimulatorLostError:
            self.close()
            raise

    def _read(self, api: Api) -> Tick | None:
        if api.state() != 'running':
            return None
        api.step()
        if (now := api.time()) == self._time:
            return None
        self._time, self._advanced = now, time.monotonic()
        image = None
        due = not 0 <= now - self._framed < 1 / self._rate - self.period / 2
        if due and (rgb := api.image(self._sensor)).any():  # it is black until the sensor has drawn
            image, self._framed = rgb, now
        return Tick(now, np.array([api.joint_position(joint) for joint in self._joints]), image)

    def stall_reason(self) -> str | None:
        """Why no ticks come, if the user can mend that."""
        stalled = self._api and time.monotonic() - self._advanced > _STALL
        return 'The simulation is paused or stopped. Press play.' if stalled else None

    def close(self) -> None:
        """Disconnect."""
        api, self._api = self._api, None
        if api:
            api.close()


def _find(api: Api, name: str, kind: Kind) -> int:
    names = api.names(kind)
    if names.count(name.lstrip('/')) > 1:  # CoppeliaSim would silently give the first
        raise CompgenError(f'Several {kind}s are called {name}. Give a path: /robot/{name}.')
    if (handle := api.find(name, kind)) is None:
        raise CompgenError(
            f'The scene has no {kind} called {name}. Its {kind}s: {", ".join(names) or "none"}.'
        )
    return handle
