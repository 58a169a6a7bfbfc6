"""The head: from the scenes and joints of an action to its likeliest sentence and outcome."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.core.action import NOTHING
from compgen_ros.families.fewshot.choices import Choice, Distances
from compgen_ros.families.fewshot.detectors import Detections, Detector
from compgen_ros.families.fewshot.embedding import Embedding
from compgen_ros.families.fewshot.goals import Goal, Progress
from compgen_ros.families.fewshot.linear import log_odds, sigmoid, softmax, squared_distances
from compgen_ros.families.fewshot.scenes import Scene
from compgen_ros.language.forms import Form
from compgen_ros.language.vocabulary import Vocabulary

_Filling = dict[int, tuple[int, float]]
"""By the place of each variable in its form, a word's index in its category and probability."""
_BEAM = 8
_TAUGHT, _SURE, _SHORTFALL = 0.7, 4, 7
"""In the log odds that a thing was taught: the prior, the most that a sure word adds, and what
goes if the word does not match at all."""


@dataclass(frozen=True)
class Category:
    """What is known of the words that can stand in one another's place."""

    detectors: tuple[Detector, ...]
    """One for each camera."""
    handled: np.ndarray
    """Weighs a word's cues into the logit that its thing was the one handled."""
    roles: tuple[Choice, ...]
    """First for the handled thing, then for a form's further variables of this category."""

    def describe(
        self, name: str, scenes: Sequence[Scene], detections: Sequence[Detections]
    ) -> dict[str, np.ndarray]:
        """The descriptors, from each camera, of the thing that seems to be handled."""
        probabilities = softmax(word_cues(detections) @ self.handled)
        views = zip(self.detectors, scenes, detections, strict=True)
        return {
            f'camera {camera}: {name}: {key}': vector
            for camera, (detector, scene, detected) in enumerate(views)
            for key, vector in detector.describe(scene, detected, probabilities).items()
        }


@dataclass(frozen=True)
class Naming:
    """Which category names the thing that a form's actions move, and how well it must."""

    category: str
    typical: tuple[float, ...]
    """For each word, the median of `Detections.named` where its thing was handled."""

    def known(self, detections: Sequence[Detections], word: int, probability: float) -> float:
        """The probability that the thing was taught, given that of the sentence's words.

        An untaught thing matches its nearest word less well than usual, and others nearly as well.
        """
        shortfall = max(1 - how_named(detections) / self.typical[word], 0)
        return float(sigmoid(min(log_odds(probability), _SURE) + _TAUGHT - _SHORTFALL * shortfall))


@dataclass(frozen=True)
class Evidence:
    """What the head sees in an action, whichever sentence it is asked about."""

    embedding: Embedding
    distances: Distances
    detections: Mapping[str, Sequence[Detections]]
    forms: np.ndarray
    """The probability of each form, and last that of an idle motion."""


@dataclass(frozen=True)
class Reading:
    """What the head makes of one sentence."""

    sentence: str
    probability: float
    """That this was attempted, if one of the taught sentences was; before calibration."""
    roles: dict[str, float]
    """The probability of the word in each role."""
    attention: np.ndarray
    """Where it looked with the first camera: (2, patches), for the first frame and the last."""
    completed: float = 1.0
    """The probability that it was done, if it was attempted."""
    known_thing: float = 1.0
    """The probability that what moved is one of the taught things."""
    examples: float = math.inf
    """How many examples of its form these rest on."""


def outcome_cues(progress: Progress) -> np.ndarray:
    """For success and for failure: the log odds from the goal, and a constant."""
    return np.array([[progress.log_odds, 1], [0, 0]])


def word_cues(detections: Sequence[Detections], beside: int | None = None) -> np.ndarray:
    """Each word's cues from all cameras: as the handled thing, or as seen `beside` that."""
    return np.hstack(
        [each.cue_table if beside is None else each.relation_table[beside] for each in detections]
    )


