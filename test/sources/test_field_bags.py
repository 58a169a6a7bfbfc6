"""Bags as real recorders leave them: many topics, split files, any order, and damage."""

import contextlib
import functools
import tempfile
from pathlib import Path

import numpy as np
import pytest
from helpers import goal_status, header, ramp, times
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.writer import Writer as McapWriter
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import Writer

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import Detection, Inputs, StreamSettings
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.sources import messages
from compgen_ros.sources.base import Selection
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.ros_observations import CameraReader, joint_observation
from compgen_ros.sources.rosbag.writer import BagWriter

STORE = messages.typestore()
RGB = np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8)


def arm(topic='/joint_states', names='ab'):
    states = ((t, messages.joint_state(t, names, [ramp(t)] * len(names))) for t in times(1, 7, 20))
    return [(topic, messages.JOINT_STATE, *state) for state in states]


def camera(topic='/camera/image_raw', encoding='rgb8', pixels=RGB):
    def data(now):
        if encoding == 'jpeg':
            return messages.jpeg(header(now), pixels)
        flat = pixels.ravel().view(np.uint8)
        message = STORE.types[messages.IMAGE](header(now), 8, 8, encoding, 0, flat.size // 8, flat)
        return bytes(STORE.serialize_cdr(message, messages.IMAGE))

    kind = messages.COMPRESSED_IMAGE if encoding == 'jpeg' else messages.IMAGE
    return [(topic, kind, now, data(now)) for now in times(1, 7, 5)]


def strings(topic, *texts):
    return [(topic, messages.STRING, 2 + n, messages.string(t)) for n, t in enumerate(texts)]


def write(path, records, selection=None):
    with BagWriter(path) as bag:
        for record in records:
            bag.write(*record)
    return open_sources([path], selection)[0]


def write_ros1(path, records):
    store, topics = messages.typestore(ros1=True), {}
    with Ros1Writer(path) as writer:
        for topic, kind, now, data in records:
            if topic not in topics:
                topics[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(topics[topic], round(now * 1e9), STORE.cdr_to_ros1(data, kind))


def write_unindexed(path, records):
    with path.open('wb') as file:
        writer, topics = McapWriter(file, use_chunking=False), {}
        writer.start('ros2')
        for topic, kind, now, data in records:
            if topic not in topics:
                schema = writer.register_schema(kind, 'ros2msg', b'')
                topics[topic] = writer.register_channel(topic, 'cdr', schema)
            writer.add_message(topics[topic], round(now * 1e9), data, 0)
        writer.finish()


def write_sqlite(path, records):
    with Writer(path.with_suffix(''), version=8) as writer:
        kinds = {topic: kind for topic, kind, _, _ in records}
        topics = {t: writer.add_connection(t, kind, typestore=STORE) for t, kind in kinds.items()}
        for topic, _, now, data in records:
            writer.write(topics[topic], round(now * 1e9), data)
    next(path.with_suffix('').glob('*.db3')).rename(path)


def write_indexed(path, records):
    write(path.with_suffix(''), records).bag.files[0].rename(path)


WRITERS = {
    'a.bag': write_ros1,
    'b.mcap': write_unindexed,
    'c.db3': write_sqlite,
    'd.mcap': write_indexed,
}


def actions(source, names='ab'):
    found = find_segments(source, StreamSettings(Inputs(tuple(names))), images=True)
    return [(round(action.start), round(action.end), action.frames) for action in found]


ONE_ACTION = [(3, 5, 11)]


def test_colour_is_chosen_over_depth_infra_red_and_its_own_copies(tmp_path):
    grey = RGB[..., 0].copy()
    others = [
        *camera('/c/aligned_depth_to_color/image_raw', '16UC1', grey.astype(np.uint16)),
        *camera('/c/left/image_raw', 'mono8', grey),
        *camera('/c/right/compressed', 'jpeg', np.dstack([grey] * 3)),
        *camera('/c/depth/coloured'),
        *camera('/c/color/image_raw/compressed', 'jpeg'),
    ]
    assert write(tmp_path / 'a', others).cameras == ('/c/color/image_raw/compressed',)
    both = others + camera('/c/color/image_raw')
    assert write(tmp_path / 'b', both).cameras == ('/c/color/image_raw',)


def test_several_cameras_are_named_usual_or_all_taken(tmp_path):
    records = (
        camera('/top') + camera('/wrist/compressed', 'jpeg') + camera('/ir', 'mono8', RGB[..., 0])
    )
    with pytest.raises(CompgenError, match='Choose one with --image-topic'):
        _ = write(tmp_path / 'bag', records).cameras
    for selection, cameras in [
        (Selection(every_camera=True), ('/top', '/wrist/compressed')),
        (Selection(usual_cameras=('/wrist', '/top/compressed')), ('/wrist/compressed', '/top')),
        (Selection(('wrist', 'ir')), ('/wrist/compressed', '/ir')),
    ]:
        assert open_sources([tmp_path / 'bag'], selection)[0].cameras == cameras


def test_joints_on_several_topics_are_merged_and_two_arms_need_a_choice(tmp_path):
    extras = (
        arm('/gripper/joint_states', 'g') + arm('/joint_commands') + arm('/x/joint_states', 'a')
    )
    source = write(tmp_path / 'a', extras + arm() + camera())
    assert source.joint_topics == ('/joint_states', '/gripper/joint_states')
    assert source.joint_names() == ('a', 'b', 'g')
    assert actions(source, 'abg') == ONE_ACTION
    twins = arm('/left/joint_states') + arm('/right/joint_states') + arm('/hand', 'g')
    with pytest.raises(CompgenError, match='Choose one with --joint-topic'):
        write(tmp_path / 'b', twins).joint_names()
    chosen = write(tmp_path / 'c', twins, Selection(joints='right/joint_states,hand'))
    assert chosen.joint_names() == ('a', 'b', 'g')


def test_two_arms_with_the_same_names_are_told_apart_by_their_topics(tmp_path):
    still = [
        ('/left/joint_states', messages.JOINT_STATE, now, messages.joint_state(now, 'ab', [2, 2]))
        for now in times(1, 7, 20)
    ]
    both = Selection(joints='/left/joint_states,/right/joint_states')
    source = write(tmp_path / 'bag', still + arm('/right/joint_states') + camera(), both)
    assert source.joint_names() == ('left/a', 'left/b', 'right/a', 'right/b')
    assert actions(source, source.joint_names()) == ONE_ACTION
    assert not source.warnings


def test_a_topic_of_goals_gives_way_to_the_one_that_measures(tmp_path):
    source = write(tmp_path / 'bag', arm()[::50] + arm('/measured') + camera())
    assert actions(source) == ONE_ACTION
    assert 'so /measured is read' in source.warnings[0]


def test_a_camera_topic_that_cannot_be_decoded_never_wins(tmp_path):
    packed = [
        ('/cam/zstd', messages.COMPRESSED_IMAGE, t, messages.compressed_image(header(t), '', b'z'))
        for t in times(1, 7, 10)
    ]
    for number, topic in enumerate(['/cam/compressed', '/other']):
        assert write(tmp_path / str(number), packed + camera(topic, 'jpeg')).cameras == (topic,)


def test_a_recorded_instruction_goes_to_the_next_action(tmp_path):
    source = write(tmp_path / 'bag', arm() + strings('/instruction', 'wave the flag'))
    [action] = find_segments(source, StreamSettings(Inputs(('a', 'b'))))
    assert action.instruction == 'wave the flag'
    assert not source.label_topics()


@pytest.mark.parametrize(('code', 'aborted'), [(4, False), (5, True), (6, True)])
@pytest.mark.parametrize('completion', ['action', 'motion'])
def test_an_aborted_or_cancelled_goal_marks_its_action(tmp_path, code, aborted, completion):
    goal = [('/move/_action/status', *goal_status(*each)) for each in [(2, 2.9), (code, 5.2)]]
    settings = StreamSettings(Inputs(('a', 'b')), Detection(completion))
    source = write(tmp_path / 'bag', arm() + goal, Selection(action='/move'))
    [action] = find_segments(source, settings)
    assert action.aborted == aborted


@pytest.mark.parametrize(
    ('topic', 'texts', 'taken'),
    [
        ('/robot_description', ['<robot name="arm"/>'], False),
        ('/model', ['<robot name="arm"/>'], False),
        ('/arm_status', ['arm is ready', 'arm is busy'], False),
        ('/heartbeat', ['all is well'] * 4, False),
        ('/caption_failed', ['pushed left red cup'], False),
        ('/caption_partial', ['pushed left red cup'], False),
        ('/my_labels', ['wave'], True),
        ('/said', ['pushed left red cup', 'nothing'], True),
    ],
)
def test_only_labels_are_taken_for_labels(tmp_path, topic, texts, taken):
    records = arm() + strings(topic, *texts) + strings('/tf_help', '{}')
    assert write(tmp_path / 'bag', records).label_topics() == [topic] * taken


@pytest.mark.parametrize(
    'name',
    [
        'arm_{n}',
        '{n}_arm_2026_03_14-09_59_{s}',
        'rosbag2_2026_03_14-09_59_10_{n}',
        'arm_2026-03-14-09-59-{s}_{n}',
        'arm_{n}_20260314T0959{s}Z',
    ],
)
def test_splits_under_each_naming_are_one_recording(tmp_path, name):
    records = sorted(arm() + camera(), key=lambda record: record[2])
    (folder := tmp_path / 'splits').mkdir()
    for n in range(12):
        part = write(tmp_path / str(n), [r for r in records if n <= 2 * (r[2] - 1) < n + 1])
        part.bag.files[0].rename(folder / f'{name.format(n=n, s=10 + n)}.mcap')
    [source] = open_sources([folder])
    assert actions(source) == ONE_ACTION


def test_dated_files_are_apart_unless_their_numbers_or_the_metadata_join_them(tmp_path):
    names = ['0_a_2026_01_01-10_00_00', '1_a_2026_01_01-10_00_05', '0_a_2026_01_02-08_00_00']
    names += ['a_2026_01_01-10_00_01', 'a_2026_01_01-10_00_02']
    file = write(tmp_path / 'bag', arm()).bag.files[0]
    (folder := tmp_path / 'files').mkdir()
    for name in names:
        (folder / f'{name}.mcap').write_bytes(file.read_bytes())
    assert sorted(len(source.bag.files) for source in open_sources([folder])) == [1, 1, 1, 2]
    listing = '\n  - '.join(f'{name}.mcap' for name in names[3:])
    text = file.with_name('metadata.yaml').read_text().replace(file.name, listing, 1)
    (folder / 'metadata.yaml').write_text(text)
    assert sorted(len(source.bag.files) for source in open_sources([folder])) == [1, 2, 2]


@pytest.mark.parametrize('name', WRITERS)
@pytest.mark.parametrize('scatter', [0.8, 100])
def test_messages_that_are_stored_out_of_order(tmp_path, name, scatter):
    rng = np.random.default_rng(0)
    WRITERS[name](
        tmp_path / name, sorted(arm() + camera(), key=lambda r: r[2] + scatter * rng.random())
    )
    [source] = open_sources([tmp_path / name])
    stamps = [each.received for each in source.observations([ImageObservation, JointObservation])]
    assert stamps == sorted(stamps)
    assert actions(source) == ONE_ACTION


def test_a_converter_that_logged_one_topic_after_the_other(tmp_path):
    records = [(t, k, 1e9 + n / 1000, data) for n, (t, k, _, data) in enumerate(arm() + camera())]
    assert actions(write(tmp_path / 'bag', records)) == ONE_ACTION


@functools.cache
def intact(name):
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[name](Path(folder, name), arm()[38:50] + camera()[9:12])
        return Path(folder, name).read_bytes()


DAMAGE = st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=8)), max_size=4)


