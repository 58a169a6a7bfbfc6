"""A label file means what its writer meant: its columns, its recordings, and who said so."""

import csv
import shutil

import pytest
from footage import picture, write_dataset, write_video
from helpers import ROOT

from compgen_ros.annotations.label_file import read_checks, read_instructions
from compgen_ros.annotations.registry import open_store
from compgen_ros.annotations.table import LabelTable, write_new_table
from compgen_ros.core.action import FAILED, SUCCEEDED, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.registry import open_sources


@pytest.fixture
def lab(tmp_path):
    """Two days' videos with the same names, of two seconds each."""
    for number, name in enumerate(('mon/a.mp4', 'mon/b.mp4', 'tue/a.mp4')):
        write_video(tmp_path / 'lab' / name, map(picture, range(number, number + 20)))
    return tmp_path / 'lab'


def read(folder, text=None, day='mon', **options):
    if text is not None:
        (folder / 'labels.csv').write_text(text)
    sources = open_sources([folder / day])
    store = open_store(folder / 'labels.csv', sources, (), **options)
    return [label for source in sources for label in store.annotations(source, ())]


@pytest.mark.parametrize(
    ('heading', 'worked', 'failed'),
    [
        ('success', 'TRUE', 'FALSE'),
        ('Success?', '1.0', '0'),
        ('is_success', 'Yes', 'no'),
        ('Result', 'pass', 'FAIL'),
        ('status', 'OK', 'failure'),
        ('failed', '', 'x'),
        ('Failed', 'false', 'true'),
        ('outcome,success', ',TRUE', ',FALSE'),
        ('isSuccess', '✅', '❌'),
        ('outcome,result', ',pass', ',fail'),
        ('outcome,status', ',checked', 'failed,ok'),
    ],
)
def test_outcomes_are_read_and_rewritten_under_their_usual_names(lab, heading, worked, failed):
    first, second = read(lab, f'file,sentence,{heading}\na,wiped,{worked}\nb,wiped,{failed}')
    assert (first.outcome, second.outcome) == (SUCCEEDED, FAILED)
    table = LabelTable(lab / 'labels.csv', open_sources([lab / 'mon']))
    table.save([first.replace(outcome=FAILED), second.replace(outcome=SUCCEEDED)])
    assert [label.outcome for label in read(lab)] == [FAILED, SUCCEEDED]


@pytest.mark.parametrize(
    'text',
    [
        'file,sentence,from,to\na,wiped,0.5,1.5',
        'file,sentence,start,end\na,wiped,\uff10.\uff15,\uff11.\uff15',
        'file,sentence,start_ms,end_ms\na,wiped,500,1500',
        'Observation id,Time offset (s),Media file name,Behavior,Type,Start (s),Stop (s)\n'
        'one,0.0,C:\\Users\\al\\mon\\a.mp4,wiped,STATE,0.500,1.500',
        'File\tBegin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - hh:mm:ss.ms\tAnnotation\n'
        '/home/al/mon/a.mp4\t00:00:00.500\t0.5\t00:00:01.500\twiped',
        'video,label,start,end,lead_time\n/data/upload/3/7c41e0b2-a.mp4,wiped,0.5,1.5,8.1',
        'video,label,startTime,endTime\n/data/local-files/?d=mon%5Ca.mp4,wiped,0.5,1.5',
        'file,sentence,start,end\nfile:///C:/al/mon/a.mp4,wiped,0.5,1.5',
    ],
    ids=[
        'from',
        'full width',
        'milliseconds',
        'BORIS',
        'ELAN',
        'Label Studio',
        'its local files',
        'URL',
    ],
)
def test_other_tools_give_the_same_label(lab, text):
    [label] = read(lab, text)
    assert (label.start, label.end, label.sentence) == (0.5, 1.5, 'wiped')
    assert label.recording.endswith('mon/a.mp4')


@pytest.mark.parametrize(
    ('text', 'complaint'),
    [
        ('file,sentence,task_success\na,wiped,0', '"task_success" looks like an outcome'),
        ('file,sentence,correct\na,wiped,N/A\nb,wiped,no', '"correct" looks like an outcome'),
        ('file,sentence,status,grasp ok\na,wiped,ok,0', '"grasp ok" looks like an outcome'),
        ('file,sentence,outcome,success\na,wiped,,so-so\nb,wiped,,no', 'success is "so-so"'),
        ('file,sentence,time\na,wiped,0:00 - 0:01', '"time" looks like a time'),
        ('file,sentence,tmin,tmax\na,wiped,NA,NA\nb,wiped,0,1', '"tmin" looks like a time'),
        ('file,sentence,grade\na,wiped,fail', '"grade" looks like an outcome'),
        ('file,sentence,status\na,wiped,partly', 'status is "partly"'),
        ('file,sentence,success\na,wiped,', 'whether it was a success'),
        ('file,sentence,outcome,success\na,wiped,failed,1', '"outcome" and "success" disagree'),
        ('file,sentence,start_frame,end_frame\na,wiped,5,15', '"start_frame" looks like a time'),
        ('file,sentence,Time\na,wiped,0.5', '"Time" looks like a time'),
        ('file,sentence,onset,duration\na,wiped,0.5,1', '"onset", but not both'),
        ('video,label\na,"[{""ranges"": []}]"', '"label", there is JSON'),
        ('file,sentence\n/home/al/wed/a.mp4,wiped', 'Its rows name /home/al/wed/a.mp4'),
        ('file,sentence\na,N/A\nb,-\nb,?\nb,nan\nb,#N/A', 'has its sentence filled in'),
    ],
)
def test_what_would_be_misread_is_named(lab, text, complaint):
    with pytest.raises(CompgenError, match=complaint):
        read(lab, text)


