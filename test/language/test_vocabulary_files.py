"""YAML as people save it, past its limits, and damaged; and a new model's vocabulary."""

import json
import random

import pytest
from helpers import ROOT

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.text_files import read_yaml
from compgen_ros.language.induction import induce
from compgen_ros.language.vocabulary import Slot, Vocabulary
from compgen_ros.language.vocabulary_file import load_vocabulary, save_forms
from compgen_ros.training.wording import check_forgetting, learn_vocabulary

SLOTS = 'slots:\n- {name: verb, kind: motion, words: [levé]}\n- name: thing\n  kind: appearance\n'
FORMS = (ROOT / 'test/stored/0.2/forms.yaml').read_text()
BOMB = 'a0: &a0 [x]\n' + ''.join(f'a{i + 1}: &a{i + 1} [{f"*a{i}," * 9}]\n' for i in range(12))


@pytest.fixture
def file(tmp_path):
    def write(data):
        (path := tmp_path / 'words.yaml').write_bytes(
            data.encode() if isinstance(data, str) else data
        )
        return path

    return write


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16', 'cp1252'])
def test_a_vocabulary_as_windows_saves_it(file, encoding):
    text = SLOTS.replace('motion', 'MOTION') + '  words: [Café., Ann\u2019s cup]\n'
    vocabulary = load_vocabulary(file(text.replace('\n', '\r\n').encode(encoding)))
    assert list(vocabulary.sentences()) == ['levé café', "levé ann's cup"]


def test_a_list_typed_as_one_word_gets_a_warning(file, caplog):
    load_vocabulary(file(SLOTS + '  words:\n  - mug, ball, book\n'))
    assert 'write [mug, ball, book]' in caplog.text


@pytest.mark.parametrize(
    ('text', 'complaint'),
    [
        (SLOTS + '  words: [a]\n  words: [b]\n', 'line 6: the key "words" is repeated'),
        ('[' * 5000 + ']' * 5000, 'nested deeper'),
        ('- &a0 []\n' + ''.join(f'- &a{i + 1} [*a{i}]\n' for i in range(60)), 'nested deeper'),
        (BOMB, 'more values than the limit'),
        ('&a [*a]', 'inside itself'),
        ('#' * 2_000_001, 'larger than the limit'),
        ('a: 2026-13-01', 'month'),
    ],
    ids=range(7),
)
def test_yaml_past_a_limit_is_refused(file, text, complaint):
    with pytest.raises(CompgenError, match=complaint):
        read_yaml(file(text))


def test_aliases_and_merges_still_work(file):
    assert read_yaml(file('a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}'))['b'] == {'x': 1, 'y': 3}


@pytest.mark.parametrize('seed', range(4))
def test_a_damaged_vocabulary_gives_a_result_or_our_own_error(file, seed):
    rng = random.Random(seed)
    for _ in range(100):
        text = list(rng.choice([FORMS, SLOTS + '  words: [a, b]\n']))
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(text))
            text[place : place + rng.randint(0, 6)] = rng.choice('[]{}:-<>\\&*!?,\n\0 .')
        try:
            vocabulary = load_vocabulary(file(''.join(text)))
        except CompgenError as error:
            assert 'words.yaml' in str(error)
        else:
            assert next(vocabulary.sentences())


def test_the_stored_forms_open_and_are_saved_the_same(file):
    vocabulary = load_vocabulary(file(FORMS))
    assert len(list(vocabulary.sentences())) == 6 + 2 + 1 + 1
    save_forms(path := file(''), vocabulary)
    assert load_vocabulary(path) == vocabulary


def test_the_forms_and_the_slips_are_shown(caplog):
    caplog.set_level('INFO', 'compgen_ros')
    labels = ['wiped the plate', 'wiped the table', 'dried the plate'] * 3 + ['dried the tabel']
    assert learn_vocabulary(labels, None) == induce(labels)
    assert '6  wiped the <a>' in caplog.text and '"tabel" and "table"' in caplog.text


def test_fine_tuning_that_would_forget_is_refused_or_warned_of(tmp_path, caplog):
    (tmp_path / 'training.json').write_text(json.dumps({'sentences': dict.fromkeys('abc', 9)}))
    vocabulary = Vocabulary.from_slots((Slot('task', 'motion', tuple('abcd')),))
    with pytest.raises(CompgenError, match='no example of "a", "b", "c"'):
        check_forgetting(tmp_path, vocabulary, ['d'])
    check_forgetting(tmp_path, vocabulary, list('abcd'))
    assert not caplog.text
    check_forgetting(tmp_path, vocabulary, list('abd'))
    assert 'no example of "c"' in caplog.text
