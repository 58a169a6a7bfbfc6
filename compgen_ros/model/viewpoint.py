"""Tells by the scene's lasting edges how the camera has moved since training."""

import functools
from pathlib import Path

import cv2
import numpy as np

from compgen_ros.core.frames import CameraImage, Frame
from compgen_ros.core.notices import Notices

VIEW_FILE = 'view.png'
_REACH = 0.15  # of the width: the largest shift that is looked for


def edges(thumbnail: np.ndarray) -> np.ndarray:
    """Where a thumbnail has edges, from 0 to 255, whatever their contrast."""
    gradient = cv2.morphologyEx(thumbnail, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    strength = np.minimum(gradient.max(axis=2).astype(np.float32) * 12, 255)
    return cv2.GaussianBlur(strength, (0, 0), 1).astype(np.uint8)


def likeness(view: np.ndarray, frame_edges: np.ndarray) -> float:
    """Correlation, from -1 to 1, of a frame's edges with their average in training."""
    return float(cv2.matchTemplate(frame_edges, view, cv2.TM_CCOEFF_NORMED)[0, 0])


def register(view: np.ndarray, frame_edges: np.ndarray) -> tuple[tuple[float, float], float]:
    """The shift (x, y) from the view to a frame's edges, and their likeness where they overlap."""
    height, width = view.shape
    reach = max(min(round(_REACH * width), height // 3), 1)
    padded = np.pad(_sharpened(frame_edges), reach)
    scores = cv2.matchTemplate(padded, _sharpened(view), cv2.TM_CCORR)
    row, column = (1 + int(i) for i in divmod(scores[1:-1, 1:-1].argmax(), 2 * reach - 1))
    x, y = column - reach, row - reach

    def overlap(image: np.ndarray, x: int, y: int) -> np.ndarray:
        return image[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)].copy()

    across, down = scores[row, column - 1 : column + 2], scores[row - 1 : row + 2, column]
    shift = x + _peak_offset(*across), y + _peak_offset(*down)
    return shift, likeness(overlap(view, -x, -y), overlap(frame_edges, x, y))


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


def _sharpened(image: np.ndarray) -> np.ndarray:
    values = image.astype(np.float32)
    return values - cv2.GaussianBlur(values, (0, 0), 2.5)


def _peak_offset(before: float, at: float, after: float) -> float:
    """Where a parabola through three neighbouring values peaks, from the middle one."""
    curvature = before - 2 * at + after
    return float(np.clip((before - after) / (2 * curvature), -1, 1)) if curvature < 0 else 0.0


def save_view(folder: Path, view: np.ndarray) -> None:
    """Keep the average edges of training in a model folder."""
    cv2.imwrite(str(folder / VIEW_FILE), view)


def load_view(folder: Path) -> np.ndarray | None:
    """A model folder's average edges, if it has any."""
    path = folder / VIEW_FILE
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.exists() else None
