"""A video is what a player shows."""

import pickle
import shutil
import struct

import av
import numpy as np
import pytest
from footage import picture, seen, write_video

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.core.observations import ImageObservation
from compgen_ros.sources.registry import open_sources

PICTURES = [picture(n) for n in range(40)]
EVERY_FRAME = [(n / 10, n) for n in range(40)]


def first_picture(path):
    return next(open_sources([path])[0].observations([ImageObservation])).decode().astype(int)


def flat_video(path, colour, weights, full_range=False, **tags):
    """One colour, from 0 to 1, with the matrix that gives red and blue these weights."""
    red, blue = weights
    luma = np.dot(colour, [red, 1 - red - blue, blue])
    chroma = [(colour[2] - luma) / (2 - 2 * blue), (colour[0] - luma) / (2 - 2 * red)]
    frame = av.VideoFrame(64, 48, 'yuv420p')
    levels = [255 * luma if full_range else 16 + 219 * luma]
    levels += [128 + (255 if full_range else 224) * each for each in chroma]
    for plane, level in zip(frame.planes, levels, strict=True):
        plane.update(bytes([round(level)]) * plane.buffer_size)
    tags['fullrange'] = 'on' if full_range else 'off'
    tags = ':'.join(f'{name}={value}' for name, value in tags.items())
    return write_video(path, [frame], qp='1', **{'x264-params': tags})


@pytest.mark.parametrize(
    ('name', 'options'),
    [
        ('a.mp4', {}),
        ('a.MKV', {}),
        ('a.ts', {}),
        ('a.h264', {}),
        ('a.avi', {}),
        ('a.avi', {'codec': 'mjpeg'}),
        ('a.mov', {'codec': 'mpeg4', 'bf': '2'}),
        ('open.mp4', {'codec': 'libx265', 'x265-params': 'log-level=none:pools=none:b-adapt=0'}),
        ('open.mkv', {'x264-params': 'open-gop=1:b-adapt=0:bframes=5'}),
        ('fragments.mp4', {'muxer': {'movflags': 'frag_keyframe+empty_moov'}, 'b_strategy': '0'}),
    ],
)
def test_a_video_gives_its_frames_from_any_time(tmp_path, name, options):
    [source] = open_sources([write_video(tmp_path / name, PICTURES, **options)])
    assert source.duration == pytest.approx(4)
    assert seen(source) == EVERY_FRAME
    for n in range(10, 26):
        assert seen(source, n / 10 - 0.05, n / 10 + 0.15) == EVERY_FRAME[n : n + 2]
    assert not source.warnings
    assert seen(pickle.loads(pickle.dumps(source)), 3.9) == EVERY_FRAME[-1:]


@pytest.mark.parametrize(
    ('name', 'codec'), [('a.mp4', 'libx264'), ('a.mkv', 'libx264'), ('a.avi', 'mjpeg')]
)
def test_a_frame_that_is_held_is_seen_until_the_next(tmp_path, name, codec):
    kept = [*range(10), *range(30, 40)]
    [source] = open_sources(
        [write_video(tmp_path / name, [PICTURES[n] for n in kept], codec, kept)]
    )
    shown = [(n / 10, n if n in kept else 9) for n in range(40)]
    assert source.duration == pytest.approx(4) and seen(source) == shown
    for n in (8, 20, 29, 31):
        assert seen(source, n / 10, n / 10 + 0.1) == shown[n : n + 2]


@pytest.mark.parametrize('second_start', [0, 15, 36_000])
def test_streams_that_were_joined_play_one_after_the_other(tmp_path, second_start):
    parts = [
        write_video(tmp_path / 'a.ts', pictures, numbers=range(start, start + 25)).read_bytes()
        for pictures, start in ((PICTURES[:25], 5), (PICTURES[25:], 5 + second_start))
    ]
    (tmp_path / 'a.ts').write_bytes(b''.join(parts))
    [source] = open_sources([tmp_path])
    assert source.duration == pytest.approx(4) and seen(source) == EVERY_FRAME
    assert seen(source, 2.95, 3.05) == [(3, 30)]


def test_what_an_edit_list_hides_is_not_missing_but_what_is_cut_off_is(tmp_path):
    [source] = open_sources([write_video(tmp_path / 'a.mp4', PICTURES, numbers=range(-20, 20))])
    assert seen(source) == [(n / 10, n + 20) for n in range(20)] and not source.warnings
    path = write_video(tmp_path / 'b.mp4', PICTURES, muxer={'movflags': 'faststart'})
    path.write_bytes(path.read_bytes()[:-1500])
    assert 'of its 40 frames' in open_sources([path])[0].warnings[0]


