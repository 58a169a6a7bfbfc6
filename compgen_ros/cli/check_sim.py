"""compgen-ros check-sim"""

import argparse
from pathlib import Path

from compgen_ros.cli import options as shared
from compgen_ros.core.errors import needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_simulator(parser, default='coppeliasim')
    parser.add_argument(
        '--frame', type=Path, default=Path('check-sim.png'), help='default: %(default)s'
    )


def run(options: argparse.Namespace) -> int:
    with needs_extra('coppeliasim'):
        from compgen_ros.sim import check
    failures = 0
    for name, problem in check.check_simulator(shared.backend(options), options.frame):
        print(f'FAILED  {name}: {problem}' if problem else f'passed  {name}', flush=True)
        failures += problem is not None
    return 1 if failures else 0
