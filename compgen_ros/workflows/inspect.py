"""Lists what recordings hold, and the actions in them."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.annotations.registry import OwnLabels
from compgen_ros.annotations.table import write_new_table
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.evaluation.outputs import refuse_to_overwrite
from compgen_ros.evaluation.pictures import sheet_pages, strips, write_sheets
from compgen_ros.pipeline import caption_source
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.sources.settings import settings_for
from compgen_ros.workflows.options import ModelOptions, PathLike, Recordings, optional_path

_log = logging.getLogger(__name__)


@dataclass
class Contents:
    """What one recording holds."""

    source: Source
    topics: dict[str, dict[str, Any]]
    frames: int = 0
    joints: tuple[str, ...] = ()
    duration: float = 0.0
    settings: StreamSettings | None = None
    """Those with which it was searched for actions; None if it could not be."""
    actions: list[Action] = field(default_factory=list)
    """Each with the recording's own label, or else the model's, or else with no description."""


def inspect(
    recordings: Recordings,
    *,
    labels_out: PathLike | None = None,
    sheet: PathLike | None = None,
    **options: Any,
) -> list[Contents]:
    """Each recording's contents. A `model` finds the actions, and fills in the label file."""
    chosen = ModelOptions(**options)
    table, picture = optional_path(labels_out), optional_path(sheet)
    refuse_to_overwrite(table)
    if picture:
        sheet_pages(picture, 1)
    sources = chosen.open(recordings, chosen.loaded if chosen.model else None, every_camera=True)
    store = functools.cache(functools.partial(OwnLabels, sources))

    def inspect_one(source: Source) -> Contents:
        contents = _describe(source)
        try:
            settings = chosen.settings if chosen.model else _own_settings(source, chosen)
            guesses: list[Action] = []
            if chosen.model and table:
                limit = chosen.withhold_below
                guesses += caption_source(chosen.loaded, source, settings, withhold_below=limit)
            contents.actions = _actions(source, settings, store(settings.inputs.joints), guesses)
            contents.settings = settings
        except CompgenError as error:
            source.warnings.add(f'Cannot look for actions. {error}')
        return contents

    found = list(each_usable(sources, inspect_one, 'inspect'))
    actions = [action for each in found for action in each.actions]
    if (table or picture) and not actions:
        raise CompgenError('No action was found, so there is nothing to label or draw.')
    if picture:
        pages = write_sheets(picture, _titled_strips(found), len(actions))
        _log.info('Wrote %s.', ', '.join(map(str, pages)))
    if table:
        rounded = [a.replace(start=round(a.start, 2), end=round(a.end, 2)) for a in actions]
        write_new_table(table, sources, rounded)
        _log.info('Wrote %s, with %d actions.', table, len(actions))
    return found


def _describe(source: Source) -> Contents:
    contents = Contents(source, source.describe())
    # What is absent or ambiguous is told when the actions are looked for.
    with contextlib.suppress(CompgenError):
        contents.frames = contents.topics[source.cameras[0]]['count'] if source.cameras else 0
    with contextlib.suppress(CompgenError):
        contents.joints = source.joint_names() if source.has_joints else ()
    with contextlib.suppress(CompgenError):
        first, last = source.extent()
        contents.duration = round(last - first, 3)
    return contents


def _own_settings(source: Source, options: ModelOptions) -> StreamSettings:
    overrides = options.overrides
    if not source.has_joints:
        overrides = dataclasses.replace(overrides, joints=overrides.joints or ())
    return settings_for([source], overrides)


def _actions(
    source: Source, settings: StreamSettings, store: AnnotationStore, guesses: Sequence[Action]
) -> list[Action]:
    """The detected actions or, in an episode, its tasks or subtasks.

    Signs that `settle` does not suit the recording become warnings.
    """
    own = store.annotations(source, ()) if source.duration is not None else []
    events = replay(source, settings, own or None, images=bool(source.cameras))
    segments = [event for event in events if isinstance(event, Segment) and not event.dropped]
    labels = store.annotations(source, segments)
    if unmatched := len(labels) - len(match(segments, labels)):
        source.warnings.add(
            f'{source.name}: {unmatched} labels match no detected action. Try another --settle.'
        )
    pauses = sorted(b.start - a.end for a, b in itertools.pairwise(segments))
    short = [pause for pause in pauses if pause < pauses[len(pauses) * 3 // 4] / 2]
    if len(short) > max(2, len(pauses) / 10):
        source.warnings.add(
            f'{source.name}: {len(short)} rests are much shorter than the others, at most '
            f'{short[-1]:.1f} s. If they are pauses within an action, raise --settle above that.'
        )
    said = {i: some[j] for some in (guesses, labels) for i, j in match(segments, some).items()}
    place = {'recording': source.name, 'episode': source.episode}
    return [
        said.get(i, Action(0, 0)).replace(start=s.start, end=s.end, frames=s.frames, **place)
        for i, s in enumerate(segments)
    ]


def _titled_strips(found: Sequence[Contents]) -> Iterator[tuple[str, np.ndarray]]:
    first = 1
    for each in found:
        drawn = strips(each.source, each.settings, each.actions) if each.settings else ()
        for number, (action, strip) in enumerate(zip(each.actions, drawn, strict=False), first):
            name, times = Path(action.recording).name, f'{action.start:.2f} to {action.end:.2f} s'
            who = f' ({action.source})' if action.source else ''
            yield f'{number}:  {name}  {times}  {action.text}{who}', strip
        first += len(each.actions)
