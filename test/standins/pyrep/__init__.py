"""A stand-in for PyRep 4.1, with its signatures and conventions, for the parts that we call.

Images are floats with the top row first, time is single precision, angles of view are in degrees,
a new mesh's frame moves to its bounding box, and only the launching thread may call.
"""

import enum
import math
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from bullet_scene import JOINT, SENSOR, SHAPE, STEP, BulletScene, Refused, Thing, box_triangles

ObjectType = enum.Enum(
    'ObjectType', {'ALL': -2, 'SHAPE': SHAPE, 'JOINT': JOINT, 'VISION_SENSOR': SENSOR}
)
PrimitiveShape = enum.Enum('PrimitiveShape', {'CUBOID': 0})
RenderMode = enum.Enum('RenderMode', {'OPENGL': 0, 'OPENGL3': 7})
_process = SimpleNamespace(scene=None, thread=None)


class PyRepError(Exception):
    pass


def _scene():
    assert _process.scene, 'CoppeliaSim is not launched'
    assert threading.current_thread() is _process.thread, 'called from another thread'
    return _process.scene


def _plain(values, kind):
    assert type(values) is list and all(type(v) is kind for v in values), 'cffi needs plain lists'
    return values


class PyRep:
    running = False

    def launch(
        self, scene_file='', headless=False, responsive_ui=False, blocking=False, verbosity=None
    ):
        if scene_file and not Path(scene_file).is_file():
            raise PyRepError(f'Scene file does not exist: {scene_file}')
        assert _process.scene is None, 'one instance per process'
        _process.scene, _process.thread = BulletScene(), threading.current_thread()
        if scene_file:
            _scene().load_paper_scene()

    def shutdown(self):
        if _process.scene is None:
            raise PyRepError('CoppeliaSim has not been launched.')
        self.stop()
        _process.scene = None

    def start(self):
        if not self.running:
            _scene().start()
        self.running = True

    def stop(self):
        if self.running:
            _scene().stop()
        self.running = False

    def step(self):
        if self.running:
            _scene().step()

    def get_simulation_timestep(self):
        return float(np.float32(STEP))

    def get_objects_in_tree(self, root_object=None, *args, **kwargs):
        kind = kwargs.get('object_type', ObjectType.ALL).value
        return [Object.get_object(t.name) for t in _scene().things.values() if kind in (-2, t.kind)]


class Object:
    def __init__(self, name_or_handle):
        named = {thing.name: handle for handle, thing in _scene().things.items()}
        self._handle = named.get(name_or_handle, name_or_handle)
        if self._handle not in _scene().things:
            raise RuntimeError(f'Handle {name_or_handle} does not exist.')

    @property
    def _thing(self):
        try:
            return _scene().get(self._handle)
        except Refused as error:
            raise RuntimeError('The call failed on the V-REP side.') from error

    @staticmethod
    def exists(name):
        return any(thing.name == name for thing in _scene().things.values())

    @staticmethod
    def get_object_type(name):
        return ObjectType(Object(name)._thing.kind)

    @staticmethod
    def get_object(name_or_handle):
        classes = {SHAPE: Shape, JOINT: Joint, SENSOR: VisionSensor}
        return classes[Object(name_or_handle)._thing.kind](name_or_handle)

    def get_handle(self):
        return self._handle

    def get_name(self):
        return self._thing.name

    def set_name(self, name):
        if self.exists(name) or not name.replace('_', '').isalnum():
            raise RuntimeError('The call failed on the V-REP side.')
        self._thing.name = name

    def set_parent(self, parent_object, keep_in_place=True):
        _scene().set_parent(self._handle, parent_object.get_handle() if parent_object else -1)

    def get_matrix(self, relative_to=None):
        return _scene().pose(self._handle).copy()

    def set_matrix(self, matrix, relative_to=None):
        if not isinstance(matrix, np.ndarray):
            raise ValueError('Expected Numpy 4x4 array.')
        _scene().set_pose(self._handle, matrix.copy())

    def set_renderable(self, value):
        _scene().change(self._handle, visible=value)

    def get_explicit_handling(self):
        return int(self._thing.explicit)

    def remove(self):
        _scene().remove(self._handle)


class Joint(Object):
    def get_joint_position(self):
        return float(np.float32(self._thing.angle))


class Shape(Object):
    @staticmethod
    def create(
        type,
        size,
        mass=1.0,
        backface_culling=False,
        visible_edges=False,
        smooth=False,
        respondable=True,
        static=False,
        renderable=True,
        position=None,
        orientation=None,
        color=None,
    ):
        assert type is PrimitiveShape.CUBOID
        flags = {'static': static, 'respondable': respondable, 'visible': renderable}
        triangles = box_triangles(_plain(size, float))
        return Shape(_scene().add(Thing(SHAPE, 'Cuboid', triangles=triangles, mass=mass, **flags)))

    @staticmethod
    def create_mesh(
        vertices, indices, shading_angle=None, backface_culling=False, visible_edges=False
    ):
        points = np.reshape(_plain(vertices, float), (-1, 3))
        frame = np.eye(4)[:, [1, 2, 0, 3]]
        frame[:3, 3] = (points.min(0) + points.max(0)) / 2
        triangles = ((points - frame[:3, 3]) @ frame[:3, :3])[
            np.reshape(_plain(indices, int), (-1, 3))
        ]
        shape = Thing(SHAPE, 'Shape', frame, triangles=triangles, shading=shading_angle or 0.35)
        return Shape(_scene().add(shape))

    def set_color(self, color):
        _scene().change(self._handle, colour=tuple(_plain(color, float)))

    def set_dynamic(self, value):
        _scene().change(self._handle, static=not value)

    def set_respondable(self, value):
        _scene().change(self._handle, respondable=value)

    def set_mass(self, mass):
        _scene().change(self._handle, mass=mass)


class VisionSensor(Object):
    @staticmethod
    def create(
        resolution,
        explicit_handling=False,
        perspective_mode=True,
        show_volume_not_detecting=True,
        show_volume_detecting=True,
        passive=False,
        use_local_lights=False,
        show_fog=True,
        near_clipping_plane=0.01,
        far_clipping_plane=10.0,
        view_angle=60.0,
        ortho_size=1.0,
        sensor_size=None,
        render_mode=RenderMode.OPENGL3,
        position=None,
        orientation=None,
    ):
        optics = {'size': tuple(_plain(resolution, int)), 'fov': math.radians(view_angle)}
        return VisionSensor(
            _scene().add(Thing(SENSOR, 'Sensor', explicit=explicit_handling, **optics))
        )

    def handle_explicitly(self):
        if not self._thing.explicit:
            raise RuntimeError('The explicit_handling is disabled.')
        _scene().draw(self._handle)

    def capture_rgb(self):
        return _scene().image(self._handle).astype(np.float32) / 255

    def get_resolution(self):
        return list(self._thing.size)

    def get_perspective_angle(self):
        return math.degrees(self._thing.fov)


def simGetSimulationTime():
    return float(np.float32(_scene().time))


def simSetEngineFloatParameter(parameter, objectHandle, val):
    _scene().change(objectHandle, **{{6005: 'damping'}[parameter]: val})


sim = sys.modules[__name__]
sim_bullet_body_angulardamping = 6005
for _name in (
    'backend',
    'const',
    'errors',
    'objects.object',
    'objects.shape',
    'objects.vision_sensor',
):
    sys.modules[f'pyrep.{_name}'] = sys.modules[__name__]
