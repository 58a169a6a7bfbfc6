"""Tells an action that is unlike every example, by the patches that changed most in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compgen_ros.families.fewshot.embedding import Embedding
from compgen_ros.families.fewshot.features import quantise, spread
from compgen_ros.families.fewshot.linear import sigmoid, unit

_ASKED, _KEPT = 8, 32
"""Of the patches that changed most in each of two frames: those looked up, and those remembered."""
_MOST_CHANGES, _MOST_STARTS, _MOST_TRIED = 400, 80, 40
"""Examples: whose changes are kept, whose first frames are, and from which the limits are set."""
_LEAST_USUAL, _MARGIN = 0.2, 1.4
_SOFTNESS = 0.07


@dataclass(frozen=True)
class Novelty:
    """Remembers what changed in the examples, and how their scenes began.

    A success must look familiar at both ends. A failure may end anyhow, so only its start counts.
    """

    changes: tuple[np.ndarray, ...]
    """For each camera, int8 (examples, patches, channels)."""
    starts: tuple[np.ndarray, ...]
    """Likewise, with every patch of some first frames."""
    limits: tuple[float, ...]
    """The cosine distances at which the start and the whole are as likely new as not."""
    whitened: bool = True
    """False in format 1, whose patches are as the encoder gave them, and whose limit is sharp."""

    @classmethod
    def fit(cls, embeddings: Sequence[Embedding], sentences: Mapping[int, str]) -> Novelty:
        """The limits lie above what an example scores when another has its sentence."""
        changed, started = spread(sentences, _MOST_CHANGES), spread(sentences, _MOST_STARTS)
        cameras = range(len(embeddings[0].scenes))
        changes = ([_changed(embeddings[row], c, _KEPT)[0] for row in changed] for c in cameras)
        starts = ([embeddings[row].scenes[c].appearance[0] for row in started] for c in cameras)
        banks = [tuple(quantise(np.array(each)) for each in bank) for bank in (changes, starts)]
        memory, counts = cls(banks[0], banks[1], ()), Counter(sentences.values())
        repeated = {row: said for row, said in sentences.items() if counts[said] > 1}
        distances = [
            memory._distances(
                embeddings[row], np.not_equal(changed, row), np.not_equal(started, row)
            )
            for row in spread(repeated, _MOST_TRIED)
        ]
        usual, large = np.quantile(distances or [np.zeros(2)], [0.5, 0.9], axis=0)
        limits = np.maximum(_MARGIN * np.maximum(usual, _LEAST_USUAL), _MARGIN**0.5 * large)
        return cls(memory.changes, memory.starts, tuple(map(float, limits)))

    def familiarity(self, embedding: Embedding, allowance: float = 1) -> tuple[float, float]:
        """The probabilities that the start, and that the whole action, are of a taught kind."""
        excess = self._distances(embedding) / (allowance * np.array(self.limits)) - 1
        if not self.whitened:
            return float(excess[0] <= 0), float(excess[1] <= 0)
        return float(sigmoid(-excess[0] / _SOFTNESS)), float(sigmoid(-excess.max() / _SOFTNESS))

    def _distances(
        self,
        embedding: Embedding,
        changed: np.ndarray | slice = slice(None),
        started: np.ndarray | slice = slice(None),
    ) -> np.ndarray:
        distances = []
        for camera, (changes, starts) in enumerate(self._banks):
            patches, weights = _changed(embedding, camera, _ASKED, self.whitened)
            patches = unit(patches)
            nearest = (patches @ changes).max(2)[changed].max(0)
            before = (patches[:_ASKED] @ starts).max(2)[started].max(0, initial=0)
            start = np.average(np.maximum(nearest[:_ASKED], before), weights=weights[:_ASKED])
            distances.append([1 - start, 1 - np.average(nearest, weights=weights)])
        return np.mean(distances, 0)

    @cached_property
    def _banks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        banks = (
            [unit(each).swapaxes(1, 2).copy() for each in kind]
            for kind in (self.changes, self.starts)
        )
        return list(zip(*banks, strict=True))


def _changed(
    embedding: Embedding, camera: int, count: int, whitened: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Those of the first frame and then those of the last, with how much each changed."""
    scene, ends = embedding.scenes[camera], embedding.features.cameras[camera].ends
    patches = scene.appearance if whitened else ends.reshape(2, -1, ends.shape[-1])
    most = np.arange(2)[:, None], np.argsort(-scene.change)[:, :count]
    return np.vstack(list(patches[most])), scene.change[most].ravel() + 1e-9
