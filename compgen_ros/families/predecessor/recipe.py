"""How `predecessor` is trained: with the publication's settings, on cached ResNet18 features."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from compgen_ros.core.action import NOTHING
from compgen_ros.core.frames import Frame
from compgen_ros.families.predecessor.network import PredecessorNetwork
from compgen_ros.training.clips import split_clips
from compgen_ros.training.frame_dataset import FrameDataset
from compgen_ros.training.loop import Loop
from compgen_ros.training.recipe import Recipe
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.transfer import initialise

_RATE, _EPOCHS = 1e-3, 20


class PredecessorRecipe(Recipe):
    """The same for every preset."""

    batch_size = 16

    def epochs(self, preset: str, steps_per_epoch: int) -> int:
        return _EPOCHS

    def optimiser(self) -> torch.optim.Optimizer:
        learning = [each for each in self.network.parameters() if each.requires_grad]
        return torch.optim.Adam(learning, fused=True)

    def learning_rate(self, group: dict[str, Any], done: float) -> float:
        return _RATE


def train(run: TrainingRun) -> None:
    """Train, and write the model folder."""
    device = run.group.device
    with run.group.leader_first():
        network = PredecessorNetwork(run.config).eval()
        initialise(network, run.job)
        key = network.settings, network.resnet_digest()
        network.resnet.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        training, validation = split_clips(
            run,
            key,
            functools.partial(_features, network.to(device)),
            keep=lambda label: label.sentence != NOTHING,
            uses_gpu=device.type == 'cuda',
        )
        if not run.job.start_from:
            features = np.concatenate([clip.load('images') for clip in training])
            network.standardise_to(torch.from_numpy(features))
        parts = [FrameDataset(part, run.config) for part in (training, validation)]
        for part in parts:
            part.hold_on(device)
        loop = Loop(run, PredecessorRecipe(network, *parts))
    loop.fit()
    if run.group.is_leader:
        loop.save(run.config, loop.validate())


@torch.no_grad()
def _features(network: PredecessorNetwork, frames: Sequence[Frame]) -> dict[str, np.ndarray]:
    frames = [frames[i] for i in network.settings.choose(len(frames))]
    images = torch.from_numpy(np.array([frame.rgb for frame in frames])).to(network.mean.device)
    return {
        'images': network.frozen_features(images).cpu().numpy(),
        'motion': np.array([frame.state for frame in frames]),
    }
