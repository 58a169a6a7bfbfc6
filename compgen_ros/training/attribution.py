"""Integrated gradients: which pixels spoke for each word of a caption."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from compgen_ros.model.captioning import Model
from compgen_ros.model.inputs import Inputs, gaze_to_pixel
from compgen_ros.model.weights import Network, load_network

_SHOWN_FRAMES = 5
_MAGENTA = 255, 0, 255  # few objects have that colour


@dataclass(frozen=True)
class Attribution:
    word: str
    frames: Sequence[Inputs]
    """Those whose pixels the model used."""
    heat: np.ndarray
    """Each pixel's share of the score, (frames, height, width)."""
    gain: float
    """By how much the pixels raise the word's score over grey frames. `heat` should sum to it."""

    @property
    def incompleteness(self) -> float:
        """Relative to the gain, or to one logit if the pixels hardly matter."""
        return abs(float(self.heat.sum()) - self.gain) / max(abs(self.gain), 1)


def attribute(model: Model, frames: Sequence[Inputs], steps: int) -> Iterator[Attribution]:
    """For each slot's best word, whose score is its logit above the slot's mean. Joints stay."""
    network = load_network(model.folder, model.config).requires_grad_(False)
    pixels, motion = map(np.array, zip(*map(model.prepare, frames), strict=True))
    chosen = model.choose(motion)
    used, images = [frames[i] for i in chosen], torch.tensor(pixels[chosen]).float()[None]
    logits = functools.partial(_logits, network, torch.tensor(motion)[None], chosen)
    grey = network.mean.expand_as(images)
    actual, blank = logits(images)[0], logits(grey)[0]
    first = 0
    for slot in model.config.vocabulary.slots:
        words = slice(first, first + len(slot.words))
        best, first = int(actual[words].argmax()), words.stop
        weights = torch.zeros_like(actual)
        weights[words] = torch.eye(len(slot.words))[best] - 1 / len(slot.words)
        method = IntegratedGradients(lambda each, weights=weights: logits(each) @ weights)
        shares = method.attribute(images, grey, n_steps=steps, internal_batch_size=1)
        heat = [
            _in_frame(each.sum(-1).numpy(), frame, model.gaze(frame))
            for each, frame in zip(shares[0].float(), used, strict=True)
        ]
        gain = float((actual - blank) @ weights)
        yield Attribution(slot.words[best], used, np.array(heat), gain)


def _logits(network: Network, motion: Tensor, chosen: list[int], images: Tensor) -> Tensor:
    places = torch.eye(motion.shape[1])[None, :, chosen]
    seen = places.sum(2)
    return network.decode(places @ network.encode(images[0]), motion, seen, torch.ones_like(seen))


def _in_frame(heat: np.ndarray, frame: Inputs, gaze: np.ndarray) -> np.ndarray:
    """Put a crop's heat where it was cut out. Past the border, it repeats the border."""
    if not len(gaze):
        return heat
    height, width = frame.rgb.shape[:2]
    x, y = gaze_to_pixel(gaze, width, height)
    offsets = np.arange(len(heat)) - len(heat) // 2
    whole = np.zeros((height, width), np.float32)
    np.add.at(
        whole, np.ix_((y + offsets).clip(0, height - 1), (x + offsets).clip(0, width - 1)), heat
    )
    return whole


def heat_strip(attribution: Attribution) -> np.ndarray:
    """The frames that mattered most, in order and paled, and magenta where they spoke for it."""
    heat = np.array([cv2.GaussianBlur(each, (0, 0), 1.5) for each in attribution.heat]).clip(0)
    shown = np.sort(heat.sum((1, 2)).argsort()[-_SHOWN_FRAMES:])
    strength = np.sqrt(heat / max(float(heat.max()), 1e-12))[..., None]
    frames = attribution.frames
    tiles = [(90 + 0.6 * frames[i].rgb) * (1 - strength[i]) + strength[i] * _MAGENTA for i in shown]
    return np.hstack(tiles).astype(np.uint8)
