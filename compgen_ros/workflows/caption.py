"""Captions the actions in recordings."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from typing import Any

from compgen_ros.annotations.table import write_new_table
from compgen_ros.core.action import IDLE, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import MIN_FRAMES
from compgen_ros.evaluation.outputs import refuse_to_overwrite
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.workflows.batch import captioning
from compgen_ros.workflows.options import BatchOptions, PathLike, Recordings, optional_path

_log = logging.getLogger(__name__)
_DIGITS = {'start': 3, 'end': 3, 'confidence': 4, 'success_probability': 4}
CAPTION_KEYS = (
    *('start', 'end', 'caption', 'confidence', 'bag', 'outcome', 'attempted', 'reason'),
    *('guess', 'success_probability', 'episode'),
)


def json_line(action: Action, keys: tuple[str, ...] = CAPTION_KEYS) -> dict[str, Any]:
    """Some of an action's JSON, rounded for people. Only a dataset's has an `episode`."""
    values = action.to_json()
    values |= {key: round(values[key] or 0.0, digits) for key, digits in _DIGITS.items()}
    return {key: values[key] for key in keys if values[key] is not None}


def caption(
    recordings: Recordings,
    *,
    video: PathLike | None = None,
    labels_out: PathLike | None = None,
    all: bool = False,
    show: Callable[[Action, bool], None] | None = None,
    **options: Any,
) -> list[Action]:
    """Every motion's caption, in order. With `all`, the video subtitles idle motions too.

    `show` gets each caption as it comes, and whether there are several recordings.
    """
    chosen = BatchOptions(**options)
    sources = chosen.open(recordings, chosen.loaded)
    film, table = optional_path(video), optional_path(labels_out)
    if film and len(sources) > 1:
        raise CompgenError(f'--video takes one recording, and there are {len(sources)}. Name one.')
    refuse_to_overwrite(film)
    refuse_to_overwrite(table)
    if table:
        table.parent.mkdir(parents=True, exist_ok=True)

    def caption_one(source: Source) -> list[Action]:
        actions = []
        for action in captions_of(source):
            actions.append(action)
            if show:
                show(action, len(sources) > 1)
        if actions and max(action.frames for action in actions) < MIN_FRAMES:
            raise CompgenError(f'No action in {source.name} has frames that can be used.')
        if not (listed := [action for action in actions if all or action.outcome != IDLE]):
            _log.warning('warning: %s has no action to caption.', source.name)
        if film:
            from compgen_ros.evaluation.video import write_video

            write_video(film, source, chosen.settings, listed)
            _log.info('Wrote %s.', film)
        return actions

    progress = '' if show and sys.stdout.isatty() else 'caption'  # the captions show it then
    with captioning(chosen, sources) as captions_of:
        captions = [each for some in each_usable(sources, caption_one, progress) for each in some]
    if table:
        write_new_table(table, sources, captions)
        _log.info('Wrote %s, with %d actions.', table, len(captions))
    return captions
