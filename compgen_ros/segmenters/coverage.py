"""Notices the stretches of an action that a camera did not show."""

from __future__ import annotations

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from compgen_ros.core.frames import MIN_FRAMES, CameraImage, Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span

_SAME = 4  # thumbnails no further apart than this, out of 255, show the same image
_SLOWEST_PERIOD = 0.5  # of a camera that works
_FRACTION, _LEAST, _MOST = 0.25, 0.7, 2.0
"""A camera may be blind for this fraction of an action, within these limits in seconds."""


@dataclass
class _Camera:
    times: list[float] = field(default_factory=list)
    """Of its usable images."""
    stretches: list[float] = field(default_factory=lambda: [0.0])
    """For each image that differs from the last, how long the arm moved while it was shown."""
    thumbnail: np.ndarray | None = None

    def add(self, time: float, image: CameraImage | None, moved: bool) -> None:
        if image is None or (thumbnail := image.thumbnail) is None:
            return
        if self.thumbnail is not None:
            self.stretches[-1] += moved * (time - self.times[-1])
        if self.thumbnail is None or cv2.norm(thumbnail, self.thumbnail, cv2.NORM_INF) > _SAME:
            self.stretches.append(0.0)
            self.thumbnail = thumbnail
        self.times.append(time)


class Coverage:
    """Takes one action's frames. A model that missed part of an action would only guess."""

    def __init__(self, settings: StreamSettings, frames: Iterable[Frame] = ()) -> None:
        self._settings = settings
        self._cameras = [_Camera() for _ in settings.inputs.cameras or [None]]
        self._joints: np.ndarray | None = None
        for frame in frames:
            self.add(frame)

    def add(self, frame: Frame) -> None:
        """Take the next frame, usable or not."""
        before, self._joints = self._joints, frame.joints
        threshold = self._settings.detection.joint_threshold
        moved = before is not None and bool((np.abs(frame.joints - before) > threshold).any())
        images = frame.image, *frame.image.others
        for camera, image in zip(self._cameras, images, strict=False):
            camera.add(frame.image.time, image, moved)

    def fault(self, action: Span) -> str:
        """Why the action was not seen well enough, and the remedy; empty if it was."""
        names = [f'the camera {c.name}' for c in self._settings.inputs.cameras] or ['the camera']
        faults = map(self._fault, self._cameras, names, [action] * len(names))
        return next(filter(None, faults), '')

    def _fault(self, camera: _Camera, name: str, action: Span) -> str:
        remedy = "Check the camera's rate, and send large images reliably or compressed."
        if len(camera.times) < MIN_FRAMES:
            return f'Too few frames: {name} gave {len(camera.times)} that could be used. {remedy}'
        length = action.end - action.start
        period = max(_SLOWEST_PERIOD, 1 / self._settings.inputs.rate)
        usual = min(statistics.median(np.diff(camera.times)), period)
        limit = max(min(max(_FRACTION * length, _LEAST), _MOST), 1.9 * usual)
        if (gap := np.diff([action.start, *camera.times, action.end]).max()) > limit:
            return f'Too few frames: {name} gave none for {gap:.1f} of {length:.1f} s. {remedy}'
        never_changed = len(camera.stretches) == 2 and not self._settings.inputs.joints
        if (frozen := length if never_changed else max(camera.stretches)) > limit:
            return (
                f'The picture is frozen: {name} sent the same one for {frozen:.1f} of '
                f'{length:.1f} s of motion. Restart its driver, and check that it sees the arm.'
            )
        return ''
