"""compgen-ros study"""

import argparse
import os
from pathlib import Path

from compgen_ros.cli import options as shared
from compgen_ros.core.errors import needs_extra
from compgen_ros.study.plan import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('config', type=Path, metavar='CONFIG', help='such as config/studies/controls.yaml')
    add('--out', type=Path, required=True, metavar='DIR', help='a new folder, or one to resume')
    add('--jobs', type=shared.at_least(1), default=os.cpu_count() or 1, help='cores to use')
    add('--only', default='*', metavar='PATTERN', help="run just these cells, such as 'paper-*'")
    add = parser.add_mutually_exclusive_group().add_argument
    add('--at-once', type=shared.at_least(1), default=1, metavar='N', help='cells side by side')
    add('--cluster', choices=('slurm', 'local'), help='run all cells at once, as submitit jobs')


def run(options: argparse.Namespace) -> None:
    study = Study.load(options.config)
    with needs_extra('train'):
        from compgen_ros.study.run import run_study
    run_study(study, options.out, options.jobs, options.cluster, options.at_once, options.only)
    print((options.out / 'table.md').read_text(encoding='utf-8'), end='')
