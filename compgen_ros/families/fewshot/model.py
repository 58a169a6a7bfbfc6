"""A trained `fewshot` model, apart from its encoder."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compgen_ros.core.action import FAILED, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.frames import Box
from compgen_ros.families.fewshot.embedding import Embedder, Embedding
from compgen_ros.families.fewshot.head import Distances, Head
from compgen_ros.families.fewshot.joints import JointSpace
from compgen_ros.families.fewshot.linear import squared_distances
from compgen_ros.families.fewshot.novelty import Novelty
from compgen_ros.families.fewshot.validation import Calibration
from compgen_ros.language.vocabulary import Vocabulary

_OTHER_POSTURE = 4
"""With the arm in a new posture, what it has not touched may look up to this much newer."""


@dataclass(frozen=True)
class Answer:
    """A prediction, with what lies behind it."""

    prediction: Action
    attention: np.ndarray
    """Where it looked in the first camera's first and last frame: (2, rows, columns), up to 1."""

    def boxes(self, width: int, height: int) -> list[Box]:
        """Around the patches that count most, in the first frame and the last, at any size."""
        boxes = []
        for weights in self.attention:
            rows, columns = np.nonzero(weights >= 0.4 * weights.max())
            down, across = height / weights.shape[0], width / weights.shape[1]
            left, right = columns.min() * across, (columns.max() + 1) * across
            top, bottom = rows.min() * down, (rows.max() + 1) * down
            boxes.append(Box(round(left), round(top), round(right), round(bottom)))
        return boxes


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

    def answer(self, vocabulary: Vocabulary, embedding: Embedding) -> Answer:
        """Caption an action."""
        distances = {
            name: squared_distances(vector[None], self.descriptors[name])
            for name, vector in embedding.describe(self.joints).items()
        }
        head, allowance = self.head, 1
        if self.joints.is_other_posture(embedding.features.joints):
            (head, distances), allowance = self._adapted(distances), _OTHER_POSTURE
        reading = head.read(vocabulary, embedding.scenes, distances)
        confidence, sentence = self.calibration.confidence(reading.probability), reading.sentence
        if self.novelty.score(embedding) > allowance:
            reason = 'It is unlike anything taught.'
            prediction = Action(0, 0, sentence, UNKNOWN, confidence=0.0, reason=reason)
        else:
            outcome = FAILED if reading.failed else SUCCEEDED
            prediction = Action(
                0, 0, sentence, outcome, confidence=confidence, slot_confidences=reading.roles
            )
        prediction = prediction.replace(success_probability=reading.success)
        attention = reading.attention / (reading.attention.max(1, keepdims=True) + 1e-9)
        return Answer(prediction, attention.reshape(2, *embedding.scenes[0].grid))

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
