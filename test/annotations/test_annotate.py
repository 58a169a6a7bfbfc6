"""Copies of LeRobot datasets with subtasks."""

import contextlib
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from footage import CAMERAS, edit_table, editing_info, seen, write_dataset

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.action import ACCEPTED, DELETED, FAILED, MODEL_LABELLED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.registry import open_sources
from compgen_ros.workflows import annotate as workflow
from compgen_ros.workflows.annotate import annotate

STORED = Path(__file__).parents[1] / 'stored'
LABELS = [
    Action(0.5, 1.0, 'reached', source=MODEL_LABELLED, confidence=0.75, episode=1),
    Action(1.2, 2.0, 'lifted it', FAILED, episode=1),
    Action(2.0, 2.3, 'lifted it', episode=1, verbatim='Lifted it.'),
    Action(2.4, 2.9, 'shook it', source=ACCEPTED, confidence=0.5, episode=1),
]
STEPS = [(0, 'Reach.'), (1, 'Grasp the Cup!'), (2, ' Lift it.')]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


def frames(root, column):
    return pq.read_table(sorted(root.glob('data/*/*')))[column].to_pylist()


def said(rows, style='subtask'):
    return [(round(row['timestamp'], 3), row['content']) for row in rows if row['style'] == style]


def subtasks(root, style='subtask'):
    return said(frames(root, 'language_persistent')[0], style)


def labels_of(root, episode, trust=True):
    sources = open_sources([root])
    store = open_store(None, sources, (), trust_model_labels=trust)
    return [a.replace(recording='') for a in store.annotations(sources[episode], ())]


@pytest.fixture
def labelled(tmp_path):
    """One episode with STEPS, a plan and memories, as lerobot's annotator writes them."""
    root = write_dataset(tmp_path / 'in', 'v3.0', ['tidy up'])
    rows = [('subtask', *step) for step in STEPS] + [('task_aug', 0, 'Clear up')]
    rows += [('plan', 0, '1. Reach.\n2. Grasp the Cup!'), ('memory', 1, 'I reached.')]
    rows += [('memory', 2, 'I hold the cup.')]
    cell = [
        {'role': 'assistant', 'content': c, 'style': s, 'timestamp': float(t)} for s, t, c in rows
    ]
    data = root / 'data/chunk-000/file-000.parquet'
    edit_table(data, lambda rows: [row | {'language_persistent': cell} for row in rows])
    with editing_info(root) as info:
        info['features']['language_persistent'] = {'dtype': 'language'}
    return root


@pytest.fixture
def model(monkeypatch):
    """Gives options with which `annotate` gets these captions for every episode."""

    def saying(*captions):
        captions = [each.replace(source=MODEL_LABELLED) for each in captions]
        batch = contextlib.nullcontext(lambda _source: captions)
        monkeypatch.setattr(workflow, 'captioning', lambda *_: batch)
        monkeypatch.setattr(workflow.BatchOptions, 'loaded', None)
        return {'model': SimpleNamespace()}

    return saying


@pytest.mark.parametrize(
    ('version', 'dtype'), [('v2.0', 'image'), ('v2.1', 'video'), ('v3.0', 'video')]
)
def test_the_copy_has_all_that_lerobot_needs(tmp_path, version, dtype):
    original, out = write_dataset(tmp_path / 'in', version, dtype=dtype), tmp_path / 'out'
    (original / 'LICENSE').write_text('MIT')
    with editing_info(original) as info:
        info['features']['timestamp']['fps'] = 10
    before = contents(original)
    annotate(original, out=out, labels=LABELS)
    assert contents(original) == before
    videos = [
        sorted(v for p, v in contents(f).items() if p.suffix == '.mp4') for f in (original, out)
    ]
    assert videos[0] == videos[1] and (out / 'LICENSE').read_text() == 'MIT'
    info = json.loads((out / 'meta/info.json').read_text())
    assert (info['codebase_version'], info['total_frames']) == ('v3.0', 60)
    assert info['features']['language_events'] == {'dtype': 'language', 'shape': [1], 'names': None}
    assert info['features']['timestamp']['fps'] == 10
    columns = pq.read_schema(out / 'data/chunk-000/file-000.parquet').names
    assert set(columns) | set(CAMERAS) == set(info['features'])
    assert seen(open_sources([out])[1], 1, 1) == [(1, 11)]
    whole = json.loads((out / 'meta/stats.json').read_text())
    second = pq.read_table(out / 'meta/episodes/chunk-000/file-000.parquet').to_pylist()[1]
    assert set(whole) == set(info['features']) - {'language_persistent', 'language_events'}
    assert all(second[f'stats/{key}/{name}'] for key in whole for name in ('count', 'std', 'q99'))
    assert np.shape(whole[CAMERAS[0]]['mean']) == (3, 1, 1) and second['stats/index/min'] == [30]
    assert whole['index']['count'] == [60]
    assert whole['index']['std'] == pytest.approx([np.arange(60).std()])


