"""What a family tells the training loop."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from compgen_ros.model.network import SlotNetwork
from compgen_ros.training.clips import ClipDataset


class Recipe(ABC):
    """A network, its data, and how it is optimised."""

    batch_size: int
    """Actions in a step, unless the job says otherwise."""
    max_gradient_norm: float | None = None
    gpu_workers = 0
    """Processes that load batches for a GPU. With any, loading must draw no random numbers."""

    def __init__(
        self, network: SlotNetwork, training: ClipDataset, validation: ClipDataset
    ) -> None:
        self.network, self.training, self.validation = network, training, validation

    @abstractmethod
    def epochs(self, preset: str, steps_per_epoch: int) -> int:
        """How long to train, unless the job says otherwise."""

    @abstractmethod
    def optimiser(self) -> torch.optim.Optimizer:
        """A new optimiser for the network."""

    @abstractmethod
    def learning_rate(self, group: dict[str, Any], done: float) -> float:
        """For a parameter group, when a fraction of the run is done. At 0 the group is frozen."""

    def inputs(self, batch: Any, device: torch.device) -> Sequence[Tensor]:
        """The arguments of the network's `forward`, from a collated batch."""
        return [tensor.to(device, non_blocking=True) for tensor in batch]
