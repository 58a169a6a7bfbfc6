"""Small linear models: whitening, Gaussian process regression, the conditional logit.

Using one takes only NumPy. Fitting imports scikit-learn or SciPy, which a node starts without.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

_STEPS = 12
_RELEVANCE, _NOISE = 0.3, 0.03
"""The medians of the priors: of all descriptors' relevance together, and of the noise."""
_SHARED_RELEVANCE, _SHARED_NOISE = 0.7, 0.2
"""Fixed for classes that share evidence. Most have one example, and the marginal likelihood would
have no example be like any other."""


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length 1, as float32."""
    vectors = vectors.astype(np.float32, copy=False)
    return vectors / np.sqrt(np.einsum('...i,...i->...', vectors, vectors) + 1e-12)[..., None]


def flattened(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each as one float32 vector, which is how descriptors are compared and stored."""
    return {name: each.ravel().astype(np.float32) for name, each in arrays.items()}


def softmax(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    """Probabilities from logits."""
    weights = np.exp(np.maximum(scores - scores.max(axis, keepdims=True), -60))
    return weights / weights.sum(axis, keepdims=True)


def sigmoid(scores: np.ndarray | float) -> np.ndarray:
    """The logistic function."""
    return 0.5 + 0.5 * np.tanh(np.asarray(scores) / 2)


def log_odds(probability: float) -> float:
    """The inverse of `sigmoid`, from about -9 to 7."""
    return float(np.log((probability + 1e-4) / (1 - probability + 1e-3)))


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, 1 from `high`, and linear between."""
    return np.clip((values - low) / (high - low), 0, 1)


@dataclass(frozen=True)
class Pca:
    """The principal components of some vectors, strongest first."""

    mean: np.ndarray
    axes: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, count: int) -> Pca:
        """Keep at most `count` components of (vectors, channels)."""
        from sklearn.decomposition import PCA

        pca = PCA(min(count, *vectors.shape), svd_solver='covariance_eigh').fit(vectors)
        return cls(pca.mean_, pca.components_.T.copy(), pca.explained_variance_.clip(1e-9))

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """The coordinates along the components."""
        flat = vectors.reshape(-1, vectors.shape[-1]) @ self.axes - self.mean @ self.axes
        return flat.reshape(*vectors.shape[:-1], -1)

    def whiten(self, coordinates: np.ndarray) -> np.ndarray:
        """Even out the components, short of raising the weakest to noise. Gives unit vectors."""
        return unit(coordinates / np.sqrt(self.variances + 0.3 * self.variances.mean()))


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between the rows of two matrices."""
    centre = b.mean(0)
    a, b = a - centre, b - centre
    return np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0)


