"""From logits to a sentence and its confidence."""

from dataclasses import dataclass

import numpy as np

from compgen_ros.language.vocabulary import NOTHING, Vocabulary


@dataclass(frozen=True)
class Reading:
    sentence: str
    confidence: float
    """The probability that the whole sentence, or `nothing`, is right."""
    slot_confidences: dict[str, float]


def probabilities(vocabulary: Vocabulary, logits: np.ndarray) -> list[np.ndarray]:
    """Split logits (..., words + 1) into each slot's distribution, then (something, nothing)."""
    bounds = np.cumsum([len(slot.words) for slot in vocabulary.slots])
    *groups, nothing = np.split(logits.astype(np.float64), bounds, axis=-1)
    groups.append(np.concatenate([np.zeros_like(nothing), nothing], axis=-1))
    odds = [np.exp(group - group.max(-1, keepdims=True)) for group in groups]
    return [odd / odd.sum(-1, keepdims=True) for odd in odds]


def read_logits(vocabulary: Vocabulary, logits: np.ndarray) -> Reading:
    *slots, (something, nothing) = probabilities(vocabulary, logits)
    if nothing > something:
        return Reading(NOTHING, float(nothing), {})
    best = {slot.name: float(p.max()) for slot, p in zip(vocabulary.slots, slots, strict=True)}
    sentence = vocabulary.sentence(tuple(int(p.argmax()) for p in slots))
    return Reading(sentence, float(something * np.prod(list(best.values()))), best)
