"""What the torch networks share that say one word for each slot."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from compgen_ros.core.errors import CompgenError
from compgen_ros.formats import migrations
from compgen_ros.formats.model_folder import WEIGHTS_FILE
from compgen_ros.model.config import ModelConfig

MASKED = -1e4
"""A logit that rules its choice out, and still fits half precision."""

Network = TypeVar('Network', bound='SlotNetwork')


def pool_halves(maps: Tensor) -> Tensor:
    """Average pooling to 1x2, written out because ONNX cannot pool an odd width adaptively."""
    columns = maps.mean(2)
    width = columns.shape[-1]
    halves = columns[..., : (width + 1) // 2].mean(-1), columns[..., width // 2 :].mean(-1)
    return torch.stack(halves, -1).flatten(1)


class SlotNetwork(nn.Module, ABC):
    """Logits are each slot's words in turn, then one for `nothing`, and perhaps one for `failed`.

    `forward` takes a training batch, and returns the loss and the logits.
    """

    resnet: nn.Module
    mean: Tensor
    """The pixel that is zero after normalisation."""
    over_frames: tuple[str, ...] = ('decode',)
    """The graphs whose inputs are (1, frames, ...), and whose methods also take `valid`."""
    word_layers: tuple[str, ...] = ('words.',)
    """The weights that have a row for each word."""
    slot_layers: tuple[str, ...] = ()
    """The weights that have a row for each slot, and then for each outcome."""
    arm_layers: tuple[str, ...] = ()
    """The weights that hold for one arm only."""
    derived: tuple[str, ...] = ()
    """The buffers that follow from the configuration."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.vocabulary = config.vocabulary

    @classmethod
    def load(cls: type[Network], folder: Path, config: ModelConfig) -> Network:
        """The network of a model folder, ready for use."""
        network = cls(config)
        try:
            stored = safetensors.torch.load_file(folder / WEIGHTS_FILE)
            network.load_state_dict(migrations.weights(config.architecture, stored))
        except (OSError, RuntimeError, safetensors.SafetensorError) as error:
            raise CompgenError(f'Cannot load {folder / WEIGHTS_FILE}: {error}') from error
        return network.eval()

    @abstractmethod
    def encode(self, images: Tensor) -> Tensor:
        """Images (N, height, width, channels), from 0 to 255, to features."""

    @abstractmethod
    def decode(self, features: Tensor, motion: Tensor, seen: Tensor, valid: Tensor) -> Tensor:
        """`valid` (B, T) is 1 for an action's frames, and `seen` for those that have features."""

    @abstractmethod
    def example_inputs(self) -> dict[str, Mapping[str, Tensor]]:
        """For each graph to export, which is a method's name, its inputs by name."""

    def resnet_digest(self) -> str:
        """Tells one ResNet18's weights from another's, for caches of its output."""
        return hashlib.sha256(safetensors.torch.save(self.resnet.state_dict())).hexdigest()

    def run(self, graph: str, *inputs: Tensor) -> Tensor:
        """One step of captioning one action, which needs no padding."""
        if graph in self.over_frames:
            inputs = *inputs, torch.ones_like(inputs[0][..., 0])
        return getattr(self, graph)(*inputs)

    @torch.no_grad()
    def _encoder_decoder_inputs(
        self, image_shape: tuple[int, int, int], motion: int
    ) -> dict[str, Mapping[str, Tensor]]:
        image = torch.zeros(1, *image_shape, dtype=torch.uint8)
        features = self.encode(image)[None].repeat(1, 3, 1)
        rest = {'motion': torch.zeros(1, 3, motion), 'seen': torch.ones(1, 3)}
        return {'encode': {'input': image}, 'decode': {'input': features, **rest}}
