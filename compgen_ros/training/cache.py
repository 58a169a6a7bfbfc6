"""Decoded arrays for each labelled action, kept on disk so that memory does not grow with data."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from compgen_ros.language.labels import Label
from compgen_ros.model.captioning import MIN_FRAMES
from compgen_ros.model.inputs import Inputs
from compgen_ros.stream.actions import Frame
from compgen_ros.stream.settings import StreamSettings
from compgen_ros.training.episodes import Labelled

Extract = Callable[[Sequence[Inputs]], Mapping[str, np.ndarray]]
_VERSION = 2


@dataclass(frozen=True)
class Clip:
    """One labelled action in the cache."""

    label: Label
    stem: Path

    def load(self, name: str, rows: np.ndarray | None = None) -> np.ndarray:
        path = f'{self.stem}.{name}.npy'
        return np.load(path) if rows is None else np.array(np.load(path, mmap_mode='r')[rows])


def cached_clips(
    bags: Sequence[Labelled],
    settings: StreamSettings,
    folder: Path,
    name: str,
    key: object,
    extract: Extract,
) -> list[Clip]:
    """Run `extract` on each action's frames, unless that was done with the same `key` before.

    Actions with too few frames are left out, with a warning.
    """
    clips = []
    for bag in tqdm(bags, desc=name, unit='bag'):
        files = [
            (f.resolve(), f.stat().st_size, f.stat().st_mtime) for f in bag.recording.bag.files
        ]
        spans = [(label.start, label.end) for label in bag.labels]
        topics = bag.recording.image_topic, bag.recording.joint_topic
        identity = repr((_VERSION, files, topics, spans, settings, key))
        place = folder / f'{name}-{hashlib.sha256(identity.encode()).hexdigest()[:20]}'
        if not place.exists():
            _fill(place, bag, settings, extract)
        stored = {int(path.name.split('.')[0]) for path in place.iterdir()}
        if lost := len(bag.labels) - len(stored):
            bag.recording.bag.warn(
                f'{bag.recording.bag.path}: leaving out {lost} labelled actions that have fewer '
                f'than {MIN_FRAMES} frames. Are their times those of this bag?'
            )
        clips += [Clip(bag.labels[i], place / str(i)) for i in sorted(stored)]
    return clips


def _fill(place: Path, bag: Labelled, settings: StreamSettings, extract: Extract) -> None:
    partial = place.with_suffix('.partial')
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    frames: list[Inputs] = []
    number = 0
    for event in bag.recording.replay(settings, bag.labels):
        if isinstance(event, Frame):
            frames += filter(None, [Inputs.of(event)])
            continue
        if len(frames) >= MIN_FRAMES:
            for name, array in extract(frames).items():
                np.save(partial / f'{number}.{name}.npy', array)
        frames, number = [], number + 1
    partial.rename(place)
