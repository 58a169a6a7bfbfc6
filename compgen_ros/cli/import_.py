"""compgen-ros import"""

import argparse
from pathlib import Path

from compgen_ros.bags.paper_folders import import_folders
from compgen_ros.cli import options as shared
from compgen_ros.errors import require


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
    shared.refuse_to_overwrite(options.out)
    if options.source.is_file():
        importer = require('compgen_ros.model.paper_checkpoint', 'train')
        importer.import_checkpoint(
            options.source, options.out, not options.no_pad, not options.no_pretrained
        )
    else:
        import_folders(options.source, options.out)