def how_named(detections: Sequence[Detections]) -> float:
    """How well a category's words match what moved, over all cameras."""
    return float(np.mean([each.named for each in detections]))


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
    """Between success and failure, if failures were labelled."""
    goals: dict[str, Goal]
    """By form. A model of format 1 has none, and knows only the failures that it was shown."""
    namings: dict[str, Naming]

    def without(self, names: Collection[str], known: Distances) -> Head:
        """A head that is blind to some descriptors. `known` has distances among the examples."""
        distances = {**known, **{n: squared_distances(v, v) for n, v in self.descriptors.items()}}
        categories = {
            name: dataclasses.replace(c, roles=tuple(r.without(names, distances) for r in c.roles))
            for name, c in self.categories.items()
        }
        forms = self.forms.without(names, distances)
        failure = self.failure and self.failure.without(names, distances)
        return dataclasses.replace(self, forms=forms, categories=categories, failure=failure)

    def gather(self, embedding: Embedding, known: Distances) -> Evidence:
        """Look for every word. `known` has the descriptors that need no labels."""
        distances, detections, scenes = dict(known), {}, embedding.scenes
        for name, category in self.categories.items():
            detections[name] = [
                detector.detect(scene)
                for detector, scene in zip(category.detectors, scenes, strict=True)
            ]
            for key, vector in category.describe(name, scenes, detections[name]).items():
                distances[key] = squared_distances(vector[None], self.descriptors[key])
        forms = softmax(np.where(self.forms.counts, self.forms.scores(distances), -1e9))
        return Evidence(embedding, distances, detections, forms)

    def read(self, vocabulary: Vocabulary, evidence: Evidence) -> Reading:
        """Find the likeliest sentence that the forms allow."""
        forms, best = evidence.forms, None
        most = forms[-1]
        for index in np.argsort(-forms[:-1]):
            if forms[index] <= most:
                break
            filling = self._fill(vocabulary, vocabulary.forms[index], evidence)
            if (probability := forms[index] * _probability(filling)) > most:
                most, best = probability, (index, filling)
        if best is None:
            return Reading(NOTHING, float(most), {}, evidence.embedding.scenes[0].moved)
        return self._reading(vocabulary, evidence, *best)

    def check(self, vocabulary: Vocabulary, evidence: Evidence, sentence: str) -> Reading | None:
        """Read a given sentence, unless its form or one of its words was never taught."""
        if (found := vocabulary.find(sentence)) is None or not self.forms.counts[found[0]]:
            return None
        form = vocabulary.forms[found[0]]
        for variable, word in zip(form.variables, found[1], strict=True):
            number = vocabulary.categories[variable.category].index(word)
            if not any(role.counts[number] for role in self.categories[variable.category].roles):
                return None
        filling = self._fill(vocabulary, form, evidence, found[1])
        return self._reading(vocabulary, evidence, found[0], filling)

    def _reading(
        self, vocabulary: Vocabulary, evidence: Evidence, index: int, filling: _Filling
    ) -> Reading:
        form, detections = vocabulary.forms[index], evidence.detections
        chosen = [(v, *filling[place]) for place, v in enumerate(form.variables)]
        words = [vocabulary.categories[v.category][word] for v, word, _ in chosen]
        goal, naming = self.goals.get(str(form)), self.namings.get(str(form))
        maps = [detections[v.category][0].bodies[:, word] for v, word, _ in chosen]
        attention = np.sum(maps, 0) if maps else evidence.embedding.scenes[0].moved
        probability = float(evidence.forms[index] * _probability(filling))
        examples = len(goal.words) if goal else math.inf
        if goal:
            progress = goal.progress(words, evidence.embedding)
            completed = self._completed(progress, evidence.distances)
            if not maps and progress.attention is not None and completed >= 0.5:
                attention = np.stack([attention[0], progress.attention])
        else:  # format 1 calibrates the sentence and the outcome together
            outcomes = softmax(self.failure.scores(evidence.distances)) if self.failure else [1.0]
            probability, completed = probability * max(outcomes), float(outcomes[0] >= 0.5)
        known = 1.0
        for (variable, word, _), rank in zip(chosen, self.ranks[str(form)], strict=True):
            if naming and (variable.category, rank) == (naming.category, 0):
                known = naming.known(detections[naming.category], word, _probability(filling))
        roles = {variable.role: each for variable, _, each in chosen}
        return Reading(form.fill(words), probability, roles, attention, completed, known, examples)

    def _completed(self, progress: Progress, distances: Distances) -> float:
        if self.failure is None:
            return float(sigmoid(progress.log_odds))
        success, failure = self.failure.scores(distances, outcome_cues(progress))
        most = progress.log_odds if progress.ruled_out else math.inf
        return float(sigmoid(min(success - failure, most)))

    def _fill(
        self, vocabulary: Vocabulary, form: Form, evidence: Evidence, given: Sequence[str] = ()
    ) -> _Filling:
        """Score the given words, or find the likeliest. The handled thing comes first."""
        ranks = self.ranks[str(form)]
        beam: list[_Filling] = [{}]
        for place in sorted(range(len(ranks)), key=ranks.__getitem__):
            name, longer = form.variables[place].category, []
            role = self.categories[name].roles[ranks[place]]
            for filling in beam:
                taken = [w for at, (w, _) in filling.items() if form.variables[at].category == name]
                allowed = np.isin(vocabulary.categories[name], form.variables[place].words)
                allowed[taken] &= form.repeats
                cues = word_cues(evidence.detections[name], taken[0] if taken else None)
                scores = role.scores(evidence.distances, cues)
                probabilities = softmax(np.where(allowed, scores, -1e9))
                if given:
                    allowed = np.isin(vocabulary.categories[name], [given[place]])
                for word in np.flatnonzero(allowed):
                    longer.append({**filling, place: (int(word), float(probabilities[word]))})
            beam = sorted(longer, key=_probability, reverse=True)[:_BEAM]
        return beam[0]


def _probability(filling: _Filling) -> float:
    return math.prod(probability for _, probability in filling.values())
