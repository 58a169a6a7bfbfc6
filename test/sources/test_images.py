import contextlib
import io
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from helpers import compressed, image
from hypothesis import given, settings
from hypothesis import strategies as st

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.frames import fit
from compgen_ros.sources import ros_images
from compgen_ros.sources.ros_images import decode

RED = [[[255, 0, 0]]]


def packed(extension):
    bgr = np.zeros((16, 16, 3), np.uint8)
    bgr[..., 2] = 255
    return cv2.imencode(extension, bgr)[1].tobytes()


@pytest.mark.parametrize(
    ('encoding', 'data'),
    [
        ('rgb8', [255, 0, 0]),
        ('bgr8', [0, 0, 255]),
        ('rgba8', [255, 0, 0, 9]),
        ('bgra8', [0, 0, 255, 9]),
        ('bgr16', [0, 0, 0, 0, 255, 255]),
    ],
)
def test_the_colour_encodings_give_the_same_pixel(encoding, data):
    assert decode(image(data=data, encoding=encoding)).tolist() == RED


def test_grey_is_repeated_and_byte_order_matters_only_for_16_bits():
    assert decode(image(data=[7], encoding='mono8', big=True)).tolist() == [[[7, 7, 7]]]
    assert decode(image(data=[128, 0], encoding='mono16', big=True))[0, 0, 0] == 128
    assert decode(image(data=[0, 128], encoding='mono16'))[0, 0, 0] == 128


@pytest.mark.parametrize(
    ('encoding', 'data'), [('yuv422_yuy2', [81, 90, 81, 240]), ('yuv422', [90, 81, 240, 81])]
)
def test_both_yuv_orders_decode(encoding, data):
    assert np.allclose(decode(image(data=data, encoding=encoding, width=2)), RED, atol=2)


@pytest.mark.parametrize('pattern', ['rggb', 'bggr', 'gbrg', 'grbg'])
def test_bayer_patterns_keep_red_red(pattern):
    mosaic = np.tile(np.array([255 * (c == 'r') for c in pattern], np.uint8).reshape(2, 2), (3, 3))
    frame = image(data=mosaic.tobytes(), encoding=f'bayer_{pattern}8', width=6, height=6)
    assert decode(frame)[2, 2].tolist() == [255, 0, 0]


def test_padded_rows_decode_and_a_short_buffer_is_refused_with_its_sizes():
    data = [1, 2, 3, 4, 5, 6, 99, 99, 7, 8, 9, 10, 11, 12, 99, 99]
    assert decode(image(data=data, width=2, height=2, step=8)).ravel().tolist() == [*range(1, 13)]
    with pytest.raises(BadImageError, match='has 15 bytes, but needs 16'):
        decode(image(data=data[:15], width=2, height=2, step=8))


def test_an_unknown_encoding_is_named_with_the_supported_ones():
    with pytest.raises(BadImageError, match=r'"32SC3".*rgb8.*mono8'):
        decode(image(data=bytes(12), encoding='32SC3'))


@pytest.mark.parametrize('extension', ['.jpg', '.png', '.webp', '.tiff'])
@pytest.mark.parametrize('description', ['', 'bgr8; jpeg compressed bgr8', 'png'])
def test_the_codec_comes_from_the_bytes(extension, description):
    assert np.allclose(decode(compressed(packed(extension), description)), RED, atol=3)


def test_depth_and_empty_frames_are_refused():
    for frame in (compressed(packed('.png'), '16UC1; compressedDepth'), image(encoding='32FC1')):
        with pytest.raises(BadImageError, match='depth topic'):
            decode(frame)
    with pytest.raises(BadImageError, match='0 bytes'):
        decode(compressed(b''))


@pytest.mark.parametrize('side', [5_000, 12_000, 60_000])
def test_a_small_file_that_claims_a_huge_size_is_refused_before_decoding(side, monkeypatch):
    png = bytearray(packed('.png'))
    png[16:24] = struct.pack('>II', side, side)
    png[29:33] = struct.pack('>I', zlib.crc32(png[12:29]))
    monkeypatch.delattr(cv2, 'imdecode')
    PIL.Image.open(io.BytesIO(packed('.png')))  # loads the plug-ins, which is not to be counted
    tracemalloc.start()
    for frame in (compressed(png), image(width=side, height=side)):
        with pytest.raises(BadImageError, match='20,000,000 pixels'):
            decode(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_another_aspect_keeps_the_middle_in_the_middle():
    for height in (120, 480):
        frame = np.zeros((height, 640, 3), np.uint8)
        frame[height // 2 - 8 : height // 2 + 8, 312:328] = 255
        rows, columns = np.nonzero(fit(frame, (398, 224))[..., 0] > 128)
        assert (rows.mean(), columns.mean()) == pytest.approx((111.5, 198.5), abs=1)
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=1)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.sampled_from([*ros_images._ENCODINGS, *ros_images.UNTYPED, '', 'nv12', 'nv21', 'nv24']),
    st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 30), st.booleans()),
    st.integers(0, 300),
)
def test_any_raw_frame_decodes_or_is_refused(encoding, layout, length):
    with contextlib.suppress(BadImageError):
        rgb = decode(image(1, bytes(length), encoding, *layout))
        assert rgb.dtype == np.uint8
        assert rgb.shape[1:] == (layout[0], 3)
        assert len(rgb) == layout[1] or encoding.startswith('nv')
        assert fit(rgb, (398, 224)).shape == (224, 398, 3)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.sampled_from(['.jpg', '.png', '.webp', '.tiff']),
    st.integers(0, 200),
    st.binary(max_size=8),
    st.booleans(),
)
def test_any_damaged_file_decodes_or_is_refused(extension, place, junk, cut):
    data = packed(extension)
    data = data[:place] + junk + (b'' if cut else data[place + len(junk) :])
    with contextlib.suppress(BadImageError):
        assert fit(decode(compressed(data)), (398, 224)).shape == (224, 398, 3)
