"""Scores a network on validation clips, and calibrates its confidence there."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch

from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.model.focus import FocusNetwork
from compgen_ros.model.reading import probabilities
from compgen_ros.model.weights import Network
from compgen_ros.training.batches import Dataset

_FRAME_COUNTS = (6, 10, 16)
_MOST_CHANGED = 0.003


@dataclass(frozen=True)
class Validation:
    vocabulary: Vocabulary
    logits: np.ndarray
    words: np.ndarray
    offset: float = 0.0
    """What has been added to the logit of `nothing`."""

    def said(self) -> np.ndarray:
        """(clips, slots), with -1 throughout for `nothing`."""
        *slots, idle = probabilities(self.vocabulary, self.logits)
        said = np.stack([slot.argmax(1) for slot in slots], 1)
        return np.where(idle[:, 1:] > 0.5, -1, said)

    def right(self) -> np.ndarray:
        return self.said() == self.words

    @property
    def word_accuracy(self) -> float:
        return float(self.right().mean())

    @property
    def sentence_accuracy(self) -> float:
        return float(self.right().all(1).mean())

    def balanced(self) -> Validation:
        """With the offset under which its calls of `nothing` are most likely, held weakly near 0.

        In training, `focus` sees so few frames that a lack of contact proves less than in use.
        """
        sign = np.where(self.words[:, 0] < 0, -1, 1)

        def surprise(offset: float) -> float:
            return float(
                np.logaddexp(0, sign * (self.logits[:, -1] + offset)).sum() + offset**2 / 8
            )

        offset = float(min(np.linspace(-5, 5, 101), key=surprise))
        logits = self.logits.copy()
        logits[:, -1] += offset
        return replace(self, logits=logits, offset=self.offset + offset)

    def temperature(self) -> float:
        """The divisor of the logits under which the true sentences are most likely.

        A weak pull toward 1 keeps a small, flawless validation set from asking for certainty.
        """
        idle, rows = self.words[:, 0] < 0, np.arange(len(self.words))

        def surprise(temperature: float) -> float:
            *slots, nothing = probabilities(self.vocabulary, self.logits / temperature)
            words = [p[rows, word][~idle] for p, word in zip(slots, self.words.T, strict=True)]
            chances = np.concatenate([nothing[rows, idle.astype(int)], *words])
            return float(-np.log(chances + 1e-12).sum() + 5 * np.log(temperature) ** 2)

        return round(float(min(np.geomspace(0.25, 8, 61), key=surprise)), 3)

    def unlearned_slots(self) -> list[str]:
        """Slots that are hardly better than always saying their commonest word."""
        handled = self.words[:, 0] >= 0
        if not handled.any():
            return []
        names = []
        columns = zip(self.right()[handled].T, self.words[handled].T, strict=True)
        for slot, (right, words) in zip(self.vocabulary.slots, columns, strict=True):
            chance = np.bincount(words).max() / len(words)
            if right.mean() < chance + (1 - chance) / 3:
                names.append(f'{slot.name} ({right.mean():.0%}; guessing gives {chance:.0%})')
        return names


@torch.no_grad()
def validate(
    network: Network, data: Dataset, vocabulary: Vocabulary, device: torch.device
) -> Validation:
    network.eval()
    groups = torch.arange(len(data)).split(4)
    batches = (data.batch(group.tolist(), network, device) for group in groups)
    logits = [network(*batch)[1].cpu() for batch in batches]
    return Validation(vocabulary, torch.cat(logits).numpy(), data.words.numpy())


@torch.no_grad()
def fit_for_use(
    network: FocusNetwork, data: Dataset, vocabulary: Vocabulary, device: torch.device
) -> Validation:
    """Let it see the fewest frames with which it says nearly always what it says with all.

    Balance its `nothing` for that many, and return its validation as it then is.
    """

    def with_frames(frames: int) -> Validation:
        network.settings = replace(network.settings, frames=frames)
        return validate(network, data, vocabulary, device).balanced()

    with_all = with_frames(0)
    for frames in _FRAME_COUNTS:
        result = with_frames(frames)
        if (result.said() != with_all.said()).any(1).mean() <= _MOST_CHANGED:
            break
    else:
        network.settings, result = replace(network.settings, frames=0), with_all
    network.words.bias[-1] += result.offset
    return result
