"""The `paper` architecture: ResNet18 on whole frames, an LSTM encoder and an LSTM decoder."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Mapping

import torch
import torchvision
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from compgen_ros.families.paper.settings import STAGES, PaperSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.network import MASKED, SlotNetwork, pool_halves
from compgen_ros.training.precision import run_mixed

_STEM = 4  # ResNet18's layers before its first stage
_POOLED = 2 * 512


class PaperNetwork(SlotNetwork):
    """Its logit for `nothing` is always masked."""

    resnet: nn.Sequential
    std: Tensor
    blank: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.settings = settings = config.settings(PaperSettings)
        self.joints = len(config.stream.inputs.joints)
        sizes = self.vocabulary.sizes
        self.bounds = [0, *itertools.accumulate(sizes)]
        layers = list(torchvision.models.resnet18().named_children())[:8]  # to layer4
        self.resnet = nn.Sequential(OrderedDict(layers))
        self._first_trained = _STEM + settings.frozen_stages if settings.frozen_stages else 0
        self.resnet[: self._first_trained].requires_grad_(False)
        self.fc = nn.Linear(_POOLED, settings.image_features)
        inputs = settings.image_features + self.joints
        self.encoder = nn.LSTM(inputs, settings.hidden, batch_first=True)
        if settings.decoder:
            self.decoder = nn.LSTM(sum(sizes), settings.hidden, batch_first=True)
        self.words = nn.Linear(settings.hidden, sum(sizes))
        self.register_buffer('mean', 255 * torch.tensor(settings.mean))
        self.register_buffer('std', 255 * torch.tensor(settings.std))
        # With `pad`: the encoder's input for a frame that is all zeros after normalisation.
        self.register_buffer('blank', torch.zeros(1, 1, inputs))
        self.all_frozen = settings.frozen_stages == STAGES
        if self.all_frozen:
            self.register_buffer('centre', torch.zeros(_POOLED))
            self.register_buffer('spread', torch.ones(_POOLED))

    def standardise_to(self, pooled: Tensor) -> None:
        """Frames of one scene differ little if all stages are frozen, so that is scaled up."""
        spread = pooled.std(0)
        self.centre.copy_(pooled.mean(0))
        self.spread.copy_(spread + spread.mean() / 10 + 1e-6)

    @torch.no_grad()
    def amplify(self) -> None:
        """With torch's first weights, little of a small object reaches the last word at first."""
        for lstm in (each for each in self.children() if isinstance(each, nn.LSTM)):
            lstm.get_parameter('bias_ih_l0').chunk(4)[1].add_(2)  # the forget gates
        self.fc.weight.mul_(4)
        self.encoder.get_parameter('weight_ih_l0').mul_(2)
        self.words.weight.mul_(3)

    def example_inputs(self) -> dict[str, Mapping[str, Tensor]]:
        width, height = self.config.stream.inputs.size
        return self._encoder_decoder_inputs((height, width, 3), 2 * self.joints)

    def encode(self, images: Tensor) -> Tensor:
        """Frames (N, height, width, 3), from 0 to 255, to features."""
        return self._features(self.frozen_maps(images))

    def frozen_maps(self, images: Tensor) -> Tensor:
        """What the frozen stages make of frames, (N, channels, rows, columns), or all pooled."""
        normalised = ((images.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        maps = self.resnet[: self._first_trained](normalised)
        return pool_halves(maps) if self.all_frozen else maps

    def _features(self, maps: Tensor) -> Tensor:
        if self.all_frozen:
            return self.fc((maps - self.centre) / self.spread)
        trained = self.resnet[self._first_trained :].train(self.training)
        return self.fc(pool_halves(run_mixed(trained, maps)))

    def _run_decoder(self, state: tuple[Tensor, Tensor]) -> Tensor:
        """Logits over all words at each step, (B, slots, words)."""
        if not self.settings.decoder:
            return self.words(state[0][0])[:, None].expand(-1, len(self.bounds) - 1, -1)
        previous = state[0].new_zeros(state[0].shape[1], 1, self.bounds[-1])
        steps = []
        for _ in self.bounds[1:]:
            output, state = self.decoder(previous, state)
            steps.append(self.words(output))
            previous = steps[-1] if self.settings.feed_back_logits else steps[-1].softmax(-1)
        return torch.cat(steps, 1)

    def _by_slot(self, steps: Tensor) -> Tensor:
        slots = [steps[:, i, a:b] for i, (a, b) in enumerate(itertools.pairwise(self.bounds))]
        return torch.cat([*slots, torch.full_like(steps[:, 0, :1], MASKED)], -1)

    def decode(self, features: Tensor, motion: Tensor, seen: Tensor, valid: Tensor) -> Tensor:
        """Logits for one action, all of whose frames are valid."""
        inputs = torch.cat([features, motion[..., : self.joints]], -1)
        frames = self.settings.frames
        inputs = inputs[:, seen[0] > 0]
        if self.settings.pad:
            inputs = torch.cat([inputs, self.blank.repeat(1, frames, 1)], 1)[:, :frames]
        return self._by_slot(self._run_decoder(self.encoder(inputs)[1]))

    def forward(
        self, images: Tensor, motion: Tensor, valid: Tensor, words: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Loss and logits, from a batch of actions' chosen frames, or from their frozen maps."""
        maps = images.float() if self._first_trained else self.frozen_maps(images)
        features = motion.new_zeros(*valid.shape, self.settings.image_features)
        features[valid > 0] = self._features(maps).float()
        inputs = torch.cat([features, motion[..., : self.joints]], -1)
        packed = nn.utils.rnn.pack_padded_sequence(inputs, valid.sum(1).long().cpu(), True, False)
        steps = self._run_decoder(self.encoder(packed)[1]).float()
        if not self.settings.decoder:  # a word then competes only with those of its own slot
            slots = zip(steps[:, 0].split(self.vocabulary.sizes, 1), words.T, strict=True)
            return torch.stack([cross_entropy(*slot) for slot in slots]).sum(), self._by_slot(steps)
        targets = words + words.new_tensor(self.bounds[:-1])
        loss = cross_entropy(steps.transpose(1, 2), targets) * words.shape[1]
        return loss, self._by_slot(steps)
