"""What comes before the main loop: the locator is fitted, and the crops are cached."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import safetensors.torch
import torch

from compgen_ros.core.action import NOTHING
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.frames import Frame
from compgen_ros.families.focus import inputs
from compgen_ros.families.focus.augment import MARGIN
from compgen_ros.families.focus.changes import lasting_changes
from compgen_ros.families.focus.cutouts import cut_out
from compgen_ros.families.focus.locator import JointFeatures
from compgen_ros.families.focus.locator_fit import fit_locator
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.settings import FocusSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.view import View
from compgen_ros.training.cache import Clip, ClipCache
from compgen_ros.training.clips import split_clips
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.transfer import initialise

_LOCATOR_EXAMPLES = 2500  # actions that are enough to fit the locator to


def prepare(run: TrainingRun) -> tuple[ModelConfig, FocusNetwork, tuple[list[Clip], list[Clip]]]:
    """A network whose locator is fitted, and its clips for training and for validation.

    Slow steps are kept in the run's folders, so that a second call skips them.
    """
    network = FocusNetwork(run.config.with_settings(_settings(run)))
    examples = _locator_examples(run)
    positions = _positions(examples, len(run.config.stream.inputs.joints))
    same_arm = initialise(network, run.job, positions)
    config = dataclasses.replace(
        run.config,
        joint_ranges=np.stack([positions.min(0), positions.max(0)], 1).round(3).tolist(),
        view=View.fit([clip.load('thumbnail') for clip in examples]),
    )
    for module in () if same_arm else network.modules():
        if isinstance(module, JointFeatures):
            module.fit(torch.from_numpy(np.concatenate([clip.load('input') for clip in examples])))
    key = network.settings.crop, _fit_locator_once(network, examples, run)
    return config, network, split_clips(run, key, functools.partial(_crops, network))


def _settings(run: TrainingRun) -> FocusSettings:
    """It learns to say `failed` if any label names what was attempted."""
    settings = run.config.settings(FocusSettings)
    labels = (label for each in run.training for label in each.annotations)
    named = any(label.failed and label.description != NOTHING for label in labels)
    failures = settings.failures or named
    return dataclasses.replace(settings, failures=failures, partials=True, outcome_lstm=False)


def _locator_examples(run: TrainingRun) -> list[Clip]:
    """What the locator learns from, out of recordings spread evenly over all."""

    def extract(usable: Iterable[Frame]) -> dict[str, np.ndarray]:
        frames = list(usable)
        return {
            'input': np.array([inputs.locator_input(frame) for frame in frames]),
            'changes': lasting_changes(frames),
            'thumbnail': inputs.thumbnails(frames[0])[0],
        }

    stride = max(1, sum(len(each.annotations) for each in run.training) // _LOCATOR_EXAMPLES)
    cache = ClipCache(run.cache, run.config.stream, 'hand', extract)
    clips = cache.clips(run.training[::stride], 'finding the hand', run.job.jobs)
    if not clips:
        raise CompgenError('No labelled action has frames. Check the times in the labels.')
    return clips


def _positions(clips: Sequence[Clip], joints: int) -> np.ndarray:
    """The joint positions in every frame, (frames, joints)."""
    if not joints:
        return np.zeros((1, 0))
    return np.concatenate([clip.load('input')[:, :joints] for clip in clips]).astype(float)


def _fit_locator_once(network: FocusNetwork, clips: Sequence[Clip], run: TrainingRun) -> str:
    """Fit and freeze the locator, or load it if that was done. Return a hash of its weights."""
    path, stream = run.work / 'locator.safetensors', run.config.stream
    if not path.exists():
        handled = [clip for clip in clips if clip.label.sentence != NOTHING]
        reach = network.settings.crop / stream.inputs.size[0]
        fit_locator(network.gaze, handled, bool(stream.inputs.joints), reach, run.job.seed)
        replace_file(path, safetensors.torch.save(network.gaze.state_dict()))
    network.gaze.load_state_dict(safetensors.torch.load_file(path))
    network.gaze.requires_grad_(False)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _crops(network: FocusNetwork, usable: Iterable[Frame]) -> dict[str, np.ndarray]:
    frames = list(usable)
    hands = network.gaze(
        torch.from_numpy(np.array([inputs.locator_input(f) for f in frames]))
    ).numpy()
    side = network.settings.crop + 2 * MARGIN
    return {
        'images': np.array([inputs.crop(f, at, side) for f, at in zip(frames, hands, strict=True)]),
        'motion': np.hstack([[frame.state for frame in frames], hands]),
        'cutouts': cut_out(frames),
    }