@dataclass(frozen=True)
class GaussianProcess:
    """Regresses class indicators on descriptors, with one length scale for each descriptor.

    It works on squared distances to the training examples, so that all questions share those.
    """

    examples: np.ndarray
    """The indices of the examples that it learned from."""
    targets: np.ndarray
    relevance: dict[str, float]
    """Each descriptor's inverse squared length scale."""
    coefficients: np.ndarray

    @classmethod
    def fit(
        cls,
        distances: Mapping[str, np.ndarray],
        examples: np.ndarray,
        targets: np.ndarray,
        shared: bool = False,
    ) -> tuple[GaussianProcess, np.ndarray]:
        """Also give what it predicts for each example when that one is left out.

        `shared` says that the targets are no indicators, but centred similarities.
        """
        stack = np.stack([each[np.ix_(examples, examples)] for each in distances.values()])
        scales = stack.mean((1, 2))
        scales[scales < 1e-9] = np.inf
        stack /= scales[:, None, None]
        few = np.linspace(0, len(examples) - 1, min(len(examples), 200)).astype(int)
        if shared:
            weights, noise = np.full(len(stack), _SHARED_RELEVANCE / len(stack)), _SHARED_NOISE
        else:
            used = targets[few][:, targets.any(0)]
            weights, noise = _maximise_evidence(stack[:, few][:, :, few], used)
        inverse = _inverse(np.exp(-np.tensordot(weights, stack, 1)), noise)
        coefficients = inverse @ targets
        relevance = dict(zip(distances, map(float, weights / scales), strict=True))
        left_out = targets - coefficients / inverse.diagonal()[:, None]
        return cls(examples, targets, relevance, coefficients), left_out

    def without(
        self, names: Collection[str], distances: Mapping[str, np.ndarray]
    ) -> GaussianProcess:
        """Fit it again, blind to some descriptors. `distances` are those among the examples."""
        kept = {name: distances[name] * (name not in names) for name in self.relevance}
        if any(name not in names for name in kept):
            kept = {name: each for name, each in kept.items() if name not in names}
        return self.fit(kept, self.examples, self.targets, shared=self.targets.min() < 0)[0]

    def predict(self, distances: Mapping[str, np.ndarray]) -> np.ndarray:
        """From distances (actions, all examples), give scores (actions, classes)."""
        total = sum(weight * distances[name] for name, weight in self.relevance.items())
        return (np.exp(-np.asarray(total, float)[:, self.examples]) + 1) @ self.coefficients


def _inverse(kernel: np.ndarray, noise: float) -> np.ndarray:
    return np.linalg.inv(kernel + 1 + noise * np.eye(len(kernel)))


def _maximise_evidence(stack: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """The relevances and the noise with the best marginal likelihood, under log-normal priors."""
    from scipy.optimize import minimize

    start = np.log([*[_RELEVANCE / len(stack)] * len(stack), _NOISE])
    flat = stack.reshape(len(stack), -1)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights, noise = np.exp(logs[:-1]), np.exp(logs[-1])
        kernel = np.exp(-(weights.astype(np.float32) @ flat)).reshape(stack.shape[1:])
        inverse = _inverse(kernel.astype(float), noise)
        solved = inverse @ targets
        amplitude = (solved * targets).mean() + 1e-9
        volume = -np.linalg.slogdet(inverse)[1]
        evidence = -(targets.size * np.log(amplitude) + targets.shape[1] * volume) / 2
        slope = (solved @ solved.T / amplitude - targets.shape[1] * inverse) / 2
        by_weight = -weights * (flat @ (slope * kernel).astype(np.float32).ravel())
        away = logs - start
        return away @ away / 2 - evidence, away - np.append(by_weight, noise * slope.trace())

    bounds = np.stack([start - 8, start + 8], 1)
    options = {'maxfun': _STEPS, 'ftol': 1e-3}
    logs = minimize(loss, start, jac=True, method='L-BFGS-B', bounds=bounds, options=options).x
    return np.exp(logs[:-1]), float(np.exp(logs[-1]))


def fit_logit(
    cues: np.ndarray,
    allowed: np.ndarray,
    chosen: np.ndarray,
    prior: np.ndarray,
    spread: np.ndarray,
    least: np.ndarray | float = -np.inf,
) -> np.ndarray:
    """Weights for choosing among alternatives by their cues, (choices, alternatives, cues).

    This is a conditional logit. Each weight has a normal prior, and may have a lower bound.
    """
    from scipy.optimize import minimize

    cues, rows = cues * spread.astype(float), np.arange(len(chosen))
    mask, centre = np.where(allowed, 0, -1e9), prior / spread

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities, away = softmax(cues @ weights + mask), weights - centre
        expected = np.tensordot(probabilities, cues)
        value = away @ away / 2 - np.log(probabilities[rows, chosen]).sum()
        return value, expected - cues[rows, chosen].sum(0) + away

    start, bounds = np.zeros(len(prior)), [(low, None) for low in least / spread]
    found = minimize(loss, start, jac=True, method='L-BFGS-B', bounds=bounds, tol=1e-6)
    return found.x * spread
