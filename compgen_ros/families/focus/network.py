"""The `focus` architecture: ResNet18 on a crop at the hand, and LSTMs over the motion."""

from __future__ import annotations

import dataclasses
from collections import OrderedDict
from collections.abc import Mapping

import torch
import torchvision
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate, nll_loss

from compgen_ros.core.frames import THUMBNAIL_SCALE
from compgen_ros.families.focus.locator import ImageLocator, JointFeatures, JointLocator
from compgen_ros.families.focus.settings import FocusSettings
from compgen_ros.language.vocabulary import MOTION
from compgen_ros.model.config import IMAGENET_MEAN, IMAGENET_STD, ModelConfig
from compgen_ros.model.network import MASKED, SlotNetwork
from compgen_ros.training.precision import run_mixed

FEATURES = 256
_SMOOTHING = 0.05
_SINGLE_FRAME_WEIGHT = 0.5  # in the loss

_FrameLogits = list[tuple[Tensor, Tensor]]
"""For each slot and outcome: the frames' weights (B, T, 1), and their logits (B, T, words)."""


class MotionLstm(nn.Module):
    """Runs over motion (B, T, 2 * joints + 2): each frame's joint state, then the hand's place."""

    def __init__(self, joints: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.features = JointFeatures(joints) if joints else None
        self.lstm = nn.LSTM(3 * joints + 4, hidden, batch_first=True)
        self.head = nn.Linear(hidden, outputs)

    def forward(self, motion: Tensor) -> Tensor:
        hand = motion[..., -2:]
        step = hand - torch.cat([hand[:, :1], hand[:, :-1]], 1)
        parts = [2 * hand, (12 * step).clamp(-3, 3)]
        if self.features:
            parts.append(self.features(motion[..., :-2]))
        return self.lstm(torch.cat(parts, -1))[0]


class OutcomeLstm(nn.Module):
    """Corrects the logits of `nothing` and `failed` by what the frames show one after another."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(
            nn.LayerNorm(FEATURES), nn.Dropout(0.2), nn.Linear(FEATURES, hidden), nn.ReLU()
        )
        self.lstm = nn.LSTM(2 * hidden + 1, hidden, batch_first=True)
        self.head = nn.Linear(hidden, 2)

    def forward(self, features: Tensor, timing: Tensor, seen: Tensor, valid: Tensor) -> Tensor:
        shown = seen[..., None]
        states = self.lstm(torch.cat([self.narrow(features) * shown, shown, timing], -1))[0]
        return self.head((states + MASKED * (1 - valid[..., None])).max(1).values)


class FocusNetwork(SlotNetwork):
    """Reads appearance from crops at the hand, and motion from the joints and the hand's place.

    Motion words come from an LSTM that sees no pixels. It is trained first and then frozen, so
    the image learns only what motion leaves open (a grasp from a release, a hit from a miss), and
    has no reason to guess the action from the object's look. A second LSTM weighs the frames.
    """

    std: Tensor
    from_motion: Tensor
    over_frames = ('rank', 'decode')
    word_layers = ('words.', 'motion.head.')
    slot_layers = ('when.', 'timing.head.')
    arm_layers = ('gaze.', 'motion.', 'timing.')
    derived = ('from_motion', 'gaze.places')

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.settings = settings = config.settings(FocusSettings)
        slots, joints = self.vocabulary.slots, len(config.stream.inputs.joints)
        self.outcomes = 1 + settings.failures
        self.sizes = [*self.vocabulary.sizes, *[1] * self.outcomes]
        self.appearance = [i for i, slot in enumerate(slots) if slot.kind != MOTION]
        width, height = (side // THUMBNAIL_SCALE for side in config.stream.inputs.size)
        self.gaze = JointLocator(joints) if joints else ImageLocator(width, height)
        """Locates the hand. It keeps the name under which its weights and graph are stored."""
        self.motion = MotionLstm(joints, settings.hidden, sum(self.sizes))
        self.timing = MotionLstm(joints, settings.hidden, len(self.sizes))
        resnet = torchvision.models.resnet18()
        resnet.conv1 = nn.Conv2d(4, 64, 7, 2, 3, bias=False)
        self.resnet = nn.Sequential(OrderedDict(list(resnet.named_children())[:7]))  # to layer3
        self.where = nn.Conv2d(FEATURES, 1, 1)
        self.when = nn.Linear(FEATURES, len(self.sizes))
        self.words = nn.Linear(FEATURES, sum(self.sizes))
        self.outcome_lstm = OutcomeLstm(settings.hidden) if settings.outcome_lstm else None
        self.register_buffer('mean', 255 * torch.tensor([*IMAGENET_MEAN, 0]))
        self.register_buffer('std', 255 * torch.tensor([*IMAGENET_STD, 0.2]))
        uses = [slot.kind == MOTION for slot in slots for _ in slot.words] + [True] * self.outcomes
        self.register_buffer('from_motion', torch.tensor(uses).float())

    def use_outcome_lstm(self, lstm: OutcomeLstm | None) -> None:
        """Add it or take it away, and note that in the settings."""
        self.outcome_lstm = lstm
        self.settings = dataclasses.replace(self.settings, outcome_lstm=lstm is not None)

    def example_inputs(self) -> dict[str, Mapping[str, Tensor]]:
        stream, side = self.config.stream, self.settings.crop
        state = 2 * len(stream.inputs.joints)
        width, height = (each // THUMBNAIL_SCALE for each in stream.inputs.size)
        thumbnail = torch.zeros(1, height, width, 3, dtype=torch.uint8)
        return {
            'gaze': {'input': torch.zeros(1, state) if state else thumbnail},
            'rank': {'motion': torch.zeros(1, 3, state + 2)},
            **self._encoder_decoder_inputs((side, side, 4), state + 2),
        }

    def encode(self, crops: Tensor) -> Tensor:
        """Crops (N, side, side, 4), from 0 to 255, to features (N, FEATURES)."""
        images = ((crops.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        if images.shape[-1] != self.settings.enlarged:
            images = interpolate(images, self.settings.enlarged, mode='bilinear')
        maps = run_mixed(self.resnet, images)
        return (maps.flatten(2) * self.where(maps).flatten(2).softmax(2)).sum(2)

    def features(self, crops: Tensor, seen: Tensor) -> Tensor:
        """Those of the `seen` frames' crops in their places, (B, T, FEATURES), and else zeros."""
        features = seen.new_zeros(*seen.shape, FEATURES)
        features[seen > 0] = self.encode(crops).float()
        return features

    def read_motion(self, motion: Tensor, valid: Tensor) -> Tensor:
        """The logits that the motion alone gives."""
        states = self.motion(motion) + MASKED * (1 - valid[..., None])
        return self.motion.head(states.max(1).values) * self.from_motion

    def relevance(self, motion: Tensor) -> Tensor:
        """How much each frame is likely to tell of each slot and outcome, as logits."""
        return self.timing.head(self.timing(motion))

    def rank(self, motion: Tensor, valid: Tensor) -> Tensor:
        """Each frame's share of the relevance for each slot and outcome, (B, T, slots)."""
        return (self.relevance(motion) + MASKED * (1 - valid[..., None])).softmax(1)

    def decode(self, features: Tensor, motion: Tensor, seen: Tensor, valid: Tensor) -> Tensor:
        by_frame = self._frame_logits(features, motion, seen)
        return self._logits(by_frame, features, motion, seen, valid)

    def _frame_logits(self, features: Tensor, motion: Tensor, seen: Tensor) -> _FrameLogits:
        attention = self.relevance(motion) + self.when(features) + MASKED * (1 - seen[..., None])
        weights, logits = attention.softmax(1), self.words(features)
        return list(zip(weights.split(1, -1), logits.split(self.sizes, -1), strict=True))

    def _logits(
        self, by_frame: _FrameLogits, features: Tensor, motion: Tensor, seen: Tensor, valid: Tensor
    ) -> Tensor:
        pooled = torch.cat([(weight * logits).sum(1) for weight, logits in by_frame], -1)
        logits = pooled + self.read_motion(motion, valid)
        if self.outcome_lstm is None:
            return logits
        correction = self.outcome_lstm(features, self.timing(motion), seen, valid)
        return torch.cat([logits[:, :-2], logits[:, -2:] + correction], -1)

    def loss(
        self, logits: Tensor, words: Tensor, outcomes: Tensor, masked: Tensor | None = None
    ) -> Tensor:
        """`words` (B, slots) and `outcomes` (B, 2) are -1 where there is nothing to learn.

        `masked` (B, all words) marks wrong words whose logits are left alone.
        """
        sizes, truth = self.vocabulary.sizes, outcomes[:, : self.outcomes].float()
        if masked is None:
            masked = torch.zeros_like(logits[:, : sum(sizes)], dtype=torch.bool)
        *slots, said = logits.float().split([*sizes, self.outcomes], -1)
        wrong = binary_cross_entropy_with_logits(said, truth.clamp(min=0), reduction='none')
        total = (wrong * (truth >= 0)).sum(1).mean()
        for i, mask in enumerate(masked.split(sizes, -1)):
            total = total + self._cross_entropy(i, slots[i], words[:, i], mask).mean()
        return total

    def _cross_entropy(self, slot: int, logits: Tensor, word: Tensor, masked: Tensor) -> Tensor:
        """Motion words are not smoothed, or the image would learn to cancel what motion says."""
        smoothing = _SMOOTHING * (slot in self.appearance)
        probabilities = logits.float().masked_fill(masked, MASKED).log_softmax(1)
        spread = probabilities.masked_fill(masked, 0).sum(1) / (~masked).sum(1)
        wrong = nll_loss(probabilities, word, ignore_index=-1, reduction='none')
        return (1 - smoothing) * wrong - smoothing * spread * (word >= 0)

    def forward(
        self,
        crops: Tensor,
        motion: Tensor,
        seen: Tensor,
        valid: Tensor,
        words: Tensor,
        outcomes: Tensor,
        masked: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Loss and logits, from the crops of the `seen` frames."""
        features = self.features(crops, seen)
        by_frame = self._frame_logits(features, motion, seen)
        logits = self._logits(by_frame, features, motion, seen, valid)
        loss = self.loss(logits, words, outcomes, masked)
        mask = masked[..., None].split(self.vocabulary.sizes, 1)
        for i in self.appearance:  # each frame that counts should also be right by itself
            weight, own = by_frame[i]
            each = self._cross_entropy(i, own.mT, words[:, i, None].expand_as(seen), mask[i])
            loss = loss + _SINGLE_FRAME_WEIGHT * (weight.detach()[..., 0] * each).sum(1).mean()
        return loss, logits
