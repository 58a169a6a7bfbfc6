"""Copies of LeRobot datasets with subtasks."""

import json

import pyarrow.parquet as pq
import pytest
from footage import CAMERAS, number_of, write_dataset

from compgen_ros.annotations.lerobot.writer import write_annotated
from compgen_ros.annotations.registry import open_store
from compgen_ros.cli.annotate import _merged
from compgen_ros.core.action import FAILED, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import ImageObservation
from compgen_ros.sources.registry import open_sources

LABELS = [
    Action(0.5, 1.2, 'reached', source='model-labelled', confidence=0.75),
    Action(1.2, 2.0, 'lifted it', FAILED),
    Action(2.4, 2.9, 'lifted it'),
]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


def labels_of(dataset):
    sources = open_sources([dataset])
    return [open_store(None, sources, ()).annotations(source, ()) for source in sources]


@pytest.mark.parametrize(
    ('version', 'dtype'), [('v2.0', 'image'), ('v2.1', 'video'), ('v3.0', 'video')]
)
def test_the_copy_has_the_subtasks_on_every_frame(tmp_path, version, dtype):
    original, out = write_dataset(tmp_path / 'in', version, dtype=dtype), tmp_path / 'out'
    (original / 'LICENSE').write_text('MIT')
    before = contents(original)
    write_annotated({open_sources([original])[1]: LABELS}, out)
    assert contents(original) == before
    videos = [
        sorted(v for p, v in contents(f).items() if p.suffix == '.mp4') for f in (original, out)
    ]
    assert videos[0] == videos[1] and (out / 'LICENSE').read_text() == 'MIT'
    info = json.loads((out / 'meta/info.json').read_text())
    assert (info['codebase_version'], info['total_frames']) == ('v3.0', 60)
    assert info['features']['language_events'] == {'dtype': 'language', 'shape': [1], 'names': None}
    table = pq.read_table(sorted(out.glob('data/*/*')))
    assert set(table.column_names) | set(CAMERAS) == set(info['features'])
    lists = table['language_persistent'].to_pylist()
    assert lists == [[]] * 30 + [lists[30]] * 30
    assert [(round(row['timestamp'], 3), row['content']) for row in lists[30]] == [
        (0, 'nothing'),
        (0.5, 'reached'),
        (1.2, 'nothing'),
        (2.4, 'lifted it'),
    ]
    assert labels_of(out) == [[], LABELS]
    image = next(open_sources([out])[1].observations([ImageObservation], 1))
    assert number_of(image.decode()) == 11


def test_subtasks_are_read_from_the_frames_if_our_notes_no_longer_fit(tmp_path):
    write_annotated(
        {open_sources([write_dataset(tmp_path / 'in', 'v3.0')])[0]: LABELS}, tmp_path / 'a'
    )
    write_annotated({open_sources([tmp_path / 'a'])[1]: LABELS[:1]}, tmp_path / 'b')
    assert labels_of(tmp_path / 'b') == [LABELS, LABELS[:1]]
    notes = tmp_path / 'b/meta/subtask_labels.csv'
    notes.write_bytes(notes.read_bytes().replace(b'reached', b'stale'))
    said = [(label.start, label.description) for label in labels_of(tmp_path / 'b')[1]]
    assert said == [(0, 'nothing'), (0.5, 'reached'), (1.2, 'nothing')]


def test_a_broken_episode_is_left_out_and_statistics_are_pooled(tmp_path, caplog):
    original = write_dataset(tmp_path / 'in', 'v2.1', tasks=['a', 'b', 'c'])
    next(original.glob('videos/*/*/episode_000000.mp4')).unlink()
    rows = [
        {
            'episode_index': i,
            'stats': {'action': {'min': [m], 'max': [m], 'mean': [m], 'std': [0], 'count': [30]}},
        }
        for i, m in enumerate([100, 1, 3])
    ]
    (original / 'meta/episodes_stats.jsonl').write_text('\n'.join(map(json.dumps, rows)))
    write_annotated({open_sources([original])[-1]: LABELS}, out := tmp_path / 'out')
    assert 'It is left out' in caplog.text
    assert labels_of(out) == [[], LABELS]
    assert [source.entry.tasks for source in open_sources([out])] == [('b',), ('c',)]
    assert pq.read_table(sorted(out.glob('data/*/*')))['index'].to_pylist() == list(range(60))
    pooled = json.loads((out / 'meta/stats.json').read_text())['action']
    assert pooled == {'min': [1], 'max': [3], 'mean': [2], 'std': [1], 'count': [60]}


def test_measured_timestamps_move_to_a_column_of_their_own(tmp_path):
    data = write_dataset(tmp_path / 'in', 'v2.1') / 'data/chunk-000/episode_000001.parquet'
    table, measured = pq.read_table(data), [0.05 + 0.11 * n for n in range(30)]
    pq.write_table(table.drop_columns('timestamp').append_column('timestamp', [measured]), data)
    write_annotated({open_sources([tmp_path / 'in'])[0]: LABELS}, tmp_path / 'out')
    copy = pq.read_table(sorted(tmp_path.glob('out/data/*/*'))).to_pydict()
    assert copy['original_timestamp'][30:] == measured
    assert copy['timestamp'][30:] == pytest.approx([n / 10 for n in range(30)])


def test_nothing_is_written_over_or_into_the_original(tmp_path):
    [source, _] = open_sources([write_dataset(tmp_path / 'in', 'v3.0')])
    with pytest.raises(CompgenError, match='inside the dataset'):
        write_annotated({source: LABELS}, tmp_path / 'in/copy')
    with pytest.raises(CompgenError, match='never overwritten'):
        write_annotated({source: LABELS}, tmp_path)


def test_a_model_fills_only_what_labels_leave_open():
    guesses = [Action(0, 2.2, 'a'), Action(2.2, 4.5, 'b'), Action(4.5, 6, 'c')]
    merged = _merged([Action(2, 5, 'given')], guesses)
    assert merged == [Action(0, 2, 'a'), Action(2, 5, 'given'), Action(5, 6, 'c')]
