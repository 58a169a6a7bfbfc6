"""LeRobot datasets as recordings. Their rows and videos are believed, and their tables checked."""

import math
import pickle
import random

import numpy as np
import pyarrow.parquet as pq
import pytest
from footage import (
    CAMERAS,
    edit_table,
    editing_info,
    number_of,
    picture,
    seen,
    write_dataset,
    write_video,
)

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import JointObservation
from compgen_ros.core.settings import Camera, Inputs, StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.segmenters.replay import find_segments, frames_of
from compgen_ros.sources.base import Selection, each_usable
from compgen_ros.sources.registry import open_sources

FRONT = f'videos/{CAMERAS[0]}'
V3_EPISODES, V3_DATA = (
    'meta/episodes/chunk-000/file-000.parquet',
    'data/chunk-000/file-00{}.parquet',
)
V2_DATA = 'data/chunk-000/episode_00000{}.parquet'
V2_VIDEO = f'videos/chunk-000/{CAMERAS[0]}/episode_000000.mp4'
INTACT = {episode: [(n / 10, n + episode) for n in range(12)] for episode in range(4)}


def read(root):
    """The pictures of each episode that can be read, and all warnings."""
    sources = open_sources([root], Selection(('front',)))
    pictures = dict(each_usable(sources, lambda source: (source.episode, seen(source))))
    return pictures, ' '.join(warning for source in sources for warning in source.warnings)


def only(*episodes):
    return {episode: INTACT[episode] for episode in episodes}


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


def change(path, cells):
    edit_table(path, lambda rows: [row | cells(row) for row in rows])


@pytest.fixture
def two_files(tmp_path):
    """v3.0, with episodes 0 and 1 in the first data file and video, and 2 and 3 in the second."""
    return write_dataset(tmp_path, 'v3.0', 'abcd', 12, per_file=2)


@pytest.mark.parametrize(
    'cells',
    [
        lambda row: {'data/file_index': int(row['episode_index'] == 3)},
        lambda row: {f'{FRONT}/file_index': int(row['episode_index'] == 3)},
        lambda row: {f'{FRONT}/file_index': 1},
        lambda row: {f'{FRONT}/file_index': 7},
        lambda row: {f'{FRONT}/from_timestamp': 1.2 * row['episode_index']},
        lambda row: {f'{FRONT}/from_timestamp': 0.0},
        lambda row: {'length': 99},
    ],
)
def test_a_wrong_table_of_episodes_changes_no_picture(two_files, cells):
    change(two_files / V3_EPISODES, cells)
    assert read(two_files)[0] == INTACT


def test_a_wrong_table_is_not_believed_where_it_happens_to_fit(tmp_path):
    write_dataset(tmp_path, 'v3.0', 'abcdef', 12, per_file=2)
    late = [0, 0, 0, 1, 1, 2]
    change(tmp_path / V3_EPISODES, lambda r: {f'{FRONT}/file_index': late[r['episode_index']]})
    assert [pictures[0][1] for pictures in read(tmp_path)[0].values()] == list(range(6))


def test_episodes_whose_pictures_cannot_be_told_apart_are_refused(two_files):
    write_video(two_files / FRONT / 'chunk-000/file-001.mp4', map(picture, range(30)))
    change(two_files / V3_EPISODES, lambda row: {f'{FRONT}/from_timestamp': 0.0})
    pictures, warnings = read(two_files)
    assert pictures == only(0, 1) and 'episodes 2 and 3 overlap in' in warnings
    change(two_files / V3_EPISODES, lambda r: {f'{FRONT}/from_timestamp': 9.0 * r['episode_index']})
    pictures, warnings = read(two_files)
    assert pictures == only(0, 1) and 'file-001.mp4, which lasts 3.0 s' in warnings


def test_a_discarded_take_in_the_video_or_the_rows_is_passed_over(two_files):
    film = [*range(12), *[40] * 6, *range(1, 13)]
    write_video(two_files / FRONT / 'chunk-000/file-000.mp4', map(picture, film))
    starts = [0, 1.8, 0, 1.2]
    change(
        two_files / V3_EPISODES, lambda r: {f'{FRONT}/from_timestamp': starts[r['episode_index']]}
    )
    edit_table(two_files / V3_DATA.format(1), lambda rows: rows[:5] + rows)
    assert read(two_files) == (INTACT, '')


