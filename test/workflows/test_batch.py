"""Captioning many recordings at once."""

import contextlib
import csv
import dataclasses

import pytest
from helpers import rewrite

from compgen_ros.core.action import Action
from compgen_ros.pipeline import Model
from compgen_ros.workflows import batch
from compgen_ros.workflows.options import BatchOptions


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
    assert {'outcome', 'attempted', 'guess', 'success_probability'} <= set(plain[0])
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


def test_no_option_is_left_out_of_the_key(bags, tmp_path, monkeypatch):
    """The work itself is left out: each job only says that it has no captions."""

    def at_once(run, tasks, jobs, isolated):
        for [(_, _, file)] in tasks:
            file.write_text('{"captions": [], "warnings": []}')
        return contextlib.nullcontext([lambda: None] * len(tasks))

    monkeypatch.setattr(batch, 'in_parallel', at_once)
    options = BatchOptions(model=Model(), cache=tmp_path)
    sources = options.open(bags / 'a')

    def is_new(arguments=None, **changes):
        before = set(tmp_path.iterdir())
        with batch.captioning(dataclasses.replace(options, **changes), sources, arguments):
            return set(tmp_path.iterdir()) != before

    assert is_new() and not is_new() and not is_new(jobs=3)
    assert is_new(action_name='arm') and is_new(action_name='hand')
    for name, value in {'units': 'degrees', 'withhold_below': 0.9, 'settle': 0.6}.items():
        assert is_new(**{name: value})
    for text in ('a', 'b'):
        assert is_new({sources[0]: {'instructions': [Action(0, 9, instruction=text)]}})
