"""compgen-ros eval"""

import argparse
import json
import logging
from pathlib import Path

from compgen_ros.bags.label_file import LabelFile
from compgen_ros.bags.recording import open_recordings
from compgen_ros.cli import options as shared
from compgen_ros.training.evaluation import evaluate
from compgen_ros.training.report import write_report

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
    settings = shared.stream(options, model.config.stream)
    recordings = open_recordings(options.bags, shared.topics(options))
    bags = [recording.bag for recording in recordings]
    labels = LabelFile(options.labels, bags, model.config.vocabulary) if options.labels else None
    result = evaluate(model, recordings, settings, labels, options.given_boundaries)
    if options.json:
        print(json.dumps(result.summary()))
    else:
        silence = {f'silent on {kind}': share for kind, share in result.silence.items()}
        figures = {'sentences': result.sentences, **result.slots, **result.counts(), **silence}
        for name, figure in figures.items():
            print(f'{name:26}{figure}')
    if options.report:
        _log.info('Wrote %s.', write_report(options.report, result, model.folder, settings))
