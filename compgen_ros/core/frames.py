"""Observations on one time line: joint states, images, and the frames that join the two."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.notices import Notices

MAX_PIXELS = 20_000_000
MAX_ASPECT = 16
MIN_FRAMES = 2
"""An action with fewer frames is neither captioned nor trained on."""
THUMBNAIL_SCALE = 4
CHANGED = 24
"""A pixel has changed when one of its colours differs by more than this, out of 255."""


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The largest difference among each pixel's colours."""
    gap = cv2.absdiff(a, b)
    return np.maximum(np.maximum(gap[..., 0], gap[..., 1]), gap[..., 2])


def check_size(width: int, height: int) -> None:
    """Refuse a frame that is empty, too large or too narrow, before it is decoded."""
    if not 0 < width * height <= MAX_PIXELS:
        raise BadImageError(
            f'A frame of {width}x{height} is refused: it must have 1 to {MAX_PIXELS:,} pixels.'
        )
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise BadImageError(
            f'A frame of {width}x{height} is refused: one side may be at most {MAX_ASPECT} times '
            "the other. Check the camera driver's width and height."
        )


def fit(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Scale to a width, then cut or pad the top and bottom equally to reach the height."""
    width, height = size
    scaled = max(1, round(rgb.shape[0] * width / rgb.shape[1]))
    if scaled > height + 1:
        rows = max(1, round(height * rgb.shape[1] / width))
        top = (rgb.shape[0] - rows) // 2
        rgb = rgb[top : top + rows]
    scaled = scaled if scaled < height - 1 else height
    # Halving is much faster than averaging over a fractional area, and aliases as little.
    while rgb.shape[1] >= 2 * width and rgb.shape[0] >= 2 * scaled:
        even = rgb[: rgb.shape[0] // 2 * 2, : rgb.shape[1] // 2 * 2]
        rgb = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if rgb.shape[:2] != (scaled, width):
        rgb = cv2.resize(rgb, (width, scaled), interpolation=cv2.INTER_LINEAR)
    if (gap := height - scaled) > 0:
        rgb = cv2.copyMakeBorder(rgb, gap // 2, gap - gap // 2, 0, 0, cv2.BORDER_REPLICATE)
    return rgb


class Box(NamedTuple):
    """A rectangle in a picture, in pixels."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class JointState:
    """The positions of all of a model's joints at one time."""

    time: float
    joints: np.ndarray
    jumped: bool
    """Whether the arm got here by a jump, as on a simulator reset."""


class CameraImage:
    """A camera's frame at a model's size, which is decoded only if someone looks at it."""

    def __init__(
        self,
        time: float,
        decode: Callable[[], np.ndarray],
        size: tuple[int, int],
        notices: Notices,
        camera: int = 0,
    ) -> None:
        self.time, self.camera = time, camera
        self.others: tuple[CameraImage | None, ...] = ()
        """What each further camera saw at this time, or None for one that was silent."""
        self._decode, self._size, self._notices = decode, size, notices

    @functools.cached_property
    def rgb(self) -> np.ndarray | None:
        """uint8 (height, width, 3), or None, with a notice, if it cannot be decoded."""
        try:
            rgb = self._decode()
        except BadImageError as error:
            self._notices.report('bad image', f'Skipping a frame. {error}')
            return None
        (height, width), size = rgb.shape[:2], self._size
        if abs(width * size[1] / (height * size[0]) - 1) > 0.03:
            self._notices.report(
                'aspect',
                f'Frames are {width}x{height}, but the model was trained on {size[0]}x{size[1]}. '
                'Their top and bottom are cut or padded, which is right only if the view is as '
                'wide as in training. Otherwise fine-tune with `compgen-ros train --from`.',
            )
        return fit(rgb, size)

    @functools.cached_property
    def thumbnail(self) -> np.ndarray | None:
        """`rgb`, smaller by THUMBNAIL_SCALE."""
        if self.rgb is None:
            return None
        height, width = (side // THUMBNAIL_SCALE * THUMBNAIL_SCALE for side in self.rgb.shape[:2])
        return fit(self.rgb[:height, :width], (width // THUMBNAIL_SCALE, height // THUMBNAIL_SCALE))


@dataclass(frozen=True)
class Frame:
    """One moment of the action in progress."""

    image: CameraImage
    reference: CameraImage
    """The scene just before the action."""
    previous: CameraImage
    joints: np.ndarray
    velocity: np.ndarray
    known_at: float = 0.0
    """The time by which it was known to belong to the action."""

    @property
    def usable(self) -> bool:
        """Whether its picture can be decoded. Models get no other frames."""
        return self.image.rgb is not None

    @property
    def rgb(self) -> np.ndarray:
        """The picture of a usable frame."""
        if self.image.rgb is None:
            raise BadImageError(f'The frame at {self.image.time:.2f} s cannot be decoded.')
        return self.image.rgb

    @property
    def state(self) -> np.ndarray:
        """Joint positions, then their velocities."""
        return np.concatenate([self.joints, self.velocity])
