"""Actions as small videos, for a page that holds its own."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.evaluation.pages import address, jpeg_address
from compgen_ros.evaluation.pictures import resized
from compgen_ros.evaluation.video import write_h264
from compgen_ros.segmenters.replay import frames_of
from compgen_ros.sources.base import Source, each_usable

MOST_CLIPS = 200
_WIDTH, _RATE, _MOST_FRAMES = 320, 8, 48


class Clip(NamedTuple):
    """The addresses of a video and of its last frame. One of over six seconds is sped up."""

    video: str
    poster: str


def clips_of(spans: Sequence[tuple[Source, Span]], settings: StreamSettings) -> list[Clip | None]:
    """A clip for each of the first MOST_CLIPS spans, or None where there is no frame."""
    numbers: dict[Source, list[int]] = {}
    for number, (source, _) in enumerate(spans[:MOST_CLIPS]):
        numbers.setdefault(source, []).append(number)

    def film(source: Source) -> dict[int, Clip | None]:
        order = sorted(numbers[source], key=lambda number: spans[number][1].start)
        clips = _clips(source, settings, [spans[number][1] for number in order])
        return dict(zip(order, clips, strict=False))

    made = {n: clip for some in each_usable([*numbers], film, 'report') for n, clip in some.items()}
    return [made.get(number) for number in range(min(len(spans), MOST_CLIPS))]


def _clips(source: Source, settings: StreamSettings, spans: list[Span]) -> Iterator[Clip | None]:
    settings = resized(settings, _WIDTH).with_inputs(rate=_RATE)
    for frames in frames_of(source, settings, spans):
        if not frames:
            yield None
            continue
        shown = frames[:: -1 - (len(frames) - 1) // _MOST_FRAMES][::-1]  # always with the last
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, 'clip.mp4')
            write_h264(file, (frame.rgb for frame in shown), settings.inputs.size, _RATE)
            yield Clip(address(file.read_bytes(), 'video/mp4'), jpeg_address(shown[-1].rgb))
