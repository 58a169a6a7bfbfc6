"""Vocabularies of sentence forms, as a person writes and corrects them."""

import pytest
import yaml

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary_file import vocabulary_from_dict

TEXT = r"""
format: 2
categories:
  thing: [Lime, lime soda, lid]
forms:
  - put <thing> beside <target:thing>
  - form: Opened the <thing>
    only: {thing: [lid]}
  - <thing>を取る
  - waited \<5 s
"""


def read(text):
    return vocabulary_from_dict(yaml.load(text, yaml.BaseLoader))


def test_a_sentence_gives_its_form_and_words():
    vocabulary = read(TEXT)
    assert vocabulary.parse('Put lime soda  beside lime') == (0, ('lime soda', 'lime'))
    assert vocabulary.words('put lid beside lime') == {'thing': 'lid', 'target': 'lime'}
    assert vocabulary.parse('lime sodaを取る') == (2, ('lime soda',))
    assert vocabulary.words('waited <5 s') == {}
    assert vocabulary.roles['target'] == ('lime', 'lime soda', 'lid')


def test_only_what_a_form_allows_can_be_said():
    said = list(read(TEXT).sentences())
    assert len(said) == 6 + 1 + 3 + 1
    assert 'opened the lime' not in said and 'put lid beside lid' not in said
    with pytest.raises(CompgenError, match='"lime" for "lyme"'):
        read(TEXT).parse('put lid beside lyme')


def test_a_saved_vocabulary_reads_back_the_same():
    assert read(yaml.safe_dump(read(TEXT).to_dict())) == read(TEXT)


def test_slots_are_one_form_whose_words_are_numbered():
    assert [str(form) for form in PAPER_VOCABULARY.forms] == ['<action> <colour> <object>']
    assert PAPER_VOCABULARY.indices('Picked up blue apple.') == (1, 2, 0)
    assert PAPER_VOCABULARY.sentence((1, 2, 0)) == 'picked up blue apple'
    with pytest.raises(CompgenError, match='needs a vocabulary of slots'):
        _ = read(TEXT).sizes


@pytest.mark.parametrize(
    ('old', 'new', 'cause'),
    [
        ('<target:thing>', '<thing>', 'same role'),
        ('<target:thing>', '<target>', 'no category "target"'),
        ('<target:thing>', '<target:thing', 'not part of a <variable>'),
        ('[lid]', '[box]', '"box" is not in the category'),
        ('{thing: ', '{other: ', 'not one of its variables'),
        ('Lime, ', 'lid, ', '"lid" is empty or repeated'),
        ('categories', 'category', r'unknown key category \(is it categories'),
    ],
)
def test_a_slip_in_a_correction_is_named(old, new, cause):
    with pytest.raises(CompgenError, match=cause):
        read(TEXT.replace(old, new))
