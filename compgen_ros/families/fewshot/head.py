"""The head: from the scenes and joints of an action to its likeliest sentence and outcome."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.core.action import NOTHING
from compgen_ros.families.fewshot.detectors import Detections, Detector, describe_handled
from compgen_ros.families.fewshot.linear import GaussianProcess, softmax, squared_distances
from compgen_ros.families.fewshot.scenes import Scene
from compgen_ros.language.forms import Form
from compgen_ros.language.vocabulary import Vocabulary

Distances = Mapping[str, np.ndarray]
"""For each descriptor, the squared distances from some actions to all examples."""
_Filling = dict[int, tuple[int, float]]
"""By the place of each variable in its form, a word's index in its category and probability."""
_BEAM = 8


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


@dataclass(frozen=True)
class Category:
    """What is known of the words that can stand in one another's place."""

    detectors: tuple[Detector, ...]
    """One for each camera."""
    handled: np.ndarray
    """Weighs a word's cues into the logit that its thing was the one handled."""
    roles: tuple[Choice, ...]
    """First for the handled thing, then for a form's further variables of this category."""


@dataclass(frozen=True)
class Reading:
    """The head's answer."""

    sentence: str
    failed: bool
    probability: float
    """That both are right, before calibration."""
    roles: dict[str, float]
    """The probability of the word in each role."""
    attention: np.ndarray
    """Where it looked with the first camera: (2, patches), for the first frame and the last."""
    success: float = 0.0
    """The probability that what the sentence says was done, and not just attempted."""


def word_cues(detections: Sequence[Detections], beside: int | None = None) -> np.ndarray:
    """Each word's cues from all cameras: as the handled thing, or as seen `beside` that."""
    return np.hstack(
        [each.cues if beside is None else each.relations[beside] for each in detections]
    )


def handled_descriptors(
    name: str, scenes: Sequence[Scene], detections: Sequence[Detections], weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Describe, from each camera, the thing of the category `name` that seems to be handled."""
    probabilities = softmax(word_cues(detections) @ weights)
    return {
        f'camera {camera}: {name}: {key}': vector
        for camera, (scene, detected) in enumerate(zip(scenes, detections, strict=True))
        for key, vector in describe_handled(scene, detected, probabilities).items()
    }


@dataclass(frozen=True)
class Head:
    """All that was learned from the labels."""

    descriptors: dict[str, np.ndarray]
    """Those of the handled thing in each example."""
    forms: Choice
    """Its last alternative is an idle motion."""
    categories: dict[str, Category]
    ranks: dict[str, tuple[int, ...]]
    """For the variables of each form that was taught, the index into their category's roles."""
    failure: Choice | None

    def without(self, names: Collection[str], known: Distances) -> Head:
        """A head that is blind to some descriptors. `known` has distances among the examples."""
        distances = {**known, **{n: squared_distances(v, v) for n, v in self.descriptors.items()}}
        categories = {
            name: dataclasses.replace(c, roles=tuple(r.without(names, distances) for r in c.roles))
            for name, c in self.categories.items()
        }
        forms = self.forms.without(names, distances)
        failure = self.failure and self.failure.without(names, distances)
        return Head(self.descriptors, forms, categories, self.ranks, failure)

    def read(self, vocabulary: Vocabulary, scenes: Sequence[Scene], known: Distances) -> Reading:
        """Find the likeliest sentence that the forms allow.

        `known` has the descriptors that need no labels.
        """
        distances, detections = dict(known), {}
        for name, category in self.categories.items():
            detections[name] = list(map(Detector.detect, category.detectors, scenes))
            described = handled_descriptors(name, scenes, detections[name], category.handled)
            for key, vector in described.items():
                distances[key] = squared_distances(vector[None], self.descriptors[key])
        forms = softmax(np.where(self.forms.counts, self.forms.scores(distances), -1e9))
        failure = softmax(self.failure.scores(distances))[1] if self.failure else 0.0
        best, most = Reading(NOTHING, False, float(forms[-1]), {}, scenes[0].moved), forms[-1]
        for index in np.argsort(-forms[:-1]):
            if forms[index] <= most:
                break
            form = vocabulary.forms[index]
            filling = self._fill(vocabulary, form, detections, distances)
            if (probability := forms[index] * _probability(filling)) <= most:
                continue
            chosen = [(v, *filling[place]) for place, v in enumerate(form.variables)]
            maps = [detections[v.category][0].maps[:, word] for v, word, _ in chosen]
            most, best = (
                probability,
                Reading(
                    form.fill([vocabulary.categories[v.category][word] for v, word, _ in chosen]),
                    bool(failure > 0.5),
                    float(probability * max(failure, 1 - failure)),
                    {variable.role: each for variable, _, each in chosen},
                    np.sum(maps, 0) if maps else scenes[0].moved,
                    float(1 - failure),
                ),
            )
        return best

    def _fill(
        self,
        vocabulary: Vocabulary,
        form: Form,
        detections: Mapping[str, Sequence[Detections]],
        distances: Distances,
    ) -> _Filling:
        """Search for a form's likeliest words. The handled thing comes first, as others need it."""
        ranks = self.ranks[str(form)]
        beam: list[_Filling] = [{}]
        for place in sorted(range(len(ranks)), key=ranks.__getitem__):
            name, longer = form.variables[place].category, []
            role = self.categories[name].roles[ranks[place]]
            for filling in beam:
                taken = [w for at, (w, _) in filling.items() if form.variables[at].category == name]
                allowed = np.isin(vocabulary.categories[name], form.variables[place].words)
                allowed[taken] &= form.repeats
                cues = word_cues(detections[name], taken[0] if taken else None)
                probabilities = softmax(np.where(allowed, role.scores(distances, cues), -1e9))
                for word in np.flatnonzero(allowed):
                    longer.append({**filling, place: (int(word), float(probabilities[word]))})
            beam = sorted(longer, key=_probability, reverse=True)[:_BEAM]
        return beam[0]


def _probability(filling: _Filling) -> float:
    return math.prod(probability for _, probability in filling.values())
