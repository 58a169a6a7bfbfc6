"""A trained `fewshot` model, apart from its encoder."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compgen_ros.families.fewshot.answers import Answer, Calibration
from compgen_ros.families.fewshot.choices import Distances
from compgen_ros.families.fewshot.embedding import Embedder, Embedding
from compgen_ros.families.fewshot.head import Head
from compgen_ros.families.fewshot.joints import JointSpace
from compgen_ros.families.fewshot.linear import squared_distances
from compgen_ros.families.fewshot.novelty import Novelty
from compgen_ros.language.paraphrases import are_free
from compgen_ros.language.vocabulary import Vocabulary

_OTHER_POSTURE = 4
"""A joint's descriptor that is this much farther than is usual has moved with the posture."""
_POSTURE_ALLOWANCE = 2
"""With the arm in a new posture, an action may look this much newer."""
_TOLD_ALLOWANCE = 1.2
"""And this much, if the robot was told to do something that was taught."""


@dataclass(frozen=True)
class FewshotModel:
    """What head.npz holds."""

    embedder: Embedder
    joints: JointSpace
    descriptors: dict[str, np.ndarray]
    """Of every example."""
    head: Head
    novelty: Novelty
    calibration: Calibration

    def answer(self, vocabulary: Vocabulary, embedding: Embedding, instruction: str = '') -> Answer:
        """Weigh the evidence for the likeliest sentence, and for the instruction."""
        distances = {
            name: squared_distances(vector[None], self.descriptors[name])
            for name, vector in embedding.describe(self.joints).items()
        }
        head, allowance = self.head, 1.0
        if other_posture := self.joints.is_other_posture(embedding.features.joints):
            (head, distances), allowance = self._adapted(distances), _POSTURE_ALLOWANCE
        evidence = head.gather(embedding, distances)
        guess = head.read(vocabulary, evidence)
        told = head.check(vocabulary, evidence, instruction) if instruction else None
        allowance *= _TOLD_ALLOWANCE if told else 1
        start, whole = self.novelty.familiarity(embedding, allowance)
        if other_posture and head.goals:  # the arm may hide the goal, so no failure is certain
            start = 0.0
        uses = head.forms.counts[head.forms.counts > 0]
        lost = self.calibration.errors > 0.5 and are_free(uses.tolist())
        return Answer(guess, instruction, told, start, whole, embedding.scenes[0].grid, lost)

    def _adapted(self, distances: Distances) -> tuple[Head, dict[str, np.ndarray]]:
        """For a new posture, which has moved an action away from all examples at once.

        The head passes over the joints that have moved far, and the distances lose that offset.
        """
        strange, nearer = [], {}
        for name, among in self._distances.items():
            usual, large = np.quantile(np.sort(among)[:, 1], [0.5, 0.9])
            nearest = distances[name].min()
            nearer[name] = distances[name] - max(nearest - usual, 0)
            if name.startswith('joints') and nearest > _OTHER_POSTURE * large:
                strange.append(name)
        return self.head.without(strange, self._distances), nearer

    @cached_property
    def _distances(self) -> Distances:
        return {name: squared_distances(v, v) for name, v in self.descriptors.items()}
