"""Cross-validation, which scores a model that has few labels and calibrates its confidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from compgen_ros.core.action import NOTHING, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.proportions import Proportion
from compgen_ros.families.fewshot.answers import Answer, Calibration
from compgen_ros.families.fewshot.features import Example
from compgen_ros.families.fewshot.fitting import TrainingSet
from compgen_ros.language.vocabulary import Vocabulary


@dataclass(frozen=True)
class Trial:
    """What a model that had not seen an example made of it."""

    label: Action
    answer: Answer
    fold: int

    @property
    def is_right(self) -> bool:
        """Whether the likeliest sentence and outcome are those of the label."""
        guess = self.answer.guess
        return (guess.sentence, guess.completed < 0.5) == (
            self.label.description,
            self.label.failed,
        )


def assign_folds(
    examples: Sequence[Example], vocabulary: Vocabulary, count: int, seed: int
) -> np.ndarray:
    """Spread each sentence over the folds, but keep a pick and the put that follows in one."""
    groups: list[list[int]] = []
    before = None
    for number, example in enumerate(examples):
        now = vocabulary.find(example.sentence)
        same_things = now and before and now[0] != before[0] and now[1] and now[1] == before[1]
        if example.continues and same_things and len(groups[-1]) == 1:
            groups[-1].append(number)
        else:
            groups.append([number])
        before = now
    shuffled = [groups[i] for i in np.random.default_rng(seed).permutation(len(groups))]
    shuffled.sort(key=lambda group: (examples[group[0]].sentence, examples[group[0]].failed))
    folds = np.zeros(len(examples), int)
    for place, group in enumerate(shuffled):
        folds[group] = place % count
    return folds


def try_fold(
    data: TrainingSet, folds: np.ndarray, fold: int, forms: Callable[[list[str]], Vocabulary]
) -> Iterator[Trial]:
    """Fit a whole model, with `forms` from the other folds' sentences, and let it answer."""
    rows = np.flatnonzero(folds != fold)
    sentences = [data.examples[row].sentence for row in rows.tolist()]
    if len(rows) == len(folds) or set(sentences) <= {NOTHING}:
        return
    vocabulary = forms(sentences)
    model = data.fit(rows, vocabulary, Calibration())
    for row in np.flatnonzero(folds == fold).tolist():
        answer = model.answer(vocabulary, data.embeddings[row])
        yield Trial(data.examples[row].label, answer, fold)


def calibrate(trials: Sequence[Trial]) -> Calibration:
    """The line passes over the trials that were `unknown`, whose confidence is low anyway."""
    known = [trial for trial in trials if not trial.answer.unknown]
    right = [trial.answer.guess.sentence == trial.label.description for trial in known]
    line = Calibration.fit([trial.answer.guess.probability for trial in known], right)
    errors = sum(not trial.is_right for trial in trials) / max(len(trials), 1)
    return replace(line, errors=errors)


@dataclass(frozen=True)
class Scores:
    """Sentences and outcomes apart, each beside what saying always the same would score."""

    whole: Proportion
    """The sentence and the outcome were right, and sure enough to be published."""
    sentences: Proportion
    commonest_sentence: Proportion
    outcomes: Proportion
    """It was published as a success just when it had succeeded."""
    commonest_outcome: Proportion
    failures_caught: Proportion
    unknown: Proportion

    @classmethod
    def of_trials(cls, trials: Sequence[Trial]) -> Scores:
        """Each fold's confidence is calibrated on the other folds."""
        folds = {trial.fold for trial in trials}
        lines = {fold: calibrate([t for t in trials if t.fold != fold]) for fold in folds}
        return cls.of([(t.label, t.answer.action(lines[t.fold])) for t in trials])

    @classmethod
    def of(cls, answers: Sequence[tuple[Action, Action]]) -> Scores:
        """From labels and what was said of them. What is more likely wrong is `unknown`."""
        pairs = [
            (label, said if (said.confidence or 0) >= 0.5 else said.replace(outcome=UNKNOWN))
            for label, said in answers
        ]
        successes = sum(label.outcome == SUCCEEDED for label, _ in pairs)
        sentences = Counter(label.description for label, _ in pairs)
        return cls(
            Proportion.of([a.text == b.text for a, b in pairs]),
            Proportion.of([a.description == b.description for a, b in pairs]),
            Proportion(max(sentences.values(), default=0), len(pairs)),
            Proportion.of([(a.outcome == SUCCEEDED) == (b.outcome == SUCCEEDED) for a, b in pairs]),
            Proportion(max(successes, len(pairs) - successes), len(pairs)),
            Proportion.of([b.outcome != SUCCEEDED for a, b in pairs if a.failed]),
            Proportion.of([b.outcome == UNKNOWN for _, b in pairs]),
        )

    def to_json(self) -> dict[str, object]:
        """For training.json."""
        parts = {name: vars(each) for name, each in vars(self).items()}
        return {**parts.pop('whole'), **parts}

    def __str__(self) -> str:
        caught, unknown = self.failures_caught, self.unknown
        failures = (
            f'Failures not taken for successes: {caught.hits} of {caught.total}.'
            if caught.total
            else 'No failure is labelled, so this does not show how many failures it catches.'
        )
        return (
            f'- Sentences right: {self.sentences}. Always the commonest: '
            f'{self.commonest_sentence.value:.1%}.\n'
            f'- Outcomes right: {self.outcomes}. Always the commonest: '
            f'{self.commonest_outcome.value:.1%}.\n'
            f'- {failures}\n'
            f'- Withheld as unknown: {unknown.hits} of {unknown.total}.'
        )
