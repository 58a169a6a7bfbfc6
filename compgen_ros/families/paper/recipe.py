"""How `paper` is trained: all of it at once, with Adam, as the publication says."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from compgen_ros.core.action import NOTHING
from compgen_ros.core.frames import Frame
from compgen_ros.families.paper.network import PaperNetwork
from compgen_ros.training.clips import split_clips
from compgen_ros.training.frame_dataset import FrameDataset
from compgen_ros.training.loop import Loop
from compgen_ros.training.precision import has_bfloat16
from compgen_ros.training.recipe import Recipe
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.transfer import initialise

_RATE, _EPOCHS = 1e-3, 20


class PaperRecipe(Recipe):
    """The same for every preset."""

    network: PaperNetwork
    batch_size = 16
    gpu_workers = 4

    def epochs(self, preset: str, steps_per_epoch: int) -> int:
        return _EPOCHS

    def optimiser(self) -> torch.optim.Optimizer:
        learning = [each for each in self.network.parameters() if each.requires_grad]
        return torch.optim.Adam(learning, fused=True)

    def learning_rate(self, group: dict[str, Any], done: float) -> float:
        return _RATE * (min(1, 2 * (1 - done)) if self.network.settings.short_run else 1)


def train(run: TrainingRun) -> None:
    """Train, and write the model folder."""
    torch.manual_seed(run.job.seed)
    with run.group.leader_first():
        network = PaperNetwork(run.config).eval()
        if network.settings.short_run:
            network.amplify()
        initialise(network, run.job)
        frozen = network.settings.frozen_stages > 0
        key = network.settings, frozen and network.resnet_digest()
        network.resnet.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        parts = split_clips(
            run,
            key,
            functools.partial(_chosen_frames, network.to(run.group.device)),
            keep=lambda label: label.sentence != NOTHING,
            uses_gpu=frozen and run.group.device.type == 'cuda',
        )
        if network.all_frozen and not run.job.start_from:
            pooled = np.concatenate([clip.load('images') for clip in parts[0]])
            network.standardise_to(torch.from_numpy(pooled))
        training, validation = (FrameDataset(part, run.config) for part in parts)
        recipe = PaperRecipe(network, training, validation)
        if training.hold_on(run.group.device):
            validation.hold_on(run.group.device)
            recipe.gpu_workers = 0
        loop = Loop(run, recipe)
    loop.fit()
    if run.group.is_leader:
        loop.save(run.config, loop.validate())


@torch.no_grad()
def _chosen_frames(network: PaperNetwork, usable: Iterable[Frame]) -> dict[str, np.ndarray]:
    settings, frames = network.settings, list(usable)
    frames = [frames[i] for i in settings.choose(len(frames))]
    images = np.array([settings.pixels(frame) for frame in frames])
    if settings.frozen_stages:
        rounded = not network.all_frozen  # standardising would scale the rounding up too
        with torch.autocast('cpu', torch.bfloat16, enabled=rounded and has_bfloat16()):
            maps = network.frozen_maps(torch.from_numpy(images).to(network.mean.device))
        images = (maps.half() if rounded else maps).cpu().numpy()
    return {'images': images, 'motion': np.array([frame.state for frame in frames])}
