"""How `paper` is trained: all of it at once, with Adam, as the publication says."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from compgen_ros.core.action import NOTHING
from compgen_ros.core.frames import Frame
from compgen_ros.families.paper.network import PaperNetwork
from compgen_ros.training.clips import ClipDataset, split_clips
from compgen_ros.training.precision import has_bfloat16
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.trainer import Trainer
from compgen_ros.training.transfer import initialise

_RATE, _EPOCHS = 1e-3, 20


class FrameDataset(ClipDataset):
    """Each action's `images` and `motion` from the cache, and its words."""

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        arrays = map(self.clips[index].load, ('images', 'motion'))
        return *map(torch.from_numpy, arrays), self.words[index]

    @staticmethod
    def collate(samples: list[Any]) -> tuple[Tensor, ...]:
        """All the images in a row, the padded motion, which frames are valid, and the words."""
        images, motions, words = zip(*samples, strict=True)
        valid = pad_sequence([torch.ones(len(motion)) for motion in motions], batch_first=True)
        motion = pad_sequence(list(motions), batch_first=True)
        return torch.cat(images), motion, valid, torch.stack(words)


class PaperTrainer(Trainer):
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
        trainer = PaperTrainer(run, network, *(FrameDataset(part, run.config) for part in parts))
    trainer.fit()
    if run.group.is_leader:
        trainer.save(run.config, trainer.validate())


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
