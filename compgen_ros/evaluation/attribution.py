"""Integrated gradients: which pixels spoke for each word of a caption."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from captum.attr import IntegratedGradients

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Frame
from compgen_ros.evaluation.overlay import MAGENTA
from compgen_ros.pipeline import Model

_log = logging.getLogger(__name__)
_SHOWN_FRAMES = 5
_TOLERANCE = 0.05
_MOST_STEPS = 1024


@dataclass(frozen=True)
class Attribution:
    """The pixels' part in one word."""

    word: str
    frames: Sequence[Frame]
    """Those whose pixels the model used."""
    heat: np.ndarray
    """Each pixel's share of the score, (frames, height, width)."""
    gain: float
    """By how much the pixels raise the word's score over grey frames. `heat` should sum to it."""

    @property
    def incompleteness(self) -> float:
        """Relative to the gain, or to one logit if the pixels hardly matter."""
        return abs(float(self.heat.sum()) - self.gain) / max(abs(self.gain), 1)

    def __str__(self) -> str:
        return (
            f'{self.word}: the pixels add {self.gain:.2f} to its logit; their attributions sum to '
            f'{self.heat.sum():.2f}'
        )


def attribute(model: Model, frames: Sequence[Frame], steps: int) -> Iterator[Attribution]:
    """For each word of the caption, integrate from blank frames to an action's own.

    The steps are doubled until the attributions sum to the gain, as those of the true integral do.
    """
    scored = model.predictor.word_scores(frames)
    for word, score in scored.scores:
        gain = float(score(scored.images) - score(scored.baseline))
        for doublings in itertools.count():
            count = steps << doublings
            shares = IntegratedGradients(score).attribute(
                scored.images, scored.baseline, n_steps=count, internal_batch_size=1
            )
            maps = shares[0].float().sum(-1).numpy()
            heat = np.array(list(map(scored.to_frame, maps, scored.frames)))
            found = Attribution(word, scored.frames, heat, gain)
            if found.incompleteness <= _TOLERANCE:
                break
            if count >= _MOST_STEPS:
                raise CompgenError(
                    f'After {count} steps, the attributions for "{word}" are still '
                    f'{found.incompleteness:.0%} off, so nothing is drawn. Raise --steps.'
                )
            _log.info('"%s" needs more than %d steps; taking twice as many.', word, count)
        yield found


def heat_strip(attribution: Attribution) -> np.ndarray:
    """The frames that mattered most, in order and paled, and magenta where they spoke for it."""
    heat = np.array([cv2.GaussianBlur(each, (0, 0), 1.5) for each in attribution.heat]).clip(0)
    shown = np.sort(heat.sum((1, 2)).argsort()[-_SHOWN_FRAMES:])
    strength = np.sqrt(heat / max(float(heat.max()), 1e-12))[..., None]
    frames = attribution.frames
    tiles = [(90 + 0.6 * frames[i].rgb) * (1 - strength[i]) + strength[i] * MAGENTA for i in shown]
    return np.hstack(tiles).astype(np.uint8)
