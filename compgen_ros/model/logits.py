"""From the logits of a slot network to probabilities, and when those suffice."""

from collections.abc import Sequence

import numpy as np

from compgen_ros.language.vocabulary import Vocabulary


def probabilities(vocabulary: Vocabulary, logits: np.ndarray) -> list[np.ndarray]:
    """Split logits (..., words + 1 or 2) into each slot's distribution, and then two more.

    Those are (success, nothing) and, given nothing, (idle, failed). A network without the last
    logit never says `failed`.
    """
    *groups, rest = np.split(logits.astype(np.float64), np.cumsum(vocabulary.sizes), axis=-1)
    nothing = rest[..., :1]
    failed = rest[..., 1:] if rest.shape[-1] > 1 else np.full_like(nothing, -np.inf)
    groups += [np.concatenate([np.zeros_like(each), each], axis=-1) for each in (nothing, failed)]
    odds = [np.exp(group - group.max(-1, keepdims=True)) for group in groups]
    return [odd / odd.sum(-1, keepdims=True) for odd in odds]


def confidence(decoded: Sequence[np.ndarray]) -> np.ndarray:
    """The probability of the likeliest answer, from what `probabilities` gives."""
    *slots, outcome, kind = decoded
    words = np.prod([slot.max(-1) for slot in slots], 0)
    attempted = np.maximum(outcome[..., 0], outcome[..., 1] * kind[..., 1])
    return np.maximum(attempted * words, outcome[..., 1] * kind[..., 0])


def frame_counts(most: int) -> list[int]:
    """How many frames a network sees, one try after another, while it is unsure."""
    return [*(2**n for n in range(2, (most - 1).bit_length())), most]
