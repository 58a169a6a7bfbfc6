"""The interface that every kind of recording implements."""

from __future__ import annotations

import contextlib
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.core.notices import Notices, Warnings
from compgen_ros.core.observations import ImageObservation, JointObservation, Observation
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.sources.repair.timebase import Timebase

_SAMPLE = 500  # observations that are enough to learn names and sizes from
_WHOLE = 0.011  # seconds that a time in a label file may have lost by rounding

PARTIAL = '.partial'
"""The suffix of a folder that is still being written, and holds no recordings yet."""
CUT_SHORT = 'it is cut short, as when a recording or a download is interrupted'

Result = TypeVar('Result')
SomeSource = TypeVar('SomeSource', bound='Source')


@dataclass(frozen=True)
class Selection:
    """The user's choice among a recording's streams. What is left out is found, if it is clear."""

    cameras: tuple[str, ...] = ()
    joints: str | None = None
    label: str | None = None
    action: str | None = None
    """The ROS action whose goals end the actions."""
    every_camera: bool = False
    """Whether to take all colour cameras, and not refuse, where there are several."""
    usual_cameras: tuple[str, ...] = ()
    """Those that a model was trained on. They are taken if none is chosen and all are there."""
    episodes: frozenset[int] | None = None
    """The numbers of the episodes to take from a dataset. None takes all."""

    def for_model(self, settings: StreamSettings) -> Selection:
        """The same choice, with a model's cameras as the usual ones."""
        return replace(self, usual_cameras=tuple(camera.name for camera in settings.inputs.cameras))


class Source(ABC):
    """One unbroken recording, which is streamed and never changed.

    Making one reads nothing. Its members raise CompgenError for what it lacks or cannot read.
    """

    episode: int | None = None
    """Its number, if it is one of the episodes of the dataset at `path`."""
    selection = Selection()

    def __init__(self, path: Path, warnings: Warnings | None = None) -> None:
        self.path = path
        self.warnings = Warnings() if warnings is None else warnings
        self._extents: dict[type, tuple[float, float]] = {}

    @property
    def name(self) -> str:
        """What it is called in messages and in output. No two sources share it."""
        return str(self.path)

    @property
    @abstractmethod
    def cameras(self) -> tuple[str, ...]:
        """The names of the chosen cameras. The first sets the pace of the frames."""

    @property
    @abstractmethod
    def has_joints(self) -> bool:
        """Whether it holds joint positions."""

    @property
    def duration(self) -> float | None:
        """The seconds that a video or an episode lasts, from time 0. A bag has no such frame."""
        return None

    def extent(self, kind: type | None = None) -> tuple[float, float]:
        """Its first and last time, on the clock of one kind of observation: by default, joints."""
        if self.duration is not None:
            return 0.0, self.duration
        kind = kind or (JointObservation if self.has_joints else ImageObservation)
        if kind not in self._extents:
            clock = Timebase(self.joint_names()[:1] if kind is JointObservation else (), Notices())
            leading = (o for o in self.observations([kind]) if not getattr(o, 'camera', 0))
            times = map(clock.place, leading)
            first = next((time for time in times if time is not None), None)
            if first is None:
                raise CompgenError(f'{self.name} has no message with a time.')
            self._extents[kind] = first, max([first, *filter(None, times)])
        return self._extents[kind]

    def is_whole(self, span: Span) -> bool:
        """Whether a span covers all of a video or an episode."""
        whole = self.duration
        return whole is not None and span.start <= _WHOLE and span.end >= whole - _WHOLE

    @abstractmethod
    def check(self) -> None:
        """Raise if nothing of it can be read."""

    @abstractmethod
    def observations(
        self, kinds: Collection[type], start: float = -math.inf, end: float = math.inf
    ) -> Generator[Observation, None, None]:
        """Those of the given classes, in order of arrival, that lie between two times."""

    @abstractmethod
    def describe(self) -> dict[str, dict[str, Any]]:
        """Each stream's `type` and `count`, and where known its `rate` and `longest_gap`."""

    @abstractmethod
    def fingerprint(self) -> object:
        """A value whose repr changes when the observations do, to key caches with."""

    def joint_names(self) -> tuple[str, ...]:
        """Every joint that has a position early in the recording, in order of appearance."""
        names: dict[str, None] = {}
        for state in self._sample(JointObservation):
            names.update(dict.fromkeys(state.names[: len(state.positions)]))
        return tuple(names)

    def image_size(self, camera: int = 0) -> tuple[int, int]:
        """The width and height of a camera's first usable frame."""
        problem = ''
        for image in self._sample(ImageObservation):
            try:
                if image.camera == camera:
                    height, width = image.decode().shape[:2]
                    return width, height
            except BadImageError as error:
                problem = str(error)
        raise CompgenError(f'{self.name} has no usable image on {self.cameras[camera]}. {problem}')

    def warn_about_path(self, text: str) -> None:
        """Warn of what holds for all that is at its path. Of a dataset it is said only once."""
        self.warnings.add(f'{self.path}: {text}')

    def refuse_signals(self, kinds: Collection[type]) -> None:
        """For the formats that hold nothing but pictures and joints."""
        if set(kinds) - {ImageObservation, JointObservation}:
            raise CompgenError(
                f"{self.name} holds no controller's signals. Choose another --completion."
            )

    def _sample(self, kind: type[Result]) -> Iterator[Result]:
        with contextlib.closing(self.observations([kind])) as observations:
            first = itertools.islice(observations, _SAMPLE)
            yield from (each for each in first if isinstance(each, kind))


def stamp_at(seconds: float) -> float:
    """The stamp for a time in a video or an episode. It is never 0, which means "no stamp"."""
    return max(seconds, 1e-9)


def file_fingerprint(files: Sequence[Path]) -> list[tuple[Path, int, float]]:
    """The place, size and time of change of some files."""
    return [(file.resolve(), file.stat().st_size, file.stat().st_mtime) for file in files]


def some_of(things: Sequence[object], most: int = 5) -> str:
    """The first few for a message, and how many more there are."""
    more = f' and {len(things) - most} more' if len(things) > most else ''
    return ', '.join(map(str, things[:most])) + more


def unreadable(path: Path, cause: str, kind: str = '') -> CompgenError:
    """The error for a file that cannot be read. Often it was never really downloaded."""
    if not path.exists():
        link = (
            f': it is a link to {path.readlink()}, which is not there' if path.is_symlink() else ''
        )
        return CompgenError(f'{path} is missing{link}.')
    with contextlib.suppress(OSError), path.open('rb') as file:
        if (head := file.read(64)).startswith(b'version https://git-lfs'):
            cause = 'it is a Git LFS pointer. Install Git LFS, and run `git lfs pull`'
        elif b'/annex/objects/' in head:
            cause = 'it is a git-annex pointer. Run `git annex get`'
        elif not head:
            cause = 'the file is empty'
    return CompgenError(f'Cannot read {kind}{path}: {cause.rstrip(".")}.')


def each_usable(
    sources: Sequence[SomeSource], work: Callable[[SomeSource], Result], progress: str = ''
) -> Iterator[Result]:
    """Do some work on each source. One that fails among many is named and skipped."""
    failures = 0
    quiet = not progress or len(sources) < 2
    for source in tqdm(sources, progress, unit='recording', disable=quiet):
        try:
            yield work(source)
        except CompgenError as error:
            failures += 1
            if failures == len(sources):
                raise
            source.warnings.add(f'{error} Skipping that recording.')
