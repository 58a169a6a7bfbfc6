"""Which frame of which video belongs to each row of an episode.

A video that has one frame for each row of its episodes is read in order. In any other, an episode
begins where the table of episodes says, and its rows find their frames by their own times. Where
the table contradicts itself or the video, the episodes are laid end to end if that fills the
camera's videos exactly, as it does after lerobot's recorder. Otherwise they are refused.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.lerobot.dataset import INFO, Dataset, Frames
from compgen_ros.sources.lerobot.tables import numbers, reading
from compgen_ros.sources.video_file import VideoFile

_SLACK = 0.25  # seconds by which a video and its rows may differ without a word
_OVERLAP = 1.0  # seconds by which an episode may seem to run into the next, as after lost frames

_Place = range | tuple[float, float]
"""An episode's frames in a video, or else the seconds between which they lie."""


class Pictures(NamedTuple):
    """An episode's part of a video."""

    video: VideoFile
    numbers: np.ndarray
    """The frame for each row. The last rows have none if the video ends too early."""


class _Claim(NamedTuple):
    start: float
    episode: int
    length: int


class Camera:
    """The videos of one of a dataset's cameras."""

    def __init__(self, dataset: Dataset, key: str) -> None:
        self._dataset, self._key, self._meta = dataset, key, dataset.root / 'meta'
        self._video = functools.lru_cache(maxsize=8)(VideoFile)
        self._layout = functools.lru_cache(maxsize=8)(self._lay_out)

    def pictures(self, episode: int, warn: Callable[[str], None]) -> Pictures:
        """Raises if the episode's frames cannot be told from those of others."""
        dataset, frames = self._dataset, self._dataset.frames(episode)
        path, place, fault = self._place(episode)
        video = self._video(path)
        for text in filter(None, [fault, video.fault]):
            warn(text)
        if isinstance(place, range):
            if abs(video.period * dataset.fps - 1) > 0.05:
                warn(
                    f'{path} has {1 / video.period:.3g} frames a second, but {dataset.root / INFO} '
                    f'says {dataset.fps:g}. Its frames are read one for each row, at that fps.'
                )
            return Pictures(video, np.array(place))
        start, end = place
        times = start + _row_times(frames, end - start, dataset.fps)
        shown = times[times < end - min(1 / dataset.fps, video.period) / 2]
        if abs(spare := end - times[-1] - 1 / dataset.fps) > _SLACK and (
            spare < 0 or len(self._listed[path]) == 1
        ):
            warn(
                f'{path} ends {abs(spare):.1f} s {"before" if spare < 0 else "after"} the rows of '
                f'episode {episode} in {frames.path}. Check that the two show the same moments.'
            )
        return Pictures(video, video.nearest(shown))

    def _place(self, episode: int) -> tuple[Path, _Place, str]:
        """Its video, its place in that, and what is wrong with the table of episodes."""
        dataset, path = self._dataset, self._dataset.listed_file(episode, self._key)
        try:
            if dataset.shares_files and not dataset.episodes[episode]:
                raise CompgenError(f'No table says where {self._key} shows episode {episode}.')
            if not (self._starts_collide and self._end_to_end):
                places, fault = self._layout(path)
                if isinstance(place := places[episode], str):
                    raise CompgenError(place)
                return path, place, fault
        except CompgenError:
            if not (dataset.shares_files and self._end_to_end):
                raise
        return *self._end_to_end[episode], (
            f'{dataset.root}: by the table of episodes, some overlap in the videos of '
            f'{self._key}, or have no place in them. The episodes fill those videos end to '
            'end, and are read so.'
        )

    def _lay_out(self, path: Path) -> tuple[dict[int, _Place | str], str]:
        """The place or the fault of each episode in a file, and the fault of the file."""
        video, fps = self._video(path), self._dataset.fps
        claims = sorted(map(self._claim, self._listed[path]))
        if sum(claim.length for claim in claims) == len(video.times):
            return _in_order(video, claims)
        places: dict[int, _Place | str] = {}
        reach, owner = -math.inf, claims[0]
        for claim, after in itertools.zip_longest(claims, claims[1:]):
            end = min(after.start if after else math.inf, video.duration)
            places[claim.episode] = claim.start, end
            if not -1 / fps < claim.start < video.duration:
                places[claim.episode] = (
                    f'The table of episodes puts episode {claim.episode} at {claim.start:.1f} s of '
                    f'{path}, which lasts {video.duration:.1f} s.'
                )
            elif claim.start < reach - min(_OVERLAP, owner.length / fps / 2):
                places[claim.episode] = places[owner.episode] = (
                    f'By the table of episodes, episodes {owner.episode} and {claim.episode} '
                    f'overlap in {path}.'
                )
            reach, owner = max((reach, owner), (claim.start + claim.length / fps, claim))
        listed = max(reach, self._time(claims[-1].episode, 'to'))
        spare = len(claims) > 1 and video.duration > listed + _SLACK
        return places, spare * (
            f'{path} lasts {video.duration:.1f} s, but the table of episodes accounts for only '
            f'{listed:.1f} s of it. Check that its episodes show their own pictures.'
        )

    def _claim(self, episode: int) -> _Claim:
        try:
            length = len(self._dataset.frames(episode))
        except CompgenError:  # It is named when its turn comes, and its frames are still there.
            with reading(self._meta):
                length = int(self._dataset.episodes[episode].get('length') or 0)
        return _Claim(self._time(episode, 'from'), episode, length)

    def _time(self, episode: int, edge: str) -> float:
        with reading(self._meta):
            row = self._dataset.episodes[episode]
            return float(row.get(f'videos/{self._key}/{edge}_timestamp') or 0)

    @functools.cached_property
    def _listed(self) -> dict[Path, list[int]]:
        listed: dict[Path, list[int]] = {}
        for episode, row in self._dataset.episodes.items():
            if row or not self._dataset.shares_files:
                listed.setdefault(self._dataset.listed_file(episode, self._key), []).append(episode)
        return listed

    @functools.cached_property
    def _starts_collide(self) -> bool:
        """If so, the table is not believed even where it happens to fit."""
        starts = [
            [self._time(episode, 'from') for episode in file] for file in self._listed.values()
        ]
        return any(len(set(some)) < len(some) for some in starts)

    @functools.cached_property
    def _end_to_end(self) -> dict[int, tuple[Path, range]]:
        """The episodes' frames if, in their order, they fill all the videos; otherwise nothing."""
        places, claims = {}, map(self._claim, self._dataset.episodes)
        with contextlib.suppress(CompgenError):
            for path in self._dataset.videos(self._key):
                filled, count = 0, len(self._video(path).times)
                while filled < count and (claim := next(claims, None)):
                    places[claim.episode] = path, range(filled, filled := filled + claim.length)
                if filled != count:
                    return {}
            return {} if next(claims, None) else places
        return {}


