"""The embedded simulator."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import MAX_VISIBLE
from compgen_ros.sim.geometry import shift
from compgen_ros.sim.mujoco_model import PHYSICS_STEP, scene_xml
from compgen_ros.sim.opengl import import_mujoco
from compgen_ros.sim.scene import Look, Scene
from compgen_ros.sim.world import Item, World

mujoco = import_mujoco()

_HIDDEN = 3  # a geom group that is not drawn
_ROLLING_DRAG = 0.006  # N m s; stands in for rolling friction


def _quaternion(pose: np.ndarray) -> np.ndarray:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, pose[:3, :3].flatten())
    return quaternion


class MujocoWorld(World):
    """The scene in MuJoCo, drawn without a window."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._model = model = mujoco.MjModel.from_xml_string(scene_xml(scene))
        self._substeps = round(1 / scene.rate / PHYSICS_STEP)
        model.opt.timestep = 1 / scene.rate / self._substeps
        self._data = mujoco.MjData(model)
        self._driven = len(scene.arm.links) + 2  # the fingers follow the arm in qpos
        self._slots = [model.body(f'slot {slot}').id for slot in range(MAX_VISIBLE)]
        model.dof_damping[self._driven :] = np.tile([0] * 3 + [_ROLLING_DRAG] * 3, MAX_VISIBLE)
        self._count = 0
        self._steps = 0
        try:
            self._renderer = mujoco.Renderer(model, *scene.camera.size[::-1], max_geom=200)
        except Exception as error:  # each OpenGL binding has its own exception types
            raise CompgenError(
                f'MuJoCo cannot draw ({error}). Run: sudo apt-get install libosmesa6'
            ) from error
        self.arrange([])

    def arrange(self, items: Sequence[Item]) -> None:
        model, data = self._model, self._data
        self.release()
        self._count = len(items)
        geoms = np.isin(model.geom_bodyid, self._slots)
        model.geom_group[geoms] = _HIDDEN
        model.geom_contype[geoms] = model.geom_conaffinity[geoms] = 0
        model.body_gravcomp[self._slots] = np.arange(MAX_VISIBLE) >= len(items)
        data.qpos[self._driven :] = model.qpos0[self._driven :]
        data.qvel[self._driven :] = 0
        for slot, item in enumerate(items):
            body = model.geom(f'{slot} {item.model} body')
            body.group, body.contype, body.conaffinity = 0, 1, 1
            body.rgba[:3] = self._scene.colours[item.colour]
            if self._scene.shapes[item.model].trim:
                model.geom(f'{slot} {item.model} trim').group = 0
            first = self._driven + 7 * slot
            data.qpos[first : first + 7] = [*item.pose[:3, 3], *_quaternion(item.pose)]

    def set_look(self, look: Look) -> None:
        model = self._model
        model.light_dir[0] = -look.light
        model.light_diffuse[0], model.light_specular[0] = look.diffuse, look.specular
        model.vis.headlight.ambient[:] = look.ambient
        model.geom('table').rgba[:3] = model.geom('legs').rgba[:3] = look.table
        model.geom('tiles').rgba[:3], model.geom('wall').rgba[:3] = look.floor, look.wall
        model.cam_pos[0], model.cam_quat[0] = look.camera[:3, 3], _quaternion(look.camera)

    def place_arm(self, joints: np.ndarray) -> None:
        self._data.qpos[: len(joints)] = joints

    def step(self, joints: np.ndarray, opening: float) -> None:
        data = self._data
        goal = np.append(joints, [opening / 2] * 2)
        data.qvel[: self._driven] = (goal - data.qpos[: self._driven]) * self._scene.rate
        mujoco.mj_step(self._model, data, self._substeps)
        data.qpos[: self._driven] = goal
        self._steps += 1

    def attach(self, index: int) -> None:
        flange = self._scene.arm.frames(self.joints())[-2]
        held = np.linalg.inv(flange) @ self.poses()[index]
        self._model.eq_data[index, :10] = [0, 0, 0, *held[:3, 3], *_quaternion(held)]
        self._data.eq_active[index] = True

    def release(self) -> None:
        self._data.eq_active[:] = False

    def poses(self) -> list[np.ndarray]:
        poses = []
        for state in self._data.qpos[self._driven :].reshape(-1, 7)[: self._count]:
            pose, rotation = shift(state[:3]), np.empty(9)
            mujoco.mju_quat2Mat(rotation, state[3:])
            pose[:3, :3] = rotation.reshape(3, 3)
            poses.append(pose)
        return poses

    def time(self) -> float:
        return self._steps / self._scene.rate

    def joints(self) -> np.ndarray:
        return np.array(self._data.qpos[: self._driven - 2])

    def image(self) -> np.ndarray:
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        self._renderer.update_scene(self._data, 'camera')
        return np.ascontiguousarray(self._renderer.render())

    def close(self) -> None:
        self._renderer.close()
