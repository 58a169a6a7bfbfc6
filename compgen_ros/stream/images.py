"""Image and CompressedImage messages to RGB arrays, without needing cv_bridge."""

from __future__ import annotations

import functools
import io
import warnings
from typing import Any

import cv2
import numpy as np
import PIL.Image

from compgen_ros.errors import CompgenError

MAX_PIXELS = 20_000_000

# Encoding: bytes per sample, samples per pixel, conversion to RGB.
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f'rgb{8 * n}': (n, 3, None) for n in (1, 2)},
    **{f'bgr{8 * n}': (n, 3, cv2.COLOR_BGR2RGB) for n in (1, 2)},
    **{f'rgba{8 * n}': (n, 4, cv2.COLOR_RGBA2RGB) for n in (1, 2)},
    **{f'bgra{8 * n}': (n, 4, cv2.COLOR_BGRA2RGB) for n in (1, 2)},
    **{f'mono{8 * n}': (n, 1, cv2.COLOR_GRAY2RGB) for n in (1, 2)},
    **dict.fromkeys(('yuv422', 'uyvy'), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(('yuv422_yuy2', 'yuyv'), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    # OpenCV names a Bayer pattern by its second row, ROS by its first.
    'bayer_rggb8': (1, 1, cv2.COLOR_BayerBG2RGB),
    'bayer_bggr8': (1, 1, cv2.COLOR_BayerRG2RGB),
    'bayer_gbrg8': (1, 1, cv2.COLOR_BayerGR2RGB),
    'bayer_grbg8': (1, 1, cv2.COLOR_BayerGB2RGB),
}
_DEPTH_HINTS = ('compresseddepth', '16uc1', '32fc1')


class BadImageError(CompgenError):
    """One frame cannot be used. The next may be fine."""


def decode(message: Any) -> np.ndarray:
    """Return uint8 RGB of shape (height, width, 3)."""
    compressed = hasattr(message, 'format')
    kind = message.format if compressed else message.encoding
    if any(hint in kind.lower() for hint in _DEPTH_HINTS):
        raise BadImageError(f'This is a depth topic ("{kind}"). Choose the colour image topic.')
    data = np.frombuffer(message.data, np.uint8)
    try:
        return _decode_compressed(data) if compressed else _decode_raw(message, data)
    except cv2.error as error:
        raise BadImageError(f'A "{kind}" frame cannot be decoded: {error.err}.') from error


def fit(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Scale to a width, then cut or pad the top and bottom equally to reach the height."""
    width, height = size
    scaled = max(1, round(rgb.shape[0] * width / rgb.shape[1]))
    if scaled > height + 1:
        rows = max(1, round(height * rgb.shape[1] / width))
        top = (rgb.shape[0] - rows) // 2
        rgb = rgb[top : top + rows]
    scaled = scaled if scaled < height - 1 else height
    # Halving is much faster than averaging over a fractional area, and aliases as little.
    while rgb.shape[1] >= 2 * width and rgb.shape[0] >= 2 * scaled:
        even = rgb[: rgb.shape[0] // 2 * 2, : rgb.shape[1] // 2 * 2]
        rgb = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if rgb.shape[:2] != (scaled, width):
        rgb = cv2.resize(rgb, (width, scaled), interpolation=cv2.INTER_LINEAR)
    if (gap := height - scaled) > 0:
        rgb = cv2.copyMakeBorder(rgb, gap // 2, gap - gap // 2, 0, 0, cv2.BORDER_REPLICATE)
    return rgb


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise BadImageError(
            f'A frame of {width}x{height} is refused: it must have 1 to {MAX_PIXELS:,} pixels.'
        )


def _decode_compressed(data: np.ndarray) -> np.ndarray:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')  # about size and damage, which we judge ourselves
            header = PIL.Image.open(io.BytesIO(data.data), formats=('JPEG', 'PNG', 'WEBP', 'TIFF'))
    except PIL.Image.DecompressionBombError as error:
        raise BadImageError(f'A frame is refused: it has over {MAX_PIXELS:,} pixels.') from error
    except (OSError, ValueError) as error:
        raise BadImageError(
            f'A compressed frame of {data.size} bytes is not JPEG, PNG, WebP or TIFF.'
        ) from error
    _check_size(*header.size)
    bgr = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if bgr is None:
        raise BadImageError(f'A {header.format} frame of {data.size} bytes is damaged.')
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _decode_raw(message: Any, data: np.ndarray) -> np.ndarray:
    width, height, encoding = message.width, message.height, message.encoding
    _check_size(width, height)
    if encoding.lower() not in _ENCODINGS:
        return _decode_with_cv_bridge(message)
    depth, channels, conversion = _ENCODINGS[encoding.lower()]
    row = width * channels * depth
    step = message.step or row
    if step < row or data.size < step * height:
        raise BadImageError(
            f'A {width}x{height} {encoding} frame with step {step} has {data.size} bytes, but '
            f'needs {max(step, row) * height}, in rows of at least {row}. Check the camera driver.'
        )
    rows = data[: step * height].reshape(height, step)[:, :row]
    if depth == 2:
        samples = np.ascontiguousarray(rows).view('>u2' if message.is_bigendian else '<u2')
        rows = cv2.convertScaleAbs(samples.astype(np.uint16), alpha=1 / 257)
    pixels = np.ascontiguousarray(rows).reshape(height, width, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


@functools.cache
def _cv_bridge() -> Any:
    try:
        from cv_bridge import CvBridge

        return CvBridge()
    except Exception:  # a build for another NumPy fails with more than ImportError
        return None


def _decode_with_cv_bridge(message: Any) -> np.ndarray:
    reason = 'cv_bridge, which knows more, cannot be imported'
    if bridge := _cv_bridge():
        try:
            return np.ascontiguousarray(bridge.imgmsg_to_cv2(message, 'rgb8'), np.uint8)
        except Exception as error:  # its C++ side raises several types
            reason = f'cv_bridge says: {error}'
    raise BadImageError(
        f'The image encoding "{message.encoding}" is not supported ({reason}). Set the camera to '
        f'one of: {", ".join(_ENCODINGS)}.'
    )
