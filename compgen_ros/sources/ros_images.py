"""Image and CompressedImage messages to RGB arrays."""

from __future__ import annotations

import io
import re
import warnings
from typing import Any

import cv2
import numpy as np
import PIL.Image

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.frames import MAX_PIXELS, check_size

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
    **{f'bayer_rggb{8 * n}': (n, 1, cv2.COLOR_BayerBG2RGB) for n in (1, 2)},
    **{f'bayer_bggr{8 * n}': (n, 1, cv2.COLOR_BayerRG2RGB) for n in (1, 2)},
    **{f'bayer_gbrg{8 * n}': (n, 1, cv2.COLOR_BayerGR2RGB) for n in (1, 2)},
    **{f'bayer_grbg{8 * n}': (n, 1, cv2.COLOR_BayerGB2RGB) for n in (1, 2)},
}
TO_RGB = {name: code for name, (_, _, code) in _ENCODINGS.items() if code is not None}
# A plane of luma, and one of chroma: pixels that share a chroma sample, and whether V comes first.
_PLANAR = {'nv12': (4, False), 'nv21': (4, True), 'nv24': (1, False)}
_YUV_TO_RGB = np.array(  # BT.601, in video range
    [[1.164, 0, 1.596, -222.9], [1.164, -0.392, -0.813, 135.6], [1.164, 2.017, 0, -276.8]]
)
UNTYPED = {'8uc1': 'mono8'} | {
    f'{kind}c{len(colours)}': f'{colours}{bits}'
    for kind, bits in (('8u', 8), ('8s', 8), ('16u', 16), ('32f', 32), ('64f', 64))
    for colours in ('bgr', 'bgra')
}
"""OpenCV's array types name no colours, and are read in OpenCV's order."""
_FLOATS = {
    f'{colours}{8 * n}': (n, *_ENCODINGS[f'{colours}8'][1:])
    for n in (4, 8)
    for colours in ('bgr', 'bgra')
}
DEPTH = re.compile(r'compresseddepth|(16[us]|32[sf]|64f)c1', re.IGNORECASE)


def description(message: Any) -> str:
    """A message's `format` or `encoding`."""
    return str(message.format if hasattr(message, 'format') else message.encoding)


def is_grey(rgb: np.ndarray) -> bool:
    """Whether an image shows something, but no colour."""
    step = max(1, len(rgb) // 24)
    sample = rgb[::step, ::step]
    return bool((sample == sample[..., :1]).all() and sample.min() < sample.max())


def decode(message: Any) -> np.ndarray:
    """Return uint8 RGB of shape (height, width, 3)."""
    if DEPTH.search(kind := description(message)):
        raise BadImageError(f'This is a depth topic ("{kind}"). Choose the colour image topic.')
    data = np.frombuffer(message.data, np.uint8)
    try:
        if hasattr(message, 'format'):
            return _decode_compressed(data, kind.lower())
        check_size(message.width, message.height)
        return (_decode_planar if kind.lower() in _PLANAR else _decode_raw)(message, data)
    except cv2.error as error:
        raise BadImageError(f'A "{kind}" frame cannot be decoded: {error.err}.') from error


def _decode_compressed(data: np.ndarray, kind: str) -> np.ndarray:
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
    check_size(*header.size)
    mosaic = re.match(r'bayer_(rggb|bggr|gbrg|grbg)', kind) if len(header.getbands()) == 1 else None
    channels = cv2.IMREAD_GRAYSCALE if mosaic else cv2.IMREAD_COLOR
    pixels = cv2.imdecode(data, channels | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None:
        raise BadImageError(f'A {header.format} frame of {data.size} bytes is damaged.')
    return cv2.cvtColor(pixels, TO_RGB[f'{mosaic[0]}8' if mosaic else 'bgr8'])


def _decode_planar(message: Any, data: np.ndarray) -> np.ndarray:
    width, height = message.width, message.height
    shared, v_first = _PLANAR[message.encoding.lower()]
    size, step = 1 + 2 / shared, max(message.step, width)
    if data.size < step * height * size and step >= width * size:
        step = width  # the driver has counted the chroma into `step`
    elif shared > 1 and data.size == step * height and height % 3 == 0:
        height = height * 2 // 3  # or into `height`
    if data.size < step * height * size or (shared > 1 and (width % 2 or height % 2)):
        raise BadImageError(
            f'A {width}x{height} {message.encoding} frame has {data.size} bytes, but needs '
            f'{step * height * size:.0f}{", and even sides" * (shared > 1)}. Check the driver.'
        )
    rows = data[: round(step * height * size)].reshape(-1, step)
    if shared > 1:
        conversion = cv2.COLOR_YUV2RGB_NV21 if v_first else cv2.COLOR_YUV2RGB_NV12
        return cv2.cvtColor(np.ascontiguousarray(rows[:, :width]), conversion)
    chroma = rows[height:].reshape(height, step, 2)[:, :width]
    return cv2.transform(np.dstack([rows[:height, :width], chroma]), _YUV_TO_RGB)


def _decode_raw(message: Any, data: np.ndarray) -> np.ndarray:
    width, height, encoding = message.width, message.height, message.encoding
    name = UNTYPED.get(encoding.lower(), encoding.lower())
    if (layout := _ENCODINGS.get(name) or _FLOATS.get(name)) is None:
        raise BadImageError(
            f'The image encoding "{encoding}" is not supported. Set the camera to one of: '
            f'{", ".join([*_ENCODINGS, *_PLANAR, *map(str.upper, UNTYPED)])}.'
        )
    depth, channels, conversion = layout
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
    elif depth > 2:
        floats = np.ascontiguousarray(rows).view(f'{">" if message.is_bigendian else "<"}f{depth}')
        values = np.nan_to_num(floats).clip(0, 255).astype(np.float32)
        rows = cv2.convertScaleAbs(values, alpha=255 if np.percentile(values, 90) <= 2 else 1)
    pixels = np.ascontiguousarray(rows).reshape(height, width, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
