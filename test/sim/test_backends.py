"""One contract, which MuJoCo and both CoppeliaSim back ends must keep."""

import contextlib
from collections import deque

import numpy as np
import pytest

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import ACTIONS, curriculum
from compgen_ros.sim.backends import SIMULATORS, Backend
from compgen_ros.sim.director import Director
from compgen_ros.sim.geometry import shift
from compgen_ros.sim.runs import ObservedRun
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Item

SCENE = Scene.load()


@pytest.fixture(params=SIMULATORS)
def world(request):
    backend = Backend(request.param)
    if request.param == 'coppeliasim':
        backend = Backend(request.param, port=request.getfixturevalue('coppelia').start().port)
    elif request.param == 'pyrep':
        request.getfixturevalue('pyrep')
    with contextlib.closing(backend.open_world(SCENE)) as world:
        world.set_look(SCENE.draw_look(np.random.default_rng(0)))
        world.place_arm(SCENE.arm.rest)
        yield world


@pytest.fixture(params=['coppeliasim', 'pyrep'])
def users_scene(request, tmp_path):
    if request.param == 'pyrep':
        request.getfixturevalue('pyrep')
        (scene := tmp_path / 'scene.ttt').touch()
        return Backend('pyrep', scene_file=str(scene))
    standin = request.getfixturevalue('coppelia').start('--paper-scene')
    standin.user().startSimulation()
    return Backend('coppeliasim', port=standin.port)


def rest(world, steps):
    for _ in range(steps):
        world.step(SCENE.arm.rest, 0.0)


def test_time_physics_and_pixels(world):
    world.arrange(
        [Item('red', 'football', shift([0.8, 0.5, 1])), Item('blue', 'book', shift([0.8, 1, 1]))]
    )
    start = world.time()
    rest(world, 20)
    assert world.time() - start == pytest.approx(1, abs=1e-5)
    assert world.joints() == pytest.approx(SCENE.arm.rest, abs=0.01)
    ball, book = (pose[2, 3] for pose in world.poses())
    assert ball == pytest.approx(SCENE.height + 0.075, abs=0.01)
    assert book < 0.2, 'it has fallen past the edge'
    rgb = world.image()
    assert (rgb.shape, rgb.dtype) == ((224, 398, 3), np.uint8)
    red = np.argwhere(rgb[..., 0] > 2.5 * rgb[..., 1:].max(2) + 30)
    assert np.median(red, axis=0) == pytest.approx((142, 301), abs=10)
    assert not world.paused()


def test_the_four_actions_succeed(world):
    world.image = lambda: None
    director = Director(SCENE, world, curriculum('V2-C6-O9', 'train'), seed=0)
    director.autoplay = False
    commands = deque((action, 'green', 'apple') for action in reversed(ACTIONS))
    expected = [' '.join(sentence) for sentence in commands]
    assert [tick.label.description for tick in director.run(4, commands) if tick.label] == expected


def test_observing_gives_upright_frames_raw_angles_and_simulation_time(users_scene):
    run = ObservedRun(users_scene, 'Vision_sensor', ['mp_joint5', '/mp_joint1'], rate=5)
    with contextlib.closing(run):
        ticks = [run.step() for _ in range(12)]
    assert run.names == ['mp_joint5', 'mp_joint1']
    assert np.diff([tick.time for tick in ticks]) == pytest.approx(0.05)
    assert ticks[-1].joints == pytest.approx([1.25, -0.034])
    frames = [tick.image for tick in ticks if tick.image is not None]
    assert len(frames) == 3
    assert (frames[0].shape, frames[0].dtype) == ((18, 32, 3), np.uint8)
    row, column = np.argwhere(frames[0][..., 0] > frames[0][..., 2] + 50.0).mean(0)
    assert row < 9
    assert column > 16


@pytest.mark.parametrize(
    ('sensor', 'joint', 'message'),
    [
        (
            'camera',
            'mp_joint1',
            'no vision sensor called camera. Its vision sensors: Vision_sensor',
        ),
        ('Vision_sensor', 'box', 'no joint called box. Its joints: mp_joint1, mp_joint2'),
    ],
)
def test_a_wrong_name_lists_the_candidates(users_scene, sensor, joint, message):
    with pytest.raises(CompgenError, match=message):
        ObservedRun(users_scene, sensor, [joint], rate=5).connect()


def test_check_sim_passes_with_pyrep(pyrep, cli, tmp_path):
    out = cli('check-sim', '--simulator', 'pyrep', '--frame', tmp_path / 'frame.png').out
    assert out.count('passed') == 10
