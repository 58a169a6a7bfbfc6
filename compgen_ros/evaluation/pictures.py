"""Pictures of recordings for people: frame strips and contact sheets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from compgen_ros.core.frames import Box
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.evaluation.outputs import check_replaceable, write_output
from compgen_ros.evaluation.overlay import draw
from compgen_ros.pipeline import Model, Pipeline
from compgen_ros.segmenters.replay import frames_of
from compgen_ros.sources.base import Source

_STRIP_FRAMES = 5
_STRIP_WIDTH = 300  # of each frame
_SHEET_ROWS = 40


def resized(settings: StreamSettings, width: int) -> StreamSettings:
    """Settings that give frames of another width, and an even height."""
    height = 2 * round(width * settings.inputs.size[1] / settings.inputs.size[0] / 2)
    return settings.with_inputs(size=(width, height)).with_detection(completion='motion')


def strips(source: Source, settings: StreamSettings, spans: Sequence[Span]) -> Iterator[np.ndarray]:
    """For each span, which must come in order, a few of its frames side by side."""
    settings = resized(settings, _STRIP_WIDTH)
    for frames in frames_of(source, settings, spans):
        yield _strip([frame.rgb for frame in frames], settings.inputs.size)


def model_strips(
    model: Model, source: Source, settings: StreamSettings, spans: Sequence[Span]
) -> Iterator[np.ndarray]:
    """Like `strips`, with a rectangle wherever the model looked."""
    size = resized(settings, _STRIP_WIDTH).inputs.size
    for frames in frames_of(source, settings, spans):
        pipeline = Pipeline(model, Notices(), settings)
        for frame in frames:
            pipeline.take(frame)
        pipeline.anticipate()
        regions = pipeline.regions()
        small = [cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA) for frame in frames]
        for i, box in regions.items():
            scaled = Box(*(round(side * size[0] / settings.inputs.size[0]) for side in box))
            small[i] = draw(small[i], None, scaled)
        yield _strip(small, size, sorted(regions))


def _strip(
    frames: Sequence[np.ndarray], size: tuple[int, int], telling: Sequence[int] = ()
) -> np.ndarray:
    frames = frames or [np.zeros((*size[::-1], 3), np.uint8)]
    # Later frames lie closer together, since an action starts with the approach.
    picks = (np.linspace(0, 1, _STRIP_FRAMES) ** 0.7 * (len(frames) - 1)).round().astype(int)
    if len(telling) >= _STRIP_FRAMES - 2:
        picks[1:-1] = np.quantile(telling, np.linspace(0, 1, _STRIP_FRAMES - 2), method='nearest')
    return np.hstack([frames[i] for i in picks])


def sheet_pages(path: Path, rows: int) -> list[Path]:
    """The files for so many strips: `path`, and others numbered from 2. All may be replaced."""
    further = range(2, math.ceil(rows / _SHEET_ROWS) + 1)
    pages = [path, *(path.with_stem(f'{path.stem}-{number}') for number in further)]
    for page in pages:
        check_replaceable(page)
    return pages


def write_sheets(path: Path, rows: Iterator[tuple[str, np.ndarray]], count: int) -> list[Path]:
    """Write `count` titled strips on the pages that `sheet_pages` names."""
    pages = sheet_pages(path, count)
    for number, page in enumerate(pages):
        parts = []
        for title, strip in itertools.islice(rows, _SHEET_ROWS):
            bar = np.full((24, strip.shape[1], 3), 255, np.uint8)
            cv2.putText(
                bar, title, (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
            )
            parts += [bar, strip]
        if not parts:  # the pictures ended before the actions did
            return pages[:number]
        write_output(page, cv2.imencode(path.suffix, np.vstack(parts)[..., ::-1])[1].tobytes())
    return pages
