"""Fits a model to any subset of the examples, cheaply enough to cross-validate it."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compgen_ros.core.action import NOTHING
from compgen_ros.families.fewshot.answers import Calibration
from compgen_ros.families.fewshot.choices import (
    CUE_SPREAD,
    Choice,
    Distances,
    fit_choice,
    fit_outcome,
)
from compgen_ros.families.fewshot.detectors import Candidates, Detections, Detector, fit_detector
from compgen_ros.families.fewshot.embedding import Embedder, Embedding
from compgen_ros.families.fewshot.features import Example
from compgen_ros.families.fewshot.goals import Goal, GoalFitter
from compgen_ros.families.fewshot.head import (
    Category,
    Head,
    Naming,
    how_named,
    outcome_cues,
    word_cues,
)
from compgen_ros.families.fewshot.joints import JointSpace
from compgen_ros.families.fewshot.linear import fit_logit, squared_distances
from compgen_ros.families.fewshot.model import FewshotModel
from compgen_ros.families.fewshot.novelty import Novelty
from compgen_ros.families.fewshot.pseudo_labels import PseudoLabeller
from compgen_ros.language.forms import Variable
from compgen_ros.language.paraphrases import are_free, word_overlaps
from compgen_ros.language.vocabulary import Vocabulary

_NAMED = 0.2
"""A category whose words match what moved less than this does not name things."""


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
    """The examples, with all that needs no labels, which the folds of a cross-validation share."""

    def __init__(
        self,
        embedder: Embedder,
        examples: Sequence[Example],
        embeddings: Sequence[Embedding],
        labeller: PseudoLabeller | None = None,
    ) -> None:
        """With a `labeller`, the `embeddings` go on with its unlabelled actions."""
        self.embedder, self.examples, self.embeddings = embedder, examples, embeddings
        self.labeller = labeller
        self.joints = JointSpace.fit(np.array([each.features.joints for each in examples]))
        rows = [embedding.describe(self.joints) for embedding in embeddings[: len(examples)]]
        self.descriptors = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        self.distances = {name: squared_distances(v, v) for name, v in self.descriptors.items()}
        self.goals = GoalFitter(embeddings, [example.failed for example in examples])

    @cached_property
    def candidates(self) -> list[Candidates]:
        """For each camera. They take long, and sentences without variables need none."""
        return list(map(Candidates, zip(*(each.scenes for each in self.embeddings), strict=True)))

    def fit(
        self, rows: np.ndarray, vocabulary: Vocabulary, calibration: Calibration
    ) -> FewshotModel:
        """Learn from the examples with these indices, and from no other's label."""
        head = _HeadFitter(self, rows, vocabulary).fit()
        novelty = Novelty.fit(self.embeddings, {int(r): self.examples[r].sentence for r in rows})
        return FewshotModel(
            self.embedder, self.joints, self.descriptors, head, novelty, calibration
        )


