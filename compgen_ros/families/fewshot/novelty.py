"""Tells an action that is unlike every example."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.families.fewshot.embedding import Embedding
from compgen_ros.families.fewshot.linear import unit

_ASKED, _KEPT = 8, 32
"""Of the patches that changed most in each of two frames: those looked up, and those remembered."""
_MOST_EXAMPLES = 400


@dataclass(frozen=True)
class Novelty:
    """Remembers what changed in the examples, as the encoder saw it."""

    patches: tuple[np.ndarray, ...]
    """For each camera, int8 (patches, channels)."""
    limit: float

    @classmethod
    def fit(cls, embeddings: Sequence[Embedding]) -> Novelty:
        """The limit lies well above what the examples score against one another."""
        embeddings = embeddings[:: 1 + len(embeddings) // _MOST_EXAMPLES]
        cameras = range(len(embeddings[0].scenes))
        banks = [np.vstack([_changed(p, c, _KEPT)[0] for p in embeddings]) for c in cameras]
        owners = np.arange(len(banks[0])) // (len(banks[0]) // len(embeddings))
        vectors = list(map(unit, banks))
        scores = [_score(each, vectors, owners != number) for number, each in enumerate(embeddings)]
        return cls(tuple(banks), 1.8 * float(np.quantile(scores, 0.9)))

    def score(self, embedding: Embedding) -> float:
        """Over 1 if the action is unlike every example."""
        return _score(embedding, list(map(unit, self.patches)), slice(None)) / self.limit


def _changed(embedding: Embedding, camera: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    cues, ends = embedding.scenes[camera].cues, embedding.features.cameras[camera].ends
    change = cues[..., 3] * cues[..., 2]
    most = np.arange(2)[:, None], np.argsort(-change)[:, :count]
    return np.vstack(list(ends.reshape(2, -1, ends.shape[-1])[most])), change[most].ravel()


def _score(embedding: Embedding, banks: Sequence[np.ndarray], among: np.ndarray | slice) -> float:
    scores = []
    for camera, bank in enumerate(banks):
        patches, weights = _changed(embedding, camera, _ASKED)
        unlike = 1 - (unit(patches) @ bank.T)[:, among].max(1)
        scores.append(np.average(unlike, weights=weights + 1e-9))
    return float(np.mean(scores)) + 1e-3
