"""Cached clips as padded batches."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from compgen_ros.language.vocabulary import NOTHING
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.focus import FocusNetwork
from compgen_ros.model.weights import Network
from compgen_ros.training.augment import MARGIN, augment
from compgen_ros.training.cache import Clip
from compgen_ros.training.cutouts import paste
from compgen_ros.training.gaps import excused_words

_FRAMES_SEEN = 2  # of each action in a training step of `focus`
_FEWEST_FRAMES = 4  # that thinning leaves
_EXPLORATION = 0.1
_PASTED = 0.6  # the share of actions that get a bystander


class Batch(NamedTuple):
    """The arguments of a network's `forward`."""

    images: Tensor
    motion: Tensor
    seen: Tensor
    valid: Tensor
    words: Tensor
    excused: Tensor


class Dataset:
    def __init__(self, clips: Sequence[Clip], config: ModelConfig, mirror: bool) -> None:
        self.clips, self._mirror = clips, mirror
        self._half_width, vocabulary = config.stream.size[0] / 2, config.vocabulary
        self._motions = [torch.from_numpy(clip.load('motion')) for clip in clips]
        none = (-1,) * len(vocabulary.slots)
        sentences = [clip.label.sentence for clip in clips]
        self.words = torch.tensor(
            [none if s == NOTHING else vocabulary.parse(s) for s in sentences]
        )
        self._excused = excused_words(self.words, vocabulary)

    def __len__(self) -> int:
        return len(self.clips)

    def motion(self, indices: Sequence[int], thin: bool) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Motion, `valid`, and the frames used. `thin` loses some, as a slow camera does."""
        rows = [torch.arange(len(self._motions[i])) for i in indices]
        if thin:
            losses = (0.9 * torch.rand(len(rows)) - 0.3).clamp(min=0)
            kept = [r[torch.rand(len(r)) >= loss] for r, loss in zip(rows, losses, strict=True)]
            rows = [k if len(k) >= _FEWEST_FRAMES else r for k, r in zip(kept, rows, strict=True)]
        motions = [self._motions[i][r] for i, r in zip(indices, rows, strict=True)]
        valid = pad_sequence([torch.ones(len(r)) for r in rows], batch_first=True)
        return pad_sequence(motions, batch_first=True), valid, rows

    def batch(self, indices: Sequence[int], network: Network, device: torch.device) -> Batch:
        """`focus` gets only a few of each action's frames, which in training are augmented."""
        focus = isinstance(network, FocusNetwork)
        motion, valid, rows = self.motion(indices, thin=focus and network.training)
        load = self._with_bystander if focus and network.training else self._images
        motion, valid = motion.to(device), valid.to(device)
        seen = valid
        if isinstance(network, FocusNetwork):
            seen = _choose_frames(network, motion, valid)
        chosen = (r[mask[: len(r)] > 0].numpy() for r, mask in zip(rows, seen.cpu(), strict=True))
        images = torch.from_numpy(np.concatenate(list(map(load, indices, chosen)))).to(device)
        if isinstance(network, FocusNetwork) and network.training:
            images = augment(images, network.settings.enlarged, self._mirror)
        elif focus:
            images = images[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
        words, excused = (each[list(indices)].to(device) for each in (self.words, self._excused))
        return Batch(images, motion, seen, valid, words, excused)

    def _images(self, index: int, rows: np.ndarray) -> np.ndarray:
        return self.clips[index].load('images', rows)

    def _with_bystander(self, index: int, rows: np.ndarray) -> np.ndarray:
        crops = self._images(index, rows)
        rng = np.random.default_rng(int(torch.randint(2**31, ())))
        if self._donors and rng.random() < _PASTED:
            cutouts = self._donors[rng.integers(len(self._donors))].load('cutouts')
            centres = self._motions[index][rows, -2:].numpy() * self._half_width
            paste(rng.choice(cutouts), crops, centres, rng)
        return crops

    @functools.cached_property
    def _donors(self) -> list[Clip]:
        handled = (clip for clip in self.clips if clip.label.sentence != NOTHING)
        return [clip for clip in handled if len(clip.load('cutouts'))]


@torch.no_grad()
def _choose_frames(network: FocusNetwork, motion: Tensor, valid: Tensor) -> Tensor:
    """Those that it expects to matter; in training, by chance, and now and then another."""
    uniform = valid / valid.sum(1, keepdim=True)
    chances = network.rank(motion, valid).lerp(uniform, _EXPLORATION)
    count = _FRAMES_SEEN if network.training else network.settings.frames or valid.shape[1]
    count = min(count, valid.shape[1])
    picks = (
        torch.multinomial(chances + 1e-12, count) if network.training else chances.topk(count)[1]
    )
    return torch.zeros_like(valid).scatter(1, picks, 1.0) * valid
