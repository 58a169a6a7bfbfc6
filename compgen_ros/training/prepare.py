"""Everything before the main loop: labels, the split, the gaze, the cache, the motion LSTM."""

from __future__ import annotations

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from compgen_ros.bags.label_file import LabelFile
from compgen_ros.bags.recording import open_recordings
from compgen_ros.errors import CompgenError
from compgen_ros.language.vocabulary import NOTHING
from compgen_ros.model import viewpoint
from compgen_ros.model.config import FocusSettings, ModelConfig, PaperSettings
from compgen_ros.model.focus import FocusNetwork
from compgen_ros.model.gaze import JointFeatures
from compgen_ros.model.inputs import Inputs
from compgen_ros.model.weights import Network, build_network
from compgen_ros.training import start
from compgen_ros.training.augment import MARGIN
from compgen_ros.training.balance import imbalances
from compgen_ros.training.batches import Dataset
from compgen_ros.training.cache import Clip, Extract, cached_clips
from compgen_ros.training.changes import lasting_changes
from compgen_ros.training.checkpoint import replace_file
from compgen_ros.training.cutouts import cut_out
from compgen_ros.training.episodes import Labelled, collect, fit_settle
from compgen_ros.training.gaze_fit import fit_gaze
from compgen_ros.training.job import Job
from compgen_ros.training.motion_fit import fit_motion

_log = logging.getLogger(__name__)
_FEWEST = 4
_MOST_VALIDATION = 500
_SURVEYED = 1500  # actions that are enough to fit the gaze to


@dataclass(frozen=True)
class Prepared:
    config: ModelConfig
    network: Network
    training: Dataset
    validation: Dataset
    view: np.ndarray | None


def prepare(job: Job, work: Path, cache: Path) -> Prepared:
    """Slow steps are kept in `work` and `cache`, so that a second call skips them."""
    torch.manual_seed(job.seed)
    recordings = open_recordings(job.bags, job.topics)
    checks = open_recordings(job.validation, job.topics) if job.validation else []
    config = start.initial_config(job, recordings)
    every_bag = [recording.bag for recording in recordings + checks]
    label_file = LabelFile(job.labels, every_bag, config.vocabulary) if job.labels else None
    if job.settle is None:
        config = dataclasses.replace(
            config, stream=fit_settle(recordings, config.stream, label_file)
        )
    bags = collect(recordings, config.stream, config.vocabulary, label_file)
    given = collect(checks, config.stream, config.vocabulary, label_file) if checks else []
    sentences = [label.sentence for bag in bags for label in bag.labels]
    if len(sentences) - sentences.count(NOTHING) < _FEWEST:
        raise CompgenError(
            f'Training needs at least {_FEWEST} labelled actions, and the bags have '
            f'{len(sentences) - sentences.count(NOTHING)}. Write a label file with '
            '`compgen-ros inspect BAG --labels-out FILE`, fill it in, and pass it with --labels.'
        )
    for problem in imbalances(sentences, config.vocabulary):
        _log.warning('warning: %s', problem)

    network = build_network(config)
    same_arm = bool(job.start_from and start.inherit(network, config, job.start_from))
    if job.pretrained and not job.start_from:
        start.load_imagenet(network)
    view, settings = None, config.network
    if isinstance(settings, PaperSettings):
        key: object = settings
        extract = _whole_frames(settings)
    elif isinstance(network, FocusNetwork):
        surveyed = _survey(bags, config, cache)
        view, config = _describe_setting(surveyed, config)
        if not same_arm:
            _fit_standardisation(network, surveyed)
        _fit_gaze_once(network, config, settings, surveyed, work, job.seed)
        key = settings, hashlib.sha256((work / 'gaze.safetensors').read_bytes()).hexdigest()
        extract = _crops(network, config, settings)

    def clips_of(source: Sequence[Labelled]) -> list[Clip]:
        clips = cached_clips(source, config.stream, cache, 'frames', key, extract)
        says_nothing = isinstance(network, FocusNetwork)
        return [clip for clip in clips if says_nothing or clip.label.sentence != NOTHING]

    parts = (clips_of(bags), clips_of(given)) if checks else _split(clips_of(bags), job.seed)
    if not all(parts):
        raise CompgenError('No labelled action with frames is left to train or to validate on.')
    training, validation = (Dataset(clips, config, job.mirror) for clips in parts)
    if isinstance(network, FocusNetwork):
        fit_motion(network, training, validation, job.seed)
    return Prepared(config, network, training, validation, view)


