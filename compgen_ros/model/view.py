"""Tells by the scene's lasting edges and colours how a fixed camera has changed since training."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from compgen_ros.core.frames import THUMBNAIL_SCALE, CameraImage, Frame
from compgen_ros.core.notices import Notices

_COLUMNS = 24  # of a new view: enough to register a frame, and too few to make out a room
_REACH = 0.15  # of the width: the largest shift that is looked for
_PLAY = 2.25  # thumbnail pixels of shift that a model takes in its stride
_MARGIN = 0.9  # of the least similarity in training, which a frame must reach
_MOST_ASKED = 0.65  # however alike the frames of training were, the things in view may change
_LEAST_FIXED = 0.4  # frames that are less alike in training are of several scenes
_LEAST_COLOUR = 10  # between red and blue, out of 255: less may be the light
_MOST_FRAMES = 500


@dataclass(frozen=True, eq=False)
class View:
    """What a camera saw in training. Its methods take thumbnails."""

    edges: np.ndarray
    """Their average strength, uint8 (rows, columns), at the size of a thumbnail or less."""
    least_similarity: float
    red_minus_blue: list[float] | None

    @classmethod
    def fit(cls, thumbnails: Sequence[np.ndarray]) -> View:
        """From the first frames of actions. Each is compared with the average of the others."""
        thumbnails = thumbnails[:: 1 + len(thumbnails) // _MOST_FRAMES]
        count, (height, width) = len(thumbnails), thumbnails[0].shape[:2]
        scale = min(_COLUMNS / width, 1)
        size = round(scale * width), max(round(scale * height), 1)
        coarse = [cv2.resize(_edges(t), size, interpolation=cv2.INTER_AREA) for t in thumbnails]
        total = np.sum(coarse, 0)
        similarities = [
            _correlation(*_comparable(((total - own) / max(count - 1, 1)).astype(np.uint8), each))
            for own, each in zip(coarse, thumbnails, strict=True)
        ]
        least = min(float(np.quantile(similarities, 0.02)) - 0.5 / count, _MOST_ASKED)
        colours = np.mean([_red_minus_blue(each) for each in thumbnails], 0, float)
        return cls((total / count).astype(np.uint8), round(least, 3), colours.round(1).tolist())

    @property
    def threshold(self) -> float:
        """A frame that is less similar than this is from another viewpoint."""
        return _MARGIN * self.least_similarity

    def register(self, thumbnail: np.ndarray) -> tuple[tuple[int, int], float]:
        """The shift (x, y) of a frame in its own pixels, or none if slight, and its similarity."""
        view, edges = _comparable(self.edges, thumbnail)
        height, width = view.shape
        reach = max(min(round(_REACH * width), height // 3), 1)
        scores = cv2.matchTemplate(np.pad(_sharpened(edges), reach), _sharpened(view), cv2.TM_CCORR)
        row, column = (1 + int(i) for i in divmod(scores[1:-1, 1:-1].argmax(), 2 * reach - 1))
        x, y = column - reach, row - reach

        def overlap(image: np.ndarray, x: int, y: int) -> np.ndarray:
            return image[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)].copy()

        similarity = _correlation(overlap(view, -x, -y), overlap(edges, x, y))
        across = x + _peak_offset(*scores[row, column - 1 : column + 2])
        down = y + _peak_offset(*scores[row - 1 : row + 2, column])
        scale = THUMBNAIL_SCALE if max(abs(across), abs(down)) > _PLAY else 0
        return (round(scale * across), round(scale * down)), similarity

    def shows(self, thumbnail: np.ndarray) -> bool:
        """Whether a frame is from this viewpoint, with no shift."""
        shift, similarity = self.register(thumbnail)
        return similarity >= self.threshold and not any(shift)

    def is_fixed_in(self, starts: Sequence[np.ndarray], middles: Sequence[np.ndarray]) -> bool:
        """Whether these actions all have this view. A wrist camera may have it at their start."""
        step = 1 + len(starts) // _MOST_FRAMES
        at_start, later = (np.mean([*map(self.shows, some[::step])]) for some in (starts, middles))
        return bool(self.least_similarity >= _LEAST_FIXED and at_start >= 0.95 and later >= 0.5)

    def is_grey(self, thumbnail: np.ndarray) -> bool:
        """Whether a frame has no colour at all, though the scene had."""
        coloured = np.abs(self.red_minus_blue or 0).max() > _LEAST_COLOUR
        return bool(coloured and np.ptp(thumbnail, axis=2).max() <= 2)

    def has_red_and_blue_swapped(self, thumbnail: np.ndarray) -> bool:
        """Whether a frame's colours are far nearer those of training if they are swapped back."""
        if self.red_minus_blue is None:
            return False
        seen = _red_minus_blue(thumbnail)
        as_it_is, swapped = (
            np.sqrt(np.mean((side * seen - self.red_minus_blue) ** 2)) for side in (1, -1)
        )
        return bool(as_it_is > max(2 * swapped, 2 * _LEAST_COLOUR))


def moved_back(frame: Frame, shift: tuple[int, int]) -> Frame:
    """The frame as it would be without a shift of the camera. Its border is repeated."""
    matrix = np.array([[1, 0, -shift[0]], [0, 1, -shift[1]]], np.float32)

    def move(picture: CameraImage) -> CameraImage:
        if (rgb := picture.rgb) is None:
            return picture
        size = rgb.shape[1], rgb.shape[0]
        pixels = functools.partial(
            cv2.warpAffine, rgb, matrix, size, borderMode=cv2.BORDER_REPLICATE
        )
        moved = CameraImage(picture.time, pixels, size, Notices())
        moved.others = picture.others
        return moved

    pictures = move(frame.image), move(frame.reference), move(frame.previous)
    return Frame(*pictures, frame.joints, frame.velocity)


def _edges(thumbnail: np.ndarray) -> np.ndarray:
    """Where a thumbnail has edges, from 0 to 255, whatever their contrast."""
    gradient = cv2.morphologyEx(thumbnail, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    strength = np.minimum(gradient.max(axis=2).astype(np.float32) * 12, 255)
    return cv2.GaussianBlur(strength, (0, 0), 1).astype(np.uint8)


def _comparable(view: np.ndarray, thumbnail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A view's edges at the size of a thumbnail, and the thumbnail's, as blurred as those."""
    edges = _edges(thumbnail)
    if view.shape == edges.shape:
        return view, edges
    enlarged = cv2.resize(view, edges.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return enlarged, cv2.GaussianBlur(edges, (0, 0), edges.shape[1] / view.shape[1] / 3)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(cv2.matchTemplate(b, a, cv2.TM_CCOEFF_NORMED)[0, 0])


def _red_minus_blue(thumbnail: np.ndarray) -> np.ndarray:
    difference = thumbnail[..., 0].astype(np.float32) - thumbnail[..., 2]
    return cv2.resize(difference, (4, 3), interpolation=cv2.INTER_AREA).ravel()


def _sharpened(image: np.ndarray) -> np.ndarray:
    values = image.astype(np.float32)
    return values - cv2.GaussianBlur(values, (0, 0), 2.5)


def _peak_offset(before: float, at: float, after: float) -> float:
    """Where a parabola through three neighbouring values peaks, from the middle one."""
    curvature = before - 2 * at + after
    return float(np.clip((before - after) / (2 * curvature), -1, 1)) if curvature < 0 else 0.0
