"""Turns an action's frames into features as they come. Training and captioning share this."""

from __future__ import annotations

import functools
from pathlib import Path

import cv2
import numpy as np

from compgen_ros.core.frames import CameraImage, Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.families.fewshot.features import ActionFeatures, CameraFeatures, quantise
from compgen_ros.families.fewshot.settings import PATCH, FewshotSettings
from compgen_ros.formats.fewshot import COLOUR_PIXELS, patch_colours
from compgen_ros.model.runtime import OnnxRuntime

ENCODER_FILE = 'encoder.onnx'
_POSITIONS = 37
"""Rows and columns of the encoder's table of positions."""
_MOST_FRAMES = 64
_JOINT_TIMES = 32


class Encoder:
    """The frozen image encoder in a folder."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._runtime = OnnxRuntime(folder, ['encoder'], threads)

    def encode(self, rgb: np.ndarray, rows: int, columns: int) -> np.ndarray:
        """The features of a picture's patches: int8 (rows, columns, channels)."""
        pixels = _resize(rgb, rows * PATCH, columns * PATCH).reshape(rows, PATCH, columns, -1)
        patches = pixels.transpose(0, 2, 1, 3).reshape(rows, columns, -1).astype(np.float32)
        tokens = self._runtime.run('encoder', patches, _bicubic(rows), _bicubic(columns))
        return quantise(tokens[0, 1:]).reshape(rows, columns, -1)


@functools.cache
def _bicubic(count: int) -> np.ndarray:
    identity = np.eye(_POSITIONS, dtype=np.float32)
    return cv2.resize(identity, (_POSITIONS, count), interpolation=cv2.INTER_CUBIC)


def _resize(rgb: np.ndarray, height: int, width: int) -> np.ndarray:
    method = cv2.INTER_AREA if height < len(rgb) else cv2.INTER_CUBIC
    return cv2.resize(rgb, (width, height), interpolation=method)


class _Track:
    """One camera's pictures of an action. A long action keeps only evenly spaced ones."""

    def __init__(self, encoder: Encoder, settings: FewshotSettings, size: tuple[int, int]) -> None:
        self._encoder, self._settings, self._grid = encoder, settings, settings.grid(size)
        self._first: np.ndarray | None = None
        self._kept: list[np.ndarray] = []
        self._last = np.zeros((size[1], size[0], 3), np.uint8)
        self._count, self._stride = 0, 1

    def add(self, picture: CameraImage | None) -> None:
        if picture is None or picture.rgb is None:
            return
        self._last = picture.rgb
        if self._first is None:
            self._first = self._encoder.encode(self._last, *self._grid)
        if self._count % self._stride == 0:
            self._kept.append(self._last)
        if len(self._kept) > _MOST_FRAMES:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._count += 1

    def features(self, to_learn: bool) -> CameraFeatures:
        (rows, columns), kept = self._grid, self._kept or [self._last]
        last = self._encoder.encode(self._last, rows, columns)
        marks = np.linspace(0, (self._count - 1) / self._stride, self._settings.middle_frames + 2)
        chosen = marks[1:-1].round().astype(int).clip(0, len(kept) - 1)
        middle = [self._encoder.encode(kept[i], rows // 2, columns // 2) for i in chosen]
        early = [kept[round(marks[-1] / 3)]] if to_learn else []
        small = rows * COLOUR_PIXELS, columns * COLOUR_PIXELS
        frames = [last if self._first is None else self._first, last]
        frames += [self._encoder.encode(rgb, rows, columns) for rgb in early]
        colours = [_resize(rgb, *small) for rgb in (kept[0], self._last, *early)]
        ends, before = np.split(np.stack(frames), [2])
        return CameraFeatures(ends, np.stack(middle), patch_colours(np.stack(colours)), before)


class Collector:
    """Takes one action's frames. The first is encoded at once, and the rest when it has ended."""

    def __init__(self, encoder: Encoder, settings: FewshotSettings, stream: StreamSettings) -> None:
        sizes = [stream.inputs.size, *(camera.size for camera in stream.inputs.cameras[1:])]
        self._tracks = [_Track(encoder, settings, size) for size in sizes]
        self._joints: list[np.ndarray] = []
        self._thumbnails: list[np.ndarray | None] = []

    def __len__(self) -> int:
        return len(self._joints)

    def add(self, frame: Frame) -> None:
        """Take the next usable frame."""
        for picture in [frame.image] if self._joints else [frame.reference, frame.image]:
            for track, view in zip(self._tracks, (picture, *picture.others), strict=False):
                track.add(view)
        self._joints.append(frame.joints)
        self._thumbnails.append(frame.image.thumbnail)

    def thumbnails(self) -> np.ndarray:
        """Of the first camera's first and middle frame, to tell whether it stands still."""
        return np.array([self._thumbnails[0], self._thumbnails[len(self) // 2]])

    def features(self, to_learn: bool = False) -> ActionFeatures:
        """Those of the action, if it ended now. Learning from it takes one frame more."""
        joints = np.array(self._joints, np.float32)
        marks = np.linspace(0, len(joints) - 1, _JOINT_TIMES)
        before, fraction = marks.astype(int), (marks % 1).astype(np.float32)[:, None]
        course = joints[before] * (1 - fraction) + joints[np.ceil(marks).astype(int)] * fraction
        return ActionFeatures(tuple(track.features(to_learn) for track in self._tracks), course)
