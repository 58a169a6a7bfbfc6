import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ramp, times

from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.annotations.table import write_new_table
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary import Slot, Vocabulary
from compgen_ros.sources import messages
from compgen_ros.sources.base import Selection
from compgen_ros.sources.rosbag import storage
from compgen_ros.sources.rosbag.reader import Bag
from compgen_ros.sources.rosbag.source import BagSource
from compgen_ros.sources.rosbag.writer import BagWriter

BAG = BagSource(Bag(Path('day1/bag'), []), Selection())
PLAIN = 'start,end,sentence\n1.5,3.25,picked up red cup\n4,5,\n1006.5,1008,nothing\n'
LABELS = [
    Action(1.5, 3.25, 'picked up red cup', recording=BAG.name),
    Action(1006.5, 1008, 'nothing', recording=BAG.name),
]


def read(tmp_path, data, bags=(BAG,)):
    (path := tmp_path / 'labels.csv').write_bytes(
        data if isinstance(data, bytes) else data.encode()
    )
    return LabelFile(path, bags, PAPER_VOCABULARY).annotations(bags[0], ())


@pytest.mark.parametrize(
    'data',
    [
        PLAIN,
        PLAIN.replace(',', ';').replace('.', ','),
        PLAIN.replace(',', ';').replace('.', ',').replace('1006', '1.006'),
        PLAIN.replace('1.5', '"1,5"').replace('1006.5', '"1,006.50"'),
        PLAIN.replace('\n', '\r\n').encode('utf-8-sig'),
        PLAIN.replace(',', '\t').encode('utf-16'),
        PLAIN.replace('\n', '\r'),
        PLAIN.upper().replace(',', ' , ').replace('UP ', 'UP \xa0'),
        f'Étiquettes; robot 2\n,,\n{PLAIN}\n,,\n'.encode('cp1252'),
    ],
)
def test_the_file_reads_as_spreadsheets_save_it(tmp_path, data):
    assert read(tmp_path, data) == LABELS


@pytest.mark.parametrize(
    ('row', 'complaint'),
    [
        ('7,8,picked up red cub', r'row 5: .*unknown object "cub"; the nearest is "cup"'),
        ('8,7,nothing', 'row 5: the end, 7.0, is not after'),
        ('soon,8,nothing', 'row 5: start is "soon"'),
        ('1.7E+09,1.8E+09,nothing', 'with all its digits'),
        ('2,4,nothing', 'row 5: it starts before row 2 ends'),
        ('7,5,8,5,nothing', 'row 5: it has more cells'),
    ],
)
def test_a_mistake_is_reported_with_its_row(tmp_path, row, complaint):
    with pytest.raises(CompgenError, match=complaint):
        read(tmp_path, PLAIN + row)


def test_several_bags_need_the_bag_column(tmp_path):
    bags = [BAG, BagSource(Bag(Path('day2/bag'), []), Selection())]
    with pytest.raises(CompgenError, match='must name one of 2 recordings'):
        read(tmp_path, PLAIN, bags)
    write_new_table(
        path := tmp_path / 'two.csv',
        bags,
        [Action(1, 2 + i, 'nothing', recording=b.name) for i, b in enumerate(bags)],
    )
    assert [
        LabelFile(path, bags, PAPER_VOCABULARY).annotations(bag, ())[0].end for bag in bags
    ] == [2, 3]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    bag = BagSource(Bag(tmp_path / '=1+1', []), Selection())
    write_new_table(
        path := tmp_path / 'labels.csv', [bag], [Action(1, 2, '=sum', recording=bag.name)]
    )
    [row] = csv.DictReader(path.open(encoding='utf-8-sig'))
    assert (row['sentence'], row['bag']) == ("'=sum", './=1+1')
    words = Vocabulary.from_slots((Slot('verb', 'motion', ('=sum',)),))
    assert LabelFile(path, [bag], words).annotations(bag, ())[0].sentence == '=sum'


def test_a_spoken_label_belongs_to_the_action_in_progress_or_the_last(tmp_path, cli):
    said = {4.0: 'First', 12.0: 'typo', 12.5: 'second'}
    with BagWriter(tmp_path / 'bag') as writer:
        for now in times(1, 20, 20):  # stamped in simulated time, and logged in wall time
            position = ramp(now) + ramp(now, 8, 10) + ramp(now, 14, 16)
            writer.write(
                '/arm',
                messages.JOINT_STATE,
                1.7e9 + now,
                messages.joint_state(now, ['a'], [position]),
            )
            if now in said:
                writer.write(
                    '/spoken_labels', messages.STRING, 1.7e9 + now, messages.string(said[now])
                )
    actions = cli('inspect', tmp_path / 'bag', '--json').json[0]['actions']
    assert [action['label'] for action in actions] == ['first', 'second', None]


def test_inspect_writes_a_file_and_a_sheet_that_eval_takes_back(bag, tmp_path, cli):
    labels, sheet = tmp_path / 'labels.csv', tmp_path / 'sheet.png'
    [found] = cli('inspect', bag, '--labels-out', labels, '--sheet', sheet, '--json').json
    assert found['topics']['/joint_states']['rate'] == 20
    assert found['warnings'] == []
    assert cv2.imread(str(sheet)).shape[0] > 150 * len(found['actions'])
    assert cli('eval', bag, '--labels', labels, '--json').json[0]['episodes'] == 12
    assert 'never overwritten' in cli('inspect', bag, '--labels-out', labels, status=2).err


def test_a_model_pre_fills_the_file_and_is_named_as_the_source(bag, tmp_path, cli):
    labels = tmp_path / 'labels.csv'
    with BagWriter(tmp_path / 'bare') as writer:
        for raw in storage.read(next(bag.glob('*.mcap')), None, print):
            if 'label' not in raw.topic:
                writer.write(raw.topic, raw.type, raw.time * 1e-9, raw.data)
    cli('inspect', tmp_path / 'bare', '--labels-out', labels, '--model', 'shipped')
    rows = list(csv.DictReader(labels.open(encoding='utf-8-sig')))
    truth = [action['label'] for action in cli('inspect', bag, '--json').json[0]['actions']]
    assert {row['source'] for row in rows} == {'model-labelled'}
    assert np.mean([row['sentence'] == true for row, true in zip(rows, truth, strict=True)]) > 0.85
