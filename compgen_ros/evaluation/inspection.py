"""The actions in a recording, as `inspect` lists them."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.core.matching import match
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.base import Source


@dataclass(frozen=True)
class Found:
    """A detected action, and its label if it has one."""

    start: float
    end: float
    frames: int
    label: str | None


def find_actions(source: Source, settings: StreamSettings, store: AnnotationStore) -> list[Found]:
    """The detected actions or, in an episode, its tasks or subtasks.

    Signs that `settle` does not suit the recording become warnings.
    """
    own = store.annotations(source, ()) if source.duration is not None else []
    events = replay(source, settings, own or None, images=bool(source.cameras))
    actions = [event for event in events if isinstance(event, Segment) and not event.dropped]
    labels = store.annotations(source, actions)
    sentences = {i: labels[j].sentence for i, j in match(actions, labels).items()}
    if unmatched := len(labels) - len(sentences):
        source.warnings.add(
            f'{source.name}: {unmatched} labels match no detected action. Try another --settle.'
        )
    pauses = sorted(b.start - a.end for a, b in itertools.pairwise(actions))
    short = [pause for pause in pauses if pause < pauses[len(pauses) * 3 // 4] / 2]
    if len(short) > max(2, len(pauses) / 10):
        source.warnings.add(
            f'{source.name}: {len(short)} rests are much shorter than the others, at most '
            f'{short[-1]:.1f} s. If they are pauses within an action, raise --settle above that.'
        )
    return [
        Found(round(action.start, 3), round(action.end, 3), action.frames, sentences.get(i))
        for i, action in enumerate(actions)
    ]
