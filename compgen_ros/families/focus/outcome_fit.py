"""Trains the LSTM that tells a failure from the order of the frames, on frozen image features."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from compgen_ros.families.focus.batches import CropDataset, cut_short
from compgen_ros.families.focus.encoded import Encoded, Encoder, decode, encode
from compgen_ros.families.focus.network import FocusNetwork, OutcomeLstm
from compgen_ros.model.logits import frame_counts
from compgen_ros.training.one_cycle import one_cycle

_log = logging.getLogger(__name__)
_BATCH, _MOST_STEPS = 64, 2000
_MOST_CLIPS = 8000


def fit_outcomes(
    network: FocusNetwork, encoder: Encoder, training: CropDataset, checks: Sequence[Encoded]
) -> None:
    """Give a trained network an `OutcomeLstm`, unless that raises its validation loss.

    The main loop sees two frames of an action, which cannot show that a thing fell too early.
    Validation without a failure has no say, since it would favour calling everything a success.
    """
    if training.failed.any():
        chosen = (torch.rand(len(training)) - training.failed.float() / 2).argsort()[:_MOST_CLIPS]
        _fit(network, encode(network, encoder, (training[i] for i in chosen.tolist())), checks)


def _fit(network: FocusNetwork, examples: Sequence[Encoded], checks: Sequence[Encoded]) -> None:
    counts, rng = frame_counts(network.settings.frames), np.random.default_rng(0)
    check_counts = rng.choice(counts, len(checks))
    before = float(_loss(network, checks, check_counts))
    lstm = OutcomeLstm(network.settings.hidden)
    network.use_outcome_lstm(lstm)
    steps = min(_MOST_STEPS, 20 + len(examples) // 4)
    descend = one_cycle(lstm, steps, 5e-3, decay=0.1)
    for _ in tqdm(range(steps), 'outcomes', leave=False, delay=5):
        drawn = (examples[i] for i in rng.integers(len(examples), size=_BATCH))
        batch = [clip._replace(sample=cut_short(clip.sample)) for clip in drawn]
        descend(_loss(network, batch, rng.choice(counts, _BATCH)))
    network.eval().requires_grad_(False)
    after = float(_loss(network, checks, check_counts))
    _log.info('Validation loss: %.3f with the LSTM for outcomes, and %.3f without.', after, before)
    if after >= before and any(clip.sample.failed for clip in checks):
        network.use_outcome_lstm(None)


def _loss(network: FocusNetwork, clips: Sequence[Encoded], counts: np.ndarray) -> Tensor:
    answers = zip(*((clip.sample.words, clip.sample.outcomes) for clip in clips), strict=True)
    return network.loss(decode(network, clips, counts.tolist()), *map(torch.stack, answers))
