"""Videos and LeRobot datasets as recordings."""

import json
import math
import random

import numpy as np
import pyarrow.parquet as pq
import pytest
from footage import CAMERAS, number_of, picture, write_dataset, write_video

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import Camera, Detection, Inputs, Overrides, StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.segmenters.replay import find_segments, frames_of
from compgen_ros.sources.base import Selection
from compgen_ros.sources.lerobot.units import scales
from compgen_ros.sources.registry import open_sources

PICTURES = [picture(n) for n in range(40)]
SETTINGS = StreamSettings(Inputs((), (64, 48)), Detection('image'))


def seen(source, *window):
    images = source.observations([ImageObservation], *window)
    return [(round(i.stamp, 3), number_of(i.decode())) for i in images if i.camera == 0]


@pytest.mark.parametrize(
    ('name', 'codec'),
    [
        ('a.mp4', 'libx264'),
        ('a.MKV', 'libx264'),
        ('a.ts', 'libx264'),
        ('a.avi', 'libx264'),
        ('a.avi', 'mjpeg'),
        ('a.mov', 'mpeg4'),
    ],
)
def test_a_video_gives_its_frames_from_any_time(tmp_path, name, codec):
    [source] = open_sources([write_video(tmp_path / name, PICTURES, codec)])
    assert source.duration == pytest.approx(4)
    assert seen(source) == [(n / 10, n) for n in range(40)]
    assert seen(source, 2.1, 2.35) == [(2.1, 21), (2.2, 22), (2.3, 23)]


def test_a_video_needs_no_suffix_and_is_shown_upright(tmp_path):
    path = write_video(tmp_path / 'phone.mov', PICTURES, rotation=-90).rename(tmp_path / 'phone')
    first = next(open_sources([path])[0].observations([ImageObservation])).decode()
    assert np.abs(first.astype(int) - np.rot90(PICTURES[0], -1)).mean() < 6


def test_a_broken_video_is_named_and_the_rest_goes_on(tmp_path, cli):
    write_video(tmp_path / 'day1/good.mp4', PICTURES)
    (tmp_path / 'bad.mp4').write_bytes(b'not a video')
    [found] = cli('inspect', tmp_path, '--json').json
    name = str(tmp_path / 'day1/good.mp4')
    assert found['recordings'] == [{'name': name, 'frames': 40, 'joints': [], 'duration': 4}]
    assert 'bad.mp4' in found['warnings'][0]
    assert 'Cannot read the video' in cli('inspect', tmp_path / 'bad.mp4', status=2).err


def test_a_video_ends_its_last_action_or_is_one(tmp_path):
    pictures = [picture(min(n, 12) + max(n - 25, 0)) for n in range(40)]  # It rests in the middle.
    [source] = open_sources([write_video(tmp_path / 'a.mp4', pictures)])
    assert [round(s.end) for s in find_segments(source, SETTINGS)] == [1, 4]
    whole = SETTINGS.with_detection(whole_up_to=30)
    assert [(s.start, s.end) for s in find_segments(source, whole)] == [(0, 4)]
    assert len(find_segments(source, Overrides(completion='image').apply(whole))) == 2


def test_a_video_that_moves_for_longer_than_any_action_is_still_one(tmp_path):
    [source] = open_sources([write_video(tmp_path / 'a.mp4', PICTURES)])
    brief = SETTINGS.with_detection(max_duration=1)
    assert [(s.start, s.end) for s in find_segments(source, brief)] == [(0, 4)]


@pytest.mark.parametrize(
    ('version', 'dtype', 'unit'),
    [('v2.0', 'video', 1), ('v2.1', 'image', 180 / math.pi), ('v3.0', 'video', 4096 / math.tau)],
)
def test_an_episode_gives_its_own_frames_joints_and_task(tmp_path, version, dtype, unit):
    sources = open_sources([write_dataset(tmp_path, version, unit=unit, dtype=dtype)])
    second = sources[1]
    assert (second.episode, second.duration, second.cameras) == (1, 3, CAMERAS)
    assert seen(second) == [(n / 10, n + 1) for n in range(30)]
    assert seen(second, 1.05, 1.2) == [(1.1, 12), (1.2, 13)]
    [state] = second.observations([JointObservation], 1.95, 2.05)
    assert state.names == ('elbow', 'wrist') and state.positions == pytest.approx([2, -1])
    [label] = open_store(None, sources, ()).annotations(sources[0], ())
    assert (label.start, label.end, label.description) == (0, 3, 'wiped it')