def test_pauses_are_stitched_and_a_failure_demonstrates_nothing(tmp_path):
    sliver = Action(2.9, 3, 'let go', episode=1)
    annotate(write_dataset(tmp_path / 'in', 'v3.0'), out=tmp_path / 'out', labels=[*LABELS, sliver])
    steps = [(0, 'reached'), (2, 'Lifted it.'), (2.4, 'shook it')]
    found = list(map(said, frames(tmp_path / 'out', 'language_persistent')))
    assert found == [[]] * 30 + [steps] * 12 + [[]] * 8 + [steps] * 10
    assert labels_of(tmp_path / 'out', 1) == [*LABELS, sliver]
    assert labels_of(tmp_path / 'out', 1, trust=False) == [*LABELS[1:], sliver]


def test_what_another_tool_changed_is_read_from_the_frames_and_a_guess_stays_one(tmp_path):
    annotate(write_dataset(tmp_path / 'in', 'v3.0'), out=(out := tmp_path / 'out'), labels=LABELS)
    notes = out / 'meta/subtask_labels.csv'
    notes.write_bytes(notes.read_bytes().replace(b'shook', b'stale'))
    assert labels_of(out, 1) == [
        *LABELS[:3],
        Action(2.4, 3, 'shook it', source='dataset', episode=1),
    ]
    notes.unlink()  # as lerobot's merge does
    annotate(out, out=tmp_path / 'again', labels=[Action(0, 3, 'wiped it', episode=0)])
    column = 'language_persistent'
    assert frames(tmp_path / 'again', column)[30:] == frames(out, column)[30:]


def test_a_correction_changes_its_own_step_and_what_names_it(tmp_path, labelled, model, cli):
    (tmp_path / 'one.csv').write_text('episode,start,end,sentence\n0,1.1,2.1,Grasp the Mug.\n')
    cli('annotate', labelled, '--labels', tmp_path / 'one.csv', '--out', tmp_path / 'a')
    guesses = model(Action(0, 1, 'waved'), Action(1, 3, 'waved', UNKNOWN))
    annotate(labelled, out=tmp_path / 'b', labels=tmp_path / 'one.csv', **guesses)
    for out in (tmp_path / 'a', tmp_path / 'b'):
        assert subtasks(out) == [STEPS[0], (1.1, 'Grasp the Mug.'), (2.1, ' Lift it.')]
        assert subtasks(out, 'plan')[1] == (1.1, '1. Grasp the Mug.\n2. Lift it.')
        assert 'Cup' not in str(subtasks(out, 'plan'))
        assert subtasks(out, 'memory') == [(1, 'I reached.')]
        assert subtasks(out, 'task_aug') == [(0, 'Clear up')]


def test_a_model_or_a_label_of_the_whole_episode_leaves_its_steps_alone(tmp_path, labelled, model):
    whole = Action(0, 3, 'tidied up', episode=0)
    annotate(labelled, out=tmp_path / 'out', labels=[whole], **model(whole))
    for style in ('subtask', 'plan', 'memory'):
        assert subtasks(tmp_path / 'out', style) == subtasks(labelled, style)


def test_a_step_can_be_put_inside_another_or_deleted(tmp_path, labelled):
    labels = [Action(0.3, 0.6, 'waved', episode=0), Action(1, 2, source=DELETED, episode=0)]
    annotate(labelled, out=tmp_path / 'out', labels=labels)
    assert subtasks(tmp_path / 'out') == [STEPS[0], (0.3, 'waved'), (0.6, 'Reach.'), STEPS[2]]


def test_a_model_fills_only_what_labels_leave_open(tmp_path, model):
    guesses = model(Action(0, 1.1, 'a'), Action(1.1, 2.2, 'b', UNKNOWN), Action(2.2, 3, 'c'))
    original, given = write_dataset(tmp_path / 'in', 'v3.0'), Action(1, 2.5, 'given', episode=0)
    written = annotate(original, out=tmp_path / 'out', labels=[given], **guesses)
    assert [(a.start, a.end, a.description) for a in written[:3]] == [
        (0, 1, 'a'),
        (1, 2.5, 'given'),
        (2.5, 3, 'c'),
    ]
    second = frames(tmp_path / 'out', 'language_persistent')[30:]
    assert [n for n, rows in enumerate(second) if not rows] == list(range(11, 22))


