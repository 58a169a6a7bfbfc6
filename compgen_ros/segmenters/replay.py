"""Runs a recording through the same stream as live observations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import (
    GoalStatus,
    ImageObservation,
    Instruction,
    JointObservation,
)
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.base import Segmenter
from compgen_ros.segmenters.stream import Event, SegmentStream
from compgen_ros.segmenters.whole import whole_segments
from compgen_ros.sources.base import Source
from compgen_ros.sources.repair.units import UNITS_NOTICE


def replay(
    source: Source,
    settings: StreamSettings,
    spans: Iterable[Span] | Segmenter | None = None,
    images: bool = True,
    notices: Notices | None = None,
    quiet: bool = False,
) -> Iterator[Event]:
    """Stream a recording's actions: those that are found, or else the given `spans` or segmenter's.

    Without `images`, only the segments come out, which is much faster. Faults become the
    source's warnings, unless `quiet`. A video or an episode ends its last action, and is itself
    the action if it is short enough for the settings.
    """
    notices, duration, limit = notices or Notices(), source.duration, settings.detection.whole_up_to
    if spans is None and duration is not None and duration <= limit:
        vouched = limit == math.inf or source.episode is not None  # by the user, or by its dataset
        spans = [Segment(0, duration, 0)] if vouched else whole_segments(source, duration, settings)
    stream = SegmentStream(settings, notices, spans)
    wanted = {
        ImageObservation: images or stream.segmenter.needs_images or not settings.inputs.joints,
        JointObservation: bool(settings.inputs.joints),
        Instruction: source.duration is None,
        GoalStatus: source.duration is None and bool(source.selection.action),
        **dict.fromkeys(stream.segmenter.signals, True),
    }
    if wanted[ImageObservation] and 0 < len(source.cameras) < len(settings.inputs.cameras):
        raise CompgenError(
            f'The model sees the cameras {", ".join(c.name for c in settings.inputs.cameras)}, but '
            f'{source.name} gives only {", ".join(source.cameras)}. Name each with --camera.'
        )
    found = False
    for event in _events(stream, source, [kind for kind in wanted if wanted[kind]]):
        found |= isinstance(event, Segment) and not event.dropped
        yield event
    if spans is None and duration is not None and not found:
        notices.report('no action', 'No action was found. If all of it is one, give --whole.')
    for kind, text in () if quiet else notices.recent().items():
        if kind == UNITS_NOTICE:  # all episodes of a dataset have the same
            source.warn_about_path(text)
        else:
            source.warnings.add(f'{source.name}: {text}')
    if problem := stream.merger.explain_missing():
        raise CompgenError(f'{source.name}: {problem}'.replace('the joints parameter', '--joints'))


def _events(stream: SegmentStream, source: Source, kinds: list[type]) -> Iterator[Event]:
    for observation in source.observations(kinds):
        yield from stream.add(observation)
    if source.duration is not None:
        yield from stream.finish_now()
    yield from stream.close()


def find_segments(
    source: Source, settings: StreamSettings, images: bool = False, quiet: bool = False
) -> list[Segment]:
    """The actions in a recording. Their frames are counted only with `images`."""
    events = replay(source, settings, images=images, quiet=quiet)
    return [event for event in events if isinstance(event, Segment) and not event.dropped]


def frames_of(
    source: Source, settings: StreamSettings, spans: Iterable[Span]
) -> Iterator[list[Frame]]:
    """The usable frames of each span, in order of time, as far as the recording goes."""
    frames: list[Frame] = []
    for event in replay(source, settings, spans):
        if isinstance(event, Segment):
            yield frames
            frames = []
        elif event.usable:
            frames.append(event)
