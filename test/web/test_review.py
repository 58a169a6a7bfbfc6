"""What lies behind the review page: the label file, the actions, playback and the boundaries."""

import json

import numpy as np
import pytest
from block_bags import ORIGIN, write_bag
from footage import write_dataset

from benchmarks.review_client import ReviewClient
from compgen_ros.annotations.registry import open_store
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.settings import Mounting
from compgen_ros.core.spans import Segment
from compgen_ros.evaluation.video import write_h264
from compgen_ros.model.config import model_folder
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.job import Job
from compgen_ros.web import exports
from compgen_ros.web.labels import Labels
from compgen_ros.web.model_folder import ModelFolder
from compgen_ros.web.playback import Playback
from compgen_ros.web.project import Project
from compgen_ros.web.recording import uncovered
from compgen_ros.web.server import ConflictError
from compgen_ros.web.session import Session


@pytest.fixture(scope='module')
def source(tmp_path_factory):
    return open_sources([write_bag(tmp_path_factory.mktemp('review') / 'bag', 2, ('/front',))])[0]


@pytest.fixture
def labels(source, tmp_path):
    path = tmp_path / 'labels.csv'
    path.write_text('bag;start;end;sentence;who\nbag;1,5;3;first;Ann\nother;1;2;elsewhere;Bo\n')
    return Labels(path, [source])


def changed(labels, row, **changes):
    return labels.from_json([{**labels.to_json(row), 'verbatim': '', **changes}])


def test_an_edit_keeps_the_rest_of_the_file_its_mode_and_the_rows_place(labels):
    labels.path.chmod(0o600)
    labels.edit([labels.rows[0]], changed(labels, labels.rows[0], end=4, description='Changed'))
    rows = labels.path.read_text('utf-8-sig').splitlines()[1:]
    assert [row.split(';', 1)[1] for row in rows] == ['1,50;4,00;Changed;Ann', '1;2;elsewhere;Bo']
    assert labels.path.stat().st_mode & 0o777 == 0o600


def test_an_undo_keeps_a_cell_that_another_program_has_changed_since(labels):
    old, new = changed(labels, labels.rows[0]), changed(labels, labels.rows[0], description='new')
    labels.edit(old, new)
    labels.path.write_bytes(labels.path.read_bytes().replace(b'Ann', b'Cyd'))
    labels.edit(new, old)
    assert [(row.description, row.columns) for row in labels.rows] == [('first', {'who': 'Cyd'})]


def test_opening_leaves_an_empty_file_as_it_is(source, tmp_path):
    (path := tmp_path / 'labels.csv').touch()
    labels = Labels(path, [source])
    assert (labels.refresh(), path.read_bytes()) == (False, b'')
    labels.edit([], [Action(1, 2, 'waved', recording=source.name)])
    assert [row.description for row in Labels(path, [source]).rows] == ['waved']


def test_two_servers_on_one_file_keep_each_others_rows(labels, source):
    other = Labels(labels.path, [source])
    first = other.rows[0]
    labels.edit([labels.rows[0]], [Action(1, 3, 'renamed', recording=source.name)])
    other.edit([], [Action(5, 7, 'added', recording=source.name)])
    with pytest.raises(ConflictError, match='changed in another'):
        other.edit([first], [])
    with pytest.raises(ConflictError, match='overlap row 3'):
        labels.edit([], [Action(6, 8, 'too close', recording=source.name)])
    assert {row.description for row in Labels(labels.path, [source]).rows} == {'renamed', 'added'}
    assert 'elsewhere' in labels.path.read_text()


def test_what_another_program_drops_is_kept_and_a_deleted_file_comes_back(labels):
    before = labels.path.read_bytes()
    labels.path.unlink()
    assert labels.refresh()
    assert labels.path.read_bytes() == before
    labels.path.chmod(0o600)
    labels.path.write_text('start,end,sentence\n')
    assert labels.refresh()
    assert [row.description for row in labels.lost] == ['first']
    [backup] = labels.path.parent.glob('*.bak')
    assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (before, 0o600)


