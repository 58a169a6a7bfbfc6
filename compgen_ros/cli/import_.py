"""compgen-ros import"""

import argparse
from pathlib import Path

from compgen_ros.core.errors import needs_extra
from compgen_ros.evaluation.outputs import refuse_to_overwrite
from compgen_ros.families.registry import PUBLISHED
from compgen_ros.sources.rosbag.paper_folders import import_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('source', type=Path, metavar='SOURCE', help="the paper's data folder, or a checkpoint file")
    add('out', type=Path, metavar='OUT', help='a new folder')
    group = parser.add_argument_group('how a checkpoint was trained, which its file does not say')
    group.add_argument('--no-pad', action='store_true', help="without the authors' same_size")
    group.add_argument(
        '--no-pretrained', action='store_true', help="without the authors' pretrained"
    )


def run(options: argparse.Namespace) -> None:
    refuse_to_overwrite(options.out)
    if options.source.is_file():
        with needs_extra('train'):
            PUBLISHED.import_checkpoint(
                options.source, options.out, not options.no_pad, not options.no_pretrained
            )
    else:
        import_folders(options.source, options.out)
