"""Our scene, built in CoppeliaSim through its API."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull

from compgen_ros.core.errors import CompgenError
from compgen_ros.sim.arm import link_mesh
from compgen_ros.sim.coppelia.api import Api
from compgen_ros.sim.geometry import shift, turn
from compgen_ros.sim.meshes import Mesh
from compgen_ros.sim.scene import FLOOR, OBJECT_INERTIA, OBJECT_MASS, WALL, Colour, Look, Scene
from compgen_ros.sim.world import STOPPED, Item, SimulatorLostError, World

_PREFIX = 'compgen_'


class CoppeliaWorld(World):
    """The arm's links are solid, static shapes that we place at every step.

    All is built while the simulation runs, so a stop clears it away even if this process is killed.
    CoppeliaSim's API cannot make lights, so those of the open scene are used.
    """

    def __init__(self, api: Api, scene: Scene) -> None:
        self._api, self._scene = api, scene
        self._fixtures: list[int] = []
        self._bodies: list[int] = []
        self._skins: list[int] = []
        self._held: int | None = None
        self._joints, self._opening = scene.arm.rest, 0.0
        self._started = False
        self._hulls = {name: _hull(shape.body) for name, shape in scene.shapes.items()}
        try:
            self._start()
            self._build()
        except CompgenError:
            self.close()
            raise

    def _start(self) -> None:
        api, period = self._api, 1 / self._scene.rate
        if api.state() != 'stopped':
            if self.is_gone():
                raise SimulatorLostError(
                    'A simulation is running in CoppeliaSim, and we do not disturb it. Stop it and '
                    'open an empty scene, or use mode:=observe.'
                )
            api.stop()  # left over from a bridge that was killed
        if not math.isclose(api.time_step(), period, rel_tol=1e-3):
            raise CompgenError(
                f"CoppeliaSim's time step is {api.time_step():g} s, and the scene needs "
                f'{period:g} s. Change it under Simulation > Simulation settings.'
            )
        api.start()
        self._started = True

    def _build(self) -> None:
        api, scene, arm = self._api, self._scene, self._scene.arm
        self._table = self._add_box('table', scene.table_size, scene.table_top())
        self._floor, self._wall = self._add_box('floor', *FLOOR), self._add_box('wall', *WALL)
        self._legs = self._add('legs', api.add_mesh(scene.table_legs()))
        self._camera = self._add('camera', api.add_camera(scene.camera))
        self._links = [self._add(k.name, api.add_mesh(link_mesh(k)), arm.colour) for k in arm.links]
        sizes = {'palm': arm.palm, 'left_finger': arm.finger, 'right_finger': arm.finger}
        self._hand = [
            self._add(n, api.add_box(list(s)), arm.gripper_colour) for n, s in sizes.items()
        ]
        for handle in (*self._links, *self._hand):
            api.make_solid(handle)

    def _add(self, name: str, handle: int, colour: Colour | None = None) -> int:
        self._fixtures.append(handle)
        self._api.set_name(handle, _PREFIX + name)
        if colour:
            self._api.set_colour(handle, colour)
        return handle

    def _add_box(self, name: str, size: np.ndarray, centre: np.ndarray) -> int:
        handle = self._add(name, self._api.add_box(list(size)))
        self._api.set_pose(handle, shift(centre))
        self._api.make_solid(handle)
        return handle

    def is_gone(self) -> bool:
        return self._api.find(f'{_PREFIX}table', 'shape') is None

    def arrange(self, items: Sequence[Item]) -> None:
        api = self._api
        if self._bodies:
            api.remove(self._skins + self._bodies)
        self._bodies, self._skins, self._held = [], [], None
        for item in items:
            shape = self._scene.shapes[item.model]
            self._bodies.append(body := api.add_mesh(self._hulls[item.model]))
            api.make_body(body, OBJECT_MASS, OBJECT_INERTIA)
            skins = (shape.body, self._scene.colours[item.colour]), (shape.trim, shape.trim_colour)
            for mesh, colour in skins:
                if mesh:
                    self._skins.append(skin := api.add_mesh(mesh))
                    api.set_colour(skin, colour)
                    api.set_parent(skin, body)
            api.set_pose(body, item.pose)
            api.set_dynamic(body, True)

    def set_look(self, look: Look) -> None:
        surfaces = self._table, self._legs, self._floor, self._wall
        for handle, colour in zip(
            surfaces, (look.table, look.table, look.floor, look.wall), strict=True
        ):
            self._api.set_colour(handle, colour)
        self._api.set_pose(self._camera, look.camera @ turn('y', math.pi))

    def place_arm(self, joints: np.ndarray) -> None:
        arm = self._scene.arm
        *links, _ = arm.frames(joints)
        fingers = [arm.finger_centre(side, self._opening) for side in (1, -1)]
        offsets = [np.array([0, 0, arm.palm_height]), *fingers]
        poses = [*links, *(links[-1] @ shift(offset) for offset in offsets)]
        for handle, pose in zip(self._links + self._hand, poses, strict=True):
            self._api.set_pose(handle, pose)
        self._joints = joints

    def step(self, joints: np.ndarray, opening: float) -> None:
        if opening != self._opening or (joints != self._joints).any():
            self._opening = opening
            self.place_arm(joints)
        self._api.step()

    def attach(self, index: int) -> None:
        self._held = self._bodies[index]
        self._api.set_dynamic(self._held, False)  # a dynamic child would not follow its parent
        self._api.set_parent(self._held, self._hand[0])

    def release(self) -> None:
        if self._held is not None:
            self._api.set_parent(self._held, None)
            self._api.set_dynamic(self._held, True)
            self._held = None

    def poses(self) -> list[np.ndarray]:
        return [self._api.pose(body) for body in self._bodies]

    def paused(self) -> bool:
        if (state := self._api.state()) == 'stopped':
            raise SimulatorLostError(STOPPED)
        return state == 'paused'

    def time(self) -> float:
        return self._api.time()

    def joints(self) -> np.ndarray:
        return self._joints

    def image(self) -> np.ndarray:
        return self._api.image(self._camera)

    def close(self) -> None:
        # A simulator that is lost or was stopped holds nothing of ours any more.
        with contextlib.closing(self._api), contextlib.suppress(SimulatorLostError):
            if self._started and not self.is_gone():
                with contextlib.suppress(CompgenError):  # the stop removes whatever is left
                    self._api.remove(self._skins + self._bodies + self._fixtures)
                self._api.stop()


def _hull(mesh: Mesh) -> Mesh:
    """Physics engines handle convex shapes best."""
    hull = ConvexHull(mesh.vertices)
    faces = hull.simplices.copy()
    a, b, c = mesh.vertices[faces].swapaxes(0, 1)
    inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    faces[inward] = faces[inward, ::-1]
    used, renumbered = np.unique(faces, return_inverse=True)
    return Mesh(mesh.vertices[used], renumbered.reshape(-1, 3))
