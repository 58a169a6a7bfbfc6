"""compgen-ros explain"""

import argparse

from compgen_ros.cli import options as shared
from compgen_ros.workflows.explain import explain
from compgen_ros.workflows.options import ModelOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--action', type=shared.at_least(1), required=True, metavar='K', help='as inspect counts')
    add('--out', type=shared.picture, required=True, metavar='FILE', help='a .png or .jpg')
    add('--steps', type=shared.at_least(2), default=32, help='of the integral, at first (32)')
    shared.add_recordings(parser, ModelOptions, without=['whole', 'withhold_below'])


def run(options: argparse.Namespace) -> None:
    print(*explain(options.recordings, **shared.keywords(options)), sep='\n')
