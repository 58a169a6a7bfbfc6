"""CoppeliaSim 4.6 and later, through the makers' ZMQ remote API client."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import zmq
from coppeliasim_zmqremoteapi_client import RemoteAPIClient

from compgen_ros.core.errors import CompgenError
from compgen_ros.sim.coppelia.api import ANGULAR_DAMPING, CLIPPING, SHADING_ANGLE, Api, Kind, State
from compgen_ros.sim.meshes import Mesh
from compgen_ros.sim.scene import Camera, Colour
from compgen_ros.sim.world import SimulatorLostError

_PATIENCE = 4.0  # seconds that one call may take
_FORGET_US_AFTER = 10  # the server's wait for a silent client, during which it does not run on
_EXPLICIT, _PERSPECTIVE, _HIDE_VOLUME, _OWN_BACKGROUND = 1, 2, 4, 128
_CULL_BACK_FACES = 1  # or else the far edge of the table has a dark line
_TYPES = {
    'joint': 'object_joint_type',
    'vision sensor': 'object_visionsensor_type',
    'shape': 'object_shape_type',
}


class _Client(RemoteAPIClient):
    """The stock client waits for ever, and raises plain Exceptions."""

    def __init__(self, host: str, port: int) -> None:
        super().__init__(host, port, verbose=0)
        self.address = f'{host}:{port}'
        self.timeout = _FORGET_US_AFTER
        self.socket.LINGER = 0
        self.socket.RCVTIMEO = self.socket.SNDTIMEO = round(1000 * _PATIENCE)
        self.lost = False
        self.deadline = 0.0

    def call(self, func: str, args: Sequence[Any]) -> Any:
        if not self.lost:
            self.deadline = time.monotonic() + _PATIENCE
            try:
                return super().call(func, args)
            except Exception as error:
                self.lost = isinstance(error, zmq.ZMQError) or time.monotonic() > self.deadline
                if not self.lost:
                    raise CompgenError(f'CoppeliaSim refuses {func}: {error}') from error
        raise SimulatorLostError(
            f'CoppeliaSim at {self.address} does not answer: it has died, is older than 4.6, or '
            'waits for another stepping client.'
        )

    def _recv(self) -> Any:
        if time.monotonic() > self.deadline:  # it has answered only "wait" so far
            raise zmq.Again
        return super()._recv()

    def say_goodbye(self) -> None:
        """Have the server forget us at once, which ends our stepping."""
        with contextlib.suppress(zmq.ZMQError):
            if not self.lost:
                self._send({'func': '_*end*_', 'args': []})
                self.socket.recv()
        self.lost = True
        self.socket.close()


class ZmqApi(Api):
    """While it is connected, the simulation advances only by `step`."""

    def __init__(self, host: str, port: int) -> None:
        try:
            socket.create_connection((host, port), timeout=2).close()
        except OSError as error:
            raise SimulatorLostError(
                f'No CoppeliaSim at {host}:{port} ({error.strerror or error}). Start it (4.6 or '
                'later), or give its host and port.'
            ) from error
        self._client = _Client(host, port)
        self._sim = self._client.require('sim')
        self._explicit: set[int] = set()
        self._stepping_checked = -float('inf')

    def state(self) -> State:
        state = self._sim.getSimulationState()
        if state == self._sim.simulation_stopped:
            self._hold()
            return 'stopped'
        return 'paused' if state == self._sim.simulation_paused else 'running'

    def _hold(self) -> None:
        """Stepping is a counter, which any stop and any long silence of ours resets."""
        if self._sim.setStepping(True):
            self._sim.setStepping(False)
        self._stepping_checked = time.monotonic()

    def start(self) -> None:
        self._hold()
        self._sim.startSimulation()

    def stop(self) -> None:
        """Wait until it has stopped, since a start during the stop would be lost."""
        self._sim.stopSimulation(True)  # 4.6 before rev10 ignores this request to wait
        deadline = time.monotonic() + _PATIENCE
        while self._sim.getSimulationState() != self._sim.simulation_stopped:
            if time.monotonic() > deadline:
                raise SimulatorLostError('CoppeliaSim was told to stop, but is still running.')
            time.sleep(0.01)

    def step(self) -> None:
        if time.monotonic() - self._stepping_checked > 1:
            self._hold()
        self._sim.step()

    def time(self) -> float:
        return round(float(self._sim.getSimulationTime()), 6)

    def time_step(self) -> float:
        return float(self._sim.getSimulationTimeStep())

    def find(self, name: str, kind: Kind) -> int | None:
        path = name if name.startswith(('/', '.', ':')) else f'/{name}'
        handle = self._sim.getObject(path, {'noError': True})
        return handle if handle in self._all(kind) else None

    def _all(self, kind: Kind) -> list[int]:
        sim = self._sim
        return list(sim.getObjectsInTree(sim.handle_scene, getattr(sim, _TYPES[kind]), 0))

    def names(self, kind: Kind) -> list[str]:
        return [self._sim.getObjectAlias(handle) for handle in self._all(kind)]

    def add_box(self, size: Sequence[float]) -> int:
        sim = self._sim
        sides = list(map(float, size))
        return sim.createPrimitiveShape(sim.primitiveshape_cuboid, sides, _CULL_BACK_FACES)

    def add_mesh(self, mesh: Mesh) -> int:
        vertices, faces = mesh.vertices.ravel().tolist(), mesh.faces.ravel().tolist()
        return self._sim.createShape(0, SHADING_ANGLE, vertices, faces)

    def add_camera(self, camera: Camera) -> int:
        handle = self._sim.createVisionSensor(
            _EXPLICIT | _PERSPECTIVE | _HIDE_VOLUME | _OWN_BACKGROUND,
            [*camera.size, 0, 0],
            [*CLIPPING, camera.widest_fov, 0.05, 0, 0, 0.9, 0.9, 0.9, 0, 0],
        )
        self._explicit.add(handle)
        return handle

    def remove(self, handles: Sequence[int]) -> None:
        self._sim.removeObjects(list(handles))

    def set_name(self, handle: int, name: str) -> None:
        self._sim.setObjectAlias(handle, name)

    def set_colour(self, handle: int, colour: Colour) -> None:
        sim = self._sim
        sim.setShapeColor(
            handle, None, sim.colorcomponent_ambient_diffuse, list(map(float, colour))
        )

    def make_solid(self, handle: int) -> None:
        self._sim.setObjectInt32Param(handle, self._sim.shapeintparam_respondable, 1)

    def make_body(self, handle: int, mass: float, inertia: float) -> None:
        sim = self._sim
        self.make_solid(handle)
        sim.setObjectInt32Param(handle, sim.objintparam_visibility_layer, 0)
        sim.setShapeMass(handle, mass)
        sim.setShapeInertia(handle, (inertia * np.eye(3)).ravel().tolist(), _matrix(np.eye(4)))
        if hasattr(sim, 'setEngineFloatParam'):
            sim.setEngineFloatParam(sim.bullet_body_angulardamping, handle, ANGULAR_DAMPING)
        else:  # 4.8.0 alone lacks it
            sim.setFloatProperty(handle, 'bullet.angularDamping', ANGULAR_DAMPING)

    def set_dynamic(self, handle: int, dynamic: bool) -> None:
        self._sim.setObjectInt32Param(handle, self._sim.shapeintparam_static, int(not dynamic))

    def set_parent(self, handle: int, parent: int | None) -> None:
        self._sim.setObjectParent(handle, -1 if parent is None else parent, True)

    def set_pose(self, handle: int, pose: np.ndarray) -> None:
        self._sim.setObjectMatrix(handle, _matrix(pose))

    def pose(self, handle: int) -> np.ndarray:
        return np.array([*self._sim.getObjectMatrix(handle), 0, 0, 0, 1], float).reshape(4, 4)

    def joint_position(self, handle: int) -> float:
        return float(self._sim.getJointPosition(handle))

    def optics(self, sensor: int) -> tuple[Sequence[int], float]:
        sim = self._sim
        if sim.getExplicitHandling(sensor) & 1:
            self._explicit.add(sensor)
        angle = sim.getObjectFloatParam(sensor, sim.visionfloatparam_perspective_angle)
        return sim.getVisionSensorRes(sensor), angle

    def image(self, sensor: int) -> np.ndarray:
        if sensor in self._explicit:
            self._sim.handleVisionSensor(sensor)
        data, (width, height) = self._sim.getVisionSensorImg(sensor)
        return np.frombuffer(data, np.uint8).reshape(height, width, 3)[::-1].copy()

    def close(self) -> None:
        self._client.say_goodbye()


def _matrix(pose: np.ndarray) -> list[float]:
    return pose[:3].ravel().tolist()
