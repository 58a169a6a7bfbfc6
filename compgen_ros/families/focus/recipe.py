"""How `focus` is trained: the locator, the motion LSTM, the image network, and the outcomes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from compgen_ros.families.focus.batches import CropDataset, Sample
from compgen_ros.families.focus.for_use import fit_for_use
from compgen_ros.families.focus.motion_fit import fit_motion
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.prepare import prepare
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.trainer import Trainer

_RATE, _WARM_UP = 1.5e-3, 0.05
# The fraction of the run for which the first layers learn. Afterwards no gradient has to reach
# them, which saves a third of the time.
_HORIZONS = {('resnet.conv1', 'resnet.bn1', 'resnet.layer1'): 0.3, ('resnet.layer2',): 0.75}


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
        torch.manual_seed(run.job.seed)
        result, encoder = fit_for_use(network, training, validation, run.job.preset == 'best')
        trainer.save(config.with_settings(network.settings), result, encoder)


def may_mirror(vocabulary: Vocabulary) -> bool:
    """Only the simulator's words are known to hold in a mirror, unlike "left shoe"."""
    known, used = (set().union(*each.roles.values()) for each in (PAPER_VOCABULARY, vocabulary))
    return used <= known
