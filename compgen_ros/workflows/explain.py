"""Draws which pixels spoke for each word of a caption."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.core.frames import MIN_FRAMES, Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.evaluation.pictures import sheet_pages, write_sheets
from compgen_ros.segmenters.replay import find_segments, frames_of
from compgen_ros.sources.base import Source
from compgen_ros.workflows.options import ModelOptions, PathLike, Recordings

if TYPE_CHECKING:
    from compgen_ros.evaluation.attribution import Attribution


def explain(
    recordings: Recordings, *, action: int, out: PathLike, steps: int = 32, **options: Any
) -> list[Attribution]:
    """Each word's attribution in the action with this number, counted from 1."""
    with needs_extra('train'):
        from compgen_ros.evaluation import attribution
    chosen = ModelOptions(**options)
    sheet_pages(Path(out), 1)
    frames = action_frames(chosen.open(recordings, chosen.loaded), chosen.settings, action)
    words = list(attribution.attribute(chosen.loaded, frames, steps))
    write_sheets(Path(out), ((str(w), attribution.heat_strip(w)) for w in words), len(words))
    return words


def action_frames(sources: Sequence[Source], settings: StreamSettings, wanted: int) -> list[Frame]:
    """The frames of an action, numbered as `inspect` numbers them."""
    number = 0
    for source in sources:
        actions = find_segments(source, settings)
        if number < wanted <= number + len(actions):
            [frames] = frames_of(source, settings, [actions[wanted - number - 1]])
            if len(frames) < MIN_FRAMES:
                raise CompgenError(f'Action {wanted} has only {len(frames)} frames.')
            return frames
        number += len(actions)
    raise CompgenError(f'There is no action {wanted}: {number} were detected.')
