"""What lies behind the review page: the label file, the actions, playback and the boundaries."""

import json

import pytest
from block_bags import ORIGIN, write_bag
from footage import write_dataset

from benchmarks.review_client import ReviewClient
from compgen_ros.annotations.label_table import Row
from compgen_ros.annotations.registry import open_store
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.spans import Segment
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.job import Job
from compgen_ros.web import exports
from compgen_ros.web.actions import Proposal, actions_of, proposals_for
from compgen_ros.web.labels import Labels
from compgen_ros.web.lesson import Lesson
from compgen_ros.web.plan import Plan
from compgen_ros.web.playback import Playback
from compgen_ros.web.server import ConflictError


@pytest.fixture(scope='module')
def source(tmp_path_factory):
    return open_sources([write_bag(tmp_path_factory.mktemp('review') / 'bag', 2, ('/front',))])[0]


@pytest.fixture
def labels(source, tmp_path):
    path = tmp_path / 'labels.csv'
    path.write_text('bag;start;end;sentence;who\nbag;1,5;3;first;Ann\nother;1;2;elsewhere;Bo\n')
    return Labels(path, [source])


def test_an_edit_keeps_the_rest_of_the_file_and_the_rows_place(labels):
    row = labels.rows[0]
    labels.edit([row], labels.from_json([{**labels.as_json(row), 'end': 4, 'sentence': 'Changed'}]))
    rows = labels.path.read_text('utf-8-sig').splitlines()[1:]
    assert rows == ['bag;1,50;4,00;changed;Ann', 'other;1;2;elsewhere;Bo']


def test_two_servers_on_one_file_keep_each_others_rows(labels, source):
    other = Labels(labels.path, [source])
    first = other.rows[0]
    labels.edit([labels.rows[0]], [Row(source, 1, 3, 'renamed')])
    other.edit([], [Row(source, 5, 7, 'added')])
    with pytest.raises(ConflictError, match='changed in another'):
        other.edit([first], [])
    with pytest.raises(ConflictError, match='overlap'):
        labels.edit([], [Row(source, 6, 8, 'too close')])
    sentences = {row.description for row in Labels(labels.path, [source]).rows}
    assert sentences == {'renamed', 'added', 'elsewhere'}


def test_what_another_program_drops_is_kept_and_a_deleted_file_comes_back(labels):
    before = labels.path.read_bytes()
    labels.path.unlink()
    assert labels.refresh()
    assert labels.path.read_bytes() == before
    labels.path.write_text('start,end,sentence\n')
    assert labels.refresh()
    assert [row.description for row in labels.lost] == ['first']
    assert [file.read_bytes() for file in labels.path.parent.glob('*.bak')] == [before]


@pytest.mark.parametrize(
    'change',
    [
        {'recording': -1},
        {'end': 1},
        {'end': 'inf'},
        {'start': None},
        {'sentence': 5},
        {'sentence': 'a' * 501},
        {'sentence': 'half a \ud83d'},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_row_that_makes_no_sense_is_refused(labels, change):
    with pytest.raises(CompgenError):
        labels.from_json([{**labels.as_json(labels.rows[0]), **change}])


def test_rows_hide_or_trim_what_was_found_and_only_labels_teach(source):
    rows = [
        Row(source, 0, 4.5, 'longer'),
        Row(source, 8, 12, source='deleted'),
        Row(source, 12, 16, 'guessed', source='model-labelled', confidence=0.4),
    ]
    actions = actions_of(source, rows, [Segment(start, start + 4, 0) for start in (0, 4, 8, 12)])
    assert [(a.start, a.end, a.saved) for a in actions] == [(0, 4.5, 1), (4.5, 8, 0), (12, 16, 1)]
    made = [Proposal(start, start + 4, 'proposed', 'succeeded', 0.9) for start in (0, 4)]
    assert [p and p.sentence for p in proposals_for(actions, made)] == [None, 'proposed', 'guessed']
    assert Lesson.of([actions], 0, None).labels == [[Action(0, 4.5, 'longer')]]


@pytest.mark.parametrize('ahead', [0, 500])
def test_the_picture_fits_the_time_whatever_the_cameras_clock(tmp_path, ahead):
    [source] = open_sources([write_bag(tmp_path / 'bag', 2, ('/front',), camera_ahead=ahead)])
    playback = Playback(source)
    assert playback.clocks.origin == ORIGIN
    corners = [playback.still(0, ORIGIN + time).rgb[4, 4, 1] for time in (7.1, 0, 3.9)]
    assert [round(corner / 6) for corner in corners] == [7, 0, 3]
    with pytest.raises(CompgenError, match='no picture'):
        playback.still(0, ORIGIN + 60)


def test_a_few_labels_teach_the_boundaries_of_an_arm_that_never_rests(tmp_path):
    pytest.importorskip('sklearn')
    bag = write_bag(tmp_path / 'bag', 16, ('/front',), fluent=True)
    with ReviewClient(bag, tmp_path) as client:
        client.until_read()
        assert not client.state['actions']
        idle = {'recording': 0, 'sentence': 'nothing'}
        client.edit(
            [], [{**idle, 'start': ORIGIN + t, 'end': ORIGIN + t + 4} for t in range(0, 40, 4)]
        )
        client.until(lambda state: 'Learning' not in (state['model']['boundaries'] or 'Learning'))
    starts = [action['start'] - ORIGIN for action in client.state['actions'] if not action['saved']]
    assert starts[:5] == pytest.approx([40, 44, 48, 52, 56], abs=0.3)


def test_a_dataset_is_copied_beside_the_labels_and_never_into_itself(tmp_path):
    dataset = write_dataset(tmp_path / 'arm', 'v2.1')
    sources = open_sources([dataset])
    plan = Plan(Job((dataset,), tmp_path / 'model'), sources, dataset / 'labels.csv')
    rows = [
        Row(sources[1], 1, 2, 'second'),
        Row(sources[0], description='all of it'),
        Row(sources[1], 0, 1, 'first'),
    ]
    assert exports.lerobot_copy(plan, rows) == tmp_path / 'arm-annotated'
    copy = open_sources([tmp_path / 'arm-annotated'])
    said = [[a.description for a in open_store(None, copy, ()).annotations(e, ())] for e in copy]
    assert said == [['all of it'], ['first', 'second']]
    assert exports.lerobot_folder(plan) == tmp_path / 'arm-annotated-2'


@pytest.mark.parametrize('record', [{}, {'review_of': '../monday.csv'}])
def test_another_model_is_never_overwritten(cli, source, tmp_path, record):
    (out := tmp_path / 'model').mkdir()
    (out / 'model.yaml').touch()
    (out / 'training.json').write_text(json.dumps(record))
    options = '--labels', tmp_path / 'tuesday.csv', '--out', out, '--no-browser'
    assert 'never overwritten' in cli('review', source.path, *options, status=2).err
