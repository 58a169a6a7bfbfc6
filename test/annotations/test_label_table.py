"""Label files for videos and episodes: as people type them, rewritten, and damaged."""

import csv
import os
import random
import unicodedata

import pytest
from footage import picture, write_dataset, write_video
from helpers import ROOT

from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.annotations.registry import open_store
from compgen_ros.annotations.table import LabelTable, write_new_table
from compgen_ros.core.action import FAILED, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.induction import induce
from compgen_ros.sources import messages
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.rosbag.writer import BagWriter

STORED = ROOT / 'test/stored/0.2'


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    """Two of six seconds."""
    folder = tmp_path_factory.mktemp('clips')
    for name in ('a.mp4', 'day2/b.mp4'):
        write_video(folder / name, map(picture, range(60)))
    return open_sources([folder])


def bare(label):
    return label.replace(recording='', episode=None, columns={})


@pytest.fixture
def read(tmp_path):
    def read(text, sources, vocabulary=None):
        (path := tmp_path / 'labels.csv').write_bytes(text.encode())
        store = LabelFile(path, sources, vocabulary, trust_model_labels=True)
        return [bare(label) for source in sources for label in store.annotations(source, ())]

    return read


def test_rows_name_files_and_may_cover_all_of_one(read, videos):
    text = 'File,Sentence,Start,End,Outcome,source,confidence\n'
    text += 'A.MP4,Shook it.,,,,,\nday2\\b,shook it,0:01,0:04.5,Failed,model-labelled,80%\n'
    assert read(text, videos) == [
        Action(0, 6, 'shook it'),
        Action(1, 4.5, 'shook it', FAILED, 'model-labelled', 0.8),
    ]
    assert read('sentence\nshook it\n', videos[:1]) == [Action(0, 6, 'shook it')]


def test_rows_name_episodes(read, tmp_path, caplog):
    one, two = (open_sources([write_dataset(tmp_path / n, 'v2.1')]) for n in ('one', 'two'))
    assert [a.description for a in read('episode,sentence\n1,b\n0.0,a\n7,c', one)] == ['a', 'b']
    assert 'recordings not given: 7' in caplog.text
    with pytest.raises(CompgenError, match='Its rows name two 1'):
        read('file,episode,sentence\ntwo,1,b', [*one, two[0]])
    with pytest.raises(CompgenError, match='bag or file column must name one of 2'):
        read('episode,sentence\n1,b', one + two)
    with pytest.raises(CompgenError, match='episode column must name one of 2'):
        read('sentence\nb', one)


@pytest.mark.parametrize(
    ('typed', 'meant'),
    [
        (unicodedata.normalize('NFD', 'Levé le café.'), 'levé le café'),
        ('took Ann\u2019s \u201ccup\u201d', 'took ann\'s "cup"'),
        ("'t kopje gepakt", "'t kopje gepakt"),
        ('锤掂兼临' * 9, '锤掂兼临' * 9),
        ("'took it", 'took it'),
        ("'=took it", '=took it'),
    ],
)
def test_sentences_as_people_type_them(read, videos, typed, meant):
    assert read(f'sentence\n{typed}', videos[:1], induce([meant]))[0].sentence == meant


@pytest.mark.parametrize(
    ('rows', 'complaint'),
    [
        ('a,"1,200","1,300",x', 'may mean 1200 or 1.2'),
        ('a,"1,200","1,300",x\na,1400.5,1401,x', 'lie outside it, since it runs from 0.00 to 6.00'),
        ('a,1,,x', 'end is ""'),
        ('a,,,x\na,1,2,y', 'covers all of it'),
        ('a,1,2,"x\na,3,4,y', 'is a closing " missing'),
        ('a,1,2,x,perhaps', 'must be succeeded or failed'),
        ('a,1,2,' + 'x' * 501, 'longer than the limit'),
        ('a,1,2,x' + '\n' * 200_001, 'more rows than the limit'),
    ],
    ids=range(8),
)
def test_what_is_ambiguous_or_wrong_is_refused(read, videos, rows, complaint):
    with pytest.raises(CompgenError, match=complaint):
        read('file,start,end,sentence,outcome\n' + rows, videos)


