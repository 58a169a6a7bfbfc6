import contextlib
import os
import shutil
import sqlite3

import numpy as np
import pytest
import yaml
import zstandard
from helpers import open_bags, ramp, times
from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.sources import messages
from compgen_ros.sources.base import Selection
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.ros_images import decode
from compgen_ros.sources.rosbag.writer import BagWriter, DiskFullError

STATES = [(now, messages.joint_state(now, ['a'], [ramp(now)])) for now in times(1, 8, 100)]


def write(path, states=STATES, storage=StoragePlugin.MCAP, mode=CompressionMode.NONE):
    """Written by another library than ours."""
    writer = Writer(path, version=9, storage_plugin=storage)
    writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        topic = writer.add_connection('/arm', messages.JOINT_STATE, typestore=messages.typestore())
        for now, data in states:
            writer.write(topic, round(now * 1e9), data)
    return path


def count(path):
    [bag] = open_bags([path])
    return sum(1 for _ in bag.read(['/arm'])), ' '.join(bag.warnings)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


@pytest.mark.parametrize(
    ('name', 'total'),
    [
        ('ait-images-db3', 3),
        ('bagel-mcap-zstd', 6),
        ('rb2-split-mcap', 6074),
        ('rb2-nometa-db3', 3177),
        ('rb2-talker-mcap', 20),
        ('rb2-empty-db3', 0),
        ('rb2-services-mcap', 10),
    ],
)
def test_other_projects_bags_open_in_full_and_unchanged(inputs, cli, tmp_path, name, total):
    folder = shutil.copytree(inputs / 'bags' / name, tmp_path / name)
    before = snapshot(folder)
    [result] = cli('inspect', folder, '--json').json
    assert sum(topic['count'] for topic in result['topics'].values()) == total
    assert any('is empty' in warning for warning in result['warnings']) == (total == 0)
    [bag] = open_bags([folder])
    known = [name for name, topic in bag.topics.items() if topic.type in messages.typestore().types]
    assert sum(1 for _ in bag.read(known)) == sum(bag.topics[name].count for name in known)
    assert snapshot(folder) == before


