"""A camera message that is decoded only if someone looks at it."""

from __future__ import annotations

import functools
from typing import Any

import cv2
import numpy as np

from compgen_ros.stream.images import BadImageError, decode, fit
from compgen_ros.stream.notices import Notices
from compgen_ros.stream.settings import StreamSettings

THUMBNAIL_SCALE = 4
CHANGED = 24
"""A pixel has changed when one of its colours differs by more than this, out of 255."""


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The largest difference among each pixel's colours."""
    gap = cv2.absdiff(a, b)
    return np.maximum(np.maximum(gap[..., 0], gap[..., 1]), gap[..., 2])


class Picture:
    def __init__(
        self, time: float, message: Any, settings: StreamSettings, notices: Notices
    ) -> None:
        self.time = time
        self._message = message
        self._settings = settings
        self._notices = notices

    @functools.cached_property
    def rgb(self) -> np.ndarray | None:
        """The frame at the model's size, or None, with a notice, if it cannot be decoded."""
        try:
            rgb = decode(self._message)
        except BadImageError as error:
            self._notices.report('bad image', f'Skipping a frame. {error}')
            return None
        (height, width), size = rgb.shape[:2], self._settings.size
        if abs(width * size[1] / (height * size[0]) - 1) > 0.03:
            self._notices.report(
                'aspect',
                f'Frames are {width}x{height}, but the model was trained on {size[0]}x{size[1]}. '
                'Their top and bottom are cut or padded, which is right only if the view is as '
                'wide as in training. Otherwise fine-tune with `compgen-ros train --from`.',
            )
        return fit(cv2.flip(rgb, 0) if self._settings.flip else rgb, size)

    @functools.cached_property
    def thumbnail(self) -> np.ndarray | None:
        if self.rgb is None:
            return None
        height, width = (side // THUMBNAIL_SCALE * THUMBNAIL_SCALE for side in self.rgb.shape[:2])
        size = width // THUMBNAIL_SCALE, height // THUMBNAIL_SCALE
        return cv2.resize(self.rgb[:height, :width], size, interpolation=cv2.INTER_AREA)