def test_other_times_show_what_a_comma_means(read, videos, caplog):
    labels = read('file;start;end;sentence\na;1,200;2,5;x\na;70;80;y', videos)
    assert (labels[0].start, labels[0].end) == (1.2, 2.5)
    assert 'row 3: 1 of the 2 labels' in caplog.text


def test_minutes_and_seconds_count_from_the_start_of_a_bag(read, tmp_path):
    with BagWriter(tmp_path / 'bag') as writer:
        for now in range(1_700_000_000, 1_700_000_010):
            writer.write('/arm', messages.JOINT_STATE, now, messages.joint_state(now, ['a'], [0]))
    bag = open_sources([tmp_path / 'bag'])
    assert read('start,end,sentence\n0:04,0:06,x', bag)[0].start == 1_700_000_004
    with pytest.raises(CompgenError, match='lie outside'):
        read('start,end,sentence\n4,6,x', bag)


def test_a_huge_file_is_refused_unread(tmp_path, videos):
    with (path := tmp_path / 'huge.csv').open('wb') as file:
        file.truncate(10**9)
    with pytest.raises(CompgenError, match='larger than the limit'):
        LabelFile(path, videos)


def test_rewriting_keeps_everything_else(tmp_path, videos):
    (path := tmp_path / 'labels.csv').write_text(
        'Trial 3\nfile;Who;start;end;sentence\na.mp4;Zoë;1,5;2;Shook it.\n'
        'other.mp4;Al;0:01;0:02;x\na.mp4;Al;soon;;\n',
        encoding='cp1252',
    )
    table = LabelTable(path, videos)
    [first] = table.actions
    added = Action(0, 6, '=b', recording=videos[1].name, columns={'Who': '@Al', 'Gain': '-2'})
    path.chmod(0o600)
    table.save([first.replace(end=2.125, outcome=FAILED), added])
    assert path.stat().st_mode & 0o777 == 0o600
    a, b = (os.path.relpath(video.path, tmp_path) for video in videos)
    assert list(csv.reader(path.open(encoding='utf-8-sig'), delimiter=';')) == [
        ['Trial 3'],
        ['file', 'Who', 'start', 'end', 'sentence', 'outcome', 'Gain'],
        [a, 'Zoë', '1,50', '2,1250', 'Shook it.', 'failed', ''],
        ['other.mp4', 'Al', '0:01', '0:02', 'x', '', ''],
        ['a.mp4', 'Al', 'soon', '', '', '', ''],
        [b, "'@Al", '', '', "'=b", '', '-2'],
    ]


def test_the_stored_dataset_and_its_label_file_open():
    sources = open_sources([STORED / 'dataset'])
    for path in (None, STORED / 'dataset-labels.csv'):
        store = open_store(path, sources, (), trust_model_labels=True)
        assert [list(map(bare, store.annotations(source, ()))) for source in sources] == [
            [Action(0, 1, 'went home')],
            [Action(0.2, 0.7, 'opened the drawer', FAILED, 'model-labelled', 0.9)],
        ]


@pytest.mark.parametrize('seed', range(5))
def test_any_rows_read_back_and_damage_gives_a_result_or_our_own_error(tmp_path, videos, seed):
    rng = random.Random(seed)
    for number in range(60):
        text = ''.join(rng.choices('ab\',;"=-+é取|\\', k=rng.randint(1, 6)))
        rows = [
            Action(1.2, 2.125, text + 'z', FAILED, recording=videos[0].name),
            Action(0, 6, 'c', recording=videos[1].name),
        ]
        write_new_table(path := tmp_path / f'{number}.csv', videos, rows)
        assert [row.replace(columns={}) for row in LabelTable(path, videos).actions] == rows
        data = bytearray(path.read_bytes())
        for _ in range(rng.randint(1, 5)):
            place = rng.randrange(len(data))
            data[place : place + rng.randint(0, 3)] = rng.choices(b'\0\xff\n\r",.:e-09/', k=2)
        path.write_bytes(data)
        try:
            store = LabelFile(path, videos)
            assert all(a.start < a.end for v in videos for a in store.annotations(v, ()))
        except CompgenError as error:
            assert str(path) in str(error)
