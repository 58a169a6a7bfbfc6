"""Captioning many recordings at once."""

import csv

import pytest
from helpers import rewrite


@pytest.fixture(scope='module')
def bags(bag, tmp_path_factory):
    folder = tmp_path_factory.mktemp('bags')
    for name, end in (('a', 12), ('c', 18)):
        rewrite(bag, folder / name, end=end)
    rewrite(bag, folder / 'b', lambda topic, _: b'' if 'joint' in topic else None, end=5)
    return folder


@pytest.mark.parametrize('way', [('--jobs', 2), ('--jobs', 1, '--cluster', 'local')])
def test_a_batch_gives_the_same_lines_and_resumes(cli, bags, tmp_path, way):
    plain = cli('caption', bags, '--json', '--all').json
    assert {line['bag'][-1] for line in plain} == {'a', 'c'}
    assert {'outcome', 'attempted'} <= set(plain[0])
    arguments = 'caption', bags, '--json', '--all', '--cache', tmp_path, *way
    first = cli(*arguments)
    assert first.json == plain and 'has no joint states' in first.err
    if '--cluster' not in way:
        next(f for f in tmp_path.glob('*.json') if 'captions' in f.read_text()).write_text('{"cap')
        second = cli(*arguments, '--labels-out', labels := tmp_path / 'labels.csv')
        assert second.json == plain and '1 of 3 recordings were captioned before' in second.err
        rows = list(csv.DictReader(labels.open(encoding='utf-8-sig')))
        assert [(row['bag'][-1], row['source']) for row in rows] == [
            (line['bag'][-1], 'model-labelled') for line in plain
        ]
        assert 'captioned before' not in cli(*arguments, '--settle', 0.6).err
