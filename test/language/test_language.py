import pytest

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.language.conditions import CONSTANT, HELD_OUT, PAPER_VOCABULARY, curriculum
from compgen_ros.language.rules import read_rules
from compgen_ros.language.vocabulary_file import load_vocabulary, vocabulary_from_dict
from compgen_ros.training.balance import imbalances


@pytest.mark.parametrize(
    ('name', 'count'), [('C1-O4-X', 12), ('C6-O4-X', 44), ('C1-O9', 32), ('C6-O9', 212)]
)
@pytest.mark.parametrize('split', ['train', 'validation'])
def test_splits_have_the_papers_sizes_and_no_held_out_sentence(name, count, split):
    sentences = set(curriculum(f'V2-{name}', split).sentences)
    assert len(sentences) == count
    assert sentences.isdisjoint(HELD_OUT)
    assert sentences.issuperset(CONSTANT)


@pytest.mark.parametrize(
    ('name', 'count'), [('C1-O4-X', 12), ('C6-O4-X', 44), ('C1-O9', 32), ('C6-O9', 208)]
)
def test_development_splits_withhold_other_sentences_and_never_use_the_papers(name, count):
    train, withheld = (set(curriculum(f'V1-{name}-DEV', s).sentences) for s in ('train', 'heldout'))
    assert (len(train), len(withheld)) == (count, 4)
    assert train.isdisjoint(withheld)
    assert (train | withheld).isdisjoint(HELD_OUT)


def test_unseen_pairs_are_not_even_distractors_in_training():
    train, test = (curriculum('V6-C6-O9-P', split) for split in ('train', 'heldout'))
    unseen = {sentence[1:] for sentence in test.sentences}
    assert len(unseen) == 14
    assert unseen.isdisjoint({*train.distractors, *(sentence[1:] for sentence in train.sentences)})
    assert set(train.sentences).isdisjoint(HELD_OUT)
    assert len({word for pair in train.distractors for word in pair}) == 6 + 9


def test_test_scenes_draw_distractors_from_all_pairs_unless_told_otherwise():
    assert len(curriculum('V6-C6-O9', 'heldout').distractors) == 54
    assert len(curriculum('V6-C6-O9', 'heldout', 'paper').distractors) == 4
    assert curriculum('V1-6-C6-O9', 'train').visible == (1, 6)


@pytest.mark.parametrize('condition', ['V7-C6-O9', 'V0-C6-O9', 'V6-C9-O9', 'V3-2-C6-O9', ''])
def test_unknown_conditions_are_refused(condition):
    with pytest.raises(CompgenError, match='give'):
        curriculum(condition, 'train')


@pytest.mark.parametrize(
    ('sentence', 'complaint'),
    [
        ('pushed left yelow banana', 'unknown colour "yelow"; the nearest is "yellow"'),
        ('pushd left red cup', 'the nearest is "pushed left"'),
        ('picked up red', 'the object is missing'),
        ('picked up red cup gently', '"gently" is left over'),
    ],
)
def test_a_bad_sentence_is_explained(sentence, complaint):
    with pytest.raises(CompgenError, match=complaint):
        PAPER_VOCABULARY.parse(sentence)


def test_phrases_may_begin_alike_and_yaml_keywords_stay_words(tmp_path):
    (path := tmp_path / 'words.yaml').write_text(
        'slots:\n- {name: verb, kind: motion, words: [Turn, turn on, on]}\n'
        '- {name: thing, kind: appearance, words: [lamp, lamp shade, 10, no]}'
    )
    vocabulary = load_vocabulary(path)
    assert vocabulary.words(' TURN  on lamp shade') == dict(
        zip(vocabulary.roles, ['turn on', 'lamp shade'], strict=True)
    )
    assert list(vocabulary.words('on no').values()) == ['on', 'no']
    assert vocabulary_from_dict(vocabulary.to_dict()) == vocabulary


@pytest.mark.parametrize(
    ('text', 'complaint'),
    [
        ('[]', 'should be a mapping'),
        ('slots: [{name: a, kind: colour, words: [x]}]', 'should be .motion. or .appearance'),
        ('slots: [{name: a, kind: motion, words: [x, X]}]', 'repeated'),
        ('slots: [{name: a, kind: motion, words: [nothing]}]', 'reserved'),
        ('format: 9\nslots: [{name: a, kind: motion, words: [x]}]', 'format 9'),
    ],
)
def test_a_bad_vocabulary_is_explained(tmp_path, text, complaint):
    (path := tmp_path / 'words.yaml').write_text(text)
    with pytest.raises(CompgenError, match=complaint):
        load_vocabulary(path)


def test_each_action_matches_once_and_needs_half_of_the_shorter():
    true = [Action(0, 4, ''), Action(10, 14, ''), Action(20, 24, '')]
    found = [
        Action(0, 1, ''),
        Action(1.5, 4, ''),
        Action(13, 17, ''),
        Action(19, 30, ''),
    ]
    assert match(found, true) == {1: 0, 3: 2}


def test_rules_files_may_have_stray_spaces_and_blank_lines(tmp_path):
    (path := tmp_path / 'rules.txt').write_bytes(
        b'banana -  yellow  green \r\n\r\n ring - red\r\n\r\nExceptions: \r\n\r\n'
        b'yellow banana - left\r\n".* ring" - pick right'
    )
    rules = read_rules(path, (2, 2))
    assert len(rules.sentences) == 3 + 4 + 1
    assert ('pushed left', 'yellow', 'banana') not in rules.sentences
    assert [s for s in rules.sentences if s[2] == 'ring'] == [('pushed left', 'red', 'ring')]
    path.write_text('ring - red\nring - pink')
    with pytest.raises(CompgenError, match='line 2: "pink"'):
        read_rules(path, (2, 2))


def test_rare_words_and_words_that_go_together_are_reported():
    sentences = ['pushed left red cup'] * 20 + ['pushed right red ring', 'picked up red ring']
    report = '\n'.join(imbalances(sentences, PAPER_VOCABULARY))
    assert '"ring" (2)' in report
    assert '"cup" with "pushed left"' in report
    assert '"ring" with "pushed' not in report
    assert not imbalances([*PAPER_VOCABULARY.sentences(), 'nothing'], PAPER_VOCABULARY)
