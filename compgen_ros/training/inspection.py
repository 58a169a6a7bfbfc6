"""What is in a bag: its topics, their rates and gaps, and its actions."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

from compgen_ros.bags import messages
from compgen_ros.bags.reader import Bag
from compgen_ros.bags.recording import IMAGE_TYPES, Recording
from compgen_ros.language.labels import match
from compgen_ros.stream.actions import End
from compgen_ros.stream.settings import StreamSettings
from compgen_ros.stream.timebase import seconds


@dataclass(frozen=True)
class Found:
    start: float
    end: float
    frames: int
    label: str | None


def describe_topics(bag: Bag) -> dict[str, dict[str, Any]]:
    """Type and count; for images and joints also the rate and the longest gap, by stamps."""
    topics: dict[str, dict[str, Any]] = {
        name: {'type': topic.type, 'count': topic.count}
        for name, topic in sorted(bag.topics.items())
    }
    sensors = [n for n, t in bag.topics.items() if t.type in (*IMAGE_TYPES, messages.JOINT_STATE)]
    last: dict[str, float] = {}
    gaps = dict.fromkeys(sensors, (0, 0.0, 0.0))  # count, sum, longest
    for topic, logged, message in bag.read(sensors):
        time = seconds(message.header) or logged
        if 0 <= (gap := time - last.get(topic, float('inf'))) < 1e6:
            count, total, longest = gaps[topic]
            gaps[topic] = count + 1, total + gap, max(longest, gap)
        last[topic] = time
    for topic, (count, total, longest) in gaps.items():
        if total:
            topics[topic].update(rate=round(count / total, 2), longest_gap=round(longest, 3))
    return topics


def find_actions(recording: Recording, settings: StreamSettings) -> list[Found]:
    """The detected actions, with the bag's own labels where it has any."""
    events = recording.replay(settings, images=bool(recording.image_topic), labels=True)
    actions = [event for event in events if isinstance(event, End) and not event.dropped]
    labels = recording.labels_of(actions)
    sentences = {i: labels[j].sentence for i, j in match(actions, labels).items()}
    if unmatched := len(labels) - len(sentences):
        recording.bag.warn(
            f'{recording.bag.path}: {unmatched} labels match no detected action. '
            'Try another --settle.'
        )
    pauses = sorted(b.start - a.end for a, b in itertools.pairwise(actions))
    short = [pause for pause in pauses if pause < pauses[len(pauses) * 3 // 4] / 2]
    if len(short) > max(2, len(pauses) / 10):
        recording.bag.warn(
            f'{recording.bag.path}: {len(short)} rests are much shorter than the others, at most '
            f'{short[-1]:.1f} s. If they are pauses within an action, raise --settle above that.'
        )
    return [
        Found(round(action.start, 3), round(action.end, 3), action.frames, sentences.get(i))
        for i, action in enumerate(actions)
    ]
