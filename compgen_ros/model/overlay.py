"""Draws a caption, and where the model looks, on a frame."""

import cv2
import numpy as np

from compgen_ros.model.captioning import Model
from compgen_ros.model.config import FocusSettings
from compgen_ros.model.inputs import Inputs, gaze_to_pixel
from compgen_ros.stream.actions import Frame

_FONT = cv2.FONT_HERSHEY_SIMPLEX


def subtitle(rgb: np.ndarray, text: str) -> np.ndarray:
    """A copy of the frame with a line of text at its foot."""
    rgb = rgb.copy()
    if text:
        height, width = rgb.shape[:2]
        scale = width * min(1 / 750, 0.95 / cv2.getTextSize(text, _FONT, 1, 1)[0][0])
        weight, bar = max(1, round(1.5 * scale)), round(width / 17)
        left = (width - cv2.getTextSize(text, _FONT, scale, weight)[0][0]) // 2
        rgb[-bar:] //= 4
        place = left, height - round(0.3 * bar)
        cv2.putText(rgb, text, place, _FONT, scale, (255, 255, 255), weight, cv2.LINE_AA)
    return rgb


def draw(model: Model, frame: Frame, text: str) -> np.ndarray | None:
    """The frame as the model gets it, with a square around its crop; None if it is unusable."""
    if (inputs := Inputs.of(frame)) is None:
        return None
    rgb = subtitle(inputs.rgb, text)
    if isinstance(settings := model.config.network, FocusSettings):
        x, y = gaze_to_pixel(model.gaze(inputs), rgb.shape[1], rgb.shape[0])
        half = settings.crop // 2
        cv2.rectangle(rgb, (x - half, y - half), (x + half, y + half), (255, 0, 255))
    return rgb
