"""One camera's recent pictures, thinned out to a model's frame rate."""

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

_MAX_PICTURES = 64
_WILD = 1.0  # a picture this far ahead of the next had a wrong stamp
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class PictureQueue:
    """Keeps pictures by their times, without decoding any."""

    def __init__(self, size: tuple[int, int], settings: StreamSettings, notices: Notices) -> None:
        self.pictures: deque[CameraImage] = deque(maxlen=_MAX_PICTURES)
        self._size, self._settings, self._notices = size, settings, notices
        self._period = 1 / settings.inputs.rate
        self._due = -math.inf

    def offer(self, time: float, image: ImageObservation) -> CameraImage | None:
        """Keep an image if the next one is due, and return its picture."""
        while self.pictures and time < self.pictures[-1].time - _WILD:
            self.pictures.pop()
            self._due = -math.inf
        if time < self._due:
            return None
        self._due = max(self._due + self._period, time + self._period / 2 - 1e-6)
        decode = functools.partial(self._decode, image)
        self.pictures.append(CameraImage(time, decode, self._size, self._notices))
        return self.pictures[-1]

    def move_back(self, seconds: float) -> None:
        """Correct the times of the pictures so far."""
        self._due -= seconds
        for picture in self.pictures:
            picture.time -= seconds

    def clear(self) -> None:
        """Start over."""
        self.pictures.clear()
        self._due = -math.inf

    def at(self, time: float) -> CameraImage | None:
        """The first picture from half a period before a time on, unless that is much later."""
        found = next((p for p in self.pictures if p.time >= time - self._period / 2), None)
        return found if found and found.time < time + 3 * self._period else None

    def _decode(self, image: ImageObservation) -> np.ndarray:
        rgb, turn = image.decode(), 0 if image.camera else self._settings.mounting.rotate
        if is_grey(rgb):
            self._notices.report(
                'grey',
                'The frames are grey, or a Bayer mosaic that is not named as one. Unless the model '
                "was trained on such frames, choose the camera's colour topic.",
            )
        rgb = cv2.flip(rgb, 0) if self._settings.mounting.flip else rgb
        return cv2.rotate(rgb, _TURNS[turn]) if turn else rgb
