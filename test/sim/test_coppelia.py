"""The makers' ZMQ client against the stand-in server, and that against a real recording."""

import base64
import contextlib
import json
import signal
from unittest import mock

import cv2
import numpy as np
import pytest
from helpers import ROOT

pytest.importorskip('coppeliasim_zmqremoteapi_client')

import cbor
import zmq

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import curriculum
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.coppelia import zmq_api
from compgen_ros.sim.runs import DrivenRun, ObservedRun
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import SimulatorLostError
from compgen_ros.sources import messages


@pytest.fixture
def run(coppelia):
    backend = Backend('coppeliasim', port=coppelia.start().port)
    tasks = curriculum('V6-C6-O9', 'validation')
    with contextlib.closing(DrivenRun(backend, Scene.load(), tasks, 0, None)) as run:
        yield run


@contextlib.contextmanager
def wire(port):
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.RCVTIMEO, socket.LINGER = 10_000, 0
        socket.connect(f'tcp://127.0.0.1:{port}')

        def ask(data):
            socket.send(data)
            return cbor.loads(socket.recv())

        yield ask


def test_the_stand_in_answers_as_the_real_server_did(coppelia, inputs):
    lines = (inputs / 'coppelia-exchange.jsonl').read_text().splitlines()
    compared = 0
    with wire(coppelia.start('--paper-scene').port) as ask:
        for record in map(json.loads, lines):
            name = record['request']['func']
            real = cbor.loads(base64.b64decode(record['reply_cbor']))
            if name == '_*executed*_' and 'ret' not in real:
                continue  # how often a step says "wait" is a matter of timing
            ours = ask(base64.b64decode(record['request_cbor']))
            compared += 1
            if name == 'zmqRemoteApi.info':
                assert ours['ret'][0].items() <= real['ret'][0].items()
            elif name == 'sim.getVisionSensorImg':
                assert (len(ours['ret'][0]), ours['ret'][1]) == (
                    len(real['ret'][0]),
                    real['ret'][1],
                )
            else:
                assert ours == real, name
    assert compared > 50


@pytest.mark.parametrize(
    ('name', 'arguments'),
    [
        ('sim.createLight', []),
        ('sim.getObject', ['box']),
        ('sim.getJointPosition', [14]),
        ('sim.setObjectMatrix', [14, [0.0] * 16]),
        ('sim.setStepping', []),
        ('sim.handleVisionSensor', [13]),
    ],
)
def test_the_stand_in_refuses_what_the_real_server_would(name, arguments, monkeypatch):
    pytest.importorskip('pybullet')
    monkeypatch.syspath_prepend(ROOT / 'test' / 'standins')
    from coppelia_server import BulletScene, Server

    server = Server(BulletScene())
    server.sim.scene.load_paper_scene()
    assert 'err' in server.answer({'uuid': 'a', 'func': name, 'args': arguments})


def test_the_first_frame_takes_under_500_calls_and_closing_leaves_nothing(run, coppelia):
    client = zmq_api._Client
    with mock.patch.object(client, 'call', autospec=True, side_effect=client.call) as calls:
        while run.step().image is None:
            pass
    assert 50 < calls.call_count < 500
    run.close()
    user = coppelia.user()
    assert user.getSimulationState() == user.simulation_stopped
    assert not user.getObjectsInTree(user.handle_scene)


def test_pause_holds_the_run_and_stop_builds_the_scene_again(run, coppelia):
    user = coppelia.user()
    run.step(), run.step()
    user.pauseSimulation()
    ticks = [run.step() for _ in range(5)]
    assert ticks[-1] is None
    assert 'paused' in run.stall_reason()
    user.startSimulation()
    assert run.step().time == pytest.approx(0.25)
    user.stopSimulation(True)
    with pytest.raises(SimulatorLostError, match='was stopped'):
        run.step()
    assert run.step().time == pytest.approx(0.05)


def test_a_stop_in_the_middle_of_a_step_is_told_as_a_stop(run, coppelia, monkeypatch):
    run.step()
    monkeypatch.setattr(run.connect()[0], 'paused', lambda: False)
    coppelia.user().stopSimulation(True)
    with pytest.raises(SimulatorLostError, match='was stopped'):
        for _ in range(5):
            run.step()


