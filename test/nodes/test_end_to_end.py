"""Simulator, captioner and recorder as separate processes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from compgen_ros.sources import messages

DEMO = [sys.executable, '-m', 'compgen_ros', 'demo', '--no-window']
pytest.importorskip('rclpy')


def demo(*options):
    out = subprocess.check_output([*DEMO, '--json', *map(str, options)], timeout=400)
    return [json.loads(line) for line in out.splitlines()]


def test_from_the_live_simulator_to_a_new_model_in_the_captioner(ros, cli, tmp_path):
    pytest.importorskip('torch')
    recorder = ros.start('recorder', out=str(tmp_path / 'bag'))
    scenes = {'condition': 'V1-C1-O4-X', 'split': 'constant', 'speed': 10, 'wait_for': 1}
    assert ros.start('sim_bridge', episodes=16, seed=1, **scenes).wait(200) == 0
    recorder.stop()
    cli('train', tmp_path / 'bag', '--out', tmp_path / 'model', '--from', 'shipped', '--epochs', 3)

    captions, labels = ros.listen('caption'), ros.listen('label')
    ros.start('captioner', model=str(tmp_path / 'model'))
    # Its answer also shows that it has found us, so that its only caption cannot get lost.
    assert ros.get('captioner', 'model').string_value == str(tmp_path / 'model')
    bridge = ros.start('sim_bridge', autoplay=False, seed=2, **{**scenes, 'speed': 4})
    ros.say('command', messages.string('juggled red ring'))
    ros.until(lambda: 'unknown action "juggled red"' in bridge.log)
    ros.say('command', messages.string('Pushed  left red ring'))
    ros.until(lambda: captions and labels)
    assert captions[0].data == labels[0].data == 'pushed left red ring'
    bridge.stop()


def test_the_simulator_is_held_back_until_the_captioner_reaches_every_listener(ros):
    def listeners():
        reports = (status for report in health for status in report.status)
        return [p.value for status in reports for p in status.values if p.key == 'listeners']

    def listen():
        return ros.listen('caption'), ros.listen('caption_info', messages.DIAGNOSTICS)

    health = ros.listen('/diagnostics', messages.DIAGNOSTICS)
    clock = ros.listen('/clock', messages.CLOCK)
    joints = f'{ros.namespace}/joint_states'
    listen()
    ros.start('sim_bridge', listeners=2, seed=1, condition='V1-C6-O9', showcase=True, speed=5)
    ros.start('captioner')
    ros.until(lambda: ros.node.count_publishers(joints))
    health.clear()
    ros.until(lambda: listeners().count('1') >= 3)
    assert not clock
    _, captions = listen()
    ros.until(lambda: captions)
    assert float({p.key: p.value for p in captions[0].status[0].values}['start']) < 1.5


def test_the_demo_captions_held_out_sentences_and_records(cli, tmp_path):
    options = '--episodes', 6, '--visible', 6, '--split', 'heldout', '--seed', 5, '--speed', 5
    *verdicts, totals = demo(*options, '--record', tmp_path / 'bag')
    assert totals['actions'] == 6
    assert all(verdict['truth'] and verdict['caption'] for verdict in verdicts), 'one for each'
    assert totals['captions'] == sum(verdict['caption'] != 'nothing' for verdict in verdicts)
    assert totals['correct'] == sum(v['truth'] == v['caption'] != 'nothing' for v in verdicts) >= 5
    [recorded] = cli('inspect', tmp_path / 'bag', '--json').json
    assert recorded['topics']['/caption']['count'] == totals['captions']
    assert [action['label'] for action in recorded['actions']] == [v['truth'] for v in verdicts]


def test_the_demo_builds_its_scene_in_coppeliasim_and_is_right_18_times_of_20(coppelia):
    where = '--simulator', 'coppeliasim', '--port', coppelia.start().port
    totals = demo(*where, '--episodes', 20, '--seed', 0, '--speed', 10)[-1]
    assert totals['actions'] == 20
    assert totals['correct'] >= 18


def test_the_demo_does_not_hang_without_coppeliasim(coppelia):
    where = ['--simulator', 'coppeliasim', '--port', str(coppelia.port)]
    result = subprocess.run([*DEMO, *where], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert 'No CoppeliaSim at' in result.stderr


@pytest.mark.skipif(sys.platform != 'linux', reason='it finds the nodes in /proc')
def test_ctrl_c_ends_every_process_cleanly():
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, 'text': True}
    with subprocess.Popen([*DEMO, '--speed', '5'], start_new_session=True, **pipes) as process:
        process.stdout.readline(), process.stdout.readline()
        nodes = Path(f'/proc/{process.pid}/task/{process.pid}/children').read_text().split()
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=40)
    assert process.returncode == 130
    assert 'Traceback' not in err
    assert len(nodes) == 2
    assert not any(Path('/proc', pid).exists() for pid in nodes)
