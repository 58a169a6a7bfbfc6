"""The `predecessor` architecture: a frozen ResNet18, a narrow image code, and one LSTM."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping

import torch
import torchvision
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from compgen_ros.families.predecessor.settings import PredecessorSettings
from compgen_ros.model.config import IMAGENET_MEAN, IMAGENET_STD, ModelConfig
from compgen_ros.model.network import MASKED, SlotNetwork, pool_halves

_POOLED = 2 * 512


class PredecessorNetwork(SlotNetwork):
    """All words are read from the LSTM's last state at once. `nothing` is always masked."""

    std: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.settings = settings = config.settings(PredecessorSettings)
        self.joints = len(config.stream.inputs.joints)
        layers = list(torchvision.models.resnet18().named_children())[:8]  # to layer4
        self.resnet = nn.Sequential(OrderedDict(layers)).requires_grad_(False)
        self.fc = nn.Linear(_POOLED, settings.image_features)
        self.lstm = nn.LSTM(
            settings.image_features + self.joints, settings.hidden, batch_first=True
        )
        self.words = nn.Linear(settings.hidden, sum(self.vocabulary.sizes))
        self.register_buffer('mean', 255 * torch.tensor(IMAGENET_MEAN))
        self.register_buffer('std', 255 * torch.tensor(IMAGENET_STD))
        self.register_buffer('centre', torch.zeros(_POOLED))
        self.register_buffer('spread', torch.ones(_POOLED))

    def example_inputs(self) -> dict[str, Mapping[str, Tensor]]:
        width, height = self.config.stream.inputs.size
        return self._encoder_decoder_inputs((height, width, 3), 2 * self.joints)

    def frozen_features(self, images: Tensor) -> Tensor:
        """What ResNet18 makes of frames (N, height, width, 3). Training never changes it."""
        normalised = ((images.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        return pool_halves(self.resnet(normalised))

    def standardise_to(self, features: Tensor) -> None:
        """Frames of one scene differ little in their frozen features, so those are scaled up."""
        spread = features.std(0)
        self.centre.copy_(features.mean(0))
        self.spread.copy_(spread + spread.mean() / 10 + 1e-6)

    def encode(self, images: Tensor) -> Tensor:
        return self._code(self.frozen_features(images))

    def _code(self, features: Tensor) -> Tensor:
        return self.fc((features - self.centre) / self.spread)

    def _logits(self, state: Tensor) -> Tensor:
        words = self.words(state[0]).float()
        return torch.cat([words, torch.full_like(words[:, :1], MASKED)], -1)

    def decode(self, features: Tensor, motion: Tensor, seen: Tensor, valid: Tensor) -> Tensor:
        """Logits for one action, all of whose frames are valid."""
        inputs = torch.cat([features, motion[..., : self.joints]], -1)
        return self._logits(self.lstm(inputs[:, seen[0] > 0])[1][0])

    def forward(
        self, features: Tensor, motion: Tensor, valid: Tensor, words: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Loss and logits, from the frozen features of a batch of actions."""
        codes = motion.new_zeros(*valid.shape, self.settings.image_features)
        codes[valid > 0] = self._code(features).float()
        states = self.lstm(torch.cat([codes, motion[..., : self.joints]], -1))[0]
        logits = self._logits(states[torch.arange(len(states)), valid.sum(1).long() - 1][None])
        slots = zip(logits[:, :-1].split(self.vocabulary.sizes, 1), words.T, strict=True)
        return torch.stack([cross_entropy(slot, word) for slot, word in slots]).sum(), logits
