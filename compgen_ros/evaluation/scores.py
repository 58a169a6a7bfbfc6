"""Scores a model end to end: it finds the actions itself, as it does live."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.core.action import FAILED, NOTHING, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.defaults import WITHHOLD_BELOW
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.evaluation.segmentation import LEAST_IOU, boundaries_found, iou
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.pipeline import Model, PartialCaption, caption_source
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.training.taught import was_taught

_CONFIDENT = 0.9
_EARLY = 0.2  # seconds before an action's end


@dataclass(frozen=True)
class Pair:
    """A label and the caption that it was matched to; either may be alone."""

    source: Source
    span: Span
    """The label's times, or else the caption's."""
    label: Action | None
    caption: Action | None
    number: int | None = None
    """Of the caption among all, from 1, as `inspect` and `explain --action` count them."""

    @property
    def truth(self) -> str:
        """What should have been said."""
        return self.label.sentence if self.label else NOTHING

    @property
    def said(self) -> str:
        """What was said."""
        return self.caption.sentence if self.caption else NOTHING

    @property
    def right(self) -> bool:
        """Whether the two agree."""
        return self.truth == self.said

    @property
    def outcome(self) -> str | None:
        """The caption's, if there is one."""
        return self.caption.outcome if self.caption else None

    @property
    def named(self) -> bool:
        """Whether the caption has the label's sentence, be that done or attempted."""
        if not (self.label and self.caption and self.right):
            return False
        return self.label.description == NOTHING or self.label.description == (
            self.caption.attempted if self.label.failed else self.said
        )


class Figure(NamedTuple):
    """A score beside its baseline, which is that of always giving the commonest `answer`."""

    share: Proportion
    baseline: Proportion
    answer: str

    @classmethod
    def of(cls, right: Sequence[bool], truths: Sequence[str]) -> Figure:
        """From whether each answer was right, and what it should have been."""
        [(answer, count)] = Counter(truths).most_common(1) or [('', 0)]
        return cls(Proportion.of(right), Proportion(count, len(truths)), answer)