def test_a_copy_of_the_last_release_loses_its_nothings_and_no_label(tmp_path):
    old = STORED / '0.2/dataset'
    annotate(old, out=tmp_path / 'out', labels=STORED / '0.2/dataset-labels.csv')
    assert 'nothing' not in str(frames(tmp_path / 'out', 'language_persistent'))
    failure = Action(0.2, 0.7, 'opened the drawer', FAILED, MODEL_LABELLED, 0.9, episode=1)
    for root in (old, tmp_path / 'out'):
        assert labels_of(root, 0) == [Action(0, 1, 'went home', episode=0)]
        assert labels_of(root, 1) == [failure]


def test_after_a_broken_episode_every_table_has_the_new_numbers(tmp_path, caplog):
    original, out = write_dataset(tmp_path / 'in', 'v2.1', 'abc'), tmp_path / 'out'
    next(original.glob('videos/*/*/episode_000000.mp4')).unlink()
    (original / 'labels.csv').write_text('episode;sentence;mine\n0;a;x\n1;b;y\n2;c;z\n')
    (original / 'meta/notes.jsonl').write_text('{"episode_index": 0}\n{"episode_index": 2}\n')
    shutil.copy(original / 'data/chunk-000/episode_000002.parquet', original / 'scores.parquet')
    with editing_info(original) as info:
        info['splits'] = {'train': '0:2', 'test': '2:3'}
    annotate(original, out=out, labels=original / 'labels.csv')
    assert 'Episode 0 is left out' in caplog.text and '1 is now 0, 2 is now 1' in caplog.text
    assert (out / 'meta/episode_numbers.csv').read_text().split()[1:] == ['0,1', '1,2']
    assert (out / 'labels.csv').read_text().split()[1:] == ['0;b;y', '1;c;z']
    assert (out / 'meta/notes.jsonl').read_text() == '{"episode_index": 1}\n'
    assert set(pq.read_table(out / 'scores.parquet')['episode_index'].to_pylist()) == {1}
    splits = json.loads((out / 'meta/info.json').read_text())['splits']
    assert splits == {'train': '0:1', 'test': '1:2'}
    assert labels_of(out, 1)[0].description == 'c' and frames(out, 'index') == list(range(60))


def test_the_first_episodes_odd_column_costs_no_episode(tmp_path, caplog):
    original, out = write_dataset(tmp_path / 'in', 'v2.1', 'abc'), tmp_path / 'out'
    edit_table(min(original.glob('data/*/*')), lambda rows: [row | {'note': 1} for row in rows])
    annotate(original, out=out, labels=LABELS)
    assert frames(out, 'index') == list(range(90)) and 'lack the column note' in caplog.text


def test_lerobot_finds_each_rows_picture_whatever_its_timestamp_was(tmp_path):
    original, out = write_dataset(tmp_path / 'in', 'v2.1'), tmp_path / 'out'
    first, second = sorted(original.glob('data/*/*'))
    edit_table(first, lambda rows: rows[10:15] + rows[20:])
    edit_table(
        second, lambda rows: [row | {'timestamp': 0.05 + 0.11 * n} for n, row in enumerate(rows)]
    )
    annotate(original, out=out, labels=LABELS)
    assert frames(out, 'original_timestamp')[15:] == [0.05 + 0.11 * n for n in range(30)]
    offsets = [*range(5), *range(10, 20), *range(30)]
    assert frames(out, 'timestamp') == pytest.approx(np.array(offsets) / 10)
    table = pq.read_table(out / 'meta/episodes/chunk-000/file-000.parquet')
    assert table[f'videos/{CAMERAS[0]}/from_timestamp'].to_pylist() == [1, 0]
    assert seen(open_sources([out])[0]) == seen(open_sources([original])[0])


def test_nothing_is_written_over_and_a_killed_run_is_cleared_up(tmp_path):
    original = write_dataset(tmp_path / 'in', 'v3.0')
    (tmp_path / 'out.partial/copy/data').mkdir(parents=True)
    for out, error in (
        ('in/copy', 'inside the'),
        ('.', 'never overwritten'),
        ('out', 'in the way'),
    ):
        with pytest.raises(CompgenError, match=error):
            annotate(original, out=tmp_path / out, labels=LABELS)
    (tmp_path / 'out.partial/unfinished.txt').touch()
    annotate(original, out=tmp_path / 'out', labels=LABELS)
    assert sorted(path.name for path in tmp_path.iterdir()) == ['in', 'out']


def test_the_stored_copy_tells_who_gave_each_subtask_and_needs_its_notes_for_that(tmp_path):
    copy = shutil.copytree(STORED / '0.3/dataset', tmp_path / 'moved')
    assert labels_of(copy, 1) == LABELS
    (copy / 'meta/subtask_labels.csv').write_text('cut')
    with pytest.raises(CompgenError, match='cannot be told from a person'):
        labels_of(copy, 1)
