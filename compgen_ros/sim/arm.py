"""A serial arm with a two-finger gripper: its shape, and forward and inverse kinematics."""

from __future__ import annotations

import math

import numpy as np

from compgen_ros.formats import scene
from compgen_ros.sim import meshes
from compgen_ros.sim.geometry import AXES, shift, turn

PALM_THICKNESS = 0.024


def link_mesh(link: scene.Joint) -> meshes.Mesh:
    """The shape of a joint and of the link that follows it along z, in their own frame."""
    parts = [meshes.cylinder(link.radius, 0, link.length)]
    if link.axis != 'z':
        hub = meshes.cylinder(1.2 * link.radius, -1.3 * link.radius, 1.3 * link.radius)
        parts.append(hub.moved(turn('x' if link.axis == 'y' else 'y', math.pi / 2)))
    return meshes.merge(parts)


class Arm:
    """The hand's frame lies between the fingertips; z points out of the hand, y along the jaw."""

    def __init__(self, entry: scene.Arm) -> None:
        self.base, self.home, self.links = np.array(entry.base), np.array(entry.home), entry.joints
        self.names = tuple(link.name for link in self.links)
        self.rest = np.array([math.radians(link.rest) for link in self.links])
        self.colour, self.gripper_colour = entry.colour, entry.gripper.colour
        self.opening, self.finger = entry.gripper.opening, np.array(entry.gripper.finger)
        self.palm = np.array([0.04, self.opening + 2 * self.finger[1], PALM_THICKNESS])
        # Both along the last link's z axis.
        self.palm_height = self.links[-1].length + PALM_THICKNESS / 2
        self.tip_height = self.links[-1].length + PALM_THICKNESS + self.finger[2]
        self._tilt = entry.tilt
        self._axes = [AXES.index(link.axis) for link in self.links]

    def frames(self, joints: np.ndarray) -> np.ndarray:
        """World poses of each link and, last, of the hand: (joints + 1, 4, 4)."""
        frames = np.empty((len(self.links) + 1, 4, 4))
        pose = shift(self.base)
        for i, link in enumerate(self.links):
            pose = frames[i] = pose @ turn(link.axis, joints[i])
            pose[:3, 3] += pose[:3, 2] * link.length
        frames[-1] = frames[-2] @ shift((0, 0, self.tip_height))
        return frames

    def finger_centre(self, side: int, opening: float) -> np.ndarray:
        """Where the finger on side +1 or -1 is, in the last link's frame."""
        across = side * (opening + self.finger[1]) / 2
        return np.array([0, across, self.tip_height - self.finger[2] / 2])

    def hand_pose(self, point: np.ndarray) -> np.ndarray:
        """The pose for (x, y, z, yaw, lean): pointing down, tilted outward as far as reach needs.

        At yaw 0 the jaw lies along the world's y axis. Lean tips the hand sideways.
        """
        x, y = point[:2] - self.base[:2]
        bearing = math.atan2(y, x)
        tilt = math.radians(float(np.interp(math.hypot(x, y), *self._tilt)))
        down = turn('z', bearing) @ turn('y', math.pi - tilt) @ turn('x', point[4])
        return shift(point[:3]) @ down @ turn('z', bearing - point[3])

    def solve(self, goal: np.ndarray, joints: np.ndarray, steps: int = 1) -> np.ndarray:
        """Move joint angles toward a hand pose by damped least squares."""
        for _ in range(steps):
            frames = self.frames(joints)
            hand = frames[-1]
            axes = frames[np.arange(len(joints)), :3, self._axes]
            lever = hand[:3, 3] - frames[:-1, :3, 3]
            swing = (
                axes[:, [1, 2, 0]] * lever[:, [2, 0, 1]] - axes[:, [2, 0, 1]] * lever[:, [1, 2, 0]]
            )
            jacobian = np.hstack([swing, 0.3 * axes]).T
            twist = goal[:3, :3] @ hand[:3, :3].T
            angle = (twist - twist.T)[[2, 0, 1], [1, 2, 0]] / 2
            error = np.concatenate([goal[:3, 3] - hand[:3, 3], 0.3 * angle])
            # Any spare joint drifts back to rest, so that the posture does not wander.
            drift = 0.02 * (self.rest - joints) * (len(joints) > 6)
            damped = jacobian @ jacobian.T + 1e-3 * np.eye(6)
            step = drift + jacobian.T @ np.linalg.solve(damped, error - jacobian @ drift)
            joints = joints + np.clip(step, -0.3, 0.3)
        return joints
