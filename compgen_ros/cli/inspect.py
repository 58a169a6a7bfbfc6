"""compgen-ros inspect"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import functools
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from compgen_ros.annotations.label_table import Row, write_new_table
from compgen_ros.annotations.registry import OwnLabels
from compgen_ros.cli import options as shared
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.settings import StreamSettings
from compgen_ros.evaluation.inspection import Found, find_actions
from compgen_ros.evaluation.pictures import strips, write_sheets
from compgen_ros.pipeline import Model, caption_source
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.settings import settings_for

_log = logging.getLogger(__name__)


@dataclass
class _Contents:
    source: Source
    topics: dict[str, dict[str, Any]]
    summary: dict[str, Any]
    """Its entry under `recordings`."""
    searched: bool = False
    actions: list[Found] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    strips: Iterator[np.ndarray] = field(default_factory=lambda: iter(()))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_bags(parser)
    add = parser.add_argument
    add('--labels-out', type=Path, metavar='CSV', help='write the actions as a label file')
    add('--sheet', type=shared.picture, metavar='FILE', help='draw the actions in a .png or .jpg')
    add('--model', metavar='DIR', help='pre-fill the label file with this model, or "shipped"')
    add('--completion', choices=shared.COMPLETIONS, help='what ends an action')
    shared.add_whole(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    shared.refuse_to_overwrite(options.labels_out)
    model = Model(shared.named_model(options.model)) if options.model else None
    selection = dataclasses.replace(shared.selection(options), every_camera=True)
    sources = open_sources(
        options.bags, selection.for_model(model.config.stream) if model else selection
    )
    contents = list(each_usable(sources, _Inspector(sources, options, model).inspect, 'inspect'))
    if options.json:
        print(json.dumps(_as_json(contents)))
    else:
        _print(contents)
    sensors = any('rate' in topic for each in contents for topic in each.topics.values())
    if sensors and not any(each.searched for each in contents):
        raise CompgenError('No recording could be searched for actions; the warnings say why.')
    rows = [row for each in contents for row in each.rows]
    if (options.labels_out or options.sheet) and not rows:
        raise CompgenError('No action was found, so there is nothing to label or draw.')
    if options.labels_out:
        write_new_table(options.labels_out, sources, rows)
        _log.info('Wrote %s, with %d actions.', options.labels_out, len(rows))
    if options.sheet:
        pages = write_sheets(options.sheet, _titled_strips(contents))
        _log.info('Wrote %s.', ', '.join(map(str, pages)))


class _Inspector:
    def __init__(
        self, sources: Sequence[Source], options: argparse.Namespace, model: Model | None
    ) -> None:
        self._options, self._model = options, model
        self._store = functools.cache(functools.partial(OwnLabels, sources))

    def inspect(self, source: Source) -> _Contents:
        topics = source.describe()
        contents = _Contents(source, topics, _summary(source, topics))
        try:
            settings = self._settings(source)
            contents.actions = find_actions(source, settings, self._store(settings.inputs.joints))
            contents.rows = self._rows(source, settings, contents.actions)
        except CompgenError as error:
            source.warnings.add(f'Cannot look for actions. {error}')
            return contents
        contents.searched, contents.strips = True, strips(source, settings, contents.actions)
        return contents

    def _settings(self, source: Source) -> StreamSettings:
        chosen = shared.overrides(self._options)
        if self._model:
            return chosen.apply(self._model.config.stream)
        return settings_for(
            [source],
            chosen
            if source.has_joints
            else dataclasses.replace(chosen, joints=chosen.joints or ()),
        )

    def _rows(
        self, source: Source, settings: StreamSettings, actions: Sequence[Found]
    ) -> list[Row]:
        """Each action with the recording's own label, or else the model's."""
        labels: list[Sequence[Action]] = [
            self._store(settings.inputs.joints).annotations(source, actions)
        ]
        if self._model and self._options.labels_out:
            captions = caption_source(self._model, source, settings)
            labels.insert(0, list(captions))
        said = {i: some[j] for some in labels for i, j in match(actions, some).items()}
        return [
            Row.of(
                source,
                dataclasses.replace(
                    said.get(i, Action(0, 0, '')),
                    start=round(action.start, 2),
                    end=round(action.end, 2),
                ),
            )
            for i, action in enumerate(actions)
        ]


def _summary(source: Source, topics: dict[str, dict[str, Any]]) -> dict[str, Any]:
    summary = {'name': source.name, 'frames': 0, 'joints': [], 'duration': 0.0}
    # What is absent or ambiguous is told when the actions are looked for.
    with contextlib.suppress(CompgenError):
        summary['frames'] = topics[source.cameras[0]]['count'] if source.cameras else 0
    with contextlib.suppress(CompgenError):
        summary['joints'] = list(source.joint_names()) if source.has_joints else []
    with contextlib.suppress(CompgenError):
        first, last = source.extent()
        summary['duration'] = round(last - first, 3)
    return summary


def _titled_strips(contents: Sequence[_Contents]) -> Iterator[tuple[str, np.ndarray]]:
    first = 1
    for each in contents:
        drawn = zip(each.actions, each.rows, each.strips, strict=False)
        for number, (action, row, strip) in enumerate(drawn, first):
            name, said = (
                Path(each.source.name).name,
                row.annotation().text,
            )
            title = f'{number}:  {name}  {action.start:.2f} to {action.end:.2f} s  {said}'
            yield title + (f' ({row.source})' if row.source else ''), strip
        first += len(each.rows)


def _as_json(contents: Sequence[_Contents]) -> dict[str, Any]:
    topics: dict[str, dict[str, Any]] = {}
    for each in contents:
        for name, topic in each.topics.items():
            total = topics.setdefault(name, {**topic, 'count': 0})
            total['count'] += topic['count']
            if 'longest_gap' in topic:
                total['longest_gap'] = max(total.get('longest_gap', 0), topic['longest_gap'])
    actions = [{**dataclasses.asdict(a), 'bag': c.source.name} for c in contents for a in c.actions]
    warnings = [warning for each in contents for warning in each.source.warnings]
    recordings = [each.summary for each in contents]
    return {'recordings': recordings, 'topics': topics, 'actions': actions, 'warnings': warnings}


def _print(contents: Sequence[_Contents]) -> None:
    number = 0
    for each in contents:
        found = f'{len(each.actions)} actions' if each.searched else 'not searched for actions'
        streams = 'topics' if each.source.duration is None else 'streams'
        length = each.summary['duration']
        print(f'{each.source.name}: {len(each.topics)} {streams}, {found}, {length:g} s')
        for name, topic in each.topics.items():
            pace = f'  {topic["rate"]:g} Hz' if 'rate' in topic else ''
            pace += f', longest gap {topic["longest_gap"]:g} s' if 'longest_gap' in topic else ''
            print(f'  {name:32} {topic["type"]:36} {topic["count"]:7}{pace}')
        for action in each.actions:
            number += 1
            times = f'{action.start:9.2f} to {action.end:9.2f} s'
            print(f'  {number:4} {times} {action.frames:4} frames  {action.label or ""}'.rstrip())
