"""One episode of a LeRobot dataset, seen as cameras and an arm."""

from __future__ import annotations

import contextlib
import functools
import heapq
import io
import itertools
import math
from collections.abc import Collection, Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.core.frames import check_size
from compgen_ros.core.notices import Warnings
from compgen_ros.core.observations import ImageObservation, JointObservation, Observation
from compgen_ros.sources.base import Selection, Source, file_fingerprint, stamp_at
from compgen_ros.sources.lerobot import units
from compgen_ros.sources.lerobot.dataset import INFO, Dataset, Episode, is_dataset, reading
from compgen_ros.sources.video import Decode, read_frames

_EPISODES_FOR_UNITS = 8


class EpisodeSource(Source):
    """With no camera chosen, it has those that the model knows by name, or else all."""

    def __init__(self, dataset: Dataset, entry: Episode, selection: Selection) -> None:
        super().__init__(dataset.root)
        self.dataset, self.entry, self.selection = dataset, entry, selection
        self.episode = entry.index

    @property
    def name(self) -> str:
        return str(self.path / f'episode_{self.entry.index:06d}')

    @functools.cached_property
    def cameras(self) -> tuple[str, ...]:
        present, usual = self.dataset.cameras, self.selection.usual_cameras
        if self.selection.cameras:
            return tuple(map(self._camera_named, self.selection.cameras))
        if usual and set(usual) <= set(present):
            return usual
        return tuple([key for key in present if 'depth' not in key] or present)

    @property
    def has_joints(self) -> bool:
        return self._state_key is not None

    @property
    def duration(self) -> float:
        return round(float(self.times[-1]) + 1 / self.dataset.fps, 4)

    @functools.cached_property
    def times(self) -> np.ndarray:
        """Each frame's seconds from the start. LeRobot computes them from the rate, as we do."""
        count = sum(map(len, self.entry.batches([])))
        if not count:
            raise CompgenError(f'{self.name} has no frames in {self.entry.data}.')
        return np.arange(count) / self.dataset.fps

    def check(self) -> None:
        if missing := [file for file in self._files() if not file.is_file()]:
            raise CompgenError(f'{self.name} lacks {", ".join(map(str, missing))}.')
        _ = self.times

    def observations(
        self, kinds: Collection[type], start: float = -math.inf, end: float = math.inf
    ) -> Generator[Observation, None, None]:
        self.refuse_signals(kinds)
        streams: list[Iterator[Observation]] = []
        if JointObservation in kinds:
            streams.append(self._joints())
        if ImageObservation in kinds:
            if not self.cameras:
                declared = ', '.join(self.dataset.declared_cameras) or 'none'
                raise CompgenError(f'{self.name} has no images. Cameras without files: {declared}.')
            streams += [self._images(n, start, end) for n in range(len(self.cameras))]
        for observation in heapq.merge(*streams, key=lambda each: each.stamp):
            if observation.stamp > stamp_at(end):
                return
            if observation.stamp >= start:
                yield observation

    def describe(self) -> dict[str, dict[str, Any]]:
        keys = filter(None, [*self.dataset.cameras, self._state_key])
        pace = {'count': len(self.times), 'rate': self.dataset.fps}
        return {key: {'type': self.dataset.dtypes[key], **pace} for key in keys}

    def fingerprint(self) -> object:
        files = file_fingerprint([self.path / INFO, *self._files()])
        return files, self.episode, self.cameras, self._state_key

    @property
    def _state_key(self) -> str | None:
        if (key := self.selection.joints) is None:
            return self.dataset.state_key
        if key not in self.dataset.dtypes or key.startswith('action'):
            raise CompgenError(
                f'{self.path} has no measured joints under {key}. Without --joint-topic, '
                'observation.state is read.'
            )
        return key

    def _camera_named(self, name: str) -> str:
        present = self.dataset.cameras
        found = [key for key in present if key == name]
        if len(found := found or [key for key in present if key.endswith(f'.{name}')]) != 1:
            raise CompgenError(
                f'{self.path} has no one camera called {name}. Cameras with pictures: '
                f'{", ".join(present) or "none"}.'
            )
        return found[0]

    def _files(self) -> list[Path]:
        videos = self.entry.videos
        return [self.entry.data, *(videos[key].file for key in self.cameras if key in videos)]

    def _joints(self) -> Iterator[JointObservation]:
        if (key := self._state_key) is None:
            raise CompgenError(f'{self.name} has no joint states: it lacks observation.state.')
        scales = _scales(self.dataset, key)
        names = self.dataset.joint_names(key, len(scales))
        for time, row in zip(self.times.tolist(), self.entry.column(key), strict=False):
            with reading(self.entry.data):
                positions = (np.array(row, float).ravel() * scales).tolist()
            yield JointObservation(stamp_at(time), stamp_at(time), names, positions)

    def _images(self, camera: int, start: float, end: float) -> Iterator[ImageObservation]:
        key = self.cameras[camera]
        frames: Iterator[tuple[float, Decode]]
        if key in self.entry.videos:
            frames = self._video_frames(key, max(start, 0), min(end, self.times[-1]))
        else:
            decoders = (functools.partial(_decode, cell) for cell in self.entry.column(key))
            frames = zip(self.times.tolist(), decoders, strict=False)
        for time, decode in frames:
            yield ImageObservation(stamp_at(time), stamp_at(time), decode, camera)

    def _video_frames(self, key: str, start: float, end: float) -> Iterator[tuple[float, Decode]]:
        """Each picture takes the time of the nearest row, so that joints and cameras keep step."""
        (file, offset), fps = self.entry.videos[key], self.dataset.fps
        margin, last = 0.4 / fps, start
        window = offset + start - margin, offset + end + margin
        for time, decode in read_frames(file, *window, self.warnings.add):
            last = round((time - offset) * fps) / fps
            yield last, decode
        if last < end - 1:
            self.warnings.add(f'{self.name}: {file} ends {end - last:.1f} s before the episode.')


