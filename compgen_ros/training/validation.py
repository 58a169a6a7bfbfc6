"""Scores a network on validation clips, and calibrates its confidence there."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from compgen_ros.core.proportions import Proportion
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.model.logits import probabilities


@dataclass(frozen=True)
class Validation:
    """A network's logits for some clips, beside their true words."""

    vocabulary: Vocabulary
    logits: np.ndarray
    words: np.ndarray
    """(clips, slots), with -1 throughout for an idle motion."""
    failed: np.ndarray
    offset: float = 0.0
    """What has been added to the logit of `nothing`."""

    def said(self) -> np.ndarray:
        """Like `words`, with a last column that is 1 for a failure."""
        *slots, nothing, failure = probabilities(self.vocabulary, self.logits)
        failed = (nothing[:, 1:] > 0.5) & (failure[:, 1:] > 0.5)
        idle = (nothing[:, 1:] > 0.5) & ~failed
        said = np.stack([slot.argmax(1) for slot in slots], 1)
        return np.hstack([np.where(idle, -1, said), failed])

    def right(self) -> np.ndarray:
        """Whether each word is right, and has the right outcome, (clips, slots)."""
        said = self.said()
        return (said[:, :-1] == self.words) & (said[:, -1] == self.failed)[:, None]

    @property
    def _nothing(self) -> np.ndarray:
        return (self.words[:, 0] < 0) | self.failed

    @property
    def word_accuracy(self) -> float:
        """The fraction of words that are right."""
        return float(self.right().mean())

    @property
    def sentence_accuracy(self) -> float:
        """The fraction of sentences that are right."""
        return float(self.right().all(1).mean())

    def __str__(self) -> str:
        """Sentences and outcomes apart, each beside what saying always the same would score."""
        *slots, nothing, _ = probabilities(self.vocabulary, self.logits)
        named = self.words[:, 0] >= 0
        right = (np.stack([slot.argmax(1) for slot in slots], 1) == self.words).all(1)[named]
        outcomes = (nothing[:, 1] > 0.5) == self._nothing
        lines = [
            f'- {name} right: {Proportion.of(hits.tolist())}. Always the commonest: '
            f'{max(Counter(truths).values()) / len(hits):.1%}.'
            for name, hits, truths in (
                ('Sentences', right, map(tuple, self.words[named])),
                ('Outcomes', outcomes, self._nothing),
            )
            if len(hits)
        ]
        if not self.failed.any():
            lines.append('- None is a named failure, so this does not show how many it catches.')
        return '\n'.join(lines)

    def balanced(self) -> Validation:
        """With the offset under which its calls of `nothing` are most likely, held weakly near 0.

        A network that trains on few frames learns that a lack of contact proves little.
        """
        sign, column = np.where(self._nothing, -1, 1), sum(self.vocabulary.sizes)

        def negative_log_likelihood(offset: float) -> float:
            return float(
                np.logaddexp(0, sign * (self.logits[:, column] + offset)).sum() + offset**2 / 8
            )

        offset = float(min(np.linspace(-5, 5, 101), key=negative_log_likelihood))
        logits = self.logits.copy()
        logits[:, column] += offset
        return replace(self, logits=logits, offset=self.offset + offset)

    def temperature(self) -> float:
        """The divisor of the logits under which the true sentences are most likely.

        A weak pull toward 1 keeps a small, flawless validation set from asking for certainty.
        """
        idle, rows = self.words[:, 0] < 0, np.arange(len(self.words))

        def negative_log_likelihood(temperature: float) -> float:
            *slots, nothing, failure = probabilities(self.vocabulary, self.logits / temperature)
            words = [p[rows, word][~idle] for p, word in zip(slots, self.words.T, strict=True)]
            kinds = failure[rows, self.failed.astype(int)][self._nothing]
            likelihoods = np.concatenate([nothing[rows, self._nothing.astype(int)], kinds, *words])
            return float(-np.log(likelihoods + 1e-12).sum() + 5 * np.log(temperature) ** 2)

        return round(float(min(np.geomspace(0.25, 8, 61), key=negative_log_likelihood)), 3)

    def unlearned_slots(self) -> list[str]:
        """Slots that are hardly better than always saying their commonest word."""
        handled = ~self._nothing
        if not handled.any():
            return []
        names = []
        columns = zip(self.right()[handled].T, self.words[handled].T, strict=True)
        for slot, (right, words) in zip(self.vocabulary.roles, columns, strict=True):
            chance = np.bincount(words).max() / len(words)
            if right.mean() < chance + (1 - chance) / 3:
                names.append(f'{slot} ({right.mean():.0%}; guessing gives {chance:.0%})')
        return names
