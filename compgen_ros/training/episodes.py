"""The labelled actions in a set of bags."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.bags.label_file import LabelFile
from compgen_ros.bags.recording import Recording, each_usable
from compgen_ros.errors import CompgenError
from compgen_ros.language.labels import Label, match
from compgen_ros.language.vocabulary import NOTHING, Vocabulary
from compgen_ros.stream.settings import StreamSettings

_log = logging.getLogger(__name__)
_SAME_BOUNDARY = 0.3
_SETTLE_CHOICES = (0.75, 1.0, 1.5, 2.0, 3.0)
_LABELS_FOR_SETTLE = 150


@dataclass(frozen=True)
class Labelled:
    recording: Recording
    labels: list[Label]
    unlabelled: int


def read_labels(
    recording: Recording, settings: StreamSettings, label_file: LabelFile | None, snap: bool = True
) -> Labelled:
    """With `snap`, boundaries close to the detector's become those, as they will be live."""
    actions = recording.detect(settings, labels=label_file is None)
    labels = list(label_file.of(recording.bag) if label_file else recording.labels_of(actions))
    pairs = match(actions, labels)
    for i, j in pairs.items():
        start, end = actions[i].start, actions[i].end
        if snap and max(abs(start - labels[j].start), abs(end - labels[j].end)) <= _SAME_BOUNDARY:
            labels[j] = dataclasses.replace(labels[j], start=start, end=end)
    labels.sort(key=lambda label: label.start)
    return Labelled(recording, labels, len(actions) - len(pairs))


def collect(
    recordings: Sequence[Recording],
    settings: StreamSettings,
    vocabulary: Vocabulary,
    label_file: LabelFile | None,
) -> list[Labelled]:
    bags = list(each_usable(recordings, lambda r: read_labels(r, settings, label_file), 'labels'))
    for bag in bags:
        check_words(bag.recording, bag.labels, vocabulary)
    if unlabelled := sum(bag.unlabelled for bag in bags):
        _log.info('Leaving out %d actions that have no label.', unlabelled)
    return [bag for bag in bags if bag.labels]


def check_words(recording: Recording, labels: Sequence[Label], vocabulary: Vocabulary) -> None:
    for label in labels:
        try:
            if label.sentence != NOTHING:
                vocabulary.parse(label.sentence)
        except CompgenError as error:
            raise CompgenError(
                f'{recording.bag.path}, label at {label.start:.2f} s: {error}. Train with your own '
                'words (--vocabulary), or mend the label (`inspect --labels-out`, then --labels).'
            ) from error


def fit_settle(
    recordings: Sequence[Recording], settings: StreamSettings, label_file: LabelFile | None
) -> StreamSettings:
    """Lengthen the stillness that ends an action if the labelled actions have pauses in them."""
    sample: list[tuple[Recording, list[Label]]] = []
    for bag in each_usable(recordings, lambda r: read_labels(r, settings, label_file)):
        if label_file or bag.recording.has_timed_labels:
            sample.append((bag.recording, bag.labels))
        if sum(len(labels) for _, labels in sample) >= _LABELS_FOR_SETTLE:
            break

    def with_settle(settle: float) -> StreamSettings:
        detection = dataclasses.replace(settings.detection, settle=settle)
        return dataclasses.replace(settings, detection=detection)

    def faults(candidate: StreamSettings) -> int:
        """Labels that are not found as exactly one action."""
        count = 0
        for recording, labels in sample:
            actions = recording.detect(candidate, quiet=True)
            pairs = match(actions, labels)
            rest = [action for i, action in enumerate(actions) if i not in pairs]
            count += len(labels) - len(pairs) + len(match(rest, labels))
        return count

    if (fewest := faults(settings)) == 0:
        return settings
    scores = {s: faults(with_settle(s)) for s in _SETTLE_CHOICES if s > settings.detection.settle}
    if not scores or min(scores.values()) >= fewest:
        return settings
    # The second of the best leaves a margin for pauses longer than any seen.
    settle = [s for s, score in scores.items() if score == min(scores.values())][:2][-1]
    _log.info('The actions have pauses in them: %g s of stillness will end one.', settle)
    return with_settle(settle)