@pytest.mark.parametrize(
    ('matrix', 'turn'),
    [
        ((0, 1, -1, 0), lambda rgb: np.rot90(rgb, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda rgb: np.rot90(rgb, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda rgb: rgb.swapaxes(0, 1)),
    ],
)
def test_a_video_needs_no_suffix_and_follows_its_display_matrix(tmp_path, matrix, turn):
    data = bytearray(write_video(tmp_path / 'phone.mov', PICTURES[:2]).read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into('>5i', data, data.rindex(b'tkhd') + 44, a, b, 0, c, d)
    (tmp_path / 'phone').write_bytes(data)
    assert np.abs(first_picture(tmp_path / 'phone') - turn(PICTURES[0])).mean() < 6


def test_times_count_from_the_sound_if_the_pictures_begin_later(tmp_path):
    silent = write_video(tmp_path / 'silent.mkv', PICTURES[:20], numbers=range(20, 40))
    with av.open(str(silent)) as film, av.open(str(tmp_path / 'a.mkv'), 'w') as out:
        video, audio = out.add_stream_from_template(film.streams[0]), out.add_stream('flac', 8000)
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 32_000), np.int16), layout='mono')
        sound.sample_rate, sound.pts = 8000, 0
        out.mux([*audio.encode(sound), *audio.encode()])
        for packet in filter(lambda packet: packet.size, film.demux()):
            packet.stream = video
            out.mux(packet)
    [source] = open_sources([tmp_path / 'a.mkv'])
    assert seen(source) == [(n / 10, max(n - 20, 0)) for n in range(40)]


def test_wide_pixels_are_shown_wide(tmp_path):
    path = write_video(tmp_path / 'a.mp4', PICTURES[:2], **{'x264-params': 'sar=3/2'})
    assert first_picture(path).shape == (48, 96, 3)


@pytest.mark.parametrize('full_range', [False, True])
@pytest.mark.parametrize(
    ('matrix', 'weights'),
    [('bt709', (0.2126, 0.0722)), ('undef', (0.299, 0.114)), ('bt2020c', (0.2627, 0.0593))],
)
def test_colours_follow_their_tags(tmp_path, matrix, weights, full_range):
    colour = np.array([200, 40, 30])
    path = flat_video(tmp_path / 'a.mp4', colour / 255, weights, full_range, colormatrix=matrix)
    assert first_picture(path)[20, 20] == pytest.approx(colour, abs=3)


@pytest.mark.parametrize('transfer', ['arib-std-b67', 'smpte2084'])
def test_hdr_has_the_colours_of_an_ordinary_video(tmp_path, transfer):
    colour, weights = np.array([200, 90, 60]), np.array([0.2627, 0.678, 0.0593])
    widen = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    nits = 203 * (widen @ (colour / 255) ** 2.4)
    if transfer == 'smpte2084':
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        light = nits / 1000 * (nits / 1000 @ weights) ** (-1 / 6)
        bright = 0.17883277 * np.log(np.maximum(12 * light, 1) - 0.28466892) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), bright)
    tags = {'colormatrix': 'bt2020nc', 'colorprim': 'bt2020', 'transfer': transfer}
    path = flat_video(tmp_path / 'a.mov', signal, weights[::2], **tags)
    assert first_picture(path)[20, 20] == pytest.approx(colour, abs=8)


def test_colours_that_cannot_be_converted_are_named_with_their_file(tmp_path):
    path = flat_video(tmp_path / 'odd.mp4', [1, 0, 0], (0.3, 0.1), colormatrix='YCgCo')
    with pytest.raises(BadImageError, match=r'odd\.mp4.*YCgCo'):
        first_picture(path)


def test_videos_beside_bags_are_named(tmp_path, request):
    shutil.copytree(request.config.rootpath / 'test/stored/0.1/bag', tmp_path / 'bag')
    write_video(tmp_path / 'phone/clip.mp4', PICTURES[:2])
    [source] = open_sources([tmp_path])
    assert source.duration is None and 'clip.mp4' in source.warnings[-1]


def test_a_pointer_or_a_link_in_place_of_a_video_is_called_so(tmp_path):
    (tmp_path / 'a.mp4').write_text('version https://git-lfs.github.com/spec/v1\noid sha256:0\n')
    (tmp_path / 'b.mp4').symlink_to('../blobs/1f')
    with pytest.raises(CompgenError, match=r'Git LFS pointer.*link to \.\./blobs/1f'):
        open_sources([tmp_path])


def test_a_broken_video_is_named_and_the_rest_goes_on(tmp_path, cli):
    write_video(tmp_path / 'day1/good.mp4', PICTURES)
    (tmp_path / 'bad.mp4').write_bytes(b'not a video')
    [found] = cli('inspect', tmp_path, '--json').json
    name = str(tmp_path / 'day1/good.mp4')
    assert found['recordings'] == [{'name': name, 'frames': 40, 'joints': [], 'duration': 4}]
    assert 'bad.mp4' in found['warnings'][0]
    assert 'Cannot read the video' in cli('inspect', tmp_path / 'bad.mp4', status=2).err


def test_a_folder_is_searched_once_and_what_is_broken_in_it_is_named(tmp_path):
    good = write_video(tmp_path / 'mon/a.mp4', map(picture, range(20)))
    (tmp_path / 'mon/b.mp4').write_bytes(good.read_bytes()[:900])
    (tmp_path / 'mon/metadata.yaml').write_text('camera: of no bag')
    (tmp_path / 'mon/up').symlink_to('..')
    (tmp_path / 'tue/meta').mkdir(parents=True)
    (tmp_path / 'tue/meta/info.json').write_text('{')
    [source] = open_sources([tmp_path])
    dataset, video = source.warnings
    assert source.path == good and 'info.json' in dataset
    assert 'b.mp4: it is no video, or it is cut short' in video
