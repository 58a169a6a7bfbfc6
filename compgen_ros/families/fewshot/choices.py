"""Stacked classifiers: weights are fitted to what experts say of examples that they left out."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from compgen_ros.families.fewshot.linear import GaussianProcess, fit_logit

Distances = Mapping[str, np.ndarray]
"""For each descriptor, the squared distances from some actions to all examples."""
CUE_SPREAD = 1.5
"""The standard deviation of the prior on a cue's weight."""
_SHARED_TRUST = 20, 1
"""The mean and deviation of the prior on the experts' weight where evidence is shared. It is firm,
since leaving out a class's only example makes any expert seem to vote against it."""


@dataclass(frozen=True)
class Choice:
    """Chooses among alternatives: the forms, a role's words, or success and failure.

    It weighs what the pictures say, what the joints say, and any cues of each alternative.
    """

    experts: tuple[GaussianProcess, ...]
    """One for the pictures and, if the model has joints, one for those."""
    counts: np.ndarray
    """How often each alternative was taught."""
    weights: np.ndarray

    def without(self, names: Collection[str], distances: Distances) -> Choice:
        """Fit its experts again, blind to some descriptors."""
        experts = tuple(expert.without(names, distances) for expert in self.experts)
        return dataclasses.replace(self, experts=experts)

    def scores(self, distances: Distances, cues: np.ndarray | None = None) -> np.ndarray:
        """The logit of each alternative for one action."""
        votes = [expert.predict(distances)[0] for expert in self.experts]
        columns = np.stack([*votes, np.log1p(self.counts)], -1)
        return (columns if cues is None else np.hstack([columns, cues])) @ self.weights


def fit_choice(
    distances: Distances,
    rows: np.ndarray,
    chosen: np.ndarray,
    allowed: np.ndarray,
    cues: tuple[np.ndarray, np.ndarray] | None = None,
    similarities: np.ndarray | None = None,
) -> Choice:
    """Among forms or words. `cues` come with the weights to expect of them.

    With `similarities` among the alternatives, an example also speaks for those like its own.
    """
    indicators = np.eye(allowed.shape[1])[chosen]
    experts, counts, columns = _consult(distances, rows, indicators, similarities)
    values, prior = cues or (np.zeros((*allowed.shape, 0)), np.zeros(0))
    trust, doubt = (2 if cues else 4, 5) if similarities is None else _SHARED_TRUST
    centre = np.array([*[trust / len(experts)] * len(experts), 0, *prior])
    spread = np.array([*[doubt] * len(experts), 0.5, *[CUE_SPREAD] * len(prior)])
    weights = fit_logit(np.concatenate([columns, values], -1), allowed, chosen, centre, spread)
    return Choice(experts, counts, weights)


def fit_outcome(
    distances: Distances, rows: np.ndarray, failed: np.ndarray, cues: np.ndarray
) -> Choice:
    """Between success and failure, from each one's log odds by the goal and a constant.

    No evidence gets a negative weight. An expert that knows nothing seems to deserve one, since
    leaving an example out makes its own outcome rarer.
    """
    experts, counts, columns = _consult(distances, rows, np.eye(2)[failed])
    expert, count, goal, constant = (0.5, 1, 0), (0, 1e-3, 0), (1, 0.4, 0.3), (0, 1, -np.inf)
    centre, spread, least = np.transpose([*[expert] * len(experts), count, goal, constant])
    columns, either = np.concatenate([columns, cues], -1), np.ones((len(rows), 2), bool)
    return Choice(experts, counts, fit_logit(columns, either, failed, centre, spread, least))


def _consult(
    distances: Distances, rows: np.ndarray, targets: np.ndarray, shared: np.ndarray | None = None
) -> tuple[tuple[GaussianProcess, ...], np.ndarray, np.ndarray]:
    """The experts, each alternative's count, and the columns that `Choice.scores` begins with."""
    groups = [
        {name: each for name, each in distances.items() if name.startswith(origin)}
        for origin in ('camera', 'joints')
    ]
    counts = targets.sum(0)
    if shared is not None:  # centred, or an alternative that is a little like all would win
        targets = (targets - targets.mean(0)) @ shared
    fits = (GaussianProcess.fit(g, rows, targets, shared is not None) for g in groups if g)
    experts, votes = zip(*fits, strict=True)
    return experts, counts, np.stack([*votes, np.broadcast_to(np.log1p(counts), targets.shape)], -1)
