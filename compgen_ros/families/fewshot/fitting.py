"""Fits the head to any subset of the examples, cheaply enough to cross-validate it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.core.action import NOTHING
from compgen_ros.families.fewshot.detectors import Candidates, Detections, Detector, fit_detector
from compgen_ros.families.fewshot.embedding import Embedding
from compgen_ros.families.fewshot.features import Example
from compgen_ros.families.fewshot.head import (
    Category,
    Choice,
    Distances,
    Head,
    handled_descriptors,
    word_cues,
)
from compgen_ros.families.fewshot.joints import JointSpace
from compgen_ros.families.fewshot.linear import GaussianProcess, fit_logit, squared_distances
from compgen_ros.language.forms import Variable
from compgen_ros.language.vocabulary import Vocabulary

_CUE_SPREAD = 1.5
"""The standard deviation of the prior on a cue's weight."""


@dataclass(frozen=True)
class _Mention:
    """One variable of one example's sentence."""

    example: int
    word: int
    rank: int
    allowed: np.ndarray
    beside: int | None
    """The word of the handled thing, unless this is that."""


class TrainingSet:
    """The examples, with all that the folds of a cross-validation can fraction."""

    def __init__(
        self, vocabulary: Vocabulary, examples: Sequence[Example], embeddings: Sequence[Embedding]
    ) -> None:
        self.vocabulary, self.examples, self.embeddings = vocabulary, examples, embeddings
        self.parsed = {
            number: vocabulary.parse(example.sentence)
            for number, example in enumerate(examples)
            if example.sentence != NOTHING
        }
        self.joints = JointSpace.fit(np.array([each.features.joints for each in examples]))
        rows = [embedding.describe(self.joints) for embedding in embeddings]
        self.descriptors = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        self.distances = {name: squared_distances(v, v) for name, v in self.descriptors.items()}
        cameras = zip(*(embedding.scenes for embedding in embeddings), strict=True)
        self._candidates = [Candidates(scenes) for scenes in cameras]

    def fit(self, rows: np.ndarray) -> Head:
        """Learn from the examples with these indices, and from no other's label."""
        parsed = {int(row): self.parsed[row] for row in rows if row in self.parsed}
        forms = self.vocabulary.forms
        ranks = {
            str(forms[i]): self._rank(i, parsed) for i in sorted({i for i, _ in parsed.values()})
        }
        descriptors: dict[str, np.ndarray] = {}
        found = {}
        for name in self.vocabulary.categories:
            if mentions := self._mentions(name, parsed, ranks):
                detectors, detections = self._detect(name, mentions, rows)
                handled = _fit_handled([m for m in mentions if not m.rank], detections)
                descriptors |= self._describe(name, detections, handled)
                found[name] = Category(detectors, handled, ()), mentions, detections
        distances = self.distances | {n: squared_distances(v, v) for n, v in descriptors.items()}
        categories = {
            name: dataclasses.replace(category, roles=_fit_roles(distances, mentions, detections))
            for name, (category, mentions, detections) in found.items()
        }
        chosen = np.array([parsed[row][0] if row in parsed else len(forms) for row in rows])
        taught = np.isin(np.arange(len(forms) + 1), chosen)
        form = _fit_choice(distances, rows, chosen, np.tile(taught, (len(rows), 1)))
        failed, failure = np.array([self.examples[row].failed for row in parsed], int), None
        if failed.any():
            either = np.ones((len(failed), 2), bool)
            failure = _fit_choice(distances, np.array(list(parsed)), failed, either)
        return Head(descriptors, form, categories, ranks, failure)

    def _rank(
        self, index: int, parsed: Mapping[int, tuple[int, tuple[str, ...]]]
    ) -> tuple[int, ...]:
        """Order a form's variables within each category: first the one whose thing is moved."""
        variables = self.vocabulary.forms[index].variables
        support = [
            self._support(index, place, parsed) if len(_places(variables, v.category)) > 1 else 0
            for place, v in enumerate(variables)
        ]
        ranks = []
        for place, variable in enumerate(variables):
            places = _places(variables, variable.category)
            lead = max(places, key=support.__getitem__)
            ranks.append([lead, *(other for other in places if other != lead)].index(place))
        return tuple(ranks)

    def _support(
        self, index: int, place: int, parsed: Mapping[int, tuple[int, tuple[str, ...]]]
    ) -> float:
        """How well a variable's words go with the things that are seen to move."""
        category = self.vocabulary.forms[index].variables[place].category
        said = {}
        for row, (form, words) in parsed.items():
            places = _places(self.vocabulary.forms[form].variables, category)
            if form == index or len(places) == 1:
                said[row] = words[place if form == index else places[0]]
        rows, spoken = np.array(list(said)), np.array(list(said.values()))
        own = [parsed[row][0] == index for row in said]
        return sum(float(c.support(rows, spoken)[own].max(1).mean()) for c in self._candidates)

    def _mentions(
        self,
        name: str,
        parsed: Mapping[int, tuple[int, tuple[str, ...]]],
        ranks: Mapping[str, tuple[int, ...]],
    ) -> list[_Mention]:
        words, mentions = self.vocabulary.categories[name], []
        for row, (index, said) in parsed.items():
            form = self.vocabulary.forms[index]
            order, lead = ranks[str(form)], None
            for place in sorted(_places(form.variables, name), key=order.__getitem__):
                word = words.index(said[place])
                allowed = np.array([each in form.variables[place].words for each in words])
                if lead is not None:
                    allowed[lead] &= form.repeats
                mentions.append(_Mention(row, word, order[place], allowed, lead))
                lead = word if lead is None else lead
        return mentions

    def _detect(
        self, name: str, mentions: Sequence[_Mention], rows: np.ndarray
    ) -> tuple[tuple[Detector, ...], dict[int, list[Detections]]]:
        """Each example is looked at without what was learned from it, as a new action will be."""
        done = [m for m in mentions if not self.examples[m.example].failed] or mentions
        taught = [(m.example, m.word, not m.rank) for m in done]
        count = len(self.vocabulary.categories[name])
        fitted = [fit_detector(candidates, taught, count) for candidates in self._candidates]
        detections = {
            row: [
                apart.get(row, whole).detect(scene)
                for (whole, apart), scene in zip(fitted, self.embeddings[row].scenes, strict=True)
            ]
            for row in map(int, rows)
        }
        return tuple(whole for whole, _ in fitted), detections

    def _describe(
        self, name: str, detections: Mapping[int, Sequence[Detections]], handled: np.ndarray
    ) -> dict[str, np.ndarray]:
        tables: dict[str, np.ndarray] = {}
        for row, seen in detections.items():
            described = handled_descriptors(name, self.embeddings[row].scenes, seen, handled)
            for key, vector in described.items():
                if key not in tables:
                    tables[key] = np.zeros((len(self.examples), len(vector)), np.float32)
                tables[key][row] = vector
        return tables


