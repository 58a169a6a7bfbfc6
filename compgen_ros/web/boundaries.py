"""Finds the actions again when labels show that they begin and end elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.sources.base import each_usable
from compgen_ros.training.completion import CompletionFitter
from compgen_ros.web.background import Mailbox
from compgen_ros.web.lesson import Lesson
from compgen_ros.web.plan import Plan

_SAME_BOUNDARY = 0.25


@dataclass(frozen=True)
class Found:
    """All the segments of one recording, in place of those before."""

    recording: int
    segments: list[Segment]


@dataclass(frozen=True)
class Boundaries:
    """How actions are found by now."""

    account: str
    settings: StreamSettings | None = None


def teach_boundaries(mailbox: Mailbox, plan: Plan, found: list[list[Segment]]) -> None:
    """Fit again whenever a label lies where no segment was found. `found` is kept current."""
    fitter, current = None, None
    heeded: set[tuple[int, float, float]] = set()
    while True:
        mailbox.wait()
        lesson: Lesson = mailbox.latest
        disputed = {
            (number, labels[i].start, labels[i].end)
            for number, labels in enumerate(lesson.labels)
            for i in set(range(len(labels))) - set(_same(labels, found[number]))
        }
        examples = list(zip(plan.sources, lesson.labels, strict=True))
        whole = [source.is_whole(label) for source, labels in examples for label in labels]
        if disputed <= heeded or 2 * sum(whole) > len(whole):
            continue
        heeded |= disputed
        try:
            start = next(each_usable(plan.sources, plan.stream))
            fitter = fitter or CompletionFitter(_by_stillness(start))
            mailbox.send(Boundaries('Learning from the boundaries that you changed…', current))
            settings = fitter.fit(examples)
        except CompgenError as error:
            mailbox.send(Boundaries(f'They cannot be learned. {error}', current))
            continue
        for number in lesson.order if settings != (current or start) else ():
            try:
                segments = find_segments(plan.sources[number], settings, quiet=True)
            except CompgenError:  # the scan has said why
                continue
            found[number] = _steadied(segments, found[number])
            mailbox.send(Found(number, found[number]))
        current = settings
        mailbox.send(Boundaries(_account(settings), settings))


def _account(settings: StreamSettings) -> str:
    if settings.detection.completion == 'learned':
        return 'They are learned from your labels, and learned again when you move one.'
    return (
        f'An action ends after {settings.detection.settle:g} s of stillness. If that does not find '
        'the ones that you label, their boundaries are learned.'
    )


def _by_stillness(settings: StreamSettings) -> StreamSettings:
    return settings.with_detection(
        completion=settings.inputs.stillness, boundaries=b'', whole_up_to=0.0
    )


def _same(new: Sequence[Span], old: Sequence[Span]) -> dict[int, int]:
    """The pairs whose starts and ends nearly agree."""
    return {
        i: j
        for i, j in match(new, old).items()
        if max(abs(new[i].start - old[j].start), abs(new[i].end - old[j].end)) <= _SAME_BOUNDARY
    }


def _steadied(new: Sequence[Segment], old: Sequence[Segment]) -> list[Segment]:
    """A segment that has hardly moved stays where it was, and so keeps its cached features."""
    same = _same(new, old)
    segments = [old[same[i]] if i in same else segment for i, segment in enumerate(new)]
    for i in range(1, len(segments)):
        if segments[i].start < segments[i - 1].end:
            segments[i] = Segment(segments[i - 1].end, segments[i].end, 0)
    return segments
