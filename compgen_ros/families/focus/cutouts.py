"""Cuts out the objects that an action moved, and pastes them into other actions as bystanders.

An object that half hides the handled one is rare in bags, and is what a model most often names
by mistake.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from compgen_ros.core.frames import CHANGED, Frame, difference

SIDE = 56
_LEAST_AREA = 80
_DISTANCE = 10, 30  # pixels from the hand
_KERNEL = np.ones((3, 3), np.uint8)


def cut_out(frames: Sequence[Frame]) -> np.ndarray:
    """Pictures (N, SIDE, SIDE, 4) of what has come or gone; the fourth channel is 1 inside."""
    before, after = frames[0].rgb, frames[-1].rgb
    specks = (difference(before, after) > CHANGED).astype(np.uint8)
    changed = cv2.morphologyEx(specks, cv2.MORPH_CLOSE, _KERNEL)
    _, patches, boxes, _ = cv2.connectedComponentsWithStats(changed)
    height, width = changed.shape
    cutouts = []
    for number, (x, y, w, h, area) in enumerate(boxes):
        whole = min(x, y, width - x - w, height - y - h) > 1
        if not (number and whole and area >= _LEAST_AREA and max(w, h) <= SIDE - 2):
            continue
        box = slice(y - 1, y + h + 1), slice(x - 1, x + w + 1)
        inside = (patches[box] == number).astype(np.uint8)
        ring = cv2.dilate(inside, _KERNEL) > inside
        # The object is in the picture in which the patch stands out from its surroundings.
        rgb = max(before[box], after[box], key=lambda each: _contrast(each, inside > 0, ring))
        cutout = np.zeros((SIDE, SIDE, 4), np.uint8)
        top, left = (SIDE - h) // 2 - 1, (SIDE - w) // 2 - 1
        cutout[top : top + h + 2, left : left + w + 2] = np.dstack([rgb, inside])
        cutouts.append(cutout)
    return np.array(cutouts, np.uint8).reshape(-1, SIDE, SIDE, 4)


def paste(
    cutout: np.ndarray, crops: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> None:
    """Stand it in one place, near one of the `centres` (N, 2), in pixels, of an action's crops.

    Lower in the picture is nearer to the camera. Higher up, it stays behind whatever has moved.
    """
    angle, side = rng.uniform(0, 2 * math.pi), crops.shape[1]
    offset = rng.uniform(*_DISTANCE) * np.array([math.cos(angle), math.sin(angle)])
    corners = rng.choice(centres) + offset - centres + (side - SIDE) / 2
    for crop, (x, y) in zip(crops, corners.round().astype(int), strict=True):
        if min(x, y) > -SIDE and max(x, y) < side:
            under = crop[max(y, 0) : y + SIDE, max(x, 0) : x + SIDE]
            over = cutout[max(-y, 0) : side - y, max(-x, 0) : side - x]
            shown = (over[..., 3] > 0) & ((offset[1] >= 0) | (under[..., 3] <= CHANGED))
            under[shown] = over[shown] * (1, 1, 1, 0)


def _contrast(rgb: np.ndarray, inside: np.ndarray, ring: np.ndarray) -> float:
    return float(np.abs(rgb[inside] - np.median(rgb[ring], 0)).mean())