def _places(variables: Sequence[Variable], category: str) -> list[int]:
    return [place for place, variable in enumerate(variables) if variable.category == category]


def _cues(
    mentions: Sequence[_Mention], detections: Mapping[int, Sequence[Detections]]
) -> tuple[np.ndarray, np.ndarray]:
    """Of mentions of one rank, with the weights to expect: a camera's first cue says the most."""
    cues = np.array([word_cues(detections[m.example], m.beside) for m in mentions])
    cameras = len(detections[mentions[0].example])
    prior = np.zeros(cues.shape[-1])
    prior[:: len(prior) // cameras] = 4 / cameras
    return cues, prior


def _fit_handled(
    mentions: Sequence[_Mention], detections: Mapping[int, Sequence[Detections]]
) -> np.ndarray:
    cues, prior = _cues(mentions, detections)
    allowed, words = np.array([m.allowed for m in mentions]), np.array([m.word for m in mentions])
    return fit_logit(cues, allowed, words, prior, np.full(len(prior), _CUE_SPREAD))


def _fit_roles(
    distances: Distances,
    mentions: Sequence[_Mention],
    detections: Mapping[int, Sequence[Detections]],
) -> tuple[Choice, ...]:
    roles = []
    for rank in range(1 + max(mention.rank for mention in mentions)):
        own = [mention for mention in mentions if mention.rank == rank]
        rows, words = np.array([(mention.example, mention.word) for mention in own]).T
        allowed = np.array([mention.allowed for mention in own])
        roles.append(_fit_choice(distances, rows, words, allowed, _cues(own, detections)))
    return tuple(roles)


def _fit_choice(
    distances: Distances,
    rows: np.ndarray,
    chosen: np.ndarray,
    allowed: np.ndarray,
    cues: tuple[np.ndarray, np.ndarray] | None = None,
) -> Choice:
    """Stacking: the weights are fitted to what the experts say of examples that they left out."""
    targets = np.eye(allowed.shape[1])[chosen]
    counts = targets.sum(0)
    values, prior = cues or (np.zeros((*targets.shape, 0)), np.zeros(0))
    groups = [
        {name: each for name, each in distances.items() if name.startswith(origin)}
        for origin in ('camera', 'joints')
    ]
    fitted = [GaussianProcess.fit(g, rows, targets) for g in groups if g]
    experts, votes = zip(*fitted, strict=True)
    columns = np.stack([*votes, np.broadcast_to(np.log1p(counts), targets.shape)], -1)
    trust = [(2 if cues else 4) / len(votes)] * len(votes)
    centre = np.array([*trust, 0, *prior])
    spread = np.array([*[5] * len(votes), 0.5, *[_CUE_SPREAD] * len(prior)])
    weights = fit_logit(np.concatenate([columns, values], -1), allowed, chosen, centre, spread)
    return Choice(experts, counts, weights)