def test_a_real_arm_bag_gives_its_motions_and_half_of_it_gives_half(inputs, cli, tmp_path):
    folder = inputs / 'bags' / 'scara-jazzy-mcap'
    [recording] = open_sources([folder])
    assert recording.bag.topics[recording.joint_topics[0]].count == 1866
    arm = ','.join(name for name in recording.joint_names() if 'wheel' not in name)
    first = next(recording.bag.read(recording.joint_topics)).message.header.stamp.sec
    [result] = cli('inspect', folder, '--joints', arm, '--settle', 1.5, '--json').json
    spans = [(action['start'] - first, action['end'] - first) for action in result['actions']]
    expected = [(27, 30), (36, 37), (43, 47), (54, 65), (70, 72), (81, 84), (86, 90)]
    assert np.allclose(spans, expected, atol=1.5)

    data = next(folder.glob('*.mcap')).read_bytes()
    (tmp_path / 'half.mcap').write_bytes(data[: len(data) // 2])
    [half] = open_bags([tmp_path / 'half.mcap'])
    assert sum(topic.count for topic in half.topics.values()) == 1788
    assert 'cut short' in half.warnings[0]


def test_real_raw_and_compressed_frames_agree_and_depth_is_refused(inputs):
    def frames(name):
        [bag] = open_bags([inputs / 'bags' / 'cras-images-ros1' / name])
        for record in bag.read(bag.topics):
            with contextlib.suppress(BadImageError):
                yield decode(record.message).astype(float)

    raw, packed = list(frames('raw.bag')), list(frames('compressed.bag'))
    assert len(raw) == len(packed) >= 2
    for frame in raw:
        twins = np.array([other for other in packed if other.shape == frame.shape])
        error, swapped = (
            np.abs(frame - t).mean((1, 2, 3)).min() for t in (twins, twins[..., ::-1])
        )
        assert error < 8, 'what JPEG loses'
        assert error <= swapped
    [depth] = open_sources([inputs / 'bags' / 'cras-images-ros1' / 'compressedDepth.bag'])
    with pytest.raises(CompgenError, match='depth topic'):
        depth.image_size()


@pytest.mark.parametrize('storage', [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
@pytest.mark.parametrize(
    'mode', [CompressionMode.NONE, CompressionMode.FILE, CompressionMode.MESSAGE]
)
def test_every_storage_and_compression_reads_with_or_without_metadata(tmp_path, storage, mode):
    path = write(tmp_path / 'bag', storage=storage, mode=mode).rename(tmp_path / 'odd #1?%20.bag')
    assert count(path) == (700, '')
    metadata = path / 'metadata.yaml'
    metadata.write_text(
        metadata.read_text().replace('storage_identifier: ', 'storage_identifier: "" #')
    )
    assert count(path)[0] == 700
    metadata.unlink()
    assert count(path) == (700, f'{path} has no usable metadata.yaml; reading its files directly.')


def test_an_action_runs_across_splits_in_number_order_and_a_missing_one_is_named(tmp_path, cli):
    (folder := tmp_path / 'bag').mkdir()
    for number, part in enumerate([*np.array_split(range(300), 10), range(300, 700)]):
        written = write(tmp_path / f'part{number}', [STATES[i] for i in part])
        next(written.glob('*.mcap')).rename(folder / f'bag_{number}.mcap')
    assert [round(a['end']) for a in cli('inspect', folder, '--json').json[0]['actions']] == [5]
    (folder / 'bag_2.mcap').unlink()
    (folder / 'bag_3.mcap').write_bytes(b'')
    assert 'lacks split number 2' in count(folder)[1]
    assert 'bag_3.mcap is empty' in count(folder)[1]


def test_a_cut_sqlite_file_gives_what_it_holds(tmp_path):
    file = next(write(tmp_path / 'bag', STATES * 5, StoragePlugin.SQLITE3).glob('*.db3'))
    os.truncate(file, file.stat().st_size // 2)
    found, warnings = count(tmp_path / 'bag')
    assert 1000 < found < 3500
    assert 'cut short' in warnings
    assert 'metadata.yaml claims 3500' in warnings


def test_rows_in_a_write_ahead_log_are_read_and_left_there(tmp_path):
    file = next(write(tmp_path / 'bag', storage=StoragePlugin.SQLITE3).glob('*.db3'))
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute('PRAGMA journal_mode = WAL')
        database.execute(
            'INSERT INTO messages SELECT NULL, topic_id, timestamp, data FROM messages'
        )
        database.commit()
        crashed = shutil.copytree(file.parent, tmp_path / 'crashed')
    before = snapshot(crashed)
    assert count(crashed)[0] == 1400
    assert snapshot(crashed) == before


@pytest.mark.parametrize('compression', [None, 'BZ2', 'LZ4'])
def test_ros1_bags_read_compressed_and_cut_short(tmp_path, compression):
    writer, store = Ros1Writer(path := tmp_path / 'old.bag'), messages.typestore(ros1=True)
    writer.chunk_threshold = 2000
    if compression:
        writer.set_compression(Ros1Writer.CompressionFormat[compression])
    with writer:
        topic = writer.add_connection('/arm', messages.JOINT_STATE, typestore=store)
        for now, data in STATES:
            writer.write(
                topic,
                round(now * 1e9),
                messages.typestore().cdr_to_ros1(data, messages.JOINT_STATE),
            )
    assert count(path) == (700, '')
    os.truncate(path, path.stat().st_size // 2)
    assert 100 < count(path)[0] < 700
    assert 'cut short' in count(path)[1]


def test_damaged_messages_are_counted(tmp_path):
    found, warnings = count(write(tmp_path / 'bag', [*STATES, (9, b'\0\1\0\0junk')]))
    assert found == 700
    assert 'only 700 of the 701 messages' in warnings


def test_a_bad_bag_among_good_ones_is_named_and_skipped(bag, tmp_path, cli):
    (tmp_path / 'junk.mcap').write_text('not a bag')
    (tmp_path / 'cut.mcap.zstd').write_bytes(zstandard.compress(b'')[:5])
    write(tmp_path / 'no_camera')
    result = cli('eval', tmp_path, bag, '--json')
    assert result.json[0]['episodes'] == 12
    assert 'junk.mcap is not MCAP' in result.err
    assert 'no_camera has no images' in result.err
    assert 'is not MCAP' in cli('eval', tmp_path / 'junk.mcap', status=2).err


def test_two_cameras_need_a_choice(tmp_path):
    with BagWriter(tmp_path / 'bag') as writer:
        for topic in ('/left', '/right', '/caption_image'):
            writer.write(topic, messages.IMAGE, 1, messages.image(1, np.zeros((2, 2, 3), np.uint8)))
    with pytest.raises(CompgenError, match=r'has /left, /right\. Choose one with --image-topic'):
        open_sources([tmp_path / 'bag'])[0].image_size()
    assert open_sources([tmp_path / 'bag'], Selection(('right',)))[0].cameras == ('/right',)


def test_our_bags_are_version_8_and_another_library_reads_them(bag):
    metadata = yaml.safe_load((bag / 'metadata.yaml').read_text())['rosbag2_bagfile_information']
    assert metadata['version'] == 8
    with AnyReader([bag]) as reader:
        read = [reader.deserialize(data, topic.msgtype) for topic, _, data in reader.messages()]
    assert len(read) == metadata['message_count'] > 1000


def test_a_full_disk_leaves_a_whole_bag(tmp_path, monkeypatch):
    writer, write_to_disk = BagWriter(tmp_path / 'bag'), os.write

    def filling(descriptor, data):
        if os.fstat(descriptor).st_size > 3000 and not writer._file._reserve.closed:
            raise OSError(28, 'No space left on device')
        return write_to_disk(descriptor, data[:100])

    monkeypatch.setattr(os, 'write', filling)
    with pytest.raises(DiskFullError), writer:
        for now, data in STATES:
            writer.write('/arm', messages.JOINT_STATE, now, data)
            writer.flush()
    assert 0 < writer.counts['/arm'] < 700
    assert count(tmp_path / 'bag') == (writer.counts['/arm'], '')


def test_a_bag_is_never_overwritten(bag):
    with pytest.raises(CompgenError, match='never overwritten'):
        BagWriter(bag)


def test_the_spare_bytes_that_rclpy_leaves_are_no_damage(tmp_path):
    serialization = pytest.importorskip('rclpy.serialization')
    from sensor_msgs.msg import JointState

    data = serialization.serialize_message(JointState(name=['a'], position=[0.5]))
    padded = [(1, data), (2, STATES[0][1] + bytes(12))]
    [bag] = open_bags([write(tmp_path / 'bag', padded)])
    assert [record.message.position[0] for record in bag.read(['/arm'])] == [0.5, 0]
    assert not bag.warnings
