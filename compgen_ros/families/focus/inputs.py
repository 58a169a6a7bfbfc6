"""From a usable frame to the arrays that the network takes, in training and in use alike.

Arrays of pixels are uint8, channels last.
"""

from __future__ import annotations

import cv2
import numpy as np

from compgen_ros.core.frames import Frame, difference


def thumbnails(frame: Frame) -> list[np.ndarray]:
    """Of this frame, the one before it, and the scene before the action."""
    now = frame.image
    pictures = (now if p.rgb is None else p for p in (now, frame.previous, frame.reference))
    return [picture.thumbnail for picture in pictures if picture.thumbnail is not None]


def locator_input(frame: Frame) -> np.ndarray:
    """The joint state or, without joints, a grey thumbnail beside two maps of change.

    One shows what has changed since the last frame, and the other since the action began.
    """
    if len(frame.joints):
        return frame.state
    now, previous, reference = thumbnails(frame)
    grey = cv2.cvtColor(now, cv2.COLOR_RGB2GRAY)
    return np.dstack([grey, difference(now, previous), difference(now, reference)])


def crop(frame: Frame, hand: np.ndarray, side: int) -> np.ndarray:
    """RGB around a point, and a fourth channel: what changed there since the action began."""
    reference = frame.reference.rgb
    now = _cut(frame.rgb, hand, side)
    before = now if reference is None else _cut(reference, hand, side)
    return cv2.merge([now, difference(now, before)])


def hand_to_pixel(hand: np.ndarray, width: int, height: int) -> tuple[int, int]:
    """The hand's place is (x, y) from the frame's centre, in half widths."""
    x, y = hand * width / 2 + (width / 2, height / 2)
    return round(min(max(x, 0), width)), round(min(max(y, 0), height))


def _cut(rgb: np.ndarray, hand: np.ndarray, side: int) -> np.ndarray:
    height, width = rgb.shape[:2]
    x, y = hand_to_pixel(hand, width, height)
    left, top = x - side // 2, y - side // 2
    inside = rgb[max(top, 0) : top + side, max(left, 0) : left + side]
    margins = -top, top + side - height, -left, left + side - width
    above, below, before, after = (max(margin, 0) for margin in margins)
    return cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)
