"""A recording's picture at any time, read a second at a time."""

from __future__ import annotations

import bisect
import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import Mounting
from compgen_ros.sources.base import Source
from compgen_ros.sources.repair.timebase import Timebase

_LEAD_IN = 0.5  # seconds before each second, in which its first picture may have been taken
_KEPT = 6  # seconds of undecoded pictures in memory, for all recordings together
_OPENING = 3.0  # seconds that are enough to see whether a camera has a clock of its own


@dataclass(frozen=True)
class Still:
    """A picture, and the times between which it is the one to show."""

    rgb: np.ndarray
    since: float
    until: float


@dataclass(frozen=True)
class Clocks:
    """Where a recording's time line starts, and how far ahead of it each camera's stamps are."""

    origin: float
    ahead: tuple[float, ...]


def timebase(source: Source, mounting: Mounting) -> Timebase:
    """The time line that a recording's first joint, or without joints its first camera, leads."""
    return Timebase(
        source.joint_names()[:1] if source.has_joints else (), Notices(), mounting.clock
    )


def read_clocks(source: Source, mounting: Mounting) -> Clocks:
    """Place the first observations as the segmenters do, so that pictures and actions agree."""
    if source.duration is not None:
        return Clocks(0.0, (0.0,) * len(source.cameras))
    held = {ImageObservation: bool(source.cameras), JointObservation: source.has_joints}
    kinds = [kind for kind in held if held[kind]]
    if not kinds:
        raise CompgenError(f'{source.name} has neither images nor joint states.')
    clock, origin = timebase(source, mounting), None
    ahead = [0.0] * len(source.cameras)
    with contextlib.closing(source.observations(kinds)) as observations:
        for each in observations:
            time = clock.place(each)
            origin = time if origin is None else origin
            if isinstance(each, ImageObservation) and time is not None:
                ahead[each.camera] = round((each.stamp or each.received) - time, 3)
            if origin is not None and time is not None and time > origin + _OPENING:
                break
    if origin is None:
        raise CompgenError(f'{source.name} holds nothing that can be read.')
    return Clocks(origin, tuple(ahead))


class Playback:
    """Any thread may ask for a picture."""

    def __init__(self, source: Source, mounting: Mounting) -> None:
        self._source, self._mounting = source, mounting
        self._reading = [threading.Lock() for _ in range(4)]  # so that no second is read twice

    @functools.cached_property
    def clocks(self) -> Clocks:
        """Read when first asked for."""
        return read_clocks(self._source, self._mounting)

    def still(self, camera: int, time: float) -> Still:
        """What a camera saw last before a time, or else what it saw first after it."""
        second = math.floor(time)
        images = self._load(camera, time)
        if not images:
            raise BadImageError('The camera has no picture at this time.')
        times = [self._time(image) for image in images]
        index = max(0, bisect.bisect(times, time + 1e-4) - 1)
        rgb = images[index].decode()[:: -1 if self._mounting.flip else 1]
        rgb = np.ascontiguousarray(np.rot90(rgb, 0 if camera else -self._mounting.rotate // 90))
        since = max(second, times[index]) if index else second
        until = min([second + 1, *times[index + 1 : index + 2]])
        return Still(rgb, since, until)

    def prepare(self, camera: int, time: float) -> None:
        """Read what will soon be asked for. A fault is told then."""
        with contextlib.suppress(CompgenError, OSError):
            self._load(camera, time)

    def _load(self, camera: int, time: float) -> list[ImageObservation]:
        start = math.floor(time) + self.clocks.ahead[camera]
        with self._reading[hash(start) % len(self._reading)]:
            images = _images(self._source, start)
        return [image for image in images if image.camera == camera]

    def frames(self, camera: int, start: float, end: float, rate: int) -> Iterator[np.ndarray]:
        """Evenly spaced pictures. One that is missing or damaged gives way to its neighbour."""
        still, owed = None, 0
        for time in np.arange(start, end, 1 / rate):
            owed += 1
            if not still or time >= still.until:
                with contextlib.suppress(BadImageError):
                    still = self.still(camera, time)
            if still:
                yield from [still.rgb] * owed
                owed = 0

    def _time(self, image: ImageObservation) -> float:
        return (image.stamp or image.received) - self.clocks.ahead[image.camera]


@functools.lru_cache(_KEPT)
def _images(source: Source, start: float) -> list[ImageObservation]:
    found = source.observations([ImageObservation], start - _LEAD_IN, start + 1)
    images = [each for each in found if isinstance(each, ImageObservation)]
    return sorted(images, key=lambda image: image.stamp or image.received)
