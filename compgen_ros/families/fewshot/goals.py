"""Learns what "done" looks like from successes, whose own early frames show what it does not.

A goal patch is one in a success's last frame that recurs in the other successes' last frames, and
neither in their first frames nor a third of the way in, where the arm is at work. An attempt's
progress is how much nearer to those patches it ended than it began: about 1 for a success, and 0
if nothing came of it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.families.fewshot.embedding import Embedding
from compgen_ros.families.fewshot.features import spread
from compgen_ros.families.fewshot.linear import unit

_CANDIDATES = 32
"""Goal patches that each success offers, from each camera."""
_MOST_KEPT = 64
_FEWEST, _BORROWED, _MOST = 3, 8, 16
"""References. A sentence with too few successes borrows some from the rest of its form."""
_SAME_SCENE = 0.4
"""It borrows from no scene whose similarity is this far below that of the likest."""
_TOO_EARLY = 0.75
"""A patch that is there early keeps a little weight, since an action may be done by then."""
_SHARPNESS = 4
_LEAST_GAIN = 0.03
"""Of cosine similarity. Successes that gain less end with no common sight, as when a thing is
taken away. Then it only counts that about as much moved and changed as in them."""
_NOISE = 0.005
_LEAST_PROGRESS = 0.2
"""However its successes vary, an attempt must get this far. Borrowed ones end with other things,
and if they vary as much, it must only not go back this far."""
_SPREAD, _SPREAD_WORTH = 0.15, 2
"""The prior on the standard deviation of successes' progress, and how many examples it is worth."""
_TYPICAL = 4.0
"""The log odds of a success that is like the examples."""


@dataclass(frozen=True)
class Progress:
    """How far an attempt got."""

    log_odds: float
    """That it was completed."""
    attention: np.ndarray | None = None
    """Where the goal was found in the first camera's last frame: (patches,)."""

    @property
    def ruled_out(self) -> bool:
        """Whether nothing happened, or the opposite did. No other evidence then counts."""
        return self.log_odds <= -_TYPICAL


