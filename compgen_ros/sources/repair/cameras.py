"""One camera's recent images, thinned out to a model's frame rate."""

from __future__ import annotations

import functools
import math
from collections import deque

import cv2
import numpy as np

from compgen_ros.core.frames import CameraImage
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.settings import StreamSettings
from compgen_ros.sources.ros_images import is_grey

_MAX_IMAGES = 64
_WILD = 1.0  # an image this far ahead of the next had a wrong stamp
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class ImageBuffer:
    """Keeps images by their times, without decoding any."""

    def __init__(self, size: tuple[int, int], settings: StreamSettings, notices: Notices) -> None:
        self.images: deque[CameraImage] = deque(maxlen=_MAX_IMAGES)
        self._size, self._settings, self._notices = size, settings, notices
        self._period = 1 / settings.inputs.rate
        self._due = -math.inf

    def offer(self, time: float, message: ImageObservation) -> CameraImage | None:
        """Keep and return an image, if the next one is due."""
        while self.images and time < self.images[-1].time - _WILD:
            self.images.pop()
            self._due = -math.inf
        if time < self._due:
            return None
        self._due = max(self._due + self._period, time + self._period / 2 - 1e-6)
        decode = functools.partial(self._decode, message)
        self.images.append(CameraImage(time, decode, self._size, self._notices, message.camera))
        return self.images[-1]

    def move_back(self, seconds: float) -> None:
        """Correct the times of the images so far."""
        self._due -= seconds
        for image in self.images:
            image.time -= seconds

    def clear(self) -> None:
        """Start over."""
        self.images.clear()
        self._due = -math.inf

    def at(self, time: float) -> CameraImage | None:
        """The first image from half a period before a time on, unless that is much later."""
        found = next((p for p in self.images if p.time >= time - self._period / 2), None)
        return found if found and found.time < time + 3 * self._period else None

    def _decode(self, message: ImageObservation) -> np.ndarray:
        rgb, turn = message.decode(), 0 if message.camera else self._settings.mounting.rotate
        if is_grey(rgb):
            self._notices.report(
                'grey',
                'The frames are grey, or a Bayer mosaic that is not named as one. Unless the model '
                "was trained on such frames, choose the camera's colour topic.",
            )
        rgb = cv2.flip(rgb, 0) if self._settings.mounting.flip else rgb
        return cv2.rotate(rgb, _TURNS[turn]) if turn else rgb
