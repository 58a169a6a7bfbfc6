"""compgen-ros eval"""

import argparse
import json
import logging
from pathlib import Path

from compgen_ros.annotations.registry import open_store
from compgen_ros.cli import options as shared
from compgen_ros.evaluation.report import write_report
from compgen_ros.evaluation.scores import Evaluation, evaluate

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_bags(parser)
    shared.add_model(parser)
    parser.add_argument('--labels', type=Path, metavar='CSV', help="in place of the bags' own")
    parser.add_argument('--report', type=Path, metavar='DIR', help='write DIR/index.html')
    parser.add_argument(
        '--given-boundaries',
        action='store_true',
        help="use the labels' start and end, not the detector's",
    )
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    model = shared.model(options)
    settings = shared.overrides(options).apply(model.config.stream)
    sources = shared.sources(options, settings)
    vocabulary = model.config.vocabulary
    store = open_store(options.labels, sources, settings.inputs.joints, vocabulary, strict=False)
    result = evaluate(model, sources, settings, store, options.given_boundaries)
    if options.json:
        print(json.dumps(result.summary()))
    else:
        _print(result)
    if result.skipped:
        _log.warning(
            'warning: these scores leave out %d recording(s) with at least %d labelled actions.',
            len(result.skipped),
            sum(result.skipped.values()),
        )
    if options.report:
        _log.info('Wrote %s.', write_report(options.report, result, model, settings))


def _print(result: Evaluation) -> None:
    shares = {
        **result.roles,
        **{f'silent on {kind}': share for kind, share in result.silence.items()},
        **(result.outcomes() if result.failures else {}),
    }
    figures = {
        'sentences': result.sentences,
        **{name: share for name, share in shares.items() if share.total},
        **result.counts(),
        **{name: f'{value:.2f}' for name, value in result.segmentation().items()},
    }
    if not result.boundaries.total:
        del figures['boundary_recall']
    for name, figure in figures.items():
        print(f'{name:25} {figure}')
