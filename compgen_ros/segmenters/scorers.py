"""From each tick's features to how near it is to a boundary, and how likely it is idle."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

_LEVELS = 4  # that are descended between checks for the leaves


@dataclass(frozen=True, eq=False)
class Forest:
    """Regression trees, as arrays over all their nodes. A leaf is both of its own children."""

    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray
    roots: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Both scores of each row, from 0 to 1."""
        feature, children = self._indices
        nodes = np.tile(self.roots, len(rows))
        starts = np.repeat(np.arange(len(rows)) * rows.shape[1], len(self.roots))
        while (children[2 * nodes] != nodes).any():
            for _ in range(_LEVELS):
                right = rows.take(starts + feature[nodes]) > self.threshold[nodes]
                nodes = children[2 * nodes + right]
        return np.asarray(self.value[nodes].reshape(len(rows), -1, 2).mean(axis=1, dtype=float))

    @functools.cached_property
    def _indices(self) -> tuple[np.ndarray, np.ndarray]:
        """NumPy would convert narrower indices at every use."""
        return self.feature.astype(np.intp), self.children.astype(np.intp).ravel()


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Two hidden layers. Each matrix is (inputs + 1, outputs), and its last row is the bias."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Both scores of each row, from 0 to 1."""
        for layer in self.first, self.second:
            rows = np.maximum(rows @ layer[:-1] + layer[-1], 0)
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * (rows @ self.last[:-1] + self.last[-1])))


SCORERS: dict[str, type[Forest | Perceptron]] = {'forest': Forest, 'perceptron': Perceptron}