def test_a_column_of_yes_and_no_under_any_heading_is_pointed_out(lab):
    (lab / 'labels.csv').write_text('file,sentence,Erfolg\na,wiped,TRUE\nb,wiped,FALSE')
    sources = open_sources([lab / 'mon'])
    open_store(lab / 'labels.csv', sources, ())
    assert any('If the column "Erfolg" is the outcome' in each for each in sources[0].warnings)


def test_columns_that_only_sound_alike_are_the_users_own(lab):
    [label] = read(lab, 'file,sentence,from,to,failure notes,duration\na,moved,shelf,bin,slow,2')
    assert label.columns == {'from': 'shelf', 'to': 'bin', 'failure notes': 'slow', 'duration': '2'}


def test_a_row_names_one_recording_also_after_a_move(lab):
    path, [monday, _] = lab / 'labels.csv', open_sources([lab / 'mon'])
    write_new_table(path, [monday], [Action(0, 2, 'monday', recording=monday.name)])
    table = LabelTable(path, tuesday := open_sources([lab / 'tue']))
    assert table.actions == []
    table.save([Action(0, 2, 'tuesday', recording=tuesday[0].name)])
    moved = lab.rename(lab.with_name('moved'))
    assert [read(moved, day=day)[0].sentence for day in ('mon', 'tue')] == ['monday', 'tuesday']


def test_a_file_among_its_recordings_fits_their_copies_and_not_their_namesakes(lab):
    assert read(lab / 'mon', 'file,sentence\na.mp4,wiped', day='.')
    shutil.copytree(lab / 'mon', lab / 'copy')
    assert read(lab / 'mon', day='../copy')
    with pytest.raises(CompgenError, match=r'Its rows name a\.mp4'):
        read(lab / 'mon', day='../tue')


@pytest.mark.parametrize(
    'name',
    [
        'dataset/episode_000001',
        '/home/al/ours/dataset/videos/chunk-000/top/episode_000001.mp4',
        '/data/upload/3/7c41e0b1-episode_000001.mp4',
    ],
)
def test_an_episode_is_known_by_its_name_or_its_video(tmp_path, name):
    write_dataset(tmp_path / 'ours/dataset', 'v2.1')
    [label] = read(tmp_path / 'ours', f'file,sentence\n{name},wiped', day='dataset')
    assert label.episode == 1


def test_a_guess_is_no_truth_until_it_is_accepted(lab, caplog):
    header, guess = 'file,sentence,source,confidence\n', 'a,guessed,Model-labeled,0.9\n'
    [label] = read(lab, header + guess + 'b,agreed,accepted,0.7')
    assert (label.sentence, label.source, label.confidence) == ('agreed', 'accepted', 0.7)
    assert 'Leaving out 1 labels' in caplog.text
    with pytest.raises(CompgenError, match=r'All 1 labels .* --trust-model-labels'):
        read(lab, header + guess)
    assert read(lab, trust_model_labels=True)[0].sentence == 'guessed'


def test_a_guess_in_a_copied_dataset_is_no_truth_either(caplog):
    sources = open_sources([ROOT / 'test/stored/0.2/dataset'])
    store = open_store(None, sources, ())
    assert [len(store.annotations(source, ())) for source in sources] == [1, 0]
    assert 'Leaving out 1 labels' in caplog.text
    with pytest.raises(CompgenError, match='All 1 labels'):
        open_store(None, sources[1:], ())


def test_own_columns_go_with_an_action_into_another_file(lab):
    labels = read(lab, 'file,sentence,policy,note,note\na,Wiped it.,act,=1+1,twice')
    write_new_table(lab / 'new.csv', open_sources([lab / 'mon']), labels)
    [row] = csv.DictReader((lab / 'new.csv').open(encoding='utf-8-sig'))
    assert [row[name] for name in ('sentence', 'policy', 'note', 'note (5)')] == [
        'Wiped it.',
        'act',
        "'=1+1",
        'twice',
    ]


def test_an_own_column_does_not_become_the_outcome_in_another_file(lab):
    labels = read(lab, 'file,sentence,outcome,status\na,wiped,,checked')
    (lab / 'labels.csv').unlink()
    write_new_table(lab / 'labels.csv', open_sources([lab / 'mon']), labels)
    assert read(lab) == labels


def test_instructions_and_checks_need_no_sentence(lab):
    sources, path = open_sources([lab / 'mon']), lab / 'told.csv'
    path.write_text('file,instruction,policy,success\na,Wipe it.,act,\nb,wipe it,dp,no')
    told = [(row.instruction, row.columns['policy']) for row in read_instructions(path, sources)]
    assert told == [('wipe it', 'act'), ('wipe it', 'dp')]
    [check], _ = read_checks(path, sources, trust_model_labels=False)
    assert (check.recording, check.outcome) == (sources[1].name, FAILED)


def test_the_stored_file_of_format_3_opens_whole():
    sources = open_sources([ROOT / 'test/stored/0.2/dataset'])
    accepted, guessed = LabelTable(ROOT / 'test/stored/0.3/labels.csv', sources).actions
    assert (accepted.verbatim, accepted.source, accepted.confidence) == (
        'Went home.',
        'accepted',
        0.8,
    )
    assert (accepted.episode, accepted.end, accepted.columns['policy']) == (0, 1, 'act')
    assert (guessed.guess, guessed.outcome, guessed.is_label) == (
        'opened the drawer',
        'unknown',
        False,
    )
