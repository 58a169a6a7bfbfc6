"""Tries everything that we rely on in a simulator, and says what held."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import (
    PICKED_UP,
    PUSHED_LEFT,
    PUSHED_RIGHT,
    PUT_DOWN,
    Sentence,
    curriculum,
)
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.coppelia.api import Api
from compgen_ros.sim.coppelia.drive import CoppeliaWorld
from compgen_ros.sim.director import Director
from compgen_ros.sim.geometry import shift
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Item, SimulatorLostError

_BALL = np.array([0.8, 0.5, 1.0])  # above the table, on the camera's right


def check_simulator(backend: Backend, frame: Path) -> Iterator[tuple[str, str | None]]:
    """Yield each check's name, and what went wrong if anything did."""
    scene, api = Scene.load(), backend.open_api()
    yield 'connect', None
    with contextlib.closing(CoppeliaWorld(api, scene)) as world:
        yield 'start the simulation and build the scene', None
        trial = _Trial(api, world, scene)
        checks: dict[str, Callable[[], str | None]] = {
            'time advances by single steps': trial.time,
            'an object falls onto the table': trial.gravity,
            f'the image is upright and RGB (saved as {frame})': functools.partial(
                trial.image, frame
            ),
            "read the scene's sensors and joints": trial.observe,
        }
        for action in (PUSHED_LEFT, PUSHED_RIGHT, PICKED_UP, PUT_DOWN):
            checks[f'{action} red cup'] = functools.partial(trial.act, action)
        for name, check in checks.items():
            try:
                yield name, check()
            except SimulatorLostError:
                raise
            except CompgenError as error:
                yield name, str(error)
    if backend.simulator == 'coppeliasim':
        with contextlib.closing(backend.open_api()) as api:
            clean = api.state() == 'stopped' and api.find('compgen_table', 'shape') is None
        yield 'stop and remove the scene', None if clean else 'something is left'


class _Trial:
    def __init__(self, api: Api, world: CoppeliaWorld, scene: Scene) -> None:
        self._api, self._world, self._scene = api, world, scene
        self._director = Director(scene, world, curriculum('V1-C6-O9', 'validation'), seed=0)
        self._director.autoplay = False
        self._commands: deque[Sentence] = deque()
        self._ticks = self._director.run(commands=self._commands)
        world.set_look(scene.draw_look(np.random.default_rng(0)))

    def _wait(self, steps: int) -> None:
        for _ in range(steps):
            self._world.step(self._world.joints(), 0.0)

    def time(self) -> str | None:
        before = self._world.time()
        self._wait(4)
        passed = self._world.time() - before
        return None if np.isclose(passed, 4 / self._scene.rate) else f'4 steps took {passed:g} s'

    def gravity(self) -> str | None:
        self._world.arrange([Item('red', 'football', shift(_BALL))])
        self._wait(20)
        height = self._world.poses()[0][2, 3] - self._scene.height
        return None if 0.05 < height < 0.1 else f'its centre is {height:.2f} m above the table'

    def image(self, path: Path) -> str | None:
        rgb = self._world.image()
        path.write_bytes(cv2.imencode('.png', rgb[..., ::-1])[1].tobytes())
        red = np.argwhere(rgb[..., 0] > 2.5 * rgb[..., 1:].max(2) + 30)
        if len(red) < 50:
            return 'the red ball is not in it; does the scene have lights?'
        camera = self._scene.camera
        x, y, z, _ = np.linalg.inv(camera.pose) @ self._world.poses()[0][:, 3]
        expected = np.array(camera.size[::-1]) / 2 + camera.focal_length * np.array([y, -x]) / z
        off = np.linalg.norm(np.median(red, axis=0) - expected)
        return None if off < 15 else f'the ball is {off:.0f} pixels from where it belongs'

    def observe(self) -> str | None:
        api = self._api
        for name in api.names('joint')[:1]:
            if (joint := api.find(name, 'joint')) is not None:
                api.joint_position(joint)
        sensor = api.find('compgen_camera', 'vision sensor')
        if sensor is None or 'compgen_camera' not in api.names('vision sensor'):
            return 'our camera is not found by its name'
        size, angle = api.optics(sensor)
        right = (
            tuple(size) == self._scene.camera.size and abs(angle - self._scene.camera.fov) < 0.01
        )
        return None if right else f'our camera reports {size} pixels and {angle:.2f} rad'

    def act(self, action: str) -> str | None:
        self._commands.append((action, 'red', 'cup'))
        label = next(tick.label for tick in self._ticks if tick.label)
        return None if label.sentence.startswith(action) else 'the attempt failed'
