"""Video files as recordings, in any format that PyAV decodes. Times are those of a player."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Collection, Generator
from pathlib import Path
from typing import Any

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import ImageObservation, JointObservation, Observation
from compgen_ros.sources.base import Selection, Source, file_fingerprint, stamp_at
from compgen_ros.sources.lerobot.dataset import is_dataset
from compgen_ros.sources.video_file import VideoFile, is_video

_SUFFIX = re.compile(
    r'\.(3gp|h?26[45]|asf|avi|flv|gif|hevc|ivf|m2ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|m?ts|mxf|nut|ogv'
    r'|webm|wmv|y4m)',
    re.IGNORECASE,
)
"""What is taken for a video in a folder. A file that is named by itself may have any suffix."""

_CAMERA = 'video'
_TOLERANCE = 1e-3
_MOST_REPEATS = 36_000  # of one frame; a damaged timestamp may lie years ahead


class VideoSource(Source):
    """One camera and no joints. A frame that a player holds is repeated at the usual rate."""

    cameras = (_CAMERA,)
    has_joints = False

    @property
    def duration(self) -> float:
        return self._video.duration

    def check(self) -> None:
        if self._video.fault:
            self.warnings.add(self._video.fault)

    def observations(
        self, kinds: Collection[type], start: float = -math.inf, end: float = math.inf
    ) -> Generator[Observation, None, None]:
        if JointObservation in kinds:
            raise CompgenError(
                f'{self.name} is a video, and has no joint states. It needs a model that sees '
                'images only, which `compgen-ros train` makes from videos.'
            )
        self.refuse_signals(kinds)
        if ImageObservation in kinds:
            times, numbers = self._shown
            first, last = times.searchsorted([start - _TOLERANCE, end + _TOLERANCE])
            for place, decode in self._video.frames(numbers[first:last], self.warnings.add):
                stamp = stamp_at(float(times[first + place]))
                yield ImageObservation(stamp, stamp, decode)

    def describe(self) -> dict[str, dict[str, Any]]:
        count = len(self._shown[0])
        pace = {'count': count, 'rate': round(count / self.duration, 2)}
        return {_CAMERA: {'type': self._video.codec, **pace}}

    def fingerprint(self) -> object:
        return file_fingerprint([self.path])

    @functools.cached_property
    def _video(self) -> VideoFile:
        return VideoFile(self.path)

    @functools.cached_property
    def _shown(self) -> tuple[np.ndarray, np.ndarray]:
        """The time of each observation, and the number of the stored frame that it shows."""
        video = self._video
        lengths = np.diff(video.times, append=video.duration)
        periods = np.minimum(lengths / max(video.period, 1 / 60), _MOST_REPEATS)
        repeats = np.maximum(periods.round() * video.holds_frames, 1).astype(int)
        numbers = np.repeat(np.arange(len(repeats)), repeats)
        turns = np.arange(len(numbers)) - (repeats.cumsum() - repeats)[numbers]
        return video.times[numbers] + turns * (lengths / repeats)[numbers], numbers


def find_videos(path: Path, selection: Selection) -> list[VideoSource]:
    """The video that a file is, or those in a folder that is no dataset."""
    if path.is_dir():
        files = [] if is_dataset(path) else sorted(path.glob('[!.]*'))
        return [VideoSource(f) for f in files if _SUFFIX.fullmatch(f.suffix) and not f.is_dir()]
    bag = {'.mcap', '.db3', '.bag', '.yaml'} & set(path.suffixes)
    found = _SUFFIX.fullmatch(path.suffix) or (not bag and is_video(path))
    return [VideoSource(path)] if found else []