class Evaluation:
    """The scores of some pairs. `episodes` are those whose action succeeded."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        pairs: Sequence[Pair],
        boundaries: Proportion,
        skipped: Mapping[str, int],
        taught: int = 0,
        partials: Mapping[str, Proportion] | None = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.pairs = pairs
        self.boundaries = boundaries
        self.skipped = skipped
        """The recordings that could not be scored, and how many labels each is known to have."""
        self.taught = taught
        """How many of the labelled actions the model was trained on."""
        self.partials = partials or {}
        """The scores of the partial captions, if there are any."""
        self.failures = [pair for pair in pairs if pair.label and pair.label.failed]
        self.episodes = [pair for pair in pairs if pair.truth != NOTHING]
        self.sentence_figure = Figure.of(
            [p.right for p in self.episodes], [p.truth for p in self.episodes]
        )
        self.sentences = self.sentence_figure.share
        attempts = self.episodes + self.failures
        self.outcome_figure = Figure.of(
            [(p.outcome == SUCCEEDED) == (p.truth != NOTHING) for p in attempts],
            [FAILED if p.truth == NOTHING else SUCCEEDED for p in attempts],
        )
        """An outcome is right if an attempt is published as a success just when it was one."""
        self.guesses = Proportion.of(
            [bool(p.caption and p.caption.guess == p.truth) for p in self.episodes]
        )
        self.precision = Proportion.of([p.right for p in pairs if p.outcome == SUCCEEDED])
        self.roles = {
            role: Proportion.of([true == said for true, said in self.word_pairs(role)])
            for role in vocabulary.roles
        }
        idle = [
            (p.label.note or (FAILED if p.label.failed else NOTHING), p.right)
            for p in pairs
            if p.label and p.truth == NOTHING
        ]
        self.silence = {
            kind: Proportion.of([right for other, right in idle if other == kind])
            for kind in sorted(dict(idle))
        }
        """For each kind of `nothing`, the share that got no caption."""

    def headline(self) -> dict[str, Figure]:
        """What every summary leads with."""
        figures = {'sentences': self.sentence_figure, 'outcomes': self.outcome_figure}
        return {name: figure for name, figure in figures.items() if figure.share.total}

    def caveats(self) -> list[str]:
        """What these scores do not show."""
        caveats = {
            f'These scores leave out {len(self.skipped)} recording(s) with at least '
            f'{sum(self.skipped.values())} labelled actions.': self.skipped,
            f'The model was taught {self.taught} of these actions, so the scores do not show how '
            'it does on new ones.': self.taught,
        }
        return [text for text, applies in caveats.items() if applies]

    def word_pairs(self, role: str) -> list[tuple[str, str]]:
        """The true word and the one said, for each episode whose sentence has this role."""

        def word(sentence: str) -> str:
            try:
                return self.vocabulary.words(sentence).get(role, NOTHING)
            except CompgenError:  # `nothing`, or a label that the model cannot say
                return NOTHING

        words = ((word(pair.truth), word(pair.said)) for pair in self.episodes)
        return [(true, said) for true, said in words if true != NOTHING]

    def counts(self) -> dict[str, int]:
        """Numbers of actions, by what went wrong with them."""
        return {
            'missed': sum(p.caption is None for p in self.episodes),
            'vetoed': sum(p.caption is not None and p.said == NOTHING for p in self.episodes),
            'spurious': sum(p.label is None and p.said != NOTHING for p in self.pairs),
            'unknown': sum(p.outcome == UNKNOWN for p in self.pairs),
            'confidently_wrong': sum(
                not p.right and (p.caption.confidence or 0) >= _CONFIDENT
                for p in self.pairs
                if p.caption and p.outcome != UNKNOWN
            ),
            'unscored': sum(self.skipped.values()),
        }

    def segmentation(self) -> dict[str, float]:
        """F1 of the segments, F1 of those whose sentence is right too, and boundary recall."""
        both = [p for p in self.pairs if p.caption and p.label]
        close = [p for p in both if p.caption and iou(p.caption, p.span) >= LEAST_IOU]
        half = (len(self.pairs) + len(both)) / 2
        return {
            'segment_f1': len(close) / half,
            'joint_f1': sum(pair.named for pair in close) / half,
            'boundary_recall': self.boundaries.value,
        }

    def outcomes(self) -> dict[str, Proportion]:
        """How well failed attempts are told from successes."""
        return {
            'failures_found': Proportion.of([p.outcome == FAILED for p in self.failures]),
            'failures_named': Proportion.of(
                [p.outcome == FAILED and p.named for p in self.failures]
            ),
            'false_failures': Proportion.of([p.outcome == FAILED for p in self.episodes]),
        }

    def summary(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        words = [share for share in self.roles.values() if share.total] or [self.sentences]
        return {
            'episodes': len(self.episodes),
            'sentence_accuracy': self.sentences.value,
            'sentence_baseline': self.sentence_figure.baseline.value,
            'outcome_accuracy': self.outcome_figure.share.value,
            'outcome_baseline': self.outcome_figure.baseline.value,
            'guess_accuracy': self.guesses.value,
            'precision': self.precision.value,
            'word_accuracy': sum(share.value for share in words) / len(words),
            **self.counts(),
            **self.segmentation(),
            'failures': len(self.failures),
            **{name: share.value for name, share in self.outcomes().items()},
            'partial_early': None,
            'partial_right': None,
            **{name: share.value for name, share in self.partials.items()},
            'taught': self.taught,
            'skipped': list(self.skipped),
            'slot_accuracy': {name: share.value for name, share in self.roles.items()},
            'nothing': {k: {'motions': s.total, 'silent': s.hits} for k, s in self.silence.items()},
        }


def pair_up(
    source: Source, captions: Sequence[Action], labels: Sequence[Action], first: int = 1
) -> list[Pair]:
    """Each label with the caption that overlaps it most, and then the captions that are left.

    A motion that should get no caption is paired with a sentence for any part of it.
    """
    matches = {j: i for i, j in match(captions, labels).items()}
    taken = set(matches.values())
    spoken = [i for i, c in enumerate(captions) if c.sentence != NOTHING and i not in taken]
    silent = [
        j for j, i in matches.items() if labels[j].sentence == captions[i].sentence == NOTHING
    ]
    for i, j in match([captions[i] for i in spoken], [labels[j] for j in silent]).items():
        matches[silent[j]] = spoken[i]
    taken = set(matches.values())

    def pair(label: Action, i: int | None) -> Pair:
        said = (None, None) if i is None else (captions[i], first + i)
        return Pair(source, label, label, *said)

    alone = [Pair(source, c, None, c, first + i) for i, c in enumerate(captions) if i not in taken]
    return [pair(label, matches.get(j)) for j, label in enumerate(labels)] + alone


def score_partials(
    partials: Sequence[PartialCaption], labels: Sequence[Action]
) -> tuple[list[bool], list[bool]]:
    """For each success, whether its sentence came early; for each partial, whether it is right.

    Those during a motion with no label, or a failure with no name, are not judged.
    """
    early, right = [], []
    for label in labels:
        own = [each for each in partials if label.start < each.seen <= label.end]
        if label.sentence != NOTHING:
            times = (each.said for each in own if each.sentence == label.sentence)
            early.append(any(time <= label.end - _EARLY + 1e-6 for time in times))
        if not (label.failed and label.description == NOTHING):
            right += [each.sentence == label.description for each in own]
    return early, right


def evaluate(
    model: Model,
    sources: Sequence[Source],
    settings: StreamSettings,
    store: AnnotationStore,
    given_boundaries: bool = False,
    withhold_below: float = WITHHOLD_BELOW,
) -> Evaluation:
    """Caption the recordings, and match the captions to their labels.

    A recorded instruction is not passed on, since it would give the sentence away.
    """
    vocabulary = model.config.vocabulary
    pairs: list[Pair] = []
    boundaries: list[bool] = []
    hits: dict[str, list[bool]] = {'partial_early': [], 'partial_right': []}
    follows = model.predictor.gives_partials and not given_boundaries

    def score(source: Source) -> Source:
        spans = None
        if source.duration is not None:  # A video or an episode with no label is not scored.
            given = store.annotations(source, ())
            if not given:
                return source
            spans = given if all(map(source.is_whole, given)) else None
        if given_boundaries:
            spans = store.annotations(source, ())
            spans = spans or store.annotations(source, find_segments(source, settings))
        partials: list[PartialCaption] = []
        captions = list(
            caption_source(
                model,
                source,
                settings,
                spans,
                withhold_below=withhold_below,
                instructions=(),
                partials=partials if follows else None,
            )
        )
        labels = store.annotations(source, captions)
        _warn_of_other_words(source, labels, vocabulary)
        labels = [  # as the model would say them
            label.replace(description=vocabulary.spell(vocabulary.meaning(label.description)))
            for label in labels
        ]
        boundaries.extend(
            boundaries_found(
                captions,
                labels,
                source.extent(None if settings.inputs.joints else ImageObservation),
            )
        )
        for every, new in zip(hits.values(), score_partials(partials, labels), strict=True):
            every += new
        pairs.extend(pair_up(source, captions, labels, 1 + sum(bool(p.caption) for p in pairs)))
        return source

    scored = set(each_usable(sources, score, 'eval'))
    if not any(pair.label for pair in pairs):
        raise CompgenError(
            'The recordings have no labels to score against. Give --label-topic or --labels, or '
            'use `compgen-ros caption`.'
        )
    skipped = {s.name: _count_labels(s, store) for s in sources if s not in scored}
    seen = was_taught(model.folder)
    taught = sum(seen(pair.source, pair.label) for pair in pairs if pair.label)
    shares = {name: Proportion.of(each) for name, each in hits.items() if follows}
    return Evaluation(vocabulary, pairs, Proportion.of(boundaries), skipped, taught, shares)


def _count_labels(source: Source, store: AnnotationStore) -> int:
    try:
        return len(store.annotations(source, ()))
    except CompgenError:  # the recording has been named already, with the cause
        return 0


def _warn_of_other_words(source: Source, labels: Sequence[Action], vocabulary: Vocabulary) -> None:
    for sentence in dict.fromkeys(
        label.description for label in labels if label.description != NOTHING
    ):
        try:
            vocabulary.words(sentence)
        except CompgenError as error:
            source.warnings.add(
                f'{source.name}: the model cannot say a label, which counts as wrong. {error}.'
            )