def test_a_table_that_a_fitting_video_overrules_is_named(two_files):
    change(two_files / V3_EPISODES, lambda r: {f'{FRONT}/from_timestamp': 2.0 * r['episode_index']})
    pictures, warnings = read(two_files)
    assert pictures == INTACT and 'episode 1 at 2.0 s' in warnings and 'from 1.2 s' in warnings


def test_an_episode_that_is_listed_or_stored_twice_is_named(two_files):
    edit_table(two_files / V3_EPISODES, lambda rows: [rows[3] | {'episode_index': 1}, *rows])
    edit_table(two_files / V3_DATA.format(1), lambda rows: rows[:12] + rows)
    pictures, warnings = read(two_files)
    assert pictures == INTACT
    assert 'differing rows for episode 1' in warnings and '2 is stored 2 times' in warnings


def test_rows_are_found_in_any_order_and_any_file(two_files):
    first, second = (pq.read_table(two_files / V3_DATA.format(n)).to_pylist() for n in (0, 1))
    edit_table(two_files / V3_DATA.format(0), lambda _: random.Random(0).sample(first[:18], 18))
    edit_table(two_files / V3_DATA.format(1), lambda _: first[18:] + second)
    for source in open_sources([two_files]):
        elbow = [state.positions[0] for state in source.observations([JointObservation])]
        assert elbow == pytest.approx(np.arange(12) / 10)


@pytest.mark.parametrize(
    ('damaged', 'left'),
    [
        (V3_DATA.format(0), (2, 3)),
        (f'{FRONT}/chunk-000/file-001.mp4', (0, 1)),
        (V3_EPISODES, (0, 1, 2, 3)),
        ('meta/tasks.parquet', (0, 1, 2, 3)),
    ],
)
def test_a_damaged_file_costs_only_its_own_episodes(two_files, damaged, left):
    (two_files / damaged).write_bytes((two_files / damaged).read_bytes()[:600])
    (two_files / 'meta/episodes/chunk-000/._file-000.parquet').write_text('from a Mac')
    pictures, warnings = read(two_files)
    assert pictures == only(*left) and damaged in warnings and '._' not in warnings


def test_an_episode_that_the_table_lacks_is_read_only_if_the_table_is_damaged(tmp_path):
    table = write_dataset(tmp_path, 'v2.1', 'abc', 12) / 'meta/episodes.jsonl'
    whole = table.read_bytes()
    cut(table)
    pictures, warnings = read(tmp_path)
    assert pictures == only(0, 1, 2) and 'line 3' in warnings
    table.write_bytes(whole.rpartition(b'\n')[0])
    pictures, warnings = read(tmp_path)
    assert pictures == only(0, 1) and 'does not list: 2' in warnings


def test_a_file_of_its_own_is_an_episode_wherever_it_lies_and_however_it_is_numbered(tmp_path):
    write_dataset(tmp_path, 'v2.1', 'ab', 12)
    change(tmp_path / V2_DATA.format(1), lambda _: {'episode_index': 5})
    (tmp_path / 'videos').rename(tmp_path / 'video')
    with editing_info(tmp_path) as info:
        info['chunks_size'] = 1
    assert read(tmp_path) == (only(0, 1), '')


@pytest.mark.parametrize('renumbered', [None, 'frame_index', 'timestamp'])
@pytest.mark.parametrize('kept', [range(12, 30), [*range(5), *range(20, 30)]])
def test_rows_keep_their_pictures_when_others_are_dropped(tmp_path, kept, renumbered):
    data = write_dataset(tmp_path, 'v2.1', 'a') / V2_DATA.format(0)
    anew = {'frame_index': lambda n: n, 'timestamp': lambda n: n / 10}
    edit_table(
        data,
        lambda rows: [
            rows[old] | ({renumbered: anew[renumbered](n)} if renumbered else {})
            for n, old in enumerate(kept)
        ],
    )
    assert read(tmp_path)[0] == {0: [(n / 10, old) for n, old in enumerate(kept)]}


@pytest.mark.parametrize(
    ('film', 'rate', 'shown', 'warning'),
    [
        (range(12), 30, 12, 'has 30 frames a second'),
        (np.repeat(range(12), 3), 30, 12, ''),
        (range(30), 10, 12, 'ends 1.8 s after the rows'),
        (range(6), 10, 6, 'ends 0.6 s before the rows'),
    ],
)
def test_a_video_of_another_rate_or_length_than_its_rows(tmp_path, film, rate, shown, warning):
    write_video(write_dataset(tmp_path, 'v2.1', 'a', 12) / V2_VIDEO, map(picture, film), rate=rate)
    pictures, warnings = read(tmp_path)
    assert pictures == {0: INTACT[0][:shown]}
    assert warning in warnings and bool(warning) == bool(warnings)


