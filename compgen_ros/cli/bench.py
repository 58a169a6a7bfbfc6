"""compgen-ros bench"""

import argparse
import json

from compgen_ros.cli import options as shared
from compgen_ros.core.errors import needs_extra
from compgen_ros.nodes.runner import keep_ros_local


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--episodes', type=shared.at_least(1), default=20, help='actions, played in real time')
    add('--threads', type=shared.at_least(1), default=1, help='for the baseline and for ours')
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    keep_ros_local()
    with needs_extra('ros'):
        import rclpy  # noqa: F401
    with needs_extra('train'):
        from compgen_ros.bench.measure import measure
    figures = {k: round(v, 3) for k, v in measure(options.episodes, options.threads).items()}
    lines = (f'{name:28}{value:g}' for name, value in figures.items())
    print(json.dumps(figures) if options.json else '\n'.join(lines))