class _HeadFitter:
    def __init__(self, data: TrainingSet, rows: np.ndarray, vocabulary: Vocabulary) -> None:
        self.data, self.rows, self.vocabulary = data, rows, vocabulary
        sentences = {int(row): data.examples[row].sentence for row in rows}
        self.parsed = {row: vocabulary.parse(s) for row, s in sentences.items() if s != NOTHING}

    def fit(self) -> Head:
        rows, parsed, forms = self.rows, self.parsed, self.vocabulary.forms
        ranks = {str(forms[i]): self._rank(i) for i in sorted({i for i, _ in parsed.values()})}
        descriptors: dict[str, np.ndarray] = {}
        found = {}
        for name in self.vocabulary.categories:
            if mentions := self._mentions(name, ranks):
                detectors, detections = self._detect(name, mentions)
                handled = _fit_handled([m for m in mentions if not m.rank], detections)
                category = Category(detectors, handled, ())
                descriptors |= self._describe(name, category, detections)
                found[name] = category, mentions, detections
        distances = self.data.distances | {
            n: squared_distances(v, v) for n, v in descriptors.items()
        }
        categories = {
            name: dataclasses.replace(category, roles=_fit_roles(distances, mentions, detections))
            for name, (category, mentions, detections) in found.items()
        }
        chosen = np.array([parsed[row][0] if row in parsed else len(forms) for row in rows])
        taught = np.isin(np.arange(len(forms) + 1), chosen)
        form = fit_choice(
            distances, rows, chosen, np.tile(taught, (len(rows), 1)), None, self._shared()
        )
        goals, failure = self._outcomes(distances)
        named = {
            name: {m.example: (m.word, how_named(seen[m.example])) for m in mentions if not m.rank}
            for name, (_, mentions, seen) in found.items()
        }
        namings = self._namings(named)
        return Head(descriptors, form, categories, ranks, failure, goals, namings)

    def _shared(self) -> np.ndarray | None:
        """Free sentences have too few examples each, so they learn from those with their words."""
        forms, uses = self.vocabulary.forms, Counter(index for index, _ in self.parsed.values())
        plain = [index for index in sorted(uses) if not forms[index].variables]
        if not are_free([uses[index] for index in plain]):
            return None
        shared = np.eye(len(forms) + 1)
        shared[np.ix_(plain, plain)] = word_overlaps([forms[index].fill(()) for index in plain])
        return shared

    def _outcomes(self, distances: Distances) -> tuple[dict[str, Goal], Choice | None]:
        """Each form's goal. Labelled failures also teach how far to trust it, and what else to."""
        failed = {row: self.data.examples[row].failed for row in self.parsed}
        goals, cues = {}, {}
        for index in sorted({index for index, _ in self.parsed.values()}):
            words = {row: said for row, (form, said) in self.parsed.items() if form == index}
            goal, kept = self.data.goals.fit(words)
            goals[str(self.vocabulary.forms[index])] = goal
            for row in words if any(failed.values()) else ():
                place = kept.index(row) if row in kept else -1
                cues[row] = outcome_cues(
                    goal.progress(words[row], self.data.embeddings[row], place)
                )
        if not cues:
            return goals, None
        rows, chosen = np.array(list(cues)), np.array([failed[row] for row in cues], int)
        return goals, fit_outcome(distances, rows, chosen, np.array(list(cues.values())))

    def _namings(self, named: Mapping[str, Mapping[int, tuple[int, float]]]) -> dict[str, Naming]:
        """From each category's handled word in each example, and how well it matched what moved.

        A form's category is the one that matches best in its successes. No word needs to match
        better than is usual in its category.
        """
        done = [row for row in self.parsed if not self.data.examples[row].failed]
        namings = {}
        for index in {self.parsed[row][0] for row in done}:
            form, best = self.vocabulary.forms[index], _NAMED
            for name in dict.fromkeys(variable.category for variable in form.variables):
                rows = [row for row in done if row in named[name]]
                words, scores = np.transpose([named[name][row] for row in rows])
                if (usual := np.median(scores[[self.parsed[r][0] == index for r in rows]])) > best:
                    typical = (
                        np.median(scores[words == word]) if word in words else usual
                        for word in range(len(self.vocabulary.categories[name]))
                    )
                    limits = np.clip(list(typical), _NAMED / 4, usual).tolist()
                    namings[str(form)], best = Naming(name, tuple(limits)), usual
        return namings

    def _rank(self, index: int) -> tuple[int, ...]:
        """Order a form's variables within each category: first the one whose thing is moved."""
        variables = self.vocabulary.forms[index].variables
        support = [
            self._support(index, place) if len(_places(variables, v.category)) > 1 else 0
            for place, v in enumerate(variables)
        ]
        ranks = []
        for place, variable in enumerate(variables):
            places = _places(variables, variable.category)
            lead = max(places, key=support.__getitem__)
            ranks.append([lead, *(other for other in places if other != lead)].index(place))
        return tuple(ranks)

    def _support(self, index: int, place: int) -> float:
        """How well a variable's words go with the things that are seen to move."""
        category = self.vocabulary.forms[index].variables[place].category
        said = {}
        for row, (form, words) in self.parsed.items():
            places = _places(self.vocabulary.forms[form].variables, category)
            if form == index or len(places) == 1:
                said[row] = words[place if form == index else places[0]]
        rows, spoken = np.array(list(said)), np.array(list(said.values()))
        own = [self.parsed[row][0] == index for row in said]
        return sum(float(c.support(rows, spoken)[own].max(1).mean()) for c in self.data.candidates)

    def _mentions(self, name: str, ranks: Mapping[str, tuple[int, ...]]) -> list[_Mention]:
        words, mentions = self.vocabulary.categories[name], []
        for row, (index, said) in self.parsed.items():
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
        self, name: str, mentions: Sequence[_Mention]
    ) -> tuple[tuple[Detector, ...], dict[int, list[Detections]]]:
        """Each example is looked at without what was learned from it, as a new action will be."""
        done = [m for m in mentions if not self.data.examples[m.example].failed] or mentions
        taught = [(m.example, m.word, not m.rank) for m in done]
        count = len(words := self.vocabulary.categories[name])
        if labeller := self.data.labeller:
            handled = {m.example: m.word for m in done if not m.rank}
            counts = np.bincount([m.word for m in done], minlength=count)
            taught += [(row, word, True) for row, word in labeller.label(words, handled, counts)]
        fitted = [fit_detector(candidates, taught, count) for candidates in self.data.candidates]
        detections = {
            row: [
                apart.get(row, whole).detect(scene)
                for (whole, apart), scene in zip(
                    fitted, self.data.embeddings[row].scenes, strict=True
                )
            ]
            for row in map(int, self.rows)
        }
        return tuple(whole for whole, _ in fitted), detections

    def _describe(
        self, name: str, category: Category, detections: Mapping[int, Sequence[Detections]]
    ) -> dict[str, np.ndarray]:
        tables: dict[str, np.ndarray] = {}
        for row, seen in detections.items():
            described = category.describe(name, self.data.embeddings[row].scenes, seen)
            for key, vector in described.items():
                if key not in tables:
                    tables[key] = np.zeros((len(self.data.examples), len(vector)), np.float32)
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
    return fit_logit(cues, allowed, words, prior, np.full(len(prior), CUE_SPREAD))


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
        roles.append(fit_choice(distances, rows, words, allowed, _cues(own, detections)))
    return tuple(roles)
