"""Trains the LSTM that tells a failure from the order of the frames, on frozen image features."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from compgen_ros.families.focus.batches import CropDataset
from compgen_ros.families.focus.network import FocusNetwork, OutcomeLstm
from compgen_ros.families.focus.one_cycle import one_cycle

_log = logging.getLogger(__name__)
_BATCH, _MOST_STEPS = 64, 1200
_MOST_FAILURES = 2000
_OTHERS = 2  # for each failure
_HIDDEN_FRAMES = 0.3  # the fraction of an action's frames that a step may hide

_Example = Sequence[Tensor]
"""The arguments of `decode`, and then the words and the outcomes."""


def fit_outcomes(
    network: FocusNetwork, training: CropDataset, validation: CropDataset, seed: int
) -> None:
    """Give a trained network an `OutcomeLstm`, if that lowers its validation loss.

    The main loop sees two frames of an action, which cannot show that a thing fell too early.
    """
    torch.manual_seed(seed)
    network.eval().requires_grad_(False)
    order = torch.randperm(len(training))
    failed = training.outcomes[order, 1] > 0
    failures = order[failed][:_MOST_FAILURES]
    chosen = torch.cat([failures, order[~failed][: _OTHERS * len(failures)]]).tolist()
    if not chosen:
        return
    examples = _encoded(network, training, chosen)
    checks = _padded(_encoded(network, validation, range(len(validation))))
    before = float(_loss(network, checks))
    lstm = OutcomeLstm(network.settings.hidden).to(network.mean.device)
    network.use_outcome_lstm(lstm)
    steps = min(_MOST_STEPS, 20 + len(examples) // 4)
    descend = one_cycle(lstm, steps, 5e-3, decay=0.1)
    for _ in tqdm(range(steps), 'outcomes', leave=False, delay=5):
        drawn = torch.randint(len(examples), (_BATCH,)).tolist()
        features, motion, seen, *rest = _padded([examples[i] for i in drawn])
        shown = torch.rand_like(seen) > _HIDDEN_FRAMES * torch.rand_like(seen[:, :1])
        descend(_loss(network, [features, motion, seen * shown, *rest]))
    network.eval().requires_grad_(False)
    after = float(_loss(network, checks))
    _log.info('Validation loss: %.3f with the LSTM for outcomes, and %.3f without.', after, before)
    if after >= before:
        network.use_outcome_lstm(None)


def _encoded(network: FocusNetwork, data: CropDataset, indices: Sequence[int]) -> list[_Example]:
    examples: list[_Example] = []
    for i in tqdm(indices, 'features', leave=False, delay=5, mininterval=1):
        crops, motion, seen, valid, *answers, _ = data.inputs(
            [data[i]], network, network.mean.device
        )
        whole = network.features(crops, seen), motion, seen, valid, *answers
        examples.append([each[0] for each in whole])
    return examples


def _padded(examples: Sequence[_Example]) -> _Example:
    return [pad_sequence(list(part), batch_first=True) for part in zip(*examples, strict=True)]


def _loss(network: FocusNetwork, batch: _Example) -> Tensor:
    *inputs, words, outcomes = batch
    return network.loss(network.decode(*inputs), words, outcomes)
