"""compgen-ros judge"""

import argparse
import json
import textwrap

from compgen_ros.cli import options as shared
from compgen_ros.evaluation.judgement import Judgement
from compgen_ros.workflows.judge import SAMPLE, assess, judge
from compgen_ros.workflows.options import BatchOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--instruction', metavar='TEXT', help='what the robot was told in every attempt')
    add('--instructions', metavar='CSV', help='with the columns file or episode, and instruction')
    shared.add_labels(parser, 'the attempts that a person checked')
    add('--by', metavar='COLUMN', help='of either file, or instruction, or folder')
    add('--report', metavar='DIR', help='write DIR/index.html, with a plot and the clips')
    add(
        '--sample',
        type=shared.at_least(0),
        default=SAMPLE,
        metavar='N',
        help='suggest attempts to check until each group has N; default: %(default)s',
    )
    add('--labels-out', metavar='CSV', help='write the checks, and those suggested to fill in')
    shared.add_json(parser)
    shared.add_recordings(parser, BatchOptions)


def run(options: argparse.Namespace) -> None:
    if not options.json:
        _print(assess(options.recordings, **shared.keywords(options)))
        return
    result = judge(options.recordings, **shared.keywords(options))
    for line in (*result.pop('attempts'), result):
        print(json.dumps(line))


def _print(result: Judgement) -> None:
    width = max(len(result.by), *(len(group.name) for group in result.groups))
    print(f'{result.by:{width}}  attempts  succeeded  failed  unknown  checked  rate  95% interval')
    for group in result.groups:
        rate = group.rate
        limits = (
            "none: the model's count" if rate.low is None else f'{rate.low:.0%} to {rate.high:.0%}'
        )
        counts = f'{rate.attempts:9} {group.succeeded:10} {group.failed:7} {group.unknown:8}'
        print(f'{group.name:{width}} {counts} {rate.checked:8} {rate.rate:5.0%}  {limits}')
    print('', *(textwrap.fill(note, 100) for note in result.notes), sep='\n')
    if result.sample:
        print('\nCheck this random sample, and pass it as --labels. --labels-out writes the file.')
    for group in result.groups:
        if names := ', '.join(sorted(attempt.name for attempt in group.sample)):
            print(f'{group.name:{width}}  {names}')
