"""One episode of a LeRobot dataset, seen as cameras and an arm."""

from __future__ import annotations

import contextlib
import functools
import heapq
import io
import math
import re
from collections.abc import Collection, Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.core.frames import check_size
from compgen_ros.core.observations import ImageObservation, JointObservation, Observation
from compgen_ros.sources.base import (
    Selection,
    Source,
    file_fingerprint,
    some_of,
    stamp_at,
    unreadable,
)
from compgen_ros.sources.lerobot import features, pictures
from compgen_ros.sources.lerobot.dataset import INFO, Dataset, Frames, is_dataset
from compgen_ros.sources.lerobot.tables import numbers, reading
from compgen_ros.sources.repair.units import recorded_scales
from compgen_ros.sources.video_file import Decode

_EPISODES_FOR_UNITS = 8


class EpisodeSource(Source):
    """With no camera chosen, it has those that the model knows by name, or else all."""

    episode: int

    def __init__(self, dataset: Dataset, episode: int, selection: Selection) -> None:
        super().__init__(dataset.root)
        self.dataset, self.episode, self.selection = dataset, episode, selection

    @property
    def name(self) -> str:
        return str(self.path / f'episode_{self.episode:06d}')

    @functools.cached_property
    def cameras(self) -> tuple[str, ...]:
        present, usual = self.dataset.cameras, self.selection.usual_cameras
        if self.selection.cameras:
            return tuple(map(self._camera_named, self.selection.cameras))
        if usual and set(usual) <= set(present):
            return usual
        colour = [key for key in present if not features.is_depth(key, self.dataset.features[key])]
        return tuple(colour or present)

    @property
    def has_joints(self) -> bool:
        return bool(self._state_keys)

    @functools.cached_property
    def duration(self) -> float:
        return round(len(self.frames) / self.dataset.fps, 4)

    @property
    def frames(self) -> Frames:
        """Its rows in the data files."""
        return self.dataset.frames(self.episode)

    @property
    def times(self) -> np.ndarray:
        """Each row's seconds from the start. LeRobot computes them from the rate, as we do."""
        return np.arange(len(self.frames)) / self.dataset.fps

    def pictures(self, key: str) -> pictures.Pictures:
        """Its part of a camera's video."""
        return pictures.camera(self.dataset, key).pictures(self.episode, self._warn_once)

    def check(self) -> None:
        frames, listed = self.frames, self.dataset.episodes[self.episode].get('length')
        if listed not in (None, len(frames)):
            self.warnings.add(
                f'{self.name} has {len(frames)} rows in {frames.path}, but the table of episodes '
                f'says {listed}. The rows are believed.'
            )
        if frames.rivals:
            self.warnings.add(
                f'{self.name} is stored {frames.rivals + 1} times with the length that the table '
                f'of episodes gives. The last, in {frames.path}, is read.'
            )
        for key in self.filmed:
            if not (file := self.dataset.listed_file(self.episode, key)).is_file():
                if not self.dataset.shares_files:
                    raise unreadable(file, 'it is no file')
                self.pictures(key)

    def observations(
        self, kinds: Collection[type], start: float = -math.inf, end: float = math.inf
    ) -> Generator[Observation, None, None]:
        self.refuse_signals(kinds)
        stamps = np.maximum(self.times, stamp_at(0))
        rows = slice(stamps.searchsorted(start), stamps.searchsorted(stamp_at(end), 'right'))
        streams: list[Iterator[Observation]] = []
        if JointObservation in kinds:
            streams.append(self._joints(stamps[rows].tolist(), rows))
        if ImageObservation in kinds:
            if not self.cameras:
                declared = ', '.join(self.dataset.declared_cameras) or 'none'
                raise CompgenError(f'{self.name} has no images. Cameras without files: {declared}.')
            streams += [
                self._images(n, stamps[rows].tolist(), rows) for n in range(len(self.cameras))
            ]
        yield from heapq.merge(*streams, key=lambda each: each.stamp)

    def describe(self) -> dict[str, dict[str, Any]]:
        pace = {'count': len(self.frames), 'rate': self.dataset.fps}
        keys = [*self.dataset.cameras, *self._state_keys]
        return {key: {'type': self.dataset.dtypes[key], **pace} for key in keys}

    def fingerprint(self) -> object:
        videos = [self.dataset.listed_file(self.episode, key) for key in self.filmed]
        files = [self.path / INFO, self.frames.path, *filter(Path.exists, videos)]
        listed = self.dataset.episodes[self.episode]
        return file_fingerprint(files), self.episode, listed, self.cameras, self._state_keys

    def warn_about_path(self, text: str) -> None:
        self._warn_once(f'{self.path}: {text}')

    def _warn_once(self, text: str) -> None:
        if text not in self.dataset.told:
            self.dataset.told.add(text)
            self.warnings.add(text)

    @property
    def filmed(self) -> list[str]:
        """Those of its cameras whose pictures are in videos."""
        return [key for key in self.cameras if self.dataset.dtypes[key] == 'video']

    @functools.cached_property
    def _state_keys(self) -> tuple[str, ...]:
        if self.selection.joints is None:
            return features.state_keys(self.dataset.features)
        keys, known = self.selection.joints.split(','), features.measurements(self.dataset.features)
        if wrong := [key for key in keys if key not in known]:
            raise CompgenError(
                f'{self.path} has no measured joints under {wrong[0]}. Without --joint-topic, '
                'observation.state is read.'
            )
        return tuple(keys)

    def _camera_named(self, name: str) -> str:
        present = self.dataset.cameras
        found = [key for key in present if key == name]
        if len(found := found or [key for key in present if key.endswith(f'.{name}')]) != 1:
            raise CompgenError(
                f'{self.path} has no one camera called {name}. Cameras with pictures: '
                f'{", ".join(present) or "none"}.'
            )
        return found[0]

    def _joints(self, stamps: list[float], rows: slice) -> Iterator[JointObservation]:
        if not self._state_keys:
            raise CompgenError(f'{self.name} has no joint states: it lacks observation.state.')
        names, positions = _positions(self.dataset, self.episode, self._state_keys)
        scales = _scales(self.dataset, self._state_keys, names)
        for stamp, row in zip(stamps, positions[rows].tolist(), strict=True):
            yield JointObservation(stamp, stamp, names, row, scales)

    def _images(self, camera: int, stamps: list[float], rows: slice) -> Iterator[ImageObservation]:
        decoders: Iterator[tuple[int, Decode]]
        if (key := self.cameras[camera]) in self.filmed:
            video, frames = self.pictures(key)
            decoders = video.frames(frames[rows], self._warn_once)
        else:
            cells = self.frames.column(key)[rows]
            decoders = enumerate(functools.partial(_decode, self.path, cell) for cell in cells)
        for place, decode in decoders:
            yield ImageObservation(stamps[place], stamps[place], decode, camera)


