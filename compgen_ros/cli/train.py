"""compgen-ros train"""

import argparse
from pathlib import Path

from compgen_ros.cli import options as shared
from compgen_ros.core.errors import needs_extra
from compgen_ros.families.registry import FAMILIES
from compgen_ros.training.job import BOUNDARIES, PRESETS, Job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_bags(parser)
    add = parser.add_argument
    add('--out', type=Path, required=True, metavar='DIR', help='the new model folder')
    add('--arch', choices=list(FAMILIES), help='default: by the labels, or that of --from')
    add('--preset', choices=PRESETS, default=Job.preset, help='how long to train')
    add('--no-joints', action='store_true', help='make a model that sees images only')
    add('--from', dest='start', metavar='MODEL', help='fine-tune this folder, or "shipped"')
    add('--vocabulary', type=Path, metavar='YAML', help='default: worked out from the labels')
    add('--labels', type=Path, metavar='CSV', help="used in place of the recordings' own labels")
    add('--validation', type=Path, nargs='+', default=[], metavar='BAG', help='default: split off')
    add('--boundaries', choices=BOUNDARIES, default=Job.boundaries, help='how to find actions')
    add('--resume', action='store_true', help='continue an interrupted run in --out')
    add('--epochs', type=shared.at_least(1), help='default: by preset and amount of data')
    add('--batch-size', type=shared.at_least(1), help='actions per step; default: by architecture')
    add('--no-mirror', action='store_true', help='for things that differ from their mirror image')
    add('--width', type=shared.at_least(64), help='pixels that frames are scaled to (398)')
    add('--no-pretrained', action='store_true', help='do not download and use ImageNet weights')
    add('--cache', type=Path, metavar='DIR', help='keep decoded frames here, for later runs')
    add('--jobs', type=shared.at_least(1), default=Job.jobs, help='cores that read recordings')
    add('--seed', type=shared.at_least(0), default=Job.seed)


def run(options: argparse.Namespace) -> None:
    job = Job(
        bags=tuple(options.bags),
        out=options.out,
        architecture=options.arch,
        preset=options.preset,
        selection=shared.selection(options),
        overrides=shared.overrides(options),
        vocabulary=options.vocabulary,
        labels=options.labels,
        validation=tuple(options.validation),
        start_from=options.start and shared.named_model(options.start),
        pretrained=not options.no_pretrained,
        width=options.width,
        boundaries=options.boundaries,
        epochs=options.epochs,
        batch_size=options.batch_size,
        mirror=not options.no_mirror,
        seed=options.seed,
        jobs=options.jobs,
    )
    with needs_extra('train'):
        from compgen_ros.families.train import train
    train(job, options.command, options.resume, options.cache)