def _split(clips: list[Clip], seed: int) -> tuple[list[Clip], list[Clip]]:
    order = np.random.default_rng(seed).permutation(len(clips))
    count = min(max(2, len(clips) // 10), _MOST_VALIDATION)
    return [clips[i] for i in order[count:]], [clips[i] for i in order[:count]]


def _cue(config: ModelConfig) -> str:
    return 'state' if config.stream.joints else 'glance'


def _survey(bags: Sequence[Labelled], config: ModelConfig, cache: Path) -> list[Clip]:
    """What the gaze learns from, out of bags spread evenly over all."""
    cue = _cue(config)

    def extract(frames: Sequence[Inputs]) -> dict[str, np.ndarray]:
        return {
            cue: np.array([getattr(frame, cue)() for frame in frames]),
            'changes': lasting_changes(frames),
            'edges': viewpoint.edges(frames[0].thumbnails()[0]),
        }

    stride = max(1, sum(len(bag.labels) for bag in bags) // _SURVEYED)
    clips = cached_clips(bags[::stride], config.stream, cache, 'survey', cue, extract)
    if not clips:
        raise CompgenError('No labelled action has frames. Check the times in the labels.')
    return clips


def _describe_setting(clips: Sequence[Clip], config: ModelConfig) -> tuple[np.ndarray, ModelConfig]:
    """Note the view and the joint ranges, by which the captioner knows another set-up."""
    edges = np.array([clip.load('edges') for clip in clips[:: 1 + len(clips) // 500]])
    view = edges.mean(0).astype(np.uint8)
    least = np.quantile([viewpoint.likeness(view, each) for each in edges], 0.02)
    ranges = []
    if count := len(config.stream.joints):
        joints = np.concatenate([clip.load('state')[:, :count] for clip in clips]).astype(float)
        ranges = np.stack([joints.min(0), joints.max(0)], 1).round(3).tolist()
    return view, dataclasses.replace(
        config, joint_ranges=ranges, least_likeness=round(float(least), 3)
    )


def _fit_standardisation(network: FocusNetwork, clips: Sequence[Clip]) -> None:
    for module in network.modules():
        if isinstance(module, JointFeatures):
            module.fit(torch.from_numpy(np.concatenate([clip.load('state') for clip in clips])))


def _fit_gaze_once(
    network: FocusNetwork,
    config: ModelConfig,
    settings: FocusSettings,
    clips: Sequence[Clip],
    work: Path,
    seed: int,
) -> None:
    path = work / 'gaze.safetensors'
    if not path.exists():
        handled = [clip for clip in clips if clip.label.sentence != NOTHING]
        fit_gaze(network.gaze, handled, _cue(config), settings.crop / config.stream.size[0], seed)
        replace_file(path, safetensors.torch.save(network.gaze.state_dict()))
    network.gaze.load_state_dict(safetensors.torch.load_file(path))
    network.gaze.requires_grad_(False)


def _crops(network: FocusNetwork, config: ModelConfig, settings: FocusSettings) -> Extract:
    def extract(frames: Sequence[Inputs]) -> dict[str, np.ndarray]:
        cues = np.array([getattr(frame, _cue(config))() for frame in frames])
        gazes = network.gaze(torch.from_numpy(cues)).numpy()
        side = settings.crop + 2 * MARGIN
        return {
            'images': np.array([f.crop(gaze, side) for f, gaze in zip(frames, gazes, strict=True)]),
            'motion': np.hstack([[frame.state() for frame in frames], gazes]),
            'cutouts': cut_out(frames),
        }

    return extract


def _whole_frames(settings: PaperSettings) -> Extract:
    def extract(frames: Sequence[Inputs]) -> dict[str, np.ndarray]:
        frames = frames[-settings.frames :]
        return {
            'images': np.array([frame.whole(settings.stretch) for frame in frames]),
            'motion': np.array([frame.state() for frame in frames]),
        }

    return extract
