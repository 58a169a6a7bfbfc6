"""A CoppeliaSim-like scene graph on PyBullet's physics and software renderer.

It keeps the observed rules: shapes start static and not respondable, a dynamic child ignores its
parent, a sensor is black until it has drawn, and a stop undoes what the run did.
"""

import copy
import math
from dataclasses import dataclass, field

import numpy as np
import pybullet as bullet
from pybullet_utils.bullet_client import BulletClient
from scipy.spatial.transform import Rotation

STEP = 0.05
SUBSTEPS = 12
SHAPE, JOINT, SENSOR = 0, 1, 9
PAPER_ANGLES = (-0.034, -0.461, -0.594, 0.041, 1.25, 0.0)


class Refused(Exception):
    pass


@dataclass
class Thing:
    kind: int
    name: str
    local: np.ndarray = field(default_factory=lambda: np.eye(4))
    parent: int = -1
    triangles: np.ndarray | None = None
    shading: float = 0.0
    colour: tuple = (0.8, 0.8, 0.8)
    static: bool = True
    respondable: bool = False
    visible: bool = True
    mass: float = 1.0
    inertia: float = 5e-4
    damping: float = 0.0
    angle: float = 0.0
    spin: float = 0.0
    size: tuple = (0, 0)
    fov: float = 1.0
    explicit: bool = False
    image: np.ndarray | None = None


