"""Pictures of bags for people: frame strips, contact sheets and subtitled video."""

from __future__ import annotations

import bisect
import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from compgen_ros.bags.recording import Recording
from compgen_ros.errors import CompgenError
from compgen_ros.language.labels import Label, Span
from compgen_ros.model.captioning import Caption
from compgen_ros.model.overlay import subtitle
from compgen_ros.stream.actions import Frame
from compgen_ros.stream.settings import StreamSettings

_STRIP_FRAMES = 5
_STRIP_WIDTH = 300  # of each frame
_SHEET_ROWS = 40
_VIDEO_RATE, _VIDEO_WIDTH = 15, 800


def _resized(settings: StreamSettings, width: int) -> StreamSettings:
    height = 2 * round(width * settings.size[1] / settings.size[0] / 2)
    return dataclasses.replace(settings, size=(width, height), completion='motion')


def strips(
    recording: Recording, settings: StreamSettings, spans: Sequence[Span]
) -> Iterator[np.ndarray]:
    """For each span, which must come in order, a few of its frames side by side."""
    settings = _resized(settings, _STRIP_WIDTH)
    blank = np.zeros((settings.size[1], _STRIP_WIDTH, 3), np.uint8)
    frames: list[np.ndarray] = []
    for event in recording.replay(settings, spans):
        if isinstance(event, Frame):
            frames += [] if event.picture.rgb is None else [event.picture.rgb]
            continue
        frames = frames or [blank]
        # Later frames lie closer together, since an action starts with the approach.
        picks = (np.linspace(0, 1, _STRIP_FRAMES) ** 0.7 * (len(frames) - 1)).round().astype(int)
        yield np.hstack([frames[i] for i in picks])
        frames = []


def write_sheets(path: Path, rows: Iterator[tuple[str, np.ndarray]]) -> list[Path]:
    """Write titled strips. Further pages go beside `path`, numbered from 2."""
    paths: list[Path] = []
    while page := [row for _, row in zip(range(_SHEET_ROWS), rows, strict=False)]:
        parts = []
        for title, strip in page:
            bar = np.full((24, strip.shape[1], 3), 255, np.uint8)
            cv2.putText(
                bar, title, (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
            )
            parts += [bar, strip]
        paths.append(path.with_stem(f'{path.stem}-{len(paths) + 1}') if paths else path)
        _, encoded = cv2.imencode(path.suffix, np.vstack(parts)[..., ::-1])
        paths[-1].write_bytes(encoded.tobytes())
    return paths


def write_video(
    path: Path, recording: Recording, settings: StreamSettings, captions: Sequence[Caption]
) -> None:
    """Each caption shows from its action's start until a second after its end."""
    settings = dataclasses.replace(_resized(settings, _VIDEO_WIDTH), rate=_VIDEO_RATE)
    codec = cv2.VideoWriter.fourcc(*('MJPG' if path.suffix == '.avi' else 'mp4v'))
    writer = cv2.VideoWriter(str(path), codec, _VIDEO_RATE, settings.size)
    if not writer.isOpened():
        raise CompgenError(
            f'Cannot write {path}. Name an .mp4 or .avi file in a folder that exists.'
        )
    starts = [caption.start for caption in captions]
    shown = -math.inf
    try:
        for event in recording.replay(settings, [Label(-math.inf, math.inf, '')]):
            if isinstance(event, Frame) and event.picture.rgb is not None:
                time = event.picture.time
                latest = bisect.bisect(starts, time) - 1
                current = latest >= 0 and time < captions[latest].end + 1
                rgb = subtitle(event.picture.rgb, captions[latest].sentence if current else '')
                if time - shown > 1:  # the start, or a gap that is not worth watching
                    shown = time - 1 / _VIDEO_RATE
                while shown < time - 0.5 / _VIDEO_RATE:
                    writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
                    shown += 1 / _VIDEO_RATE
    finally:
        writer.release()
