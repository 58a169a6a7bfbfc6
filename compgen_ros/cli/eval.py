"""compgen-ros eval"""

import argparse
import json

from compgen_ros.cli import options as shared
from compgen_ros.workflows.evaluate import score
from compgen_ros.workflows.options import ModelOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_labels(parser, "in place of the recordings' own")
    add('--report', metavar='DIR', help='write DIR/index.html')
    add('--given-boundaries', action='store_true', help="use the labels' start and end")
    shared.add_json(parser)
    shared.add_recordings(parser, ModelOptions, without=['whole'])


def run(options: argparse.Namespace) -> None:
    result = score(options.recordings, **shared.keywords(options))
    if options.json:
        print(json.dumps(result.summary()))
        return
    for name, (share, baseline, answer) in result.headline().items():
        print(f'{name:25} {share}')
        print(f'{"  baseline":25} {baseline.value:.1%}, by always saying "{answer}"')
    shares = {
        'guess_accuracy': result.guesses,
        'precision': result.precision,
        **result.roles,
        **{f'silent on {kind}': share for kind, share in result.silence.items()},
        **(result.outcomes() if result.failures else {}),
        **result.partials,
    }
    figures = {
        **{name: share for name, share in shares.items() if share.total},
        **result.counts(),
        **{name: f'{value:.2f}' for name, value in result.segmentation().items()},
    }
    if not result.boundaries.total:
        del figures['boundary_recall']
    print('', *(f'{name:25} {figure}' for name, figure in figures.items()), sep='\n')
