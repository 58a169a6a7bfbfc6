"""The scene as MuJoCo XML."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from compgen_ros.language.conditions import MAX_VISIBLE
from compgen_ros.sim.arm import link_mesh
from compgen_ros.sim.geometry import AXES
from compgen_ros.sim.meshes import Mesh
from compgen_ros.sim.scene import FLOOR, OBJECT_INERTIA, OBJECT_MASS, WALL, Colour, Scene

PHYSICS_STEP = 0.005
# So much inertia that no contact slows the arm: it moves as told, and tells nothing by its joints.
_UNSTOPPABLE = 1e6
# Bits for contype and conaffinity: objects meet everything; the arm and the table do not meet.
_SOLID = {'contype': 0, 'conaffinity': 1}
_PAINT = {'contype': 0, 'conaffinity': 0}


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    texts = {
        key: value if isinstance(value, str) else ' '.join(map(str, np.ravel(np.array(value))))
        for key, value in attributes.items()
    }
    return SubElement(parent, tag, texts)


def _add_mesh(assets: Element, name: str, mesh: Mesh) -> str:
    vertices = mesh.vertices.round(5)
    _add(assets, 'mesh', name=name, vertex=vertices, face=mesh.faces, inertia='shell')
    return name


def _rgba(colour: Colour) -> Colour:
    return (*colour, 1)


def scene_xml(scene: Scene) -> str:
    """The scene as MJCF."""
    root = Element('mujoco')
    _add(root, 'compiler', angle='radian')
    _add(root, 'option', timestep=PHYSICS_STEP, integrator='implicitfast', iterations=20)
    visual = _add(root, 'visual')
    _add(visual, 'global', offwidth=scene.camera.size[0], offheight=scene.camera.size[1])
    _add(visual, 'quality', offsamples=0, shadowsize=0)
    _add(visual, 'headlight', diffuse=[0.15] * 3, specular=[0] * 3)
    _add(_add(root, 'default'), 'geom', friction=(0.5, 0.005, 0.0001))
    assets, world = _add(root, 'asset'), _add(root, 'worldbody')
    _add_room(scene, assets, world)
    _add_arm(scene, assets, world)
    _add_objects(scene, assets, world, _add(root, 'equality'))
    return tostring(root, encoding='unicode')


def _add_room(scene: Scene, assets: Element, world: Element) -> None:
    _add(world, 'camera', name='camera', fovy=np.degrees(scene.camera.vertical_fov))
    _add(world, 'light', directional='true', castshadow='false')
    _add(world, 'geom', name='floor', type='plane', size=(0, 0, 1), group=3, **_SOLID)
    _add(world, 'geom', name='tiles', type='box', size=FLOOR[0] / 2, pos=FLOOR[1], **_PAINT)
    _add(world, 'geom', name='wall', type='box', size=WALL[0] / 2, pos=WALL[1], **_PAINT)
    size, centre = scene.table_size / 2, scene.table_top()
    _add(world, 'geom', name='table', type='box', size=size, pos=centre, **_SOLID)
    legs = _add_mesh(assets, 'legs', scene.table_legs())
    _add(world, 'geom', name=legs, type='mesh', mesh=legs, **_PAINT)


def _add_arm(scene: Scene, assets: Element, world: Element) -> None:
    arm = scene.arm
    body, origin = world, arm.base
    for link in arm.links:
        body = _add(body, 'body', name=link.name, pos=origin, gravcomp=1)
        _add(body, 'joint', axis=np.eye(3)[AXES.index(link.axis)], armature=_UNSTOPPABLE)
        mesh = _add_mesh(assets, link.name, link_mesh(link))
        _add(body, 'geom', type='mesh', mesh=mesh, rgba=_rgba(arm.colour), **_SOLID)
        origin = np.array([0, 0, link.length])
    steel = {'type': 'box', 'rgba': _rgba(arm.gripper_colour), **_SOLID}
    _add(body, 'geom', size=arm.palm / 2, pos=(0, 0, arm.palm_height), **steel)
    for side in (1, -1):
        finger = _add(body, 'body', pos=arm.finger_centre(side, 0), gravcomp=1)
        _add(finger, 'joint', type='slide', axis=(0, side, 0), armature=_UNSTOPPABLE)
        _add(finger, 'geom', size=arm.finger / 2, **steel)


def _add_objects(scene: Scene, assets: Element, world: Element, equality: Element) -> None:
    """Each slot holds every shape, so that changing an object needs no new model."""
    for name, shape in scene.shapes.items():
        _add_mesh(assets, f'{name} body', shape.body)
        if shape.trim:
            _add_mesh(assets, f'{name} trim', shape.trim)
    for slot in range(MAX_VISIBLE):
        body = _add(world, 'body', name=f'slot {slot}', pos=(slot, 0, 5))
        _add(body, 'joint', type='free')
        _add(body, 'inertial', pos=(0, 0, 0), mass=OBJECT_MASS, diaginertia=[OBJECT_INERTIA] * 3)
        for name, shape in scene.shapes.items():
            _add(body, 'geom', name=f'{slot} {name} body', type='mesh', mesh=f'{name} body')
            if shape.trim:
                paint = {'mesh': f'{name} trim', 'rgba': _rgba(shape.trim_colour), **_PAINT}
                _add(body, 'geom', name=f'{slot} {name} trim', type='mesh', **paint)
        hand = scene.arm.links[-1].name
        _add(equality, 'weld', body1=hand, body2=f'slot {slot}', active='false', solref=(0.01, 1))