def _decode(root: Path, scalar: Any) -> np.ndarray:
    """A picture is in its cell, or in a file of the dataset that the cell names."""
    try:
        cell = scalar.as_py()
        file = io.BytesIO(cell['bytes']) if cell['bytes'] else root / cell['path']
        if isinstance(file, Path) and (
            '..' in file.parts[len(root.parts) :] or root not in file.parents
        ):
            raise ValueError(f'{file} is outside the dataset')
        with Image.open(file) as image:
            check_size(*image.size)
            return np.array(image.convert('RGB'))
    except (OSError, ValueError, TypeError, KeyError, Image.DecompressionBombError) as error:
        raise BadImageError(f'A picture in {root} cannot be decoded: {error}') from error


def _positions(
    dataset: Dataset, episode: int, keys: tuple[str, ...]
) -> tuple[tuple[str, ...], np.ndarray]:
    """The joints' names, and their positions in each frame, in the dataset's own units."""
    frames = dataset.frames(episode)
    with reading(frames.path):
        columns = {key: numbers(frames.column(key)) for key in keys}
    counts = {key: column.shape[1] for key, column in columns.items()}
    return features.joint_names(dataset.features, counts), np.hstack(list(columns.values()))


@functools.lru_cache(maxsize=16)
def _scales(dataset: Dataset, keys: tuple[str, ...], names: tuple[str, ...]) -> tuple[float, ...]:
    """One set of factors for all episodes, from a few that are spread over the dataset."""
    samples = []
    episodes, step = list(dataset.episodes), math.ceil(len(dataset.episodes) / _EPISODES_FOR_UNITS)
    for first in range(0, len(episodes), step):
        for episode in episodes[first : first + step]:
            with contextlib.suppress(CompgenError):  # A broken one is named when its turn comes.
                own, positions = _positions(dataset, episode, keys)
                if own == names:
                    samples.append(positions[:20_000])
                    break
    return recorded_scales(names, np.vstack(samples))


def find_episodes(path: Path, selection: Selection) -> list[EpisodeSource]:
    """The chosen episodes, if a folder is a dataset."""
    if not is_dataset(path):
        return []
    dataset = Dataset(path)
    wanted = dataset.episodes.keys() if selection.episodes is None else selection.episodes
    episodes = [EpisodeSource(dataset, n, selection) for n in dataset.episodes if n in wanted]
    faults = [*dataset.faults, *_remarks(dataset, selection)]
    if missing := sorted(set(wanted) - set(dataset.episodes)):
        first, last = min(dataset.episodes), max(dataset.episodes)
        faults.append(f'{path} has no episode {some_of(missing)}; its own are {first} to {last}.')
    if not episodes:
        raise CompgenError(' '.join(faults) or 'No episode was chosen.')
    for fault in faults:
        episodes[0].warnings.add(fault)
    return episodes


def _remarks(dataset: Dataset, selection: Selection) -> Iterator[str]:
    """What is declared and not there, or is there and goes unread."""
    if absent := [key for key in dataset.declared_cameras if key not in dataset.cameras]:
        yield f'{dataset.root} has no files for the cameras {", ".join(absent)}.'
    read = features.state_keys(dataset.features)
    if selection.joints is None and not set(features.STATES) & set(read):
        measured = features.measurements(dataset.features)
        others = ', '.join(k for k in measured if k not in read and re.search('obs|state', k))
        taken = f'The joints are read from {", ".join(read)}' if read else 'No joints are read'
        choice = f' --joint-topic takes any of {others}, joined by commas.' if others else ''
        if read or others:
            yield f'{dataset.root} has no observation.state. {taken}.{choice}'
    with contextlib.suppress(CompgenError), reading(dataset.root):
        frames = dataset.frames(min(dataset.episodes))
        steps = np.diff(numbers(frames.column('timestamp'))[:, 0])
        if len(steps) and (step := np.median(steps)) > 0 and abs(step * dataset.fps - 1) > 0.2:
            yield (
                f'The timestamps in {frames.path} are {step:.3g} apart, but {dataset.root / INFO} '
                f'says {dataset.fps:g} frames a second. Times are computed from that fps.'
            )
