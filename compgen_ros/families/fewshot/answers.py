"""From the evidence about an action to its outcome, and the probability that this is right."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.core.action import FAILED, NOTHING, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.frames import Box
from compgen_ros.families.fewshot.head import Reading
from compgen_ros.families.fewshot.linear import fit_logit, log_odds, sigmoid

_TOLD = 12
"""Being the instruction multiplies a sentence's calibrated odds by this."""
_WORTH = 3
"""A model that gets one action in n wrong is no surer than this many times n examples make it."""
_NEW_START = "The scene, the arm's posture or what was handled is unlike anything taught."
_NEW_ACTION = 'What changed is unlike anything taught.'
_NEW_THING = 'What was moved is not clearly one of the things that were taught.'
_TOO_MANY = (
    'The model has too few examples of each of its many sentences to judge by one. Join them into '
    'fewer groups in the vocabulary file.'
)


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a straight line from the head's log odds to those of a right sentence."""

    slope: float = 0.5
    offset: float = 0.0
    errors: float = 0.0
    """The share of trials with a wrong sentence or outcome."""

    @classmethod
    def fit(cls, probabilities: Sequence[float], right: Sequence[bool]) -> Calibration:
        """With few trials, it stays near the cautious default."""
        cues = np.zeros((len(right), 2, 2))
        cues[:, 1, 0], cues[:, 1, 1] = list(map(log_odds, probabilities)), 1
        either, prior = np.ones((len(right), 2), bool), np.array([cls.slope, cls.offset])
        slope, offset = fit_logit(cues, either, np.array(right, int), prior, np.array([0.4, 1]))
        return cls(max(float(slope), 0.1), float(offset))

    def confidence(self, probability: float) -> float:
        """The probability that the likeliest sentence is right."""
        return float(sigmoid(self.slope * log_odds(probability) + self.offset))

    def agreement(self, probability: float) -> float:
        """The probability that the robot attempted what it was told, and not something else."""
        return float(sigmoid(self.slope * log_odds(probability) + np.log(_TOLD)))

    def temper(self, probability: float, examples: float) -> float:
        """By the rule of succession, n examples give no probability above (n + 1) / (n + 2)."""
        doubt = 1 / (min(examples, _WORTH / max(self.errors, 1e-9)) + 2)
        return doubt + (1 - 2 * doubt) * probability


@dataclass(frozen=True)
class Answer:
    """All that a model finds in an action."""

    guess: Reading
    instruction: str
    told: Reading | None
    """The reading of the instruction, if there is one that was taught."""
    familiar_start: float
    familiar: float
    """The probabilities that its start, and that all of it, are of a kind that was taught."""
    grid: tuple[int, int]
    too_many_sentences: bool = False
    """Whether the model can hardly tell its sentences apart, and so cannot judge by one."""

    @property
    def unknown(self) -> str:
        """Why its likeliest sentence cannot be trusted, if it cannot."""
        return self._objection(self.guess.completed >= 0.5, self.guess.known_thing)

    def action(self, calibration: Calibration) -> Action:
        """As `Captioner.predict` gives it."""
        guess, told = self.guess, self.told
        said = Action(0, 0, guess.sentence, slot_confidences=guess.roles)
        if self.instruction and told is None:
            reason = f'The model was never taught "{self.instruction}".'
            return said.replace(outcome=UNKNOWN, confidence=0.0, reason=reason)
        asked, right = told or guess, calibration.confidence(guess.probability)
        if told:
            attempted, known = calibration.agreement(told.probability * guess.known_thing), 1.0
            completed = attempted * told.completed  # doing something else is a failure too
            success, failure = completed * self.familiar, (1 - completed) * self.familiar_start
        else:
            completed, known = guess.completed, guess.known_thing
            success = right * completed * known * self.familiar
            failure = right * (1 - completed) * self.familiar_start
        success, failure = (calibration.temper(p, asked.examples) for p in (success, failure))
        if guess.sentence == NOTHING and not (told and success >= 0.5):
            confidence, success, reason = right * self.familiar, 0.0, self.unknown
        else:
            said = said.replace(outcome=SUCCEEDED if completed >= 0.5 else FAILED)
            confidence = failure if said.failed else success
            reason = self._objection(completed >= 0.5, known)
        if told and self.too_many_sentences:
            reason = _TOO_MANY
        said = said.replace(confidence=confidence, success_probability=success)
        return said.replace(outcome=UNKNOWN, reason=reason) if reason else said

    def boxes(self, width: int, height: int) -> list[Box]:
        """Half a patch around those that count most, in the first frame and in the last."""
        boxes, down, across = [], height / self.grid[0], width / self.grid[1]
        for weights in self.guess.attention.reshape(2, *self.grid):
            rows, columns = np.nonzero(weights >= 0.4 * weights.max())
            left, right = (
                np.clip([columns.min() - 0.5, columns.max() + 1.5], 0, self.grid[1]) * across
            )
            top, bottom = np.clip([rows.min() - 0.5, rows.max() + 1.5], 0, self.grid[0]) * down
            boxes.append(Box(round(left), round(top), round(right), round(bottom)))
        return boxes

    def _objection(self, completed: bool, known_thing: float = 1) -> str:
        if not completed:
            return _NEW_START if self.familiar_start < 0.5 else ''
        return _NEW_ACTION if self.familiar < 0.5 else _NEW_THING if known_thing < 0.5 else ''
