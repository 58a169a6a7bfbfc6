"""Writes frames as a video that browsers play."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.evaluation.overlay import subtitle
from compgen_ros.evaluation.pictures import resized
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.base import Source

_RATE, _WIDTH = 15, 800


def write_h264(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int], rate: int) -> None:
    """Encode RGB frames of an even width and height, in the container that the name asks for."""
    try:
        with av.open(str(path), 'w', container_options={'movflags': 'faststart'}) as container:
            stream = container.add_stream('libx264', rate, {'preset': 'veryfast'})
            (stream.width, stream.height), stream.pix_fmt = size, 'yuv420p'
            container.start_encoding()
            for rgb in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, 'rgb24')))
            container.mux(stream.encode())
    except (av.FFmpegError, ValueError) as error:
        raise CompgenError(
            f'Cannot write {path} ({error}). Name an .mp4 or .avi file in a folder that exists.'
        ) from error


def write_video(
    path: Path, source: Source, settings: StreamSettings, captions: Sequence[Action]
) -> None:
    """Each caption shows from its action's start until a second after its end."""
    settings = resized(settings, _WIDTH).with_inputs(rate=_RATE)
    write_h264(path, _subtitled(source, settings, captions), settings.inputs.size, _RATE)


def _subtitled(
    source: Source, settings: StreamSettings, captions: Sequence[Action]
) -> Iterator[np.ndarray]:
    starts = [caption.start for caption in captions]
    shown = -math.inf
    for event in replay(source, settings, [Action(-math.inf, math.inf, '')]):
        if isinstance(event, Frame) and event.usable:
            time = event.image.time
            latest = bisect.bisect(starts, time) - 1
            current = latest >= 0 and time < captions[latest].end + 1
            rgb = subtitle(event.rgb, captions[latest].text if current else '')
            if time - shown > 1:  # the start, or a gap that is not worth watching
                shown = time - 1 / _RATE
            while shown < time - 0.5 / _RATE:
                yield rgb
                shown += 1 / _RATE