def damaged(data, damage, length):
    data = bytearray(data)
    for place, junk in damage:
        start = round(place * len(data))
        data[start : start + len(junk)] = junk
    return bytes(data[: round(length * len(data))])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(list(WRITERS)), DAMAGE, st.just(1) | st.floats(0, 1))
def test_any_damaged_bag_gives_a_result_or_our_error(name, damage, length):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(CompgenError):
        Path(folder, name).write_bytes(damaged(intact(name), damage, length))
        [source] = open_sources([Path(folder)])
        assert all(topic['count'] >= 0 for topic in source.describe().values())
        assert all(start <= end for start, end, _ in actions(source, source.joint_names()))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from([arm()[0], camera()[0], camera('', 'jpeg')[0]]),
    DAMAGE,
    st.just(1) | st.floats(0, 1),
)
def test_any_damaged_message_gives_an_observation_or_our_error(record, damage, length):
    _, kind, _, data = record
    with contextlib.suppress(CompgenError, BadImageError):
        message = messages.deserialise(damaged(data, damage, length), kind)
        if kind == messages.JOINT_STATE:
            assert all(isinstance(name, str) for name in joint_observation(message, 0).names)
        else:
            assert all(f.decode().ndim == 3 for f in CameraReader(Notices()).read(message, 0))
