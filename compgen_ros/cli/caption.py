"""compgen-ros caption"""

import argparse
import json
import logging
from collections import Counter

from compgen_ros.cli import options as shared
from compgen_ros.core.action import FAILED, SUCCEEDED, UNKNOWN, Action
from compgen_ros.workflows.caption import caption, json_line
from compgen_ros.workflows.options import BatchOptions

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--video', metavar='FILE', help='write a subtitled .mp4 or .avi')
    add('--all', action='store_true', help='also list failed, unknown and idle motions')
    add('--labels-out', metavar='CSV', help='write the captions as a label file')
    shared.add_json(parser)
    shared.add_recordings(parser, BatchOptions)


def run(options: argparse.Namespace) -> None:
    def show(action: Action, named: bool) -> None:
        if options.all or action.outcome == SUCCEEDED:
            line = json.dumps(json_line(action)) if options.json else _text(action, named)
            print(line, flush=True)

    actions = caption(options.recordings, show=show, **shared.keywords(options))
    hidden = Counter(action.outcome for action in actions if action.outcome in (FAILED, UNKNOWN))
    if hidden and not options.all:
        counts = ' and '.join(f'{count} {outcome}' for outcome, count in sorted(hidden.items()))
        _log.info('Not listed: %s. Add --all to see them.', counts)


def _text(action: Action, named: bool) -> str:
    line = f'{action.start:9.2f} {action.end:9.2f}  {action.text:32} {action.confidence:.2f}'
    return '  '.join(filter(None, [line, action.recording if named else '', action.reason]))
