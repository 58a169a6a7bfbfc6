"""Checks that a video which is expected to be one action does not plainly hold several."""

from __future__ import annotations

import contextlib
import itertools
import math

import cv2
import numpy as np

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.frames import CHANGED, difference
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.sources.base import Source

_RATE, _SIZE = 15, (64, 48)
_STEP, _SUDDEN, _STEADY_FRAMES = 16, 3, 6
"""A pixel steps if it changes by so much, and so many times more than in the frames around."""
_CUT, _FLOOR, _RIVAL_FRAMES = 3.0, 0.01, 15
"""At a cut so many times more pixels step than in the frames around, plus a fraction of all."""
_SHORTEST = 0.5  # seconds between cuts
_REST, _REST_FRACTION = 1.0, 0.06
"""A rest between two actions lasts over so many seconds, and over this fraction of both."""
_LEAST_MOTION = 0.2  # of all, on each side of a rest between two actions


def whole_segments(source: Source, duration: float, settings: StreamSettings) -> list[Segment]:
    """One segment from cut to cut, with a fault if it has a long rest in its middle."""
    times, images = _thumbnails(source)
    if len(times) < 2:
        return [Segment(0, duration, 0)]
    edges = [0, *_cuts(times, images), len(times)]
    margin = 1 / settings.inputs.rate + 1 / _RATE  # so that no frame comes from across a cut
    segments = []
    for first, last in itertools.pairwise(edges):
        start = times[first] + margin if first else 0.0
        end = times[last] - margin if last < len(times) else duration
        fault = _rest_fault(times[first:last], images[first:last], settings)
        segments.append(Segment(start, max(start, end), 0, fault=fault))
    return segments


def _thumbnails(source: Source) -> tuple[list[float], list[np.ndarray]]:
    times, images, due = [], [], -math.inf
    for image in source.observations([ImageObservation]):
        if isinstance(image, ImageObservation) and image.stamp >= due:
            due = max(due + 1 / _RATE, image.stamp + 0.5 / _RATE - 1e-6)
            with contextlib.suppress(BadImageError):  # the stream reports such frames
                images.append(cv2.resize(image.decode(), _SIZE, interpolation=cv2.INTER_AREA))
                times.append(image.stamp)
    return times, images


def _cuts(times: list[float], images: list[np.ndarray]) -> list[int]:
    """The first frame after each cut. Motion keeps pixels changing, but a cut changes them once."""
    changes = np.array([difference(a, b).ravel() for a, b in itertools.pairwise(images)])
    steps = (changes > _STEP) & (changes // _SUDDEN > _most_around(changes, _STEADY_FRAMES))
    stepped = steps.mean(axis=1, keepdims=True)
    found = np.flatnonzero(stepped > _CUT * (_most_around(stepped, _RIVAL_FRAMES) + _FLOOR)) + 1
    return [int(at) for at in found if times[0] + _SHORTEST <= times[at] <= times[-1] - _SHORTEST]


def _most_around(rows: np.ndarray, reach: int) -> np.ndarray:
    """For each row, the maximum of those before and after it."""
    kernel = np.ones((2 * reach + 1, 1), np.uint8)
    kernel[reach] = 0
    return cv2.dilate(rows, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)


def _rest_fault(times: list[float], images: list[np.ndarray], settings: StreamSettings) -> str:
    moves, anchor = [], images[0]
    for time, image in zip(times, images, strict=True):
        if (difference(anchor, image) > CHANGED / 2).mean() > settings.detection.image_threshold:
            moves.append(time)
            anchor = image
    least = max(3, round(_LEAST_MOTION * len(moves)))
    longest = max(_REST, _REST_FRACTION * (times[-1] - times[0]), settings.detection.settle)
    for start, end in itertools.pairwise(moves[least - 1 : 1 - least]):
        if end - start > longest:
            return (
                f'This may be two actions: nothing moves from {start:.1f} to {end:.1f} s. Give '
                '--whole if it is one, or --completion image to cut it at its rests.'
            )
    return ''