def test_a_frozen_server_is_given_up_on(run, coppelia, monkeypatch):
    monkeypatch.setattr(zmq_api, '_PATIENCE', 0.5)
    coppelia.process.send_signal(signal.SIGSTOP)
    with pytest.raises(SimulatorLostError, match='does not answer'):
        run.step()


def test_somebody_elses_running_simulation_is_left_alone(run, coppelia):
    user = coppelia.user()
    user.startSimulation()
    with pytest.raises(CompgenError, match='we do not disturb it'):
        run.step()
    assert user.getSimulationState() != user.simulation_stopped


def test_an_observer_waits_for_play_skips_black_frames_and_lets_go(coppelia):
    backend = Backend('coppeliasim', port=coppelia.start('--paper-scene').port)
    user = coppelia.user()
    with contextlib.closing(ObservedRun(backend, 'Vision_sensor', ['mp_joint1'], 5)) as run:
        assert run.step() is None
        user.startSimulation()
        with mock.patch.object(run.connect(), 'image', return_value=np.zeros((18, 32, 3))):
            tick = run.step()
        assert (tick.time, tick.image) == (pytest.approx(0.05), None)
        assert user.getSimulationTime() == pytest.approx(0.05), 'it advances by our steps only'
        assert run.step().image.any()
    assert user.setStepping(True) == 0
    assert len(user.getObjectsInTree(user.handle_scene)) == 8


def test_an_absent_server_is_one_clear_message(coppelia, cli, tmp_path):
    where = '--simulator', 'coppeliasim', '--port', coppelia.port
    for verb in ['check-sim'], ['generate', tmp_path / 'out']:
        assert f'No CoppeliaSim at 127.0.0.1:{coppelia.port}' in cli(*verb, *where, status=2).err


def test_check_sim_saves_a_frame_and_lists_what_passed(coppelia, cli, tmp_path):
    out = cli('check-sim', '--port', coppelia.start().port, '--frame', tmp_path / 'frame.png').out
    assert out.count('passed') == 11
    assert cv2.imread(str(tmp_path / 'frame.png')).shape == (224, 398, 3)


def test_the_bridge_waits_for_a_server_and_resumes_after_it_is_killed(coppelia, ros):
    health, clock = (
        ros.listen('/diagnostics', messages.DIAGNOSTICS),
        ros.listen('/clock', messages.CLOCK),
    )
    frames = ros.listen('camera/image_raw', messages.IMAGE)
    bridge = ros.start('sim_bridge', simulator='coppeliasim', port=coppelia.port)
    ros.until(lambda: any('No CoppeliaSim' in s.message for m in health for s in m.status))
    for lives in (1, 2):
        frames.clear()
        coppelia.start()
        ros.until(lambda lives=lives: frames and bridge.log.count('is over') == lives)
        if lives == 1:
            health.clear()
            coppelia.kill()
            ros.until(lambda: any('Still trying' in s.message for m in health for s in m.status))
    assert clock
    bridge.stop()
    assert not coppelia.user().getObjectsInTree(-12)


def test_the_shipped_config_observes_the_papers_scene(coppelia, ros):
    coppelia.start('--paper-scene', '--spin', '3').user().startSimulation()
    states = ros.listen('joint_states', messages.JOINT_STATE)
    config = '--params-file', ROOT / 'config' / 'paper_scene.yaml', '-r', '__node:=renamed'
    bridge = ros.start('sim_bridge', *config, port=coppelia.port)
    ros.until(lambda: len(states) > 5)
    bridge.stop()
    assert states[0].name == [f'mp_joint{number}' for number in range(1, 7)]
    assert states[-1].position[0] != states[0].position[0]


@pytest.mark.parametrize('version', ['4.6.0', '4.8.0'])
def test_older_versions_build_the_scene_and_have_stopped_when_we_leave(coppelia, version):
    backend = Backend('coppeliasim', port=coppelia.start('--like', version).port)
    tasks = curriculum('V2-C6-O9', 'validation')
    with contextlib.closing(DrivenRun(backend, Scene.load(), tasks, 0, None)) as run:
        assert run.step().time < run.step().time
    assert coppelia.user().getSimulationState() == 0
