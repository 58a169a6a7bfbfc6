"""Clips as the features of a trained image network, on which the last steps are quick."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from compgen_ros.families.focus.batches import Sample, as_recorded, pad_motion
from compgen_ros.families.focus.network import FEATURES, FocusNetwork
from compgen_ros.families.focus.ranking import best_first
from compgen_ros.training.validation import Validation

_MOST_FRAMES = 24

Encoder = Callable[[np.ndarray], np.ndarray]
"""From crops to their features."""


class Encoded(NamedTuple):
    """An action, with the numbers, the features and the relevance of its most telling frames."""

    sample: Sample
    frames: np.ndarray
    features: Tensor
    relevance: Tensor


@torch.no_grad()
def encode(network: FocusNetwork, encoder: Encoder, samples: Iterable[Sample]) -> list[Encoded]:
    """Encode each action's crops, as they were recorded."""
    clips = []
    for sample in tqdm(samples, 'features', leave=False, delay=5, mininterval=1):
        relevance = network.relevance(sample.motion[None])[0]
        frames = np.sort([*itertools.islice(_order(relevance), _MOST_FRAMES)])
        features = torch.from_numpy(encoder(as_recorded(sample, frames)))
        clips.append(Encoded(sample, frames, features, relevance[frames]))
    return clips


def decode(network: FocusNetwork, clips: Sequence[Encoded], counts: Iterable[int]) -> Tensor:
    """The logits of each action from so many of its best frames, as far as its motion goes."""
    motion, valid, _ = pad_motion([clip.sample for clip in clips], thin=False)
    features, seen = [], torch.zeros_like(valid)
    for i, (clip, count) in enumerate(zip(clips, counts, strict=False)):
        rows = np.flatnonzero(clip.frames < len(clip.sample.motion))
        rows = rows[[*itertools.islice(_order(clip.relevance[rows]), count)]]
        features.append(torch.zeros(len(clip.sample.motion), FEATURES))
        features[i][clip.frames[rows]], seen[i, clip.frames[rows]] = clip.features[rows], 1
    return network.decode(pad_sequence(features, batch_first=True), motion, seen, valid)


@torch.no_grad()
def validate(network: FocusNetwork, clips: Sequence[Encoded], frames: int) -> Validation:
    """What it says of each action from so many frames."""
    parts = (clips[i : i + 256] for i in range(0, len(clips), 256))
    logits = torch.cat([decode(network, part, itertools.repeat(frames)) for part in parts])
    words = torch.stack([clip.sample.words for clip in clips])
    failed = np.array([clip.sample.failed for clip in clips])
    return Validation(network.vocabulary, logits.numpy(), words.numpy(), failed)


def _order(relevance: Tensor) -> Iterable[int]:
    return best_first(relevance.softmax(0).numpy(), ends=True)
