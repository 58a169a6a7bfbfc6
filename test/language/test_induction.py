"""Sentence forms are worked out of labels, in several languages and styles."""

import random

import pytest
import yaml

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import PAPER_VOCABULARY, curriculum
from compgen_ros.language.induction import induce
from compgen_ros.language.spelling import near_duplicates
from compgen_ros.language.vocabulary_file import vocabulary_from_dict

THINGS = ['lime', 'lime soda', 'cherry soda', 'red tea box', 'green tea box', 'red mug', 'brush']
KITCHEN = ['lift {0}', 'slide {0} towards {1}', 'tip {0} over', 'lift {0} off the rack and wave it']
LANGUAGES = {
    'english': (KITCHEN, THINGS),
    'identifiers': (['grab_{0}', 'stack_{0}_on_{1}'], ['mug', 'red_block', 'tea_box', 'lid']),
    'french': (
        ['a pris {0}', 'a posé {0} sur {1}', 'a renversé {0}'],
        ['la tasse', 'le bol', "l'assiette", 'la boîte à thé'],
    ),
    'turkish': (
        ['{0} alındı', '{0} {1} yanına kondu', '{0} devrildi'],  # noqa: RUF001
        ['elma', 'muz', 'su şişesi', 'sünger', 'bardak'],
    ),
    'chinese': (
        ['拿起{0}', '把{0}放在{1}旁边', '推倒{0}'],
        ['苹果', '香蕉', '可乐罐', '水瓶', '海绵'],
    ),
    'japanese': (
        ['{0}を取った', '{0}を{1}の隣に置いた'],
        ['りんご', 'バナナ', '缶', '水筒', 'コップ'],
    ),
    'thai': (['หยิบ{0}', 'วาง{0}ใกล้{1}'], ['กล้วย', 'ขวดน้ำ', 'ฟองน้ำ', 'แก้ว']),
}
WORKSHOP = [f'{verb} the {thing}' for verb in ('raised', 'shut') for thing in ('lid', 'hatch')]
WORKSHOP += ['rolled the ball', 'rang the bell', 'took the ball and left it in the tray']


def everything(forms, things):
    return sorted({form.format(a, b) for form in forms for a in things for b in things if a != b})


def draw(forms, things, count, seed):
    rng = random.Random(seed)
    return [rng.choice(forms).format(*rng.sample(things, 2)) for _ in range(count)]


@pytest.mark.parametrize('language', LANGUAGES)
def test_some_labels_give_exactly_the_language(language):
    forms, things = LANGUAGES[language]
    labels = draw(forms, things, 40, seed=1)
    vocabulary = induce(labels)
    assert set(labels) < set(everything(forms, things))
    assert sorted(vocabulary.sentences()) == everything(forms, things)
    assert len(vocabulary.forms) == len(forms)


@pytest.mark.parametrize('preamble', ['', 'the robot '])
@pytest.mark.parametrize('repeats', [1, 5])
def test_verbs_keep_to_their_own_things(preamble, repeats):
    labels = [preamble + sentence for sentence in WORKSHOP]
    assert set(induce(labels * repeats).sentences()) == set(labels)


def test_one_shared_thing_does_not_join_two_well_seen_verbs():
    labels = [*WORKSHOP, 'rolled the hatch', 'raised the flap', 'shut the flap']
    assert induce(labels * 5).find('raised the ball') is None


def test_a_form_seen_once_takes_every_thing():
    labels = [*draw(KITCHEN[:2], THINGS, 30, seed=2), 'rinse grape soda twice']
    vocabulary = induce(labels)
    assert vocabulary.words('rinse brush twice') == {'a': 'brush'}
    assert vocabulary.words('slide lime towards grape soda') == {'a': 'lime', 'a2': 'grape soda'}


def test_colour_and_object_vary_independently():
    labels = [' '.join(words) for words in curriculum('V6-C6-O9-P', 'train').sentences]
    vocabulary = induce(labels)
    assert set(vocabulary.sentences()) == set(PAPER_VOCABULARY.sentences())
    assert vocabulary.words('pushed left yellow banana') == {'a': 'yellow', 'b': 'banana'}


