"""The labelled actions in a set of recordings."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match, overlap
from compgen_ros.core.parallel import in_parallel
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.sources.base import Source, each_usable

_log = logging.getLogger(__name__)
_SAME_BOUNDARY = 0.3
_MOST_UNLABELLED = 200


@dataclass(frozen=True)
class AnnotatedSource:
    """A recording with its annotations, in order, and the number of its actions that have none."""

    source: Source
    annotations: list[Action]
    unlabelled: int


def read_examples(
    source: Source, settings: StreamSettings, store: AnnotationStore
) -> AnnotatedSource:
    """Boundaries close to those that stillness finds become those, as they will be live."""
    given = store.annotations(source, ())
    whole = source.duration is not None and all(map(source.is_whole, given))
    if whole or (given and settings.detection.completion == 'learned'):
        return AnnotatedSource(source, given, 0)
    segments = find_segments(source, settings)
    labels = list(store.annotations(source, segments))
    pairs = match(segments, labels)
    for i, j in pairs.items():
        start, end = segments[i].start, segments[i].end
        if max(abs(start - labels[j].start), abs(end - labels[j].end)) <= _SAME_BOUNDARY:
            labels[j] = dataclasses.replace(labels[j], start=start, end=end)
    labels.sort(key=lambda label: label.start)
    return AnnotatedSource(source, labels, len(segments) - len(pairs))


def collect(
    sources: Sequence[Source], settings: StreamSettings, store: AnnotationStore, jobs: int = 1
) -> list[AnnotatedSource]:
    """The recordings that have labels."""

    def read(source: Source) -> tuple[list[Action], int]:
        examples = read_examples(source, settings, store)
        return examples.annotations, examples.unlabelled

    with in_parallel(read, sources, jobs) as pending:
        results = dict(zip(sources, pending, strict=True))
        found = list(each_usable(sources, lambda s: AnnotatedSource(s, *results[s]()), 'labels'))
    if unlabelled := sum(each.unlabelled for each in found):
        _log.info('%d actions have no label.', unlabelled)
    return [each for each in found if each.annotations]


def find_unlabelled(
    sources: Iterable[Source], labelled: Sequence[AnnotatedSource], settings: StreamSettings
) -> list[AnnotatedSource]:
    """The first actions that are found where there is no label, as annotations that say nothing."""
    labels, found, room = {each.source: each.annotations for each in labelled}, [], _MOST_UNLABELLED
    for source in sources:
        own = labels.get(source, [])
        if room and not any(map(source.is_whole, own)):
            with contextlib.suppress(CompgenError):  # `collect` names what cannot be read
                segments = find_segments(source, settings, quiet=True)
                free = [s for s in segments if not any(overlap(s, label) for label in own)][:room]
                found.append(AnnotatedSource(source, [Action(s.start, s.end) for s in free], 0))
                room -= len(free)
    return found
