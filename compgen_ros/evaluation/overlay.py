"""Draws a caption, and where the model looks, on a frame."""

from __future__ import annotations

import cv2
import numpy as np

from compgen_ros.core.action import Action
from compgen_ros.core.frames import Box

MAGENTA = 255, 0, 255  # few objects have that colour
_WHITE, _AMBER = (255, 255, 255), (255, 190, 60)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def subtitle(rgb: np.ndarray, text: str, colour: tuple[int, int, int] = _WHITE) -> np.ndarray:
    """A copy of the frame with a line of text at its foot."""
    rgb = rgb.copy()
    if text:
        height, width = rgb.shape[:2]
        scale = width * min(1 / 750, 0.95 / cv2.getTextSize(text, _FONT, 1, 1)[0][0])
        weight, bar = max(1, round(1.5 * scale)), round(width / 17)
        left = (width - cv2.getTextSize(text, _FONT, scale, weight)[0][0]) // 2
        rgb[-bar:] //= 4
        place = left, height - round(0.3 * bar)
        cv2.putText(rgb, text, place, _FONT, scale, colour, weight, cv2.LINE_AA)
    return rgb


def draw(
    rgb: np.ndarray, caption: Action | None, region: Box | None = None, unsure: bool = False
) -> np.ndarray:
    """A copy of the frame with a caption and its confidence, and a rectangle around a region."""
    text = f'{caption.text} ({"unsure, " * unsure}{caption.confidence:.0%})' if caption else ''
    rgb = subtitle(rgb, text, _AMBER if unsure else _WHITE)
    if region:
        cv2.rectangle(rgb, region[:2], region[2:], MAGENTA)
    return rgb
