"""Trains the LSTM that reads motion words, before any image is looked at."""

import copy

import torch

from compgen_ros.families.focus.batches import CropDataset, cut_short, pad_motion
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.training.one_cycle import one_cycle

_BATCH = 64
_CHECK_EVERY = 25


def fit_motion(
    network: FocusNetwork, training: CropDataset, validation: CropDataset, seed: int
) -> None:
    """Keep the state with the least validation loss, then freeze it.

    Stopping there keeps it from learning by heart what only the image can tell.
    """
    torch.manual_seed(seed)
    lstm = network.motion
    steps = min(1200, 2 * _CHECK_EVERY + 3 * len(training))
    descend = one_cycle(lstm, steps, 8e-3, decay=0.1)
    checks = pad_motion([validation[i] for i in range(len(validation))], thin=False)[:2]
    best, least = lstm.state_dict(), float('inf')
    for step in range(1, steps + 1):
        indices = torch.randint(len(training), (_BATCH,)).tolist()
        samples = [cut_short(training[i]) for i in indices]
        motion, valid, _ = pad_motion(samples, thin=True)
        logits = network.read_motion(motion + 0.01 * torch.randn_like(motion), valid)
        outcomes = torch.stack([sample.outcomes for sample in samples])
        descend(network.loss(logits, training.words[indices], outcomes))
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                logits = network.read_motion(*checks)
                loss = float(network.loss(logits, validation.words, validation.outcomes))
            if loss < least:
                best, least = copy.deepcopy(lstm.state_dict()), loss
    lstm.load_state_dict(best)
    lstm.requires_grad_(False)