def _in_order(video: VideoFile, claims: list[_Claim]) -> tuple[dict[int, _Place | str], str]:
    """The episodes one after another, and the first place at which the table says otherwise."""
    places: dict[int, _Place | str] = {}
    first, fault = 0, ''
    for start, episode, length in claims:
        if length and not fault and abs((time := video.times[first]) - start) > _SLACK:
            fault = (
                f'The table of episodes puts episode {episode} at {start:.1f} s of {video.path}. '
                f'That video has one frame for each row, so the episode is read from {time:.1f} s.'
            )
        places[episode] = range(first, first := first + length)
    return places, fault


def _row_times(frames: Frames, seconds: float, fps: float) -> np.ndarray:
    """When each row was filmed, in a stretch of video that has more frames than rows, or fewer.

    Rows that were dropped leave gaps in `frame_index` or `timestamp`, but either may have been
    computed anew, or follow another clock. The one that ends nearest to the video's end is taken.
    """
    choices = [np.arange(len(frames)) / fps]
    with reading(frames.path):
        for name, rate in (('frame_index', fps), ('timestamp', 1)):
            if name in frames.columns:
                times = numbers(frames.column(name))[:, 0] / rate
                if np.isfinite(times).all() and (np.diff(times, prepend=-1e-3) > 0).all():
                    choices.append(times)
    return min(choices, key=lambda times: abs(times[-1] + 1 / fps - seconds) // _SLACK)


camera = functools.lru_cache(maxsize=16)(Camera)