def test_a_task_is_looked_up_as_lerobot_does_and_a_stale_one_is_named(tmp_path):
    tasks = write_dataset(tmp_path, 'v2.1', frames=3) / 'meta/tasks.jsonl'
    edit_table(tasks, lambda rows: [rows[0] | {'task': 'dried it'}])
    store = open_store(None, sources := open_sources([tmp_path]), ())
    assert [store.annotations(s, ())[0].description for s in sources] == ['dried it', 'shook it']
    assert '"dried it"' in sources[0].warnings[0] and '"Wiped it."' in sources[0].warnings[0]


def test_joints_are_found_under_other_names_but_commands_never_are(tmp_path):
    data = write_dataset(tmp_path, 'v2.1', 'a', 3) / V2_DATA.format(0)
    keys = [
        'observation.states.joint.position',
        'observation.joint_velocity',
        'actions.joint.position',
    ]
    change(data, lambda row: {key: [n, 0.5] for n, key in enumerate(keys)})
    with editing_info(tmp_path) as info:
        info['features'] |= dict.fromkeys(keys, info['features'].pop('observation.state'))
        del info['features']['action']
    [source] = open_sources([tmp_path])
    assert next(source.observations([JointObservation]))[2:4] == (('elbow', 'wrist'), [0, 0.5])
    assert f'read from {keys[0]}.' in source.warnings[0]
    with pytest.raises(CompgenError, match='no measured joints'):
        open_sources([tmp_path], Selection(joints=keys[2]))[0].joint_names()


def test_a_depth_camera_is_known_by_its_flag(tmp_path):
    write_dataset(tmp_path, 'v2.1', 'a', 3)
    (tmp_path / V2_VIDEO).parent.rename(tmp_path / 'videos/chunk-000/depth_camera')
    with editing_info(tmp_path) as info:
        colour = info['features'].pop(CAMERAS[0]) | {'video_info': {'video.is_depth_map': False}}
        info['features']['depth_camera'] = colour
        info['features'][CAMERAS[1]]['info'] = {'is_depth_map': True}
    assert open_sources([tmp_path])[0].cameras == ('depth_camera',)


def test_a_clone_without_git_lfs_is_called_so(two_files):
    for file in [*two_files.rglob('*.parquet'), *two_files.rglob('*.mp4')]:
        file.write_text('version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n')
    with pytest.raises(CompgenError, match='Git LFS pointer'):
        open_sources([two_files])


def test_episodes_are_chosen_by_number_or_by_name(two_files):
    chosen = open_sources([two_files], Selection(episodes=frozenset({1, 3, 9})))
    assert [s.episode for s in chosen] == [1, 3] and 'no episode 9' in chosen[0].warnings[0]
    named = open_sources([two_files / 'episode_000001', two_files / 'episode_000003'])
    assert [s.name for s in named] == [s.name for s in chosen]
    with pytest.raises(CompgenError, match='no episode 4; its own are 0 to 3'):
        open_sources([two_files / 'episode_000004'])
    with pytest.raises(CompgenError, match='none was given'):
        open_sources([two_files / FRONT], Selection(episodes=frozenset({1})))


def test_an_episode_travels_to_a_worker_without_its_siblings(tmp_path):
    sources = open_sources([write_dataset(tmp_path, 'v3.0', 'a' * 40, 2)])
    assert seen(sources[7]) == [(0, 7), (0.1, 8)]
    packed = pickle.dumps((sources[7], open_store(None, sources, ())))
    assert len(packed) < 2000
    source, store = pickle.loads(packed)
    assert seen(source) == seen(sources[7]) and store.annotations(source, ())[0].description == 'a'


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
    assert state.names == ('elbow', 'wrist')
    assert np.multiply(state.positions, state.scales) == pytest.approx([2, -1])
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
    with editing_info(tmp_path) as info:
        info['features']['subtask_index'] = {'dtype': 'int64'}
    first, second = sources = open_sources([tmp_path])
    store = open_store(None, sources, ())
    found = [(a.start, a.end, a.description) for a in store.annotations(first, ())]
    assert found == [(0, 1, 'wiped it'), (1.5, 3, 'shook it')]
    assert store.annotations(second, ()) == []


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
