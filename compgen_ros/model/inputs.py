"""From a frame to the arrays that the networks take, in training and in use alike."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from compgen_ros.stream.actions import Frame
from compgen_ros.stream.picture import Picture, difference


def _or_else(picture: Picture, fallback: Picture) -> Picture:
    return fallback if picture.rgb is None else picture


@dataclass(frozen=True)
class Inputs:
    """A frame whose picture can be decoded. Arrays of pixels are uint8, channels last."""

    frame: Frame
    rgb: np.ndarray

    @classmethod
    def of(cls, frame: Frame) -> Inputs | None:
        return None if frame.picture.rgb is None else cls(frame, frame.picture.rgb)

    def state(self) -> np.ndarray:
        """Joint positions, then their velocities."""
        return np.concatenate([self.frame.joints, self.frame.velocity])

    def thumbnails(self) -> list[np.ndarray]:
        """Of this frame, the one before it, and the scene before the action."""
        now = self.frame.picture
        pictures = (now, _or_else(self.frame.previous, now), _or_else(self.frame.reference, now))
        return [p.thumbnail for p in pictures if p.thumbnail is not None]

    def glance(self) -> np.ndarray:
        """A colourless thumbnail, beside what changed since the last frame and since the start."""
        now, previous, reference = self.thumbnails()
        grey = cv2.cvtColor(now, cv2.COLOR_RGB2GRAY)
        return np.dstack([grey, difference(now, previous), difference(now, reference)])

    def crop(self, gaze: np.ndarray, side: int) -> np.ndarray:
        """RGB around a point, and a fourth channel: what changed there since the action began.

        `gaze` is (x, y) from the frame's centre, in half widths.
        """
        reference = self.frame.reference.rgb
        now = _cut(self.rgb, gaze, side)
        before = now if reference is None else _cut(reference, gaze, side)
        return np.dstack([now, difference(now, before)])

    def whole(self, stretch: bool) -> np.ndarray:
        if not stretch:
            return self.rgb
        low, high = float(self.rgb.min()), float(self.rgb.max())
        return ((self.rgb - low) * (255 / max(high - low, 1))).astype(np.uint8)


def gaze_to_pixel(gaze: np.ndarray, width: int, height: int) -> tuple[int, int]:
    x, y = gaze * width / 2 + (width / 2, height / 2)
    return round(min(max(x, 0), width)), round(min(max(y, 0), height))


def _cut(rgb: np.ndarray, gaze: np.ndarray, side: int) -> np.ndarray:
    height, width = rgb.shape[:2]
    x, y = gaze_to_pixel(gaze, width, height)
    left, top = x - side // 2, y - side // 2
    inside = rgb[max(top, 0) : top + side, max(left, 0) : left + side]
    margins = -top, top + side - height, -left, left + side - width
    above, below, before, after = (max(margin, 0) for margin in margins)
    return cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)
