"""compgen-ros record"""

import argparse
from pathlib import Path

from compgen_ros.nodes import recorder
from compgen_ros.nodes.runner import parameter_arguments

_TOPICS = {'image': 'camera/image_raw', 'joint': 'joint_states', 'label': 'label'}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('out', type=Path, metavar='OUT', help='folder for the new bag')
    parser.add_argument('--raw', action='store_true', help='store images as they come, not as JPEG')
    parser.add_argument(
        '--camera', action='append', default=[], metavar='TOPIC', help='repeat it to record several'
    )
    for option, topic in _TOPICS.items():
        parser.add_argument(f'--{option}-topic', default=topic, help='default: %(default)s')


def run(options: argparse.Namespace) -> int:
    options.joint_topic, _, further = options.joint_topic.partition(',')
    values = {'out': str(options.out), 'raw': options.raw, 'cameras': ','.join(options.camera)}
    values['joint_topics'] = further
    arguments = ['record', *parameter_arguments(values)]
    for option, topic in _TOPICS.items():
        arguments += ['-r', f'{topic}:={getattr(options, f"{option}_topic")}']
    return recorder.main(arguments)
