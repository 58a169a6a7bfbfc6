"""From the labels of people and models to an episode's subtasks, which have no end or outcome."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from compgen_ros.annotations.table import as_written
from compgen_ros.core.action import FAILED, IDLE, MODEL_LABELLED, SUCCEEDED, UNKNOWN, Action
from compgen_ros.sources.lerobot.source import EpisodeSource

SHORTEST = 2
"""Frames; a subtask of fewer is a sliver that rounding left."""
_SCRAP = 0.25  # seconds of a person's label, beside a correction, that are not worth keeping


def corrected(source: EpisodeSource, old: Sequence[Action], new: Sequence[Action]) -> list[Action]:
    """What people have said. A new label replaces the old one that it matches, and trims others."""
    if len(old) > 1 and len(new) == 1 and source.is_whole(new[0]) and new[0].outcome == SUCCEEDED:
        source.warnings.add(
            f'{source.name} keeps its {len(old)} subtasks, since "{as_written(new[0])}" is about '
            'the whole episode. Give a label a start and an end to correct one of them.'
        )
        return list(old)
    kept = [
        part
        for label in old
        if not any(_same_step(label, other) for other in new)
        for part in _free_parts(label, new)
        if part == label or part.end - part.start > _SCRAP
    ]
    return sorted([*new, *kept], key=lambda label: label.start)


def with_guesses(labels: Sequence[Action], guesses: Iterable[Action]) -> list[Action]:
    """Add each guess, cut back to what is still free, if that is most of it.

    One that says nothing comes last, and leaves alone an episode that a person has labelled.
    """
    merged, checked = list(labels), any(label.is_label for label in labels)
    for guess in sorted(guesses, key=lambda guess: guess.outcome in (UNKNOWN, IDLE)):
        if not (checked and guess.outcome == UNKNOWN):
            parts = _free_parts(guess, merged)
            merged += [p for p in parts if 2 * (p.end - p.start) > guess.end - guess.start]
    return sorted(merged, key=lambda label: label.start)


def by_author(labels: Sequence[Action]) -> tuple[list[Action], list[Action]]:
    """Those that people gave or accepted, and the guesses."""
    guesses = [label for label in labels if label.source == MODEL_LABELLED]
    return [label for label in labels if label.source != MODEL_LABELLED], guesses


def is_covered(source: EpisodeSource, labels: Sequence[Action]) -> bool:
    """Whether the labels leave nothing for a model to say."""
    return all(p.end - p.start < _SCRAP for p in _free_parts(Action(0, source.duration), labels))


def frames_of(source: EpisodeSource, label: Action) -> range:
    """The frames that a label covers."""
    fps, times = source.dataset.fps, (label.start, label.end)
    first, last = (round(round(min(max(time, 0), source.duration), 4) * fps) for time in times)
    return range(first, last)


def lay_out(source: EpisodeSource, labels: Sequence[Action]) -> tuple[dict[int, str], np.ndarray]:
    """The frame at which each subtask begins, and for each frame whether it demonstrates one.

    As in lerobot's annotator, a pause belongs to the subtask before it, or else to the first. From
    a failed or unknown attempt until the next success, no frame demonstrates anything.
    """
    count = len(source.frames)
    shown = np.zeros(count, bool)
    changes = {
        frames.start: as_written(label) if label.outcome == SUCCEEDED else ''
        for label in sorted(labels, key=lambda label: label.start)
        if label.outcome in (FAILED, UNKNOWN) or (label.outcome == SUCCEEDED and label.description)
        if (frames := frames_of(source, label)).start < count
    }
    starts: dict[int, str] = {}
    for first, last in itertools.pairwise([*changes, count]):
        if last - first >= SHORTEST or not changes[first]:
            starts[first if starts else 0] = changes[first]
    for first, text in starts.items():
        shown[first:] = bool(text)
    return {first: text for first, text in starts.items() if text}, shown


def _same_step(one: Action, other: Action) -> bool:
    shared = min(one.end, other.end) - max(one.start, other.start)
    return 2 * shared > max(one.end, other.end) - min(one.start, other.start)


def _free_parts(label: Action, others: Sequence[Action]) -> list[Action]:
    parts, start = [], label.start
    for other in [*sorted(others, key=lambda other: other.start), Action(label.end, label.end)]:
        if (end := min(other.start, label.end)) > start:
            parts.append(label.replace(start=start, end=end))
        start = max(start, other.end)
    return parts
