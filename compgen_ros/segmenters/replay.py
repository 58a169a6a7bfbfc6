"""Runs a recording through the same stream as live observations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, Instruction, JointObservation
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.base import Segmenter
from compgen_ros.segmenters.stream import Event, SegmentStream
from compgen_ros.sources.base import Source

_LONGEST_WHOLE = 120.0  # seconds; a longer recording with no action in it is cut evenly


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
    the action if it is short enough for the settings, or if none is found in it.
    """
    notices, duration = notices or Notices(), source.duration
    if spans is not None or duration is None:
        yield from _replay(source, settings, spans, images, notices, quiet)
        return
    found = False
    if duration > settings.detection.whole_up_to:
        for event in _replay(source, settings, None, images, notices, quiet):
            found |= isinstance(event, Segment) and not event.dropped
            yield event
    if not found:
        count = (
            1
            if duration <= settings.detection.whole_up_to
            else math.ceil(duration / _LONGEST_WHOLE)
        )
        parts = [Segment(duration * i / count, duration * (i + 1) / count, 0) for i in range(count)]
        yield from _replay(source, settings, parts, images, notices, quiet)


def _replay(
    source: Source,
    settings: StreamSettings,
    spans: Iterable[Span] | Segmenter | None,
    images: bool,
    notices: Notices,
    quiet: bool,
) -> Iterator[Event]:
    stream = SegmentStream(settings, notices, spans)
    wanted = {
        ImageObservation: images or stream.segmenter.needs_images or not settings.inputs.joints,
        JointObservation: bool(settings.inputs.joints),
        Instruction: source.duration is None,
        **dict.fromkeys(stream.segmenter.signals, True),
    }
    if wanted[ImageObservation] and 0 < len(source.cameras) < len(settings.inputs.cameras):
        raise CompgenError(
            f'The model sees the cameras {", ".join(c.name for c in settings.inputs.cameras)}, but '
            f'{source.name} gives only {", ".join(source.cameras)}. Name each with --camera.'
        )
    for observation in source.observations([kind for kind in wanted if wanted[kind]]):
        yield from stream.add(observation)
    if source.duration is not None:
        yield from stream.finish_now()
    yield from stream.close()
    for text in () if quiet else notices.recent().values():
        source.warnings.add(f'{source.name}: {text}')
    if problem := stream.merger.explain_missing():
        raise CompgenError(f'{source.name}: {problem}'.replace('the joints parameter', '--joints'))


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
