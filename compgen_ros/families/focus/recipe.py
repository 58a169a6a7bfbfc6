"""How `focus` is trained: the locator, the motion LSTM, the image network, and the outcomes."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from compgen_ros.families.focus.batches import CropDataset, Sample
from compgen_ros.families.focus.motion_fit import fit_motion
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.outcome_fit import fit_outcomes
from compgen_ros.families.focus.prepare import prepare
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.trainer import Trainer
from compgen_ros.training.validation import Validation

_RATE, _WARM_UP = 1.5e-3, 0.05
# The fraction of the run for which the first layers learn. Afterwards no gradient has to reach
# them, which saves a third of the time.
_HORIZONS = {('resnet.conv1', 'resnet.bn1', 'resnet.layer1'): 0.3, ('resnet.layer2',): 0.75}
_FRAME_COUNTS = (6, 10, 16)
_MOST_CHANGED = 0.003


class FocusTrainer(Trainer):
    """AdamW, which warms up, and then each layer's rate falls to zero at its horizon."""

    network: FocusNetwork
    training: CropDataset
    batch_size = 32
    max_gradient_norm = 5.0

    def epochs(self, preset: str, steps_per_epoch: int) -> int:
        if preset == 'quick':
            most_epochs, steps = 80, 1000
        else:
            most_epochs, steps = 200, min(max(30 * steps_per_epoch, 1500), 6000)
        return max(2, min(most_epochs, round(steps / steps_per_epoch)))

    def optimiser(self) -> torch.optim.Optimizer:
        groups = defaultdict(list)
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                ends = (end for names, end in _HORIZONS.items() if name.startswith(names))
                groups[next(ends, 1.0)].append(parameter)
        horizons = [{'params': parameters, 'horizon': end} for end, parameters in groups.items()]
        return torch.optim.AdamW(horizons, weight_decay=0.05, fused=True)

    def learning_rate(self, group: dict[str, Any], done: float) -> float:
        falling = (group['horizon'] - done) / (group['horizon'] - _WARM_UP)
        return _RATE * max(min(done / _WARM_UP, falling), 0)

    def inputs(self, batch: Sequence[Sample], device: torch.device) -> Sequence[Tensor]:
        return self.training.inputs(batch, self.network, device)


def train(run: TrainingRun) -> None:
    """Train, and write the model folder."""
    torch.manual_seed(run.job.seed)
    with run.group.leader_first():
        config, network, parts = prepare(run)
        mirror = may_mirror(config.vocabulary) if run.job.mirror is None else run.job.mirror
        training, validation = (CropDataset(clips, config, mirror) for clips in parts)
        fit_motion(network, training, validation, run.job.seed)
        trainer = FocusTrainer(run, network, training, validation)
    trainer.fit()
    if run.group.is_leader:
        result = fit_for_use(network, trainer.validate)
        if network.settings.failures:
            fit_outcomes(network, training, validation, run.job.seed)
            result = _shift_nothing(network, trainer.validate().balanced())
        trainer.save(config.with_settings(network.settings), result)


def may_mirror(vocabulary: Vocabulary) -> bool:
    """Only the simulator's words are known to hold in a mirror, unlike "left shoe"."""
    known, used = (set().union(*each.roles.values()) for each in (PAPER_VOCABULARY, vocabulary))
    return used <= known


@torch.no_grad()
def fit_for_use(network: FocusNetwork, validate: Callable[[], Validation]) -> Validation:
    """Let it see the fewest frames with which it says nearly always what it says with all.

    Balance its `nothing` for that many, and return its validation as it then is.
    """

    def with_frames(frames: int) -> Validation:
        network.settings = dataclasses.replace(network.settings, frames=frames)
        return validate().balanced()

    with_all = with_frames(0)
    for frames in _FRAME_COUNTS:
        result = with_frames(frames)
        if (result.said() != with_all.said()).any(1).mean() <= _MOST_CHANGED:
            break
    else:
        network.settings, result = dataclasses.replace(network.settings, frames=0), with_all
    return _shift_nothing(network, result)


def _shift_nothing(network: FocusNetwork, balanced: Validation) -> Validation:
    network.words.bias.data[sum(network.vocabulary.sizes)] += balanced.offset
    return balanced