@pytest.mark.parametrize(
    'change',
    [
        {'recording': -1},
        {'end': 1},
        {'end': 'inf'},
        {'start': None},
        {'description': 5},
        {'description': '?'},
        {'description': '[{"a": 1}]'},
        {'outcome': 'maybe'},
        {'description': 'a' * 501},
        {'description': 'half a \ud83d'},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_row_that_makes_no_sense_is_refused(labels, change):
    with pytest.raises(CompgenError):
        changed(labels, labels.rows[0], **change)


@pytest.mark.parametrize(
    ('rows', 'left'),
    [
        ([(0, 4.5)], [(4.5, 8)]),  # a neighbour gives way
        ([(0.3, 3.5)], [(4, 8)]),  # a small trim leaves no slivers
        ([(0, 1), (7, 8)], [(1, 4), (4, 7)]),
        ([(1.5, 2.5), (4, 8)], [(0, 1.5), (2.5, 4)]),
    ],
)
def test_what_rows_leave_of_a_segment_is_still_an_action(rows, left):
    found = [Segment(0, 4, 0), Segment(4, 8, 0)]
    assert list(uncovered(found, [Action(*row) for row in rows])) == left


@pytest.mark.parametrize('trust', [False, True])
def test_guesses_teach_only_if_trusted_and_only_the_page_takes_labels_back(source, tmp_path, trust):
    rows = ['start,end,sentence,source', '1,2,a,', '3,4,b,accepted', '5,6,c,model-labelled']
    (path := tmp_path / 'labels.csv').write_text('\n'.join(rows))
    session = Session(Project(Job((), tmp_path), [source], path, None, tmp_path, trust))
    assert [each.description for each in session.snapshot().labels.values()] == [*'abc'][
        : 2 + trust
    ]
    path.write_text('\n'.join(rows[:2]))
    session.edit(session.labels.rows[:1], [])
    assert session.snapshot().withdrawn == {(0, 1, 2)}


def test_videos_are_cut_without_a_model_that_needs_joints_and_get_their_own_command(tmp_path):
    write_h264(video := tmp_path / 'a.mp4', [np.zeros((48, 64, 3), np.uint8)] * 9, (64, 48), 10)
    [source] = open_sources([video])
    project = Project(
        Job((video,), tmp_path), [source], tmp_path / 'l.csv', model_folder('shipped')
    )
    assert project.stream(source).detection.whole_up_to == 30
    (tmp_path / 'model.yaml').touch()
    assert ModelFolder(project).command() == f'compgen-ros caption {video} --model {tmp_path}'


@pytest.mark.parametrize('ahead', [0, 500])
def test_the_picture_fits_the_time_whatever_the_cameras_clock(tmp_path, ahead):
    [source] = open_sources([write_bag(tmp_path / 'bag', 2, ('/front',), camera_ahead=ahead)])
    playback = Playback(source, Mounting())
    assert playback.clocks.origin == ORIGIN
    corners = [playback.still(0, ORIGIN + time).rgb[4, 4, 1] for time in (7.1, 0, 3.9)]
    assert [round(corner / 6) for corner in corners] == [7, 0, 3]
    with pytest.raises(CompgenError, match='no picture'):
        playback.still(0, ORIGIN + 60)


def test_a_few_labels_teach_boundaries_that_outlast_a_restart_but_not_an_undo(tmp_path, capfd):
    pytest.importorskip('sklearn')
    bag = write_bag(tmp_path / 'bag', 16, ('/front',), fluent=True)
    idle = {'recording': 0, 'description': 'nothing'}
    rows = [{**idle, 'start': ORIGIN + t, 'end': ORIGIN + t + 4} for t in range(0, 40, 4)]
    options = '--cache', str(tmp_path / 'cache')
    with ReviewClient(bag, tmp_path, options) as client:
        client.until_read()
        assert not client.state['actions']
        client.edit([], rows)
        client.until(lambda state: 'are learned from' in state['model']['boundaries'])
    actions = client.state['actions']
    starts = [action['row']['start'] - ORIGIN for action in actions if not action['saved']]
    assert starts[:5] == pytest.approx([40, 44, 48, 52, 56], abs=0.3)
    assert 'Warning' not in capfd.readouterr().err
    with ReviewClient(bag, tmp_path, options) as client:
        client.until(lambda _: True)
        assert client.state['actions'] == actions
        client.edit(rows, [])
        client.until(lambda state: not state['actions'])


def test_a_dataset_is_copied_beside_the_labels_and_never_into_itself(tmp_path):
    dataset = write_dataset(tmp_path / 'arm', 'v2.1')
    sources = open_sources([dataset])
    project = Project(Job((dataset,), tmp_path / 'model'), sources, dataset / 'labels.csv')
    first, second = (source.name for source in sources)
    rows = [
        Action(1, 2, 'second', source='accepted', confidence=0.7, recording=second, episode=1),
        Action(0, sources[0].duration, 'all of it', recording=first, episode=0),
        Action(0, 1, 'first', source='model-labelled', confidence=0.6, recording=second, episode=1),
    ]
    assert exports.lerobot_copy(project, rows) == f'Wrote {tmp_path}/arm-annotated.'
    copy = open_sources([tmp_path / 'arm-annotated'])
    store = open_store(None, copy, (), trust_model_labels=True)
    said = [[(a.description, a.source) for a in store.annotations(each, ())] for each in copy]
    assert said[0][0][0] == 'all of it'
    assert said[1] == [('first', 'model-labelled'), ('second', 'accepted')]
    assert exports.lerobot_folder(project) == tmp_path / 'arm-annotated-2'


@pytest.mark.parametrize('record', [{}, {'review_of': '../monday.csv'}])
def test_another_model_or_file_is_never_overwritten(cli, source, tmp_path, record):
    (out := tmp_path / 'model').mkdir()
    (out / 'model.yaml').touch()
    (out / 'training.json').write_text(json.dumps(record))
    options = '--labels', tmp_path / 'tuesday.csv', '--out', out, '--no-browser'
    assert 'never overwritten' in cli('review', source.path, *options, status=2).err
    (out / 'model.yaml').unlink()
    assert 'would overwrite' in cli('review', source.path, *options, status=2).err
