"""What comes before the main loop: the gaze is fitted, and the crops are cached."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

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
from compgen_ros.families.focus.gaze import JointFeatures
from compgen_ros.families.focus.gaze_fit import fit_gaze
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.settings import FocusSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.view import View
from compgen_ros.training.cache import Clip, ClipCache
from compgen_ros.training.clips import split_clips
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.transfer import initialise

_GAZE_EXAMPLES = 1500  # actions that are enough to fit the gaze to


class Prepared(NamedTuple):
    """A network whose gaze is fitted, and its clips for training and for validation."""

    config: ModelConfig
    network: FocusNetwork
    clips: tuple[list[Clip], list[Clip]]


def prepare(run: TrainingRun) -> Prepared:
    """Slow steps are kept in the run's folders, so that a second call skips them."""
    network = FocusNetwork(run.config.with_settings(_settings(run)))
    examples = _gaze_examples(run)
    poses = _poses(examples, len(run.config.stream.inputs.joints))
    same_arm = initialise(network, run.job, poses)
    config = dataclasses.replace(
        run.config,
        joint_ranges=np.stack([poses.min(0), poses.max(0)], 1).round(3).tolist(),
        view=View.fit([clip.load('thumbnail') for clip in examples]),
    )
    for module in () if same_arm else network.modules():
        if isinstance(module, JointFeatures):
            module.fit(torch.from_numpy(np.concatenate([clip.load('input') for clip in examples])))
    key = network.settings, _fit_gaze_once(network, examples, run)
    clips = split_clips(run, key, functools.partial(_crops, network))
    return Prepared(config, network, clips)


def _settings(run: TrainingRun) -> FocusSettings:
    """It learns to say `failed` if any label names what was attempted."""
    settings = run.config.settings(FocusSettings)
    labels = (label for each in run.training for label in each.annotations)
    named = any(label.failed and label.description != NOTHING for label in labels)
    return dataclasses.replace(settings, failures=settings.failures or named, outcome_lstm=False)


def _gaze_examples(run: TrainingRun) -> list[Clip]:
    """What the gaze learns from, out of recordings spread evenly over all."""

    def extract(usable: Iterable[Frame]) -> dict[str, np.ndarray]:
        frames = list(usable)
        return {
            'input': np.array([inputs.gaze_input(frame) for frame in frames]),
            'changes': lasting_changes(frames),
            'thumbnail': inputs.thumbnails(frames[0])[0],
        }

    stride = max(1, sum(len(each.annotations) for each in run.training) // _GAZE_EXAMPLES)
    cache = ClipCache(run.cache, run.config.stream, 'changes', extract)
    clips = cache.clips(run.training[::stride], 'finding the hand', run.job.jobs)
    if not clips:
        raise CompgenError('No labelled action has frames. Check the times in the labels.')
    return clips


def _poses(clips: Sequence[Clip], joints: int) -> np.ndarray:
    """The joint positions in every frame, (frames, joints)."""
    if not joints:
        return np.zeros((1, 0))
    return np.concatenate([clip.load('input')[:, :joints] for clip in clips]).astype(float)


def _fit_gaze_once(network: FocusNetwork, clips: Sequence[Clip], run: TrainingRun) -> str:
    """Fit and freeze the gaze, or load it if that has been done. Return a hash of its weights."""
    path, stream = run.work / 'gaze.safetensors', run.config.stream
    if not path.exists():
        handled = [clip for clip in clips if clip.label.sentence != NOTHING]
        reach = network.settings.crop / stream.inputs.size[0]
        fit_gaze(network.gaze, handled, bool(stream.inputs.joints), reach, run.job.seed)
        replace_file(path, safetensors.torch.save(network.gaze.state_dict()))
    network.gaze.load_state_dict(safetensors.torch.load_file(path))
    network.gaze.requires_grad_(False)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _crops(network: FocusNetwork, usable: Iterable[Frame]) -> dict[str, np.ndarray]:
    frames = list(usable)
    gazes = network.gaze(torch.from_numpy(np.array([inputs.gaze_input(f) for f in frames]))).numpy()
    side = network.settings.crop + 2 * MARGIN
    return {
        'images': np.array([inputs.crop(f, at, side) for f, at in zip(frames, gazes, strict=True)]),
        'motion': np.hstack([[frame.state for frame in frames], gazes]),
        'cutouts': cut_out(frames),
    }
