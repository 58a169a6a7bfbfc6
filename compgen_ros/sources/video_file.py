"""A video file's frames by their numbers, and the times at which a player shows them."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.sources.base import CUT_SHORT, file_fingerprint, unreadable
from compgen_ros.sources.video_pictures import Display

Decode = Callable[[], np.ndarray]

_HELD = 0.5  # seconds; a frame that is shown for longer is no mere unevenness of the rate
_DISCONTINUOUS = 0x200  # AVFMT_TS_DISCONT: a format whose files may be joined with cat
_LONGEST_JUMP = 10  # seconds; in such a format, FFmpeg closes any longer gap
_KEPT_OPEN = 4
_idle: dict[object, Any] = {}
"""Opening a file takes time in proportion to its length, so the latest ones stay open."""


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (av.InvalidDataError, av.EOFError) as error:
        raise unreadable(path, f'it is no video, or {CUT_SHORT}', 'the video ') from error
    except (av.FFmpegError, OSError) as error:
        raise unreadable(path, str(error.strerror), 'the video ') from error


def _open(path: Path) -> Any:
    """The video stream of a newly opened file. A cover picture is none."""
    # A playlist could otherwise make FFmpeg fetch from the network.
    options = {'protocol_whitelist': 'file'}
    container = av.open(str(path.absolute()), options=options, metadata_errors='replace')
    for stream in (container.streams.best('video'), *container.streams.video):
        if stream is None or stream.codec_context is None:
            continue
        if not stream.disposition & av.stream.Disposition.attached_pic:
            return stream
    raise CompgenError(f'{path} has no video stream that can be decoded.')


def is_video(path: Path) -> bool:
    """Whether a file with an unusual suffix is one. FFmpeg also opens pictures and plain text."""
    try:
        return not _open(path).container.format.name.endswith(('tty', 'image2', '_pipe', 'bin'))
    except (CompgenError, av.FFmpegError):
        return False


class VideoFile:
    """Its packets are believed, since headers are often absent or wrong. Listing them is quick."""

    times: np.ndarray
    """When each stored frame is first shown, in seconds from the beginning."""
    period: float
    """The usual seconds between frames."""
    duration: float
    holds_frames: bool
    """Whether frames stay for seconds in all, as when a recorder stores one only on a change."""
    fault: str
    """Says so if the file holds less than its header promises."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._shifts: dict[int, int] = {}
        """What is added to the timestamps, from each packet on at which they start again."""
        with _reading(path):
            self._fingerprint = file_fingerprint([path])[0]
            stream = _open(path)
            self.codec: str = stream.codec_context.codec.canonical_name
            self._list_frames(stream)
        formats = set(stream.container.format.name.split(','))
        # Other containers seek only roughly, or not at all, and are read from their beginning.
        self._seeks = bool(formats & {'mp4', 'matroska'} and self._timed and not self._shifts)
        self._keep_open(stream)

    def nearest(self, times: np.ndarray) -> np.ndarray:
        """The number of the frame that begins nearest to each time, unless an earlier is held."""
        return np.maximum(np.searchsorted(self.times, times + 0.499 * self.period, 'right') - 1, 0)

    def frames(
        self, numbers: np.ndarray, warn: Callable[[str], None]
    ) -> Iterator[tuple[int, Decode]]:
        """For each of some rising frame numbers, its place among them and its picture."""
        if not len(numbers):
            return
        place, display = 0, None
        with _reading(self.path), contextlib.ExitStack() as afterwards:
            stream, decoded = self._decode_from(int(numbers[0]), warn)
            afterwards.callback(self._keep_open, stream)
            for number, frame in decoded:
                display = display or Display.of(stream, frame)
                while place < len(numbers) and numbers[place] <= number:
                    if numbers[place] == number:
                        yield place, functools.partial(self._show, display, frame)
                    place += 1
                if place == len(numbers):
                    return
        if display is None:
            raise CompgenError(f'{self.path} has no frame that can be decoded.')

    def _show(self, display: Display, frame: Any) -> np.ndarray:
        try:
            return display.show(frame)
        except BadImageError as error:
            raise BadImageError(f'{self.path}: {error}') from error

    def _keep_open(self, stream: Any) -> None:
        if self._seeks:
            _idle[os.getpid(), self._fingerprint] = stream
            for key in list(_idle)[:-_KEPT_OPEN]:
                _idle.pop(key, None)

    def _list_frames(self, stream: Any) -> None:
        tick, container = float(stream.time_base), stream.container
        joinable = container.format.flags & _DISCONTINUOUS
        parts: dict[int, list[Any]] = {}
        stamps, decoding_stamps, last, shown_for = [], [], None, 0
        for position, packet in enumerate(container.demux(stream)):
            if not packet.size or packet.is_discard:  # An edit list hides it.
                continue
            step = 0 if last is None or packet.dts is None else (packet.dts - last) * tick
            jumped = not 0 <= step <= _LONGEST_JUMP if joinable else step < -1
            if not parts or (jumped and (joinable or packet.is_keyframe)):
                stamps = parts[position] = []
            stamps.append(packet.pts)
            decoding_stamps.append(last := packet.dts)
            shown_for = packet.duration or 0
        if not (count := len(decoding_stamps)):
            raise CompgenError(f'The video {self.path} has no frames.')

        def usable(values: list[Any]) -> bool:
            return None not in values and 2 * len(set(values)) > len(values)

        stated = stream.start_time is not None
        rate = (stream.average_rate if stated else None) or stream.guessed_rate or 25
        self.period = 1 / float(rate)
        # AVI stamps its frames in the order of decoding, so there they are counted as they come.
        self._timed = stated and container.format.name != 'avi' and all(map(usable, parts.values()))
        if self._timed:
            self._stamps = self._join([(n, np.unique(part)) for n, part in parts.items()])
            self.times = (self._stamps - self._stamps[0]) * tick
        elif stated and len(parts) == 1 and usable(decoding_stamps):
            self.times = (np.sort(decoding_stamps) - min(decoding_stamps)) * tick
        else:
            self.times = np.arange(count) * self.period
        known = stated and container.start_time is not None
        if known and (lead := stream.start_time * tick - container.start_time / 1e6) > _HELD:
            self.times[1:] += lead  # A player's clock starts with the sound.
        self._find_pace(shown_for * tick)
        short = self.duration < 0.9 * (stream.duration or 0) * tick - self.period
        cut = short and stream.frames > 1.1 * count + 1
        self.fault = f'{self.path} has only {count} of its {stream.frames} frames.' if cut else ''

    def _find_pace(self, last_length: float) -> None:
        lengths = np.append(np.diff(self.times), last_length)
        brisk = float(np.quantile(lengths[:-1], 0.25)) if len(lengths) > 1 else self.period
        held = lengths > max(_HELD, 2 * brisk)
        self.holds_frames = bool(lengths[held].sum() > 3 * _HELD)
        if brisk and (self.holds_frames or not 0.6 < brisk / self.period < 1.7):
            self.period = brisk
        self.duration = round(float(self.times[-1]) + (last_length if held[-1] else self.period), 6)

    def _join(self, parts: list[tuple[int, np.ndarray]]) -> np.ndarray:
        """One rising series of timestamps, in which each part follows the one before."""
        steps = np.concatenate([np.diff(stamps) for _, stamps in parts])
        step, joined = int(np.median(steps)) if len(steps) else 1, [parts[0][1]]
        for position, stamps in parts[1:]:
            self._shifts[position] = int(joined[-1][-1] + step - stamps[0])
            joined.append(stamps + self._shifts[position])
        return np.concatenate(joined)

    def _decode_from(
        self, number: int, warn: Callable[[str], None]
    ) -> tuple[Any, Iterator[tuple[int, Any]]]:
        """Seeking may land too late, as in an open GOP. Then it is tried from further back."""
        if self._seeks:
            stream = _idle.pop((os.getpid(), self._fingerprint), None) or _open(self.path)
            for back in (0, 4, 16, 64, 256, 1024):
                with contextlib.suppress(av.FFmpegError):
                    aim = max(number - back, 0)
                    stream.container.seek(int(self._stamps[aim]), stream=stream)
                    decoded = self._decode(stream, warn, aim)
                    if (first := next(decoded, None)) and first[0] <= number:
                        return stream, itertools.chain([first], decoded)
                if back >= number:
                    break
        stream = _open(self.path)
        return stream, self._decode(stream, warn)

    def _decode(
        self, stream: Any, warn: Callable[[str], None], first: int = 0
    ) -> Iterator[tuple[int, Any]]:
        number, shift, damaged = first - 1, 0, False
        for position, packet in enumerate(stream.container.demux(stream)):
            if (shift := self._shifts.get(position, shift)) and packet.pts is not None:
                packet.pts += shift
            try:
                frames = packet.decode()
            except av.FFmpegError:
                if not damaged:
                    near = self.times[min(max(number, 0), len(self.times) - 1)]
                    warn(f'{self.path} is damaged near {near:.1f} s; skipping what is unreadable.')
                frames, damaged = [], True
            for frame in frames:
                if not self._timed or frame.pts is None:
                    number += 1
                else:
                    number = int(self._stamps.searchsorted(frame.pts, 'right')) - 1
                yield number, frame
