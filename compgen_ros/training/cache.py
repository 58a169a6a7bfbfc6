"""Decoded arrays for each labelled action, kept on disk so that memory does not grow with data."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from compgen_ros.core.action import Action
from compgen_ros.core.frames import Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.coverage import Coverage
from compgen_ros.segmenters.replay import frames_of
from compgen_ros.training.examples import AnnotatedSource
from compgen_ros.training.parallel import in_parallel

Extract = Callable[[Sequence[Frame]], Mapping[str, np.ndarray]]
_VERSION = 3


@dataclass(frozen=True)
class Clip:
    """One labelled action in the cache."""

    label: Action
    stem: Path

    def path(self, name: str) -> Path:
        """The file of one of its arrays."""
        return Path(f'{self.stem}.{name}.npy')

    def load(self, name: str, rows: np.ndarray | None = None) -> np.ndarray:
        """One of its arrays, or some rows of it."""
        path = self.path(name)
        return np.load(path) if rows is None else np.array(np.load(path, mmap_mode='r')[rows])


def cached_clips(
    sources: Sequence[AnnotatedSource],
    settings: StreamSettings,
    folder: Path,
    name: str,
    key: object,
    extract: Extract,
    jobs: int = 1,
) -> list[Clip]:
    """Run `extract` on each action's frames, unless that was done with the same `key` before.

    Actions that the camera did not show are left out, with a warning. With several `jobs`,
    `extract` runs in forked processes.
    """

    def filled(each: AnnotatedSource) -> Path:
        spans = [(label.start, label.end) for label in each.annotations]
        identity = repr((_VERSION, each.source.fingerprint(), spans, settings, key))
        place = folder / f'{name}-{hashlib.sha256(identity.encode()).hexdigest()[:20]}'
        if not place.exists():
            _fill(place, each, settings, extract)
        return place

    with in_parallel(filled, sources, jobs) as result:
        places = [result(each) for each in tqdm(sources, desc=name, unit='recording')]
    clips = []
    for each, place in zip(sources, places, strict=True):
        source, labels = each.source, each.annotations
        stored = {int(path.name.split('.')[0]) for path in place.iterdir()}
        if lost := len(labels) - len(stored):
            source.warnings.add(
                f'{source.name}: leaving out {lost} labelled actions whose frames are missing or '
                'frozen. Check the camera, and that their times are those of this recording.'
            )
        clips += [Clip(labels[i], place / str(i)) for i in sorted(stored)]
    return clips


def _fill(place: Path, each: AnnotatedSource, settings: StreamSettings, extract: Extract) -> None:
    partial = place.with_suffix('.partial')
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for number, frames in enumerate(frames_of(each.source, settings, each.annotations)):
        if not Coverage(settings, frames).fault(each.annotations[number]):
            for name, array in extract(frames).items():
                np.save(partial / f'{number}.{name}.npy', array)
    partial.rename(place)
