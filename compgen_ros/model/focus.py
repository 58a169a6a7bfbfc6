"""The `focus` architecture: ResNet18 on a crop at the hand, and LSTMs over the motion."""

from __future__ import annotations

from collections import OrderedDict

import torch
import torchvision
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate, nll_loss

from compgen_ros.language.vocabulary import MOTION
from compgen_ros.model.config import IMAGENET_MEAN, IMAGENET_STD, FocusSettings, ModelConfig
from compgen_ros.model.gaze import ImageGaze, JointFeatures, JointGaze
from compgen_ros.model.precision import run_mixed
from compgen_ros.model.winograd import use_winograd
from compgen_ros.stream.picture import THUMBNAIL_SCALE

FEATURES = 256
_NEVER = -1e4
_SMOOTHING = 0.05
_ALONE = 0.5  # the weight of the loss on single frames

_Ballots = list[tuple[Tensor, Tensor]]
"""For each slot, and `nothing`: the frames' weights (B, T, 1), and their logits (B, T, words)."""


class MotionLstm(nn.Module):
    """Runs over motion (B, T, 2 * joints + 2): each frame's joint state, then its gaze."""

    def __init__(self, joints: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.features = JointFeatures(joints) if joints else None
        self.lstm = nn.LSTM(3 * joints + 4, hidden, batch_first=True)
        self.head = nn.Linear(hidden, outputs)

    def forward(self, motion: Tensor) -> Tensor:
        gaze = motion[..., -2:]
        step = gaze - torch.cat([gaze[:, :1], gaze[:, :-1]], 1)
        parts = [2 * gaze, (12 * step).clamp(-3, 3)]
        if self.features:
            parts.append(self.features(motion[..., :-2]))
        return self.lstm(torch.cat(parts, -1))[0]


class FocusNetwork(nn.Module):
    """Logits are each slot's words in turn, then one for `nothing`.

    Motion words come from an LSTM that sees no pixels. It is trained first and then frozen, so
    the image learns only what motion leaves open (a grasp from a release, a hit from a miss), and
    has no reason to guess the action from the object's look. A second LSTM weighs the frames.
    """

    mean: Tensor
    std: Tensor
    from_motion: Tensor

    def __init__(self, config: ModelConfig, settings: FocusSettings) -> None:
        super().__init__()
        self.settings = settings
        slots, joints = config.vocabulary.slots, len(config.stream.joints)
        self.sizes = [len(slot.words) for slot in slots] + [1]
        self.appearance = [i for i, slot in enumerate(slots) if slot.kind != MOTION]
        width, height = (side // THUMBNAIL_SCALE for side in config.stream.size)
        self.gaze = JointGaze(joints) if joints else ImageGaze(width, height)
        self.motion = MotionLstm(joints, settings.hidden, sum(self.sizes))
        self.timing = MotionLstm(joints, settings.hidden, len(self.sizes))
        resnet = torchvision.models.resnet18()
        resnet.conv1 = nn.Conv2d(4, 64, 7, 2, 3, bias=False)
        self.resnet = nn.Sequential(OrderedDict(list(resnet.named_children())[:7]))  # to layer3
        use_winograd(self.resnet)
        self.where = nn.Conv2d(FEATURES, 1, 1)
        self.when = nn.Linear(FEATURES, len(self.sizes))
        self.words = nn.Linear(FEATURES, sum(self.sizes))
        self.register_buffer('mean', 255 * torch.tensor([*IMAGENET_MEAN, 0]))
        self.register_buffer('std', 255 * torch.tensor([*IMAGENET_STD, 0.2]))
        uses = [slot.kind == MOTION for slot in slots for _ in slot.words] + [True]
        self.register_buffer('from_motion', torch.tensor(uses).float())

    def encode(self, crops: Tensor) -> Tensor:
        """Crops (N, side, side, 4), from 0 to 255, to features (N, FEATURES)."""
        images = ((crops.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        if images.shape[-1] != self.settings.enlarged:
            images = interpolate(images, self.settings.enlarged, mode='bilinear')
        maps = run_mixed(self.resnet, images)
        return (maps.flatten(2) * self.where(maps).flatten(2).softmax(2)).sum(2)

    def read_motion(self, motion: Tensor, valid: Tensor) -> Tensor:
        states = self.motion(motion) + _NEVER * (1 - valid[..., None])
        return self.motion.head(states.max(1).values) * self.from_motion

    def relevance(self, motion: Tensor) -> Tensor:
        """How much each frame is likely to tell of each slot, as logits (B, T, slots + 1)."""
        return self.timing.head(self.timing(motion))

    def rank(self, motion: Tensor, valid: Tensor) -> Tensor:
        """Each frame's share of an action's relevance, (B, T)."""
        return (self.relevance(motion) + _NEVER * (1 - valid[..., None])).softmax(1).mean(2)

    def decode(self, features: Tensor, motion: Tensor, seen: Tensor, valid: Tensor) -> Tensor:
        """`valid` (B, T) is 1 for an action's frames, and `seen` for those that have features."""
        return self._pool(self._ballots(features, motion, seen)) + self.read_motion(motion, valid)

    def _ballots(self, features: Tensor, motion: Tensor, seen: Tensor) -> _Ballots:
        attention = self.relevance(motion) + self.when(features) + _NEVER * (1 - seen[..., None])
        weights, votes = attention.softmax(1), self.words(features)
        return list(zip(weights.split(1, -1), votes.split(self.sizes, -1), strict=True))

    @staticmethod
    def _pool(ballots: _Ballots) -> Tensor:
        return torch.cat([(weight * vote).sum(1) for weight, vote in ballots], -1)

    def loss(self, logits: Tensor, words: Tensor, excused: Tensor | None = None) -> Tensor:
        """`words` (B, slots) is -1 throughout for `nothing`.

        `excused` (B, all words) marks wrong words whose logits are left alone.
        """
        if excused is None:
            excused = torch.zeros_like(logits[:, :-1], dtype=torch.bool)
        *slots, nothing = logits.float().split(self.sizes, -1)
        total = binary_cross_entropy_with_logits(nothing[:, 0], (words[:, 0] < 0).float())
        for i, spared in enumerate(excused.split(self.sizes[:-1], -1)):
            total = total + self._surprise(i, slots[i], words[:, i], spared).mean()
        return total

    def _surprise(self, slot: int, logits: Tensor, word: Tensor, excused: Tensor) -> Tensor:
        """Motion words are not smoothed, or the image would learn to cancel what motion says."""
        smoothing = _SMOOTHING * (slot in self.appearance)
        chances = logits.float().masked_fill(excused, _NEVER).log_softmax(1)
        spread = chances.masked_fill(excused, 0).sum(1) / (~excused).sum(1)
        wrong = nll_loss(chances, word, ignore_index=-1, reduction='none')
        return (1 - smoothing) * wrong - smoothing * spread * (word >= 0)

    def forward(
        self,
        crops: Tensor,
        motion: Tensor,
        seen: Tensor,
        valid: Tensor,
        words: Tensor,
        excused: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Loss and logits, from the crops of the `seen` frames."""
        features = motion.new_zeros(*seen.shape, FEATURES)
        features[seen > 0] = self.encode(crops).float()
        ballots = self._ballots(features, motion, seen)
        logits = self._pool(ballots) + self.read_motion(motion, valid)
        loss = self.loss(logits, words, excused)
        spared = excused[..., None].split(self.sizes[:-1], 1)
        for i in self.appearance:  # each frame that counts should also be right by itself
            weight, vote = ballots[i]
            each = self._surprise(i, vote.mT, words[:, i, None].expand_as(seen), spared[i])
            loss = loss + _ALONE * (weight.detach()[..., 0] * each).sum(1).mean()
        return loss, logits
