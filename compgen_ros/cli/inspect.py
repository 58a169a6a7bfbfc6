"""compgen-ros inspect"""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from compgen_ros.cli import options as shared
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.workflows.caption import json_line
from compgen_ros.workflows.inspect import Contents, inspect
from compgen_ros.workflows.options import ModelOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--labels-out', metavar='CSV', help='write the actions as a label file; --model fills it')
    add('--sheet', type=shared.picture, metavar='FILE', help='draw the actions in a .png or .jpg')
    shared.add_json(parser)
    shared.add_recordings(parser, ModelOptions, without=['runtime'])


def run(options: argparse.Namespace) -> None:
    found = inspect(options.recordings, **shared.keywords(options))
    if options.json:
        print(json.dumps(_summary(found)))
    else:
        _print(found)
    sensors = any('rate' in topic for each in found for topic in each.topics.values())
    if sensors and not any(each.settings for each in found):
        raise CompgenError('No recording could be searched for actions; the warnings say why.')


def _label(action: Action) -> str | None:
    return action.sentence if action.is_label else None


def _summary(found: Sequence[Contents]) -> dict[str, Any]:
    topics: dict[str, dict[str, Any]] = {}
    for each in found:
        for name, topic in each.topics.items():
            total = topics.setdefault(name, {**topic, 'count': 0})
            total['count'] += topic['count']
            if 'longest_gap' in topic:
                total['longest_gap'] = max(total.get('longest_gap', 0), topic['longest_gap'])
    return {
        'recordings': [
            {'name': c.source.name, 'frames': c.frames, 'joints': c.joints, 'duration': c.duration}
            for c in found
        ],
        'topics': topics,
        'actions': [
            {**json_line(action, ('start', 'end', 'frames', 'bag')), 'label': _label(action)}
            for each in found
            for action in each.actions
        ],
        'warnings': [warning for each in found for warning in each.source.warnings],
    }


def _print(found: Sequence[Contents]) -> None:
    number = 0
    for each in found:
        actions = f'{len(each.actions)} actions' if each.settings else 'not searched for actions'
        streams = 'topics' if each.source.duration is None else 'streams'
        print(f'{each.source.name}: {len(each.topics)} {streams}, {actions}, {each.duration:g} s')
        for name, topic in each.topics.items():
            pace = f'  {topic["rate"]:g} Hz' if 'rate' in topic else ''
            pace += f', longest gap {topic["longest_gap"]:g} s' if 'longest_gap' in topic else ''
            print(f'  {name:32} {topic["type"]:36} {topic["count"]:7}{pace}')
        for action in each.actions:
            number += 1
            times = f'{action.start:9.2f} to {action.end:9.2f} s'
            print(f'  {number:4} {times} {action.frames:4} frames  {_label(action) or ""}'.rstrip())
