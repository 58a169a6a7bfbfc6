"""compgen-ros audit"""

import argparse
import json

from compgen_ros.cli import options as shared
from compgen_ros.core.action import Action
from compgen_ros.workflows.audit import audit
from compgen_ros.workflows.options import BagOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--labels', metavar='CSV', help="in place of the recordings' own")
    add('--report', metavar='DIR', help='write DIR/index.html, with the most doubtful clips')
    add('--cache', metavar='DIR', help='for features; default: in ~/.cache')
    shared.add_json(parser)
    shared.add_recordings(parser, BagOptions, without=['completion', 'whole'])


def run(options: argparse.Namespace) -> None:
    lines = audit(options.recordings, **shared.keywords(options))
    if options.json:
        print(*map(json.dumps, lines), sep='\n')
        return
    print(f'doubt  {"label":40}  {"guess":40}  recording')
    for line in lines:
        label = Action(0, 0, line['sentence'], line['outcome']).text
        place = line['bag'] + (f' at {line["start"]:.1f} s' if line['start'] else '')
        print(f'{line["doubt"]:5.2f}  {label:40}  {line["guess"]:40}  {place}')