def box_triangles(size):
    corners = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) / 2 * size
    quads = [(1, 3, 2, 0), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return corners[[t for a, b, c, d in quads for t in ((a, b, c), (a, c, d))]]


def corner_normals(triangles, shading):
    faces = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals = np.repeat(faces / np.linalg.norm(faces, axis=1, keepdims=True), 3, axis=0)
    place = np.unique(triangles.reshape(-1, 3).round(6), axis=0, return_inverse=True)[1].ravel()
    smooth = (place[:, None] == place) & (normals @ normals.T > math.cos(shading) - 1e-6)
    summed = smooth @ normals
    return summed / np.linalg.norm(summed, axis=1, keepdims=True)


def split(pose):
    return pose[:3, 3].tolist(), Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()


class BulletScene:
    def __init__(self):
        self.things = {}
        self.time = 0.0
        self._next = 20
        self._saved = None
        self._physics, self._picture = BulletClient(bullet.DIRECT), BulletClient(bullet.DIRECT)
        self._physics.setGravity(0, 0, -9.81)
        self._physics.setTimeStep(STEP / SUBSTEPS)
        self._bodies, self._visuals, self._hulls, self._meshes = {}, {}, {}, {}

    def load_paper_scene(self, spin=0.0):
        """The names, handles and angles of the recorded scene, and a red box to the upper right."""
        for i, angle in enumerate(PAPER_ANGLES):
            self.things[5 + i] = Thing(JOINT, f'mp_joint{i + 1}', angle=angle, spin=spin * (i == 0))
        self.things[13] = Thing(SENSOR, 'Vision_sensor', size=(32, 18), fov=math.radians(70))
        self.things[14] = Thing(SHAPE, 'box', triangles=box_triangles([0.5] * 3), colour=(1, 0, 0))
        self.things[14].local[:3, 3] = -0.6, 0.4, 2

    def add(self, thing):
        self._next += 1
        self.things[self._next] = thing
        return self._next

    def get(self, handle, kind=None):
        if handle not in self.things:
            raise Refused('object does not exist')
        if kind is not None and self.things[handle].kind != kind:
            names = {SHAPE: 'shape', JOINT: 'joint', SENSOR: 'vision sensor'}
            raise Refused(f'object is not a {names[kind]}')
        return self.things[handle]

    def remove(self, handle):
        self.get(handle)
        for child, thing in self.things.items():
            if thing.parent == handle:
                self.set_parent(child, -1)
        del self.things[handle]
        self._forget(handle)

    def pose(self, handle):
        thing = self.get(handle)
        return thing.local if thing.parent < 0 else self.pose(thing.parent) @ thing.local

    def set_pose(self, handle, pose, reset=True):
        thing = self.get(handle)
        thing.local = pose if thing.parent < 0 else np.linalg.inv(self.pose(thing.parent)) @ pose
        if reset and not thing.static:
            self._forget(handle)

    def set_parent(self, handle, parent):
        pose = self.pose(handle)
        self.things[handle].parent = parent if parent < 0 or self.get(parent) else -1
        self.set_pose(handle, pose)

    def change(self, handle, **values):
        vars(self.get(handle, SHAPE)).update(values)
        self._forget(handle)

    def start(self):
        self.time, self._saved = 0.0, copy.deepcopy(self.things)

    def stop(self):
        for handle in self.things:
            self._forget(handle)
        self.things = self._saved

    def step(self):
        physics, moves = self._physics, []
        for handle, thing in self.things.items():
            if thing.respondable or not thing.static:
                pose = self.pose(handle)
                body, before = self._bodies.get(handle) or (self._make_body(thing, pose), pose)
                self._bodies[handle] = body, pose
                if thing.static and not np.array_equal(before, pose):
                    moves.append((body, before[:3, 3], pose[:3, 3] - before[:3, 3], split(pose)[1]))
        for substep in range(1, SUBSTEPS + 1):
            for body, start, way, turn in moves:
                physics.resetBasePositionAndOrientation(
                    body, start + way * substep / SUBSTEPS, turn
                )
            physics.stepSimulation()
        self.time += STEP
        for handle, thing in self.things.items():
            if not thing.static:
                place, turn = physics.getBasePositionAndOrientation(self._bodies[handle][0])
                pose = np.eye(4)
                pose[:3, :3], pose[:3, 3] = Rotation.from_quat(turn).as_matrix(), place
                self.set_pose(handle, pose, reset=False)
            if thing.spin:  # a cyclic joint
                thing.angle = (thing.angle + thing.spin * STEP + math.pi) % math.tau - math.pi
            if thing.kind == SENSOR and not thing.explicit:
                self.draw(handle)

    def image(self, handle):
        """Top row first."""
        sensor = self.get(handle, SENSOR)
        return np.zeros((*sensor.size[::-1], 3), np.uint8) if sensor.image is None else sensor.image

    def draw(self, handle):
        for each, thing in self.things.items():
            if thing.kind == SHAPE and thing.visible:
                if each not in self._visuals:
                    self._visuals[each] = self._make_visual(thing)
                self._picture.resetBasePositionAndOrientation(
                    self._visuals[each], *split(self.pose(each))
                )
        sensor, pose = self.things[handle], self.pose(handle)
        width, height = sensor.size
        vertical = 2 * math.atan(math.tan(sensor.fov / 2) * height / max(sensor.size))
        view = bullet.computeViewMatrix(pose[:3, 3], pose[:3, 3] + pose[:3, 2], pose[:3, 1])
        lens = bullet.computeProjectionMatrixFOV(math.degrees(vertical), width / height, 0.05, 12)
        rgba = self._picture.getCameraImage(
            width,
            height,
            view,
            lens,
            renderer=bullet.ER_TINY_RENDERER,
            flags=bullet.ER_NO_SEGMENTATION_MASK,
        )[2]
        sensor.image = np.array(rgba, np.uint8).reshape(height, width, 4)[..., :3]

    def _forget(self, handle):
        if handle in self._bodies:
            self._physics.removeBody(self._bodies.pop(handle)[0])
        if handle in self._visuals:
            self._picture.removeBody(self._visuals.pop(handle))

    def _make_body(self, thing, pose):
        physics, key = self._physics, thing.triangles.tobytes()
        if key not in self._hulls:
            points = np.unique(thing.triangles.reshape(-1, 3), axis=0)
            self._hulls[key] = physics.createCollisionShape(
                bullet.GEOM_MESH, vertices=points.tolist()
            )
        body = physics.createMultiBody(
            0 if thing.static else thing.mass, self._hulls[key], -1, *split(pose)
        )
        physics.changeDynamics(body, -1, lateralFriction=0.7)
        if not thing.static:
            inertia = [thing.inertia] * 3
            physics.changeDynamics(
                body, -1, localInertiaDiagonal=inertia, angularDamping=thing.damping
            )
        if not thing.respondable:
            physics.setCollisionFilterGroupMask(body, -1, 0, 0)
        return body

    def _make_visual(self, thing):
        key = thing.triangles.tobytes()
        if key not in self._meshes:
            self._meshes[key] = self._picture.createVisualShape(
                bullet.GEOM_MESH,
                vertices=thing.triangles.reshape(-1, 3).tolist(),
                indices=list(range(3 * len(thing.triangles))),
                normals=corner_normals(thing.triangles, thing.shading).tolist(),
            )
        body = self._picture.createMultiBody(0, -1, self._meshes[key])
        self._picture.changeVisualShape(body, -1, rgbaColor=(*thing.colour, 1))
        return body
