"""Cached crops as padded, augmented batches."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from compgen_ros.core.action import NOTHING
from compgen_ros.core.frames import MIN_FRAMES
from compgen_ros.families.focus.augment import MARGIN, augment, recolour
from compgen_ros.families.focus.cutouts import paste
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.ranking import best_first
from compgen_ros.families.focus.unseen_pairs import masked_words
from compgen_ros.model.config import ModelConfig
from compgen_ros.training.cache import Clip
from compgen_ros.training.clips import ClipDataset

_FEWEST_FRAMES = 4  # that thinning leaves
_EXPLORATION, _AT_AN_END = 0.1, 0.25
_PASTED = 0.6  # the fraction of successes that get a bystander; of other motions, half as many
_RECOLOURED = 0.3
_CUT_SHORT = 0.15  # the fraction of actions of which a step sees only the beginning
_NEARLY_ALL = 0.85


class Sample(NamedTuple):
    """One action. Its crops stay on disk until the network has chosen among them."""

    clip: Clip
    motion: Tensor
    words: Tensor
    outcomes: Tensor
    masked: Tensor

    @property
    def failed(self) -> bool:
        """Whether it is a failed attempt."""
        return bool((self.outcomes > 0).all())


class CropDataset(ClipDataset):
    """Actions as their motion, and crops at the hand."""

    def __init__(self, clips: Sequence[Clip], config: ModelConfig, mirror: bool) -> None:
        super().__init__(clips, config)
        self._mirror, self._half_width = mirror, config.stream.inputs.size[0] / 2
        self._motions = [torch.from_numpy(clip.load('motion')) for clip in clips]
        self._masked = masked_words(self.words, config.vocabulary)
        roles = enumerate(config.vocabulary.roles)
        self._colour_slots = [i for i, name in roles if name.lower() in ('colour', 'color')]

    def __getitem__(self, i: int) -> Sample:
        answers = self.words[i], self.outcomes[i], self._masked[i]
        return Sample(self.clips[i], self._motions[i], *answers)

    def inputs(
        self, samples: Sequence[Sample], network: FocusNetwork, device: torch.device
    ) -> list[Tensor]:
        """The arguments of `forward`: a few frames of each action, augmented if it is training."""
        samples = [*map(cut_short, samples)] if network.training else samples
        motion, valid, rows = pad_motion(samples, thin=network.training)
        motion, valid = motion.to(device), valid.to(device)
        seen = (_draw_frames if network.training else _best_frames)(network, motion, valid)
        chosen = (r[mask[: len(r)] > 0].numpy() for r, mask in zip(rows, seen.cpu(), strict=True))
        if network.training:
            crops, samples = zip(*map(self._altered, samples, chosen), strict=True)
            images = torch.from_numpy(np.concatenate(crops)).to(device)
            images = augment(images, network.settings.enlarged, self._mirror)
        else:
            images = torch.from_numpy(np.concatenate([*map(as_recorded, samples, chosen)]))
            images = images.to(device)
        answers = zip(*((s.words, s.outcomes, s.masked) for s in samples), strict=True)
        return [images, motion, seen, valid, *(torch.stack(each).to(device) for each in answers)]

    def _altered(self, sample: Sample, rows: np.ndarray) -> tuple[np.ndarray, Sample]:
        """Perhaps add a bystander or change the colours, and forget what that leaves open."""
        crops, words = sample.clip.load('images', rows), sample.words.clone()
        outcomes, nothing = sample.outcomes.clone(), bool(sample.outcomes[0] > 0)
        rng = np.random.default_rng(int(torch.randint(2**31, ())))
        if self._donors and rng.random() < _PASTED / (1 + nothing):
            cutouts = self._donors[rng.integers(len(self._donors))].load('cutouts')
            centres = sample.motion[rows, -2:].numpy() * self._half_width
            paste(rng.choice(cutouts), crops, centres, rng)
            if nothing:  # the hand may now seem to have just missed the bystander
                words[:], outcomes[1] = -1, -1
        if self._colour_slots and rng.random() < _RECOLOURED:
            recolour(crops, rng)
            words[self._colour_slots] = -1
        return crops, sample._replace(words=words, outcomes=outcomes)

    @functools.cached_property
    def _donors(self) -> list[Clip]:
        handled = (clip for clip in self.clips if clip.label.sentence != NOTHING)
        return [clip for clip in handled if len(clip.load('cutouts'))]


def cut_short(sample: Sample) -> Sample:
    """Now and then, an action as far as a partial caption sees it. It may yet succeed."""
    chance, share = torch.rand(2).tolist()
    if chance > _CUT_SHORT:
        return sample
    share, outcomes = 0.3 + 0.7 * share, sample.outcomes.clone()
    if share < _NEARLY_ALL and outcomes[0] == 0:
        outcomes[0] = -1
    length = max(MIN_FRAMES, round(share * len(sample.motion)))
    return sample._replace(motion=sample.motion[:length], outcomes=outcomes)


def pad_motion(samples: Sequence[Sample], thin: bool) -> tuple[Tensor, Tensor, list[Tensor]]:
    """Motion, `valid`, and the frames used. `thin` loses some, as a slow camera does."""
    rows = [torch.arange(len(sample.motion)) for sample in samples]
    if thin:
        losses = (0.9 * torch.rand(len(rows)) - 0.3).clamp(min=0)
        kept = [r[torch.rand(len(r)) >= loss] for r, loss in zip(rows, losses, strict=True)]
        rows = [k if len(k) >= _FEWEST_FRAMES else r for k, r in zip(kept, rows, strict=True)]
    motions = [sample.motion[r] for sample, r in zip(samples, rows, strict=True)]
    valid = pad_sequence([torch.ones(len(r)) for r in rows], batch_first=True)
    return pad_sequence(motions, batch_first=True), valid, rows


def as_recorded(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """The crops of some frames, as the network gets them in use."""
    return np.ascontiguousarray(sample.clip.load('images', rows)[:, MARGIN:-MARGIN, MARGIN:-MARGIN])


@torch.no_grad()
def _draw_frames(network: FocusNetwork, motion: Tensor, valid: Tensor) -> Tensor:
    """One frame for what was attempted, and one for what came of it, by their relevance.

    The one is often the first, or the other the last. Otherwise it would never find out that those
    show what the hand held.
    """
    attention, slots = network.rank(motion, valid), len(network.vocabulary.sizes)
    others = [i for i in range(attention.shape[2]) if i != slots]
    uniform, seen = valid / valid.sum(1, keepdim=True), torch.zeros_like(valid)
    places, turn = valid.cumsum(1) * valid, torch.rand_like(valid[:, :1])
    first = (places == 1) & (turn < _AT_AN_END)
    last = (places == places.amax(1, keepdim=True)) & (turn > 1 - _AT_AN_END)
    for expected, end in (attention[..., others].mean(2), first), (attention[..., slots], last):
        chances = (expected.lerp(uniform, _EXPLORATION) + 1e3 * end) * (1 - seen)
        seen.scatter_(1, torch.multinomial(chances + 1e-12, 1), 1.0)
    return seen * valid


@torch.no_grad()
def _best_frames(network: FocusNetwork, motion: Tensor, valid: Tensor) -> Tensor:
    attention, seen = network.rank(motion, valid).cpu().numpy(), torch.zeros_like(valid)
    for i, length in enumerate(valid.sum(1).int().tolist()):
        order = best_first(attention[i, :length], ends=True)
        seen[i, list(itertools.islice(order, network.settings.frames or None))] = 1
    return seen
