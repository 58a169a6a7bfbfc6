"""Cached clips as training and validation sets for a `SlotNetwork`."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.vocabulary import APPEARANCE, Vocabulary
from compgen_ros.model.config import ModelConfig
from compgen_ros.training.cache import Clip, ClipCache, Extract
from compgen_ros.training.examples import AnnotatedSource
from compgen_ros.training.run import TrainingRun

_MOST_VALIDATION = 500


class ClipDataset(Dataset[Any]):
    """A family adds `__getitem__`."""

    def __init__(self, clips: Sequence[Clip], config: ModelConfig) -> None:
        self.clips = clips
        vocabulary = config.vocabulary
        none = (-1,) * len(vocabulary.sizes)
        self.sentences = [clip.label.sentence for clip in clips]
        said = (clip.label.description for clip in clips)
        self.words = torch.tensor([none if s == NOTHING else vocabulary.indices(s) for s in said])
        """Each slot's word in what was done or attempted, (clips, slots); otherwise all -1."""
        self.outcomes = torch.tensor([_outcome(clip.label) for clip in clips])
        """Whether it is `nothing`, and whether it was an attempt, (clips, 2); -1 for no answer."""
        self.failed = (self.outcomes > 0).all(1)

    def __len__(self) -> int:
        return len(self.clips)

    @staticmethod
    def collate(samples: list[Any]) -> Any:
        """Make a batch of some samples."""
        return samples


def _outcome(label: Action) -> tuple[int, int]:
    if label.sentence != NOTHING:
        return 0, 1
    return 1, -1 if label.failed and label.description == NOTHING else int(label.failed)


def split_clips(
    run: TrainingRun,
    key: object,
    extract: Extract,
    keep: Callable[[Action], bool] = lambda _: True,
    uses_gpu: bool = False,
) -> tuple[list[Clip], list[Clip]]:
    """Cache the run's examples, and return those for training and those for validation.

    An `extract` that `uses_gpu` stays in this process.
    """
    jobs = 1 if uses_gpu else run.job.jobs

    def clips_of(sources: Sequence[AnnotatedSource]) -> list[Clip]:
        kept = [
            dataclasses.replace(each, annotations=list(filter(keep, each.annotations)))
            for each in sources
        ]
        return ClipCache(run.cache, run.config.stream, key, extract).clips(kept, 'frames', jobs)

    clips = clips_of(run.training)
    if run.job.validation:
        parts = clips, clips_of(run.validation)
    else:
        parts = split(clips, run.config.vocabulary, run.job.seed)
    if not all(parts):
        raise CompgenError('No labelled action with frames is left to train or to validate on.')
    return parts


def split(
    clips: Sequence[Clip], vocabulary: Vocabulary, seed: int
) -> tuple[list[Clip], list[Clip]]:
    """Keep about a tenth for validation.

    Neighbours that handle the same thing, such as a pick and its put, show the same scene. So
    they stay on one side, unless there are more of them than validation has room for.
    """
    looks = [slot.name for slot in vocabulary.slots if slot.kind == APPEARANCE]

    def scene(clip: Clip) -> object:
        if clip.label.description == NOTHING:
            return clip
        words = vocabulary.words(clip.label.description)
        return clip.folder.parent, [words[name] for name in looks]

    # A failed try may come between the two, so `nothing` is grouped apart.
    ordered = sorted(clips, key=lambda clip: clip.label.description == NOTHING)
    runs = [list(run) for _, run in itertools.groupby(ordered, scene)]
    count = min(max(2, len(clips) // 10), _MOST_VALIDATION)
    size = max(2, count // 2 * 2)
    groups = [run[i : i + size] for run in runs for i in range(0, len(run), size)]
    training: list[Clip] = []
    validation: list[Clip] = []
    for i in np.random.default_rng(seed).permutation(len(groups)):
        (validation if len(validation) < count else training).extend(groups[i])
    return training, validation
