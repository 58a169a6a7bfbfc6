"""compgen-ros train"""

import argparse

from compgen_ros.cli import options as shared
from compgen_ros.families.registry import FAMILIES
from compgen_ros.training.job import BOUNDARIES, PRESETS, Job
from compgen_ros.workflows.options import BagOptions
from compgen_ros.workflows.train import train


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--out', required=True, metavar='DIR', help='the new model folder')
    add('--arch', choices=list(FAMILIES), help='default: by the labels, or that of --from')
    add('--preset', choices=PRESETS, default=Job.preset, help='how long to train')
    add('--no-joints', action='store_true', help='make a model that sees images only')
    add('--from', dest='from_', metavar='MODEL', help='fine-tune this folder, or "shipped"')
    add('--vocabulary', metavar='YAML', help='default: worked out from the labels')
    shared.add_labels(parser, "in place of the recordings' own")
    add('--validation', nargs='+', default=[], metavar='BAG', help='default: split off')
    add('--boundaries', choices=BOUNDARIES, default=Job.boundaries, help='how to find actions')
    add('--resume', action='store_true', help='continue an interrupted run in --out')
    add('--epochs', type=shared.at_least(1), help='default: by preset and amount of data')
    add('--batch-size', type=shared.at_least(1), help='actions per step; default: by architecture')
    add(
        '--mirror',
        action=argparse.BooleanOptionalAction,
        help="mirror frames at random; by default only for the simulator's words",
    )
    add('--width', type=shared.at_least(64), help='pixels that frames are scaled to (398)')
    add('--no-pretrained', action='store_true', help='do not download and use ImageNet weights')
    add('--cache', metavar='DIR', help='keep decoded frames here, for later runs')
    add('--jobs', type=shared.at_least(1), default=Job.jobs, help='cores that read recordings')
    add('--seed', type=shared.at_least(0), default=Job.seed)
    shared.add_recordings(parser, BagOptions, without=['completion', 'whole'])


def run(options: argparse.Namespace) -> None:
    train(options.recordings, **shared.keywords(options))