def test_many_labels_keep_their_rare_forms_and_words():
    things = [f'part{i}' for i in range(40)]
    vocabulary = induce([*draw(KITCHEN, things, 5000, seed=3), 'go home', 'tip spanner over'])
    assert len(vocabulary.forms) == 5
    assert vocabulary.find('slide spanner towards part7')


def free_sentences(count):
    rng = random.Random(count)
    things = 'pen mug towel lid sock tray jar rope sachet kettle drawer shelf brush plate'.split()  # noqa: SIM905

    def phrase():
        size = rng.choice(['', '', 'small ', 'old ', 'left ', 'striped ', 'topmost ', 'other '])
        return rng.choice(['the ', 'the ', 'a ', 'one ', 'some ']) + size + rng.choice(things)

    def clause(subject):
        verb = rng.choice(['put', 'take', 'pick up', 'move', 'open', 'hang', 'slide', 'use'])
        link = rng.choice(['on', 'out of', 'into', 'away from', 'behind', 'to the right of', ''])
        return f'{verb} {subject}' + (f' {link} {phrase()}' if link else '')

    return [clause(phrase()) + rng.choice(['', f' and {clause("it")}']) for _ in range(count)]


@pytest.mark.parametrize('count', [20, 300])
def test_free_sentences_stay_whole(count):
    labels = free_sentences(count)
    assert set(induce(labels).sentences()) == set(labels)


def test_free_sentences_leave_the_forms_of_a_base_as_they_are():
    old, labels = induce(WORKSHOP), free_sentences(20)
    assert set(induce(labels, old).sentences()) == {*WORKSHOP, *labels}


def test_three_labels_are_enough_if_their_words_are_clear():
    assert induce(['wiped the plate', 'wiped the table', 'dried the plate']).find('dried the table')


def test_case_order_and_idle_labels_do_not_matter():
    typed = [f' {sentence.upper()}  ' for sentence in reversed(WORKSHOP)]
    assert induce([*typed, 'nothing']) == induce(WORKSHOP)
    with pytest.raises(CompgenError, match='no sentence to learn from'):
        induce(['nothing'])


def test_new_labels_extend_old_forms_and_add_new_ones():
    old = induce(WORKSHOP)
    new = induce(['raised the visor', 'switched on the lamp'], old)
    added = {'raised the visor', 'shut the visor', 'switched on the lamp'}
    assert set(new.sentences()) == set(old.sentences()) | added
    assert induce(['shut the lid'], old) is old


def test_slots_learn_a_word_and_do_not_swallow_another_sentence():
    new = induce(['pushed left red pear', 'rang the bell'], PAPER_VOCABULARY)
    assert new.words('put down blue pear')['object'] == 'pear'
    assert new.words('rang the bell') == {}
    assert len(list(new.sentences())) == 4 * 6 * 10 + 1


@pytest.mark.parametrize('seed', range(25))
def test_any_labels_can_be_said_saved_and_extended(seed):
    rng = random.Random(seed)
    pieces = ['up', 'on', 'cup', 'red', 'the', "l'", '<', '\\', ',', '_', '取', 'る', '1', '.', ':']

    def labels():
        glue = rng.choice([[' '], [' ', ' ', '']])
        return [
            'go ' * rng.randint(0, 1)
            + ''.join(rng.choice(pieces) + rng.choice(glue) for _ in range(rng.randint(0, 4)))
            + rng.choice(pieces[:5])
            for _ in range(rng.randint(1, 12))
        ]

    first, second = labels(), labels()
    old = induce(first)
    new = induce(second, old)
    assert all(map(old.find, first))
    assert all(map(new.find, [*second, *old.sentences()]))
    assert vocabulary_from_dict(yaml.safe_load(yaml.safe_dump(new.to_dict()))) == new


def test_slips_are_pointed_out_and_different_words_are_not():
    right = ['lift sponge', 'lift teapot', 'lift cup', 'lift cap', 'lift café', 'fill tray1'] * 3
    slips = ['lift spunge', 'lift tea pot', 'lfit cup', 'lift cafe', 'fill tray2']
    assert near_duplicates(right) == []
    assert near_duplicates(['turn right'] * 9 + ['turn light', 'turn right, then wait']) == []
    assert near_duplicates(right + slips) == [
        ('cafe', 'café'),
        ('lfit', 'lift'),
        ('spunge', 'sponge'),
        ('tea pot', 'teapot'),
    ]