def test_several_cameras_reach_the_model_in_the_order_named(tmp_path):
    write_dataset(tmp_path, 'v3.0')
    source = open_sources([tmp_path], Selection(('wrist', CAMERAS[0])))[1]
    cameras = tuple(Camera(name, (64, 48)) for name in source.cameras)
    settings = StreamSettings(Inputs(('wrist',), (64, 48), cameras=cameras))
    [frames] = frames_of(source, settings, [Segment(1, 2, 0)])
    for frame in frames:
        wrist, front = frame.rgb, frame.image.others[0].rgb
        assert number_of(wrist) == number_of(front) == round(frame.image.time * 10) + 1
        assert [rgb[24:44].mean((0, 1)).argmax() for rgb in (front, wrist)] == [0, 1]
        assert frame.joints == pytest.approx([-frame.image.time / 2])
    usual = Selection().for_model(settings)
    assert open_sources([tmp_path], usual)[0].cameras == CAMERAS[::-1]
    with pytest.raises(CompgenError, match='Name each with --camera'):
        find_segments(open_sources([tmp_path], Selection(('wrist',)))[0], settings, images=True)
    with pytest.raises(CompgenError, match='no one camera called top'):
        open_sources([tmp_path], Selection(('top',)))


def test_missing_files_are_named_and_the_rest_goes_on(tmp_path, cli):
    write_dataset(tmp_path, 'v2.1', tasks=['a', 'b', 'c'])
    for file in tmp_path.glob(f'videos/*/{CAMERAS[1]}/*'):
        file.unlink()
    next(tmp_path.glob('videos/*/*/episode_000000.mp4')).unlink()
    (tmp_path / 'data/chunk-000/episode_000001.parquet').write_text('cut short')
    result = cli('inspect', tmp_path, '--json')
    [recording] = result.json[0]['recordings']
    assert recording['name'].endswith('episode_000002') and recording['frames'] == 30
    for name in (CAMERAS[1], 'episode_000000.mp4', 'episode_000001.parquet'):
        assert name in result.err


def test_older_subtasks_are_labels(tmp_path):
    data = write_dataset(tmp_path, 'v3.0') / 'data/chunk-000/file-000.parquet'
    indices = [0] * 10 + [-1] * 5 + [1] * 15 + [-1] * 30
    pq.write_table(pq.read_table(data).append_column('subtask_index', [indices]), data)
    tasks = pq.read_table(tmp_path / 'meta/tasks.parquet')
    subtasks = tasks.rename_columns(['subtask_index', '__index_level_0__'])
    pq.write_table(subtasks, tmp_path / 'meta/subtasks.parquet')
    info = json.loads((tmp_path / 'meta/info.json').read_text())
    info['features']['subtask_index'] = {'dtype': 'int64'}
    (tmp_path / 'meta/info.json').write_text(json.dumps(info))
    first, second = sources = open_sources([tmp_path])
    store = open_store(None, sources, ())
    found = [(a.start, a.end, a.description) for a in store.annotations(first, ())]
    assert found == [(0, 1, 'wiped it'), (1.5, 3, 'shook it')]
    assert store.annotations(second, ()) == []


def test_units_are_judged_by_the_whole_arm():
    degree = math.pi / 180
    assert scales(np.array([[0, 0, 0, 0], [90, -40, 2, 1]])) == pytest.approx([degree] * 3 + [1])
    assert scales(np.array([[0, 0, 0, 0], [3, -1, 2, 100]])) == pytest.approx([1, 1, 1, degree])


@pytest.mark.parametrize('seed', range(40))
def test_a_damaged_dataset_gives_a_result_or_our_own_error(tmp_path, seed):
    rng = random.Random(seed)
    write_dataset(tmp_path, rng.choice(['v2.1', 'v3.0']), frames=10)
    file = rng.choice(sorted(tmp_path.rglob('*' + rng.choice(['.json', '.parquet', '.mp4']))))
    data = bytearray(file.read_bytes())
    for _ in range(rng.choice([1, 3, 30])):
        data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), *b'0a'])
    file.write_bytes(data[: rng.choice([None, None, len(data) // 2])])
    try:
        for source in (sources := open_sources([tmp_path])):
            open_store(None, sources, ()).annotations(source, ())
            settings = StreamSettings(Inputs(source.joint_names(), (64, 48)))
            for frames in frames_of(source, settings, [Segment(0, 1, 0)]):
                assert all(frame.rgb.shape == (48, 64, 3) for frame in frames)
    except CompgenError as error:
        assert str(tmp_path) in str(error)
