"""Pictures as real cameras send them: every encoding, and video."""

import contextlib
import functools
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from helpers import Feed, compressed, header, image
from hypothesis import given, settings
from hypothesis import strategies as st

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation
from compgen_ros.sources import messages
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.ros_images import decode
from compgen_ros.sources.ros_observations import CameraReader
from compgen_ros.sources.rosbag.writer import BagWriter

RGB = np.kron(np.random.default_rng(0).integers(30, 225, (2, 3, 3)), np.ones((8, 8, 1))).astype(
    np.uint8
)
SIZE = {'width': 24, 'height': 16}
VIDEO_TYPES = [messages.FFMPEG_PACKET, messages.COMPRESSED_VIDEO, messages.COMPRESSED_IMAGE]


def is_the_picture(rgb):
    return np.abs(rgb[4::8, 4::8] - RGB[4::8, 4::8].astype(int)).max() <= 4


def planar(encoding, padding=0):
    """FFmpeg makes the planes, so that OpenCV is not judged by itself."""
    frame = av.VideoFrame.from_ndarray(RGB).reformat(format=encoding)
    widths = 24, 48 if encoding == 'nv24' else 24
    planes = [np.frombuffer(p, np.uint8).reshape(p.height, -1) for p in frame.planes]
    rows = [
        np.pad(p[:, :w], ((0, 0), (0, padding * w // 24)))
        for p, w in zip(planes, widths, strict=True)
    ]
    return b''.join(plane.tobytes() for plane in rows)


@pytest.mark.parametrize('encoding', ['nv12', 'nv21', 'nv24'])
@pytest.mark.parametrize(('padding', 'step'), [(0, 24), (8, 32), (0, 72)])
def test_planar_yuv(encoding, padding, step):
    data = planar(encoding, padding)
    assert is_the_picture(decode(image(1, data, encoding, step=step, **SIZE)))
    with pytest.raises(BadImageError, match='but needs'):
        decode(image(1, data[:-1], encoding, step=step, **SIZE))


@pytest.mark.parametrize(
    ('encoding', 'kind', 'scale'),
    [
        ('8UC3', 'u1', 1),
        ('8UC4', 'u1', 1),
        ('16UC3', '<u2', 257),
        ('32FC3', '<f4', 1 / 255),
        ('32FC4', '<f4', 1),
        ('64FC3', '<f8', 1 / 255),
    ],
)
def test_untyped_arrays_are_read_as_bgr_and_that_is_said(encoding, kind, scale):
    bgra = cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA)[..., : int(encoding[-1])]
    data, notices = (bgra.astype(float) * scale).astype(kind).tobytes(), Notices()
    [frame] = CameraReader(notices).read(image(1, data, encoding, **SIZE), 1)
    assert is_the_picture(frame.decode())
    assert 'read as BGR' in notices.recent()['untyped image']


@pytest.mark.parametrize('bits', [8, 16])
def test_bayer_inside_png_is_demosaiced(bits):
    rows, columns = np.indices(RGB.shape[:2])
    mosaic = RGB[rows, columns, rows % 2 + columns % 2].astype(f'u{bits // 8}') << (bits - 8)
    png = cv2.imencode('.png', mosaic)[1]
    assert is_the_picture(decode(compressed(png, f'bayer_rggb{bits}; png compressed ')))


@pytest.mark.parametrize(('pixels', 'noticed'), [(RGB, False), (RGB[..., 0].copy(), True)])
def test_a_grey_jpeg_is_noticed(pixels, noticed):
    feed = Feed((), 'image')
    feed.image(compressed(cv2.imencode('.jpg', pixels)[1]))
    assert ('The frames are grey' in feed.said) == noticed


def scene(number):
    rgb = np.full((64, 96, 3), (90, 120, 40), np.uint8)
    rgb[20:40, 2 * number : 2 * number + 20] = 250, 30, 30
    return rgb


@functools.cache
def packets(codec, b_frames=False):
    """(frame number, Annex B packet), with a key frame in every ten."""
    encoder = av.CodecContext.create({'h264': 'libx264', 'h265': 'libx265'}[codec], 'w')
    encoder.width, encoder.height, encoder.pix_fmt = 96, 64, 'yuv420p'
    encoder.gop_size, encoder.time_base, encoder.thread_count = 10, Fraction(1, 5), 1
    encoder.options = {'crf': '12', 'preset': 'veryfast'} | (
        {} if b_frames else {'tune': 'zerolatency'}
    )
    encoder.options['x265-params'] = 'log-level=none:pools=none'
    frames = [av.VideoFrame.from_ndarray(scene(number)) for number in range(30)]
    for number, frame in enumerate(frames):
        frame.pts = number
    return [(p.pts, bytes(p)) for frame in [*frames, None] for p in encoder.encode(frame)]


def video_message(kind, codec, number, data):
    head, array = header(1 + number / 5), np.frombuffer(data, np.uint8)
    encoder = {'h264': 'libx264', 'h265': 'hevc;yuv420p;bgr8;bgr8'}.get(codec, codec)
    fields = {
        messages.FFMPEG_PACKET: (head, 96, 64, encoder, 7 * number, 0, False, array),
        messages.COMPRESSED_VIDEO: (head.stamp, 'camera', array, codec),
        messages.COMPRESSED_IMAGE: (head, codec, array),
    }
    return messages.typestore().types[kind](*fields[kind])


def recorded(folder, kind, codec, stream):
    with BagWriter(folder / 'bag') as bag:
        for place, (number, data) in enumerate(stream):
            message = video_message(kind, codec, number, data)
            bag.write(
                '/video',
                kind,
                1 + place / 5,
                bytes(messages.typestore().serialize_cdr(message, kind)),
            )
    return open_sources([bag.path])[0]


def right_frames(source, *span):
    """The numbers of the frames that show what their stamps promise."""
    frames = {round(5 * (f.stamp - 1)): f for f in source.observations([ImageObservation], *span)}
    return [n for n, f in frames.items() if cv2.absdiff(f.decode(), scene(n)).mean() < 2.5]


@pytest.mark.parametrize('kind', VIDEO_TYPES)
@pytest.mark.parametrize('codec', ['h264', 'h265'])
def test_video_in_each_message_type(tmp_path, kind, codec):
    source = recorded(tmp_path, kind, codec, packets(codec))
    assert right_frames(source) == [*range(30)]
    assert right_frames(source, 4.7, 5.3) == [19, 20, 21]
    assert source.describe()['/video']['rate'] == 5
    assert not source.warnings


@pytest.mark.parametrize(
    ('encoding', 'colour'), [('mono8', (90, 90, 90)), ('bayer_rggb8', (200, 90, 30))]
)
def test_mono_and_bayer_video_is_in_the_luma_plane(encoding, colour):
    planes = np.zeros((96, 96), np.uint8)
    planes[:64] = np.tile([colour[:2], colour[1:]], (32, 48))
    encoder = av.CodecContext.create('libx264', 'w')
    encoder.width, encoder.height, encoder.pix_fmt = 96, 64, 'yuv420p'
    encoder.time_base, encoder.options = Fraction(1, 5), {'crf': '8', 'tune': 'zerolatency'}
    [packet] = encoder.encode(av.VideoFrame.from_ndarray(planes, 'yuv420p'))
    kind, data = f'h264;yuv420p;{encoding};{encoding}', np.frombuffer(bytes(packet), np.uint8)
    [seen] = CameraReader(Notices()).read(video_message(messages.FFMPEG_PACKET, kind, 0, data), 1)
    assert seen.decode().mean((0, 1)) == pytest.approx(colour, abs=3)


@pytest.mark.parametrize('codec', ['h264', 'h265'])
def test_pictures_that_leave_the_decoder_late_keep_their_stamps(tmp_path, codec):
    source = recorded(tmp_path, messages.FFMPEG_PACKET, codec, packets(codec, b_frames=True))
    assert right_frames(source) == [*range(30)]
    assert not source.warnings


@pytest.mark.parametrize('codec', ['h264', 'h265'])
def test_joining_between_key_frames_and_losing_a_packet_are_told(tmp_path, codec):
    stream = [packet for packet in packets(codec)[4:] if packet[0] != 15]
    source = recorded(tmp_path, messages.COMPRESSED_VIDEO, codec, stream)
    assert {*range(10, 15), *range(20, 30)} <= set(right_frames(source))
    [late, lost] = source.warnings
    assert 'began between key frames' in late
    assert 'packet was lost' in lost


def test_an_unknown_codec_is_named(tmp_path, cli):
    source = recorded(tmp_path, messages.COMPRESSED_VIDEO, 'theora', packets('h264'))
    assert '"theora" is not supported' in cli('inspect', source.path, status=2).err


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(['h264', 'h265']),
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 80), st.binary(max_size=6)), max_size=4),
)
def test_any_damaged_video_gives_pictures_or_our_error(codec, damage):
    stream, reader = [data for _, data in packets(codec)[:12]], CameraReader(Notices())
    for number, place, junk in damage:
        data = stream[number]
        stream[number] = data[:place] + junk + (data[place + len(junk) :] if junk else b'')
    frames = []
    for number, data in enumerate(stream):
        frames += reader.read(video_message(messages.COMPRESSED_VIDEO, codec, number, data), 0)
    for frame in frames + reader.close():
        with contextlib.suppress(BadImageError):
            assert frame.decode().shape[2] == 3
