"""The launch files: what they import, and how they run under the real `ros2 launch`."""

import ast
import importlib.util
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from block_bags import write_bag
from helpers import ROOT, open_bags

from compgen_ros.model.config import model_folder
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.job import Job
from compgen_ros.web.model_folder import ModelFolder
from compgen_ros.web.project import Project

LAUNCH_PACKAGES = {'launch', 'launch_ros'}


def imports(path):
    """Every module that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            names = (f'{node.module}.{alias.name}' for alias in node.names)
            yield from (name for name in names if source(name).exists())


def source(module):
    return ROOT / f'{module.replace(".", "/")}.py'


def needs(path):
    """Those modules, less ROS's own. A module of ours that imports ROS's stands for its needs."""
    for module in imports(path):
        if source(module).exists() and any(map(is_launch, imports(source(module)))):
            yield from needs(source(module))
        elif not is_launch(module):
            yield module


def is_launch(module):
    return module.partition('.')[0] in LAUNCH_PACKAGES


@pytest.mark.parametrize('path', sorted(ROOT.glob('launch/*.py')), ids=lambda path: path.name)
def test_a_launch_file_needs_only_the_standard_library_and_pyyaml(path, tmp_path):
    """On an apt-installed ROS 2, `ros2 launch` cannot see the virtual environment."""
    (tmp_path / 'yaml').symlink_to(Path(yaml.__file__).parent)
    (tmp_path / 'compgen_ros').symlink_to(ROOT / 'compgen_ros')
    modules = sorted(set(needs(path)))
    assert 'compgen_ros.nodes.settings' in modules
    bare = [sys.executable, '-E', '-S', '-c', f'import {", ".join(modules)}']
    result = subprocess.run(bare, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture
def launch(ros):
    if not importlib.util.find_spec('launch_ros'):
        pytest.skip('launch_ros comes only with a ROS 2 installation')
    from ament_index_python import get_packages_with_prefixes

    if not shutil.which('ros2') or 'compgen_ros' not in get_packages_with_prefixes():
        pytest.skip('build compgen_ros with colcon, and source install/setup.bash')

    def start(name, **arguments):
        pairs = [f'{key}:={value}' for key, value in arguments.items()]
        command = 'ros2', 'launch', '--noninteractive', 'compgen_ros', f'{name}.launch.py'
        return ros.run(*command, f'namespace:={ros.namespace}', *pairs)

    return start


def test_the_demo_captions_records_and_ends(ros, launch, tmp_path):
    captions, labels = ros.listen('caption'), ros.listen('label')
    demo = launch('demo', episodes=3, seed=1, speed=3, record=tmp_path / 'bag')
    ros.until(lambda: demo.poll() is not None, 120)
    assert demo.returncode == 0, demo.log
    assert [c.data for c in captions] == [m.data for m in labels if m.data != 'nothing']
    [bag] = open_bags([tmp_path / 'bag'])
    assert bag.topics[f'{ros.namespace}/label'].count == len(labels) >= 3
    assert not bag.warnings


def test_the_single_launch_files_work_together_on_other_topics(ros, launch, tmp_path):
    captions, topics = ros.listen('caption'), {'image_topic': 'eye', 'joint_topic': 'arm'}
    running = [
        launch('captioner', joints=','.join(f'joint{n}' for n in range(1, 7)), **topics),
        launch('record', record=tmp_path / 'bag', raw='true', **topics),
        launch('sim', speed=3, **topics),
    ]
    ros.until(lambda: len(captions) > 1, 90)
    for process in running:
        process.stop(signal.SIGINT)
    assert open_bags([tmp_path / 'bag'])[0].topics[f'{ros.namespace}/eye'].count > 10


def test_the_review_pages_command_starts_the_model_and_the_live_page(ros, launch, tmp_path):
    bag = write_bag(tmp_path / 'bag', 1, ('/front',))
    project = Project(Job((bag,), model_folder(None)), open_sources([bag]), tmp_path / 'l.csv')
    words = shlex.split(ModelFolder(project).command())
    assert words[:4] == ['ros2', 'launch', 'compgen_ros', 'captioner.launch.py']
    running = launch('captioner', web_port=0, **dict(word.split(':=') for word in words[4:]))
    ros.until(lambda: ros.node.count_subscribers('/front') == 2, 90)
    ros.until(lambda: 'http://127.0.0.1:' in running.log and 'Ready, with' in running.log)
    running.stop(signal.SIGINT)


def test_a_missing_params_file_starts_nothing(ros, launch, tmp_path):
    demo = launch('demo', params_file=tmp_path / 'typo.yaml')
    ros.until(lambda: demo.poll() is not None, 60)
    assert demo.returncode == 1
    assert f'there is no file {tmp_path}/typo.yaml' in demo.log
    assert 'process started' not in demo.log