@dataclass(frozen=True)
class Goal:
    """The examples of one sentence form, with the successes first."""

    words: tuple[tuple[str, ...], ...]
    scenes: np.ndarray
    """The mean patch of each first frame."""
    amounts: np.ndarray
    """Of motion, and of lasting change, in each: (examples, 2)."""
    patches: np.ndarray
    """The candidates: float16 (successes, cameras, candidates, channels)."""
    similarities: np.ndarray
    """Of each candidate to each example's first, early and last frame, at best:
    float16 (successes, examples, 3, cameras * candidates)."""

    def progress(self, words: Sequence[str], attempt: Embedding, without: int = -1) -> Progress:
        """Judge an attempt at the sentence with these words. One example can be left out."""
        successes, failures = self._references(words, attempt, without)
        if not len(successes):
            return Progress(-_TYPICAL / 4)
        weights, expected = self._weights(successes, failures)
        own = [self.words[each] == tuple(words) for each in successes]
        untried = not any(own)
        held_out = np.array([self._hold_out(i, successes, failures, untried) for i in successes])
        if (_amounts(attempt) < self.amounts[successes].min(0) / 4 - _NOISE).any():
            return Progress(-_TYPICAL)
        if (np.median(held_out[:, 0]) if len(successes) >= _FEWEST else expected) < _LEAST_GAIN:
            return Progress(_TYPICAL / 2)
        matches = _matches(self.patches[successes].astype(np.float32), attempt)
        progress = _gain(weights, _best(matches)) / max(expected, _LEAST_GAIN)
        typical, lowest = _interval(held_out[:, 0] / np.maximum(held_out[:, 1], _LEAST_GAIN))
        limit = max(lowest, _LEAST_PROGRESS if all(own) else -_LEAST_PROGRESS)
        log_odds = _TYPICAL * (progress - limit) / (typical - limit)
        last = matches[0][-1]
        attention = np.bincount(last.argmax(0).ravel(), weights[:, :_CANDIDATES].ravel(), len(last))
        return Progress(float(2 * _TYPICAL * np.tanh(log_odds / (2 * _TYPICAL))), attention)

    def _references(
        self, words: Sequence[str], attempt: Embedding, without: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The successes and failures with the most words in common, and then the likest scene."""
        shared = np.array([sum(map(str.__eq__, each, words)) for each in self.words])
        alike = self.scenes @ _scene(attempt)
        order = np.argsort(-shared - alike / 3)
        order = order[order != without]
        own, succeeded = shared[order] == len(words), order < len(self.patches)
        if (own & succeeded).sum() >= _FEWEST:
            return order[own & succeeded][:_MOST], order[own & ~succeeded][:_MOST]
        near = own | (alike[order] > alike[order[succeeded]].max(initial=0) - _SAME_SCENE)
        return order[near & succeeded][:_BORROWED], order[near & ~succeeded][:_BORROWED]

    def _weights(self, successes: np.ndarray, failures: np.ndarray) -> tuple[np.ndarray, float]:
        """Of the successes' candidates, and the gain that another success should show in those."""
        table = self.similarities[np.ix_(successes, successes)].astype(np.float32)
        if (count := len(successes)) > 1:
            first, early, last = np.einsum('rs,rsfp->frp', 1 - np.eye(count), table) / (count - 1)
        else:  # another success would match about half as well as this one matches itself
            first, early, last = table[0].transpose(1, 0, 2)
            last = (last + np.maximum(first, early)) / 2
        if len(failures):
            early = np.maximum(early, self.similarities[successes][:, failures, 2].mean(1))
        contrast = last - first - _TOO_EARLY * np.maximum(early - first, 0)
        weights = np.maximum(contrast, 1e-3) ** _SHARPNESS
        weights /= weights.sum()
        return weights, float((weights * (last - first)).sum())

    def _hold_out(
        self, one: int, successes: np.ndarray, failures: np.ndarray, untried: bool
    ) -> tuple[float, float]:
        """The gain of one success by what the others teach, and the gain that they expect.

        For a sentence that is `untried`, the others are those of other sentences, if there are any.
        """
        others = [i for i in successes if untried and self.words[i] != self.words[one]]
        others = others or [i for i in successes if i != one]
        weights, expected = self._weights(np.array(others or [one]), failures)
        return _gain(weights, self.similarities[others, one]) if others else expected, expected


def _gain(weights: np.ndarray, similarities: np.ndarray) -> float:
    return float((weights * (similarities[:, -1] - similarities[:, 0])).sum())


def _interval(progress: np.ndarray) -> tuple[float, float]:
    """The typical progress of successes, and the lower end of an interval that predicts it."""
    count, typical = len(progress), max(float(np.median(progress)), 3 * _LEAST_PROGRESS)
    squares = ((progress - progress.mean()) ** 2).sum() + _SPREAD_WORTH * _SPREAD**2
    deviation = float(squares / (count - 1 + _SPREAD_WORTH)) ** 0.5
    return typical, max(min(typical, 1) - (2 + 3 / count) * deviation, -_LEAST_PROGRESS)


def _scene(action: Embedding) -> np.ndarray:
    return unit(action.scenes[0].appearance[0].mean(0))


def _amounts(action: Embedding) -> np.ndarray:
    scenes = action.scenes
    return np.max([[s.descriptors['motion'].max(), s.change.max()] for s in scenes], axis=0)


def _matches(patches: np.ndarray, action: Embedding) -> list[np.ndarray]:
    """For each camera, the cosines: (stages, patches, successes, candidates)."""
    return [
        np.tensordot(scene.stages, patches[:, camera], (2, 2))
        for camera, scene in enumerate(action.scenes)
    ]


def _best(matches: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([each.max(1) for each in matches], -1).transpose(1, 0, 2)


def _candidates(action: Embedding) -> np.ndarray:
    """The patches of each camera's last frame that are least like any in the earlier two."""
    chosen = []
    for scene in action.scenes:
        last = scene.appearance[1]
        first, early = (scene.stages[:2] @ last.T).max(1)
        known = first + _TOO_EARLY * np.maximum(early - first, 0)
        chosen.append(last[np.argsort(known)[:_CANDIDATES]])
    return np.array(chosen)


class GoalFitter:
    """Compares examples with one another, each pair once for all folds of a cross-validation."""

    def __init__(self, embeddings: Sequence[Embedding], failed: Sequence[bool]) -> None:
        self._embeddings, self._failed = embeddings, failed
        self._patches: dict[int, np.ndarray] = {}
        self._pairs: dict[tuple[int, int], np.ndarray] = {}

    def fit(self, words: Mapping[int, tuple[str, ...]]) -> tuple[Goal, list[int]]:
        """From the words of one form's examples. Also give the examples that it keeps."""
        kept = spread({row: (said, self._failed[row]) for row, said in words.items()}, _MOST_KEPT)
        kept.sort(key=self._failed.__getitem__)
        successes = [row for row in kept if not self._failed[row]]
        for row in set(successes) - set(self._patches):
            self._patches[row] = _candidates(self._embeddings[row])
        for row in kept:
            if new := [each for each in successes if (each, row) not in self._pairs]:
                patches = np.array([self._patches[each] for each in new])
                best = _best(_matches(patches, self._embeddings[row]))
                self._pairs.update(zip(((each, row) for each in new), best, strict=True))
        goal = Goal(
            tuple(words[row] for row in kept),
            np.array([_scene(self._embeddings[row]) for row in kept]),
            np.array([_amounts(self._embeddings[row]) for row in kept]),
            np.array([self._patches[row] for row in successes], np.float16),
            np.array([[self._pairs[each, row] for row in kept] for each in successes], np.float16),
        )
        return goal, kept