def _decode(cell: Any) -> np.ndarray:
    try:
        with Image.open(io.BytesIO(cell['bytes'])) as image:
            check_size(*image.size)
            return np.array(image.convert('RGB'))
    except (OSError, ValueError, TypeError, KeyError, Image.DecompressionBombError) as error:
        raise BadImageError(f'A picture in the dataset cannot be decoded: {error}') from error


@functools.lru_cache(maxsize=16)
def _scales(dataset: Dataset, key: str) -> np.ndarray:
    """One set of factors for all episodes, from a few that are spread over the dataset."""
    rows: list[Any] = []
    step = math.ceil(len(dataset.episodes) / _EPISODES_FOR_UNITS)
    for episode in dataset.episodes[::step]:
        with contextlib.suppress(CompgenError):  # A broken episode is named when its turn comes.
            rows += itertools.islice(episode.column(key), 20_000)
    if not rows:
        raise CompgenError(f'The data files of {dataset.root} have no {key} that can be read.')
    with reading(dataset.root / 'data'):
        return units.scales(np.array(rows, float).reshape(len(rows), -1))


def find_episodes(path: Path, selection: Selection) -> Iterator[Source]:
    """The episodes of the datasets at or below a path. An unreadable one below it is skipped."""
    if is_dataset(path):
        dataset = Dataset(path)
        wanted = selection.episodes
        if missing := sorted((wanted or set()) - {entry.index for entry in dataset.episodes}):
            raise CompgenError(f'{path} has no episode {", ".join(map(str, missing[:5]))}.')
        entries = [entry for entry in dataset.episodes if not wanted or entry.index in wanted]
        episodes = [EpisodeSource(dataset, entry, selection) for entry in entries]
        if absent := [key for key in dataset.declared_cameras if key not in dataset.cameras]:
            episodes[0].warnings.add(f'{path} has no files for the cameras {", ".join(absent)}.')
        yield from episodes
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            if entry.is_dir() and not entry.name.startswith('.'):
                try:
                    yield from find_episodes(entry, selection)
                except CompgenError as error:
                    Warnings().add(f'{error} Skipping that dataset.')
