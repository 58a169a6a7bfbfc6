"""The launch files, under the real `ros2 launch`. They need a built and sourced workspace."""

import shutil
import signal

import pytest

from compgen_ros.bags.reader import open_bags

pytest.importorskip('launch_ros', reason='launch_ros comes only with a ROS 2 installation')


@pytest.fixture
def launch(ros):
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
