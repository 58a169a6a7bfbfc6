"""A decoded video frame as a player shows it: in its true colours, its true shape, and upright."""

from __future__ import annotations

import contextlib
import functools
import struct
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.frames import check_size

_BT601, _BT2020 = 5, 9
_MATRICES = {1: 1, 4: 4, 7: 7, 9: _BT2020, 10: _BT2020, **dict.fromkeys([0, 2, 3, 5, 6], _BT601)}
"""swscale's number for each of ITU-T H.273's colour matrices. An untagged frame is BT.601."""
_UNSUPPORTED = {8: 'YCgCo', 14: 'ICtCp'}
_TURNS = (1, 0, 0, 1), (0, -1, 1, 0), (-1, 0, 0, -1), (0, 1, -1, 0)
_PQ, _HLG = 16, 18
_REFERENCE_WHITE = 203  # cd/m2, by ITU-R BT.2408
_KNEE = 0.8  # light beyond this fraction of white is compressed, and not clipped
_LUMINANCE_2020 = np.array([0.2627, 0.678, 0.0593], np.float32)
_2020_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def to_rgb(frame: Any, width: int | None = None) -> np.ndarray:
    """Convert by the colour tags, which PyAV 15 obeys only if they differ from the target's."""
    check_size(max(width or 0, frame.width), frame.height)
    tags = {}
    if not (frame.format.is_rgb or frame.format.has_palette):
        if (matrix := int(frame.colorspace)) not in _MATRICES:
            raise BadImageError(
                f'The colour matrix {_UNSUPPORTED.get(matrix, matrix)} cannot be converted. Encode '
                'the video again with BT.709 colours.'
            )
        tags = {'src_colorspace': _MATRICES[matrix], 'src_color_range': int(frame.color_range)}
        tags['dst_colorspace'] = _BT601
    try:
        return frame.to_ndarray(format='rgb24', width=width, **tags)
    except (OSError, ValueError) as error:
        raise BadImageError(
            f'The colour format {frame.format.name} cannot be converted. Encode the video again '
            'as yuv420p.'
        ) from error


@dataclass(frozen=True)
class Display:
    """What a stream asks a player to do with its frames."""

    matrix: tuple[int, int, int, int]
    """(a, b, c, d) takes the pixel (x, y) to (ax + cy, bx + dy)."""
    sample_aspect_ratio: float
    transfer: int
    """The transfer characteristic, by its number in H.273."""

    @classmethod
    def of(cls, stream: Any, frame: Any) -> Display:
        """Read from a stream and one of its frames."""
        a, b, c, d = _TURNS[round(frame.rotation / 90) % 4]
        # PyAV cannot list side data of kinds that are newer than it, such as EXIF.
        with contextlib.suppress(KeyError, ValueError):
            a, b, _, c, d = struct.unpack_from('5i', bytes(frame.side_data['DISPLAYMATRIX']))
        aspect = float(stream.sample_aspect_ratio or 1)
        return cls((a, b, c, d), aspect if 0.1 < aspect < 10 else 1, stream.codec_context.color_trc)

    def show(self, frame: Any) -> np.ndarray:
        """The uint8 RGB picture."""
        rgb = to_rgb(frame, max(1, round(frame.width * self.sample_aspect_ratio)))
        if self.transfer in (_PQ, _HLG):
            rgb = _tone_map(rgb, self.transfer)
        across, b, c, down = self.matrix
        if abs(b) > abs(across):
            rgb, across, down = rgb.swapaxes(0, 1), c, b
        return np.ascontiguousarray(rgb[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])


def _tone_map(rgb: np.ndarray, transfer: int) -> np.ndarray:
    """From HDR with BT.2020 primaries to an ordinary picture, by ITU-R BT.2100 and BT.2087."""
    light = _linear(transfer)[rgb]
    if transfer == _HLG:
        light *= cv2.transform(light, _LUMINANCE_2020[None])[..., None] ** 0.2
    light = np.maximum(cv2.transform(light, _2020_TO_709 / _REFERENCE_WHITE * 1000), 0)
    highlights = np.tanh(np.maximum(light - _KNEE, 0) / (1 - _KNEE)) * (1 - _KNEE)
    return (255 * (np.minimum(light, _KNEE) + highlights) ** (1 / 2.4) + 0.5).astype(np.uint8)


@functools.cache
def _linear(transfer: int) -> np.ndarray:
    """The light for each of 256 levels, as a fraction of 1,000 cd/m2."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    power = signal ** (1 / 78.84375)
    return 10 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** 6.277395
