"""compgen-ros generate"""

import argparse
import os
from pathlib import Path

from compgen_ros.cli import options as shared
from compgen_ros.cli.options import at_least
from compgen_ros.language.conditions import SPLITS, curriculum
from compgen_ros.language.rules import read_rules
from compgen_ros.sim.generate import Recipe, generate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('out', type=Path, metavar='OUT', help='a new folder, or one to resume')
    parser.add_argument(
        '--condition', default='V6-C6-O9', help='as in the paper; V1-6-C6-O9 mixes 1 to 6 objects'
    )
    parser.add_argument('--split', choices=SPLITS, default='train')
    parser.add_argument(
        '--episodes', type=at_least(1), default=100, help='actions other than "nothing"'
    )
    parser.add_argument('--seed', type=at_least(0), default=0)
    parser.add_argument('--jobs', type=at_least(1), default=os.cpu_count() or 1)
    parser.add_argument(
        '--distractors',
        choices=('all', 'paper'),
        default='all',
        help="in test splits: all of the condition's pairs, or the paper's four",
    )
    parser.add_argument('--scene', type=Path, help='YAML that replaces parts of the shipped scene')
    parser.add_argument(
        '--rules', type=Path, help="a rules file of the paper's; --condition then gives only V"
    )
    parser.add_argument(
        '--failures',
        type=_fraction,
        metavar='SHARE',
        help="of attempts; default: the scene's, 0.04",
    )
    shared.add_pace(parser)
    shared.add_simulator(parser)


def _fraction(text: str) -> float:
    if not 0 <= (value := float(text)) < 1:
        raise argparse.ArgumentTypeError(f'{text} is not from 0 to below 1')
    return value


def run(options: argparse.Namespace) -> None:
    tasks = curriculum(options.condition, options.split, options.distractors)
    if options.rules:
        tasks = read_rules(options.rules, tasks.visible)
    backend = shared.backend(options)
    recipe = Recipe(
        tasks,
        options.split,
        options.episodes,
        options.seed,
        options.scene,
        backend,
        options.pace,
        options.failures,
    )
    generate(recipe, options.out, options.jobs if backend.simulator == 'mujoco' else 1)
