"""Cross-validation, which scores a model that has few labels and calibrates its confidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.families.fewshot.fitting import TrainingSet
from compgen_ros.families.fewshot.head import Reading
from compgen_ros.families.fewshot.linear import fit_logit, sigmoid


@dataclass(frozen=True)
class Trial:
    """What a head that had not seen an example made of it."""

    example: int
    reading: Reading
    right: bool
    """Both the sentence and the outcome."""


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a straight line from the head's log odds to those of being right."""

    slope: float = 0.5
    offset: float = 0.0

    @classmethod
    def fit(cls, trials: Sequence[Trial]) -> Calibration:
        """With few trials, it stays near the cautious default."""
        cues = np.zeros((len(trials), 2, 2))
        cues[:, 1, 0], cues[:, 1, 1] = [_log_odds(t.reading.probability) for t in trials], 1
        right, prior = np.array([t.right for t in trials], int), np.array([cls.slope, cls.offset])
        either = np.ones((len(trials), 2), bool)
        slope, offset = fit_logit(cues, either, right, prior, np.array([0.4, 1]))
        return cls(max(float(slope), 0.1), float(offset))

    def confidence(self, probability: float) -> float:
        """The probability that an answer is right."""
        return float(sigmoid(self.slope * _log_odds(probability) + self.offset))


def _log_odds(probability: float) -> float:
    return float(np.log((probability + 1e-3) / (1 - probability + 1e-3)))


def assign_folds(data: TrainingSet, count: int, seed: int) -> np.ndarray:
    """Spread each sentence over the folds, but keep a pick and the put that follows in one."""
    groups: list[list[int]] = []
    for number, example in enumerate(data.examples):
        now, before = data.parsed.get(number), data.parsed.get(number - 1)
        same_things = now and before and now[0] != before[0] and now[1] and now[1] == before[1]
        if example.continues and same_things and len(groups[-1]) == 1:
            groups[-1].append(number)
        else:
            groups.append([number])
    shuffled = [groups[i] for i in np.random.default_rng(seed).permutation(len(groups))]
    folds = np.zeros(len(data.examples), int)
    for place, group in enumerate(sorted(shuffled, key=lambda g: data.examples[g[0]].sentence)):
        folds[group] = place % count
    return folds


def try_fold(data: TrainingSet, held_out: np.ndarray) -> Iterator[Trial]:
    """Fit a head without the examples that a mask holds out, and let it caption those."""
    if held_out.all() or not held_out.any():
        return
    head = data.fit(np.flatnonzero(~held_out))
    for number in map(int, np.flatnonzero(held_out)):
        example, embedding = data.examples[number], data.embeddings[number]
        distances = {name: each[number : number + 1] for name, each in data.distances.items()}
        reading = head.read(data.vocabulary, embedding.scenes, distances)
        right = (reading.sentence, reading.failed) == (example.sentence, example.failed)
        yield Trial(number, reading, right)
