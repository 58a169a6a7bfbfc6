"""Scores a model end to end: it finds the actions itself, as it does live."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from compgen_ros.bags.label_file import LabelFile
from compgen_ros.bags.recording import Recording, each_usable
from compgen_ros.errors import CompgenError
from compgen_ros.language.labels import Label, match
from compgen_ros.language.vocabulary import NOTHING, Vocabulary
from compgen_ros.model.captioning import Caption, Captioner, Model
from compgen_ros.stream.notices import Notices
from compgen_ros.stream.settings import StreamSettings
from compgen_ros.training.episodes import check_words, read_labels


def caption_recording(
    model: Model,
    recording: Recording,
    settings: StreamSettings,
    labels: bool = False,
    spans: Sequence[Label] | None = None,
) -> Iterator[Caption]:
    """Every action's caption, `nothing` included."""
    notices = Notices()
    events = recording.replay(settings, spans, labels=labels, notices=notices)
    return Captioner(model, notices).captions(events)


@dataclass(frozen=True)
class Outcome:
    """A label and the caption that it was matched to; either may be alone."""

    recording: Recording
    label: Label | None
    caption: Caption | None

    @property
    def truth(self) -> str:
        return self.label.sentence if self.label else NOTHING

    @property
    def said(self) -> str:
        return self.caption.sentence if self.caption else NOTHING

    @property
    def right(self) -> bool:
        return self.truth == self.said


@dataclass(frozen=True)
class Share:
    hits: int
    total: int

    @classmethod
    def of(cls, flags: Sequence[bool]) -> Share:
        return cls(sum(flags), len(flags))

    @property
    def value(self) -> float:
        return self.hits / max(self.total, 1)

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        z, n = 1.96, self.total
        half = z * math.sqrt(n * self.value * (1 - self.value) + z * z / 4)
        low, high = ((self.hits + z * z / 2 + side * half) / (n + z * z) for side in (-1, 1))
        return max(low, 0), min(high, 1)

    def __str__(self) -> str:
        low, high = self.interval()
        return f'{self.value:.1%} ({low:.1%} to {high:.1%}) of {self.total}'


class Evaluation:
    def __init__(self, vocabulary: Vocabulary, outcomes: Sequence[Outcome]) -> None:
        self.vocabulary = vocabulary
        self.outcomes = outcomes
        self.episodes = [outcome for outcome in outcomes if outcome.truth != NOTHING]
        self.sentences = Share.of([outcome.right for outcome in self.episodes])
        self.slots = {
            slot.name: Share.of([true == said for true, said in self.word_pairs(i)])
            for i, slot in enumerate(vocabulary.slots)
        }
        idle = [
            (o.label.note or NOTHING, o.right) for o in outcomes if o.label and o.truth == NOTHING
        ]
        self.silence = {
            kind: Share.of([right for other, right in idle if other == kind])
            for kind in sorted(dict(idle))
        }
        """For each kind of `nothing`, the share that got no caption."""

    def word_pairs(self, slot: int) -> list[tuple[str, str]]:
        """Each episode's true word and the one said."""

        def word(sentence: str) -> str:
            return NOTHING if sentence == NOTHING else self.vocabulary.words(sentence)[slot]

        return [(word(outcome.truth), word(outcome.said)) for outcome in self.episodes]

    def counts(self) -> dict[str, int]:
        return {
            'missed': sum(o.caption is None for o in self.episodes),
            'vetoed': sum(o.caption is not None and o.said == NOTHING for o in self.episodes),
            'spurious': sum(o.label is None and o.said != NOTHING for o in self.outcomes),
        }

    def summary(self) -> dict[str, Any]:
        return {
            'episodes': len(self.episodes),
            'sentence_accuracy': self.sentences.value,
            'word_accuracy': sum(share.value for share in self.slots.values()) / len(self.slots),
            **self.counts(),
            'slot_accuracy': {name: share.value for name, share in self.slots.items()},
            'nothing': {k: {'motions': s.total, 'silent': s.hits} for k, s in self.silence.items()},
        }


def evaluate(
    model: Model,
    recordings: Sequence[Recording],
    settings: StreamSettings,
    label_file: LabelFile | None = None,
    given_boundaries: bool = False,
) -> Evaluation:
    vocabulary = model.config.vocabulary

    def outcomes_in(recording: Recording) -> list[Outcome]:
        spans = (
            read_labels(recording, settings, label_file, snap=False).labels
            if given_boundaries
            else None
        )
        captions = list(caption_recording(model, recording, settings, label_file is None, spans))
        labels = label_file.of(recording.bag) if label_file else recording.labels_of(captions)
        check_words(recording, labels, vocabulary)
        pairs = match(captions, labels)
        found = {j: captions[i] for i, j in pairs.items()}
        alone = [Outcome(recording, None, c) for i, c in enumerate(captions) if i not in pairs]
        return [Outcome(recording, label, found.get(j)) for j, label in enumerate(labels)] + alone

    outcomes = [outcome for bag in each_usable(recordings, outcomes_in, 'eval') for outcome in bag]
    if not any(outcome.label for outcome in outcomes):
        raise CompgenError(
            'The bags have no labels to score against. Give --label-topic or --labels, or use '
            '`compgen-ros caption`.'
        )
    return Evaluation(vocabulary, outcomes)
