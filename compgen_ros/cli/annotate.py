"""compgen-ros annotate"""

import argparse

from compgen_ros.cli import options as shared
from compgen_ros.workflows.annotate import annotate
from compgen_ros.workflows.options import BatchOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--out', required=True, metavar='DIR', help='a new folder for the copy')
    add('--labels', metavar='CSV', help='subtasks; --model captions what people have left open')
    shared.add_recordings(parser, BatchOptions, name='DATASET', purpose='a LeRobot dataset')


def run(options: argparse.Namespace) -> None:
    annotate(options.recordings, **shared.keywords(options))
