"""Free sentences that mean the same, and the user's capitals."""

import itertools

import pytest
import yaml
from helpers import ROOT

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.induction import induce
from compgen_ros.language.paraphrases import central_first, gist
from compgen_ros.language.vocabulary_file import load_vocabulary, vocabulary_from_dict
from compgen_ros.training import wording
from compgen_ros.training.wording import work_out

SAMPLE = ROOT / 'test/stored/0.3/paraphrases.yaml'
FREE = [
    'wipe a whiteboard clean',
    'stir until it dissolves',
    'hang up your coat',
    'ring twice',
    'water those plants',
    'unplug my laptop charger',
    'flip every pancake',
    'sweep crumbs away',
    'dim all lights',
    'peel one potato',
    'shake hands',
    'sort screws by length',
    'knead some dough',
    'wave goodbye',
    'butter his toast',
    'zip her jacket',
    'roll both dice',
]
FRAMES = [
    'clean the {} with a brush',
    'look under the {}',
    'push the {} to the wall',
    'throw a blanket over the {}',
]


def frames(*nouns):
    return [*FREE, *(frame.format(noun) for frame in FRAMES for noun in nouns)]


@pytest.mark.parametrize(
    'group',
    [
        [
            'put the nut in the tin',
            'place a nut inside the tin',
            'pick the nut up, then put it into the tin',
        ],
        ['take the nut out of the tin', 'remove the nut from the tin'],
        ['turn on the fan', 'switch the fan on', 'please switch on the fan'],
        ['shut the gray gate', 'close the grey gate'],
    ],
)
def test_function_words_do_not_matter(group):
    assert len(set(map(gist, group))) == 1


def test_opposites_and_other_languages_stay_apart():
    different = [
        *(f'put the nut {way} the tin' for way in ('into', 'onto', 'under', 'beside')),
        *(f'take the nut {way} the tin' for way in ('out of', 'off', 'to')),
        *(f'{verb} the fan' for verb in ('turn on', 'turn off', 'shut', 'shut off', 'open')),
        *(f'press the {key}' for key in ('button', 'button a', 'a button', 'b button')),
        'put the tin into the nut',
        'take the nut from the tin and put it on the mat',
        'put the nut on the mat',
        'mueve a la izquierda',
        'mueve la izquierda',
        'place la tasse',
    ]
    assert len(set(map(gist, different))) == len(different)
    assert gist('place a la derecha') == 'place a la derecha'


def test_the_most_usual_wording_leads():
    counts = {'place a nut inside the tin': 1, 'put the nut in the tin': 1, 'put a nut in a tin': 1}
    assert central_first(counts)[-1] == 'place a nut inside the tin'
    assert central_first(counts | {'place a nut inside the tin': 5})[0].startswith('place')


@pytest.mark.parametrize(
    ('first', 'second', 'same'),
    [
        ('sofa', 'couch', True),
        ('cup', 'mug', True),
        ('tea', 'coffee', False),
        ('salt', 'pepper', False),
        ('bottle', 'bottles', False),
        ('left', 'right', False),
        ('red', 'blue', False),
        ('second', 'third', False),
        ('red sofa', 'blue couch', False),
        ('2 sofas', '3 sofas', False),
    ],
)
def test_nouns_are_joined_only_if_they_name_one_thing(first, second, same):
    pytest.importorskip('huggingface_hub')
    synonyms = wording.find_synonyms(frames(first, second), wording._encode_words)
    said = {wording.meaning(FRAMES[1].format(noun), synonyms) for noun in (first, second)}
    assert (len(said) == 1) == same


def test_a_sentence_with_both_nouns_shows_that_they_are_two_things():
    labels = [*frames('cup', 'mug'), 'put the cup in the mug']
    assert wording.find_synonyms(labels, lambda _: 1 / 0) == {}


def test_repeated_sentences_need_no_encoder(monkeypatch):
    monkeypatch.setattr(wording, '_encode_words', lambda _: 1 / 0)
    labels = frames('sofa', 'couch') * 2
    assert work_out(labels, None) == (induce(labels), {})


def test_without_the_download_there_is_a_warning(monkeypatch, caplog):
    pytest.importorskip('huggingface_hub')
    monkeypatch.setattr('huggingface_hub.hf_hub_download', lambda *_, revision: 1 / 0)
    monkeypatch.setattr(wording, '_word_encoder', wording._word_encoder.__wrapped__)
    assert wording.find_synonyms(frames('sofa', 'couch'), wording._encode_words) == {}
    assert 'no synonyms are looked for' in caplog.text


def test_groups_are_saved_and_a_correction_outlasts_further_labels():
    put, place = 'put the nut in the tin', 'place the nut into the tin'
    found, _ = work_out([*FREE, put, put, place], None)
    data = found.to_dict()
    assert {'form': put, 'paraphrases': [place]} in data['forms']
    assert vocabulary_from_dict(data) == found
    data['forms'] = [put, place, {'form': 'ring twice', 'paraphrases': ['ding dong']}]
    more, _ = work_out([*FREE, put, place], vocabulary_from_dict(data))
    assert [more.meaning(s) for s in (put, place, 'ding dong')] == [put, place, 'ring twice']
    assert more.find('put a nut inside the tin') is None  # it could be either


def test_the_stored_sample_opens_and_is_written_back():
    vocabulary = load_vocabulary(SAMPLE)
    assert vocabulary.to_dict() == yaml.safe_load(SAMPLE.read_text())
    for text in 'TIDY the sponge away.', 'put a sponge into the ikea box':
        assert vocabulary.spell(vocabulary.meaning(text)) == 'Put the sponge in the Ikea box'
    assert vocabulary.spell('plug in the usb stick') == 'Plug in the USB stick'
    assert len(list(vocabulary.sentences())) == 4


@pytest.mark.parametrize(
    ('forms', 'complaint'),
    [
        ([{'form': 'a', 'paraphrases': ['b']}, 'b'], 'listed twice'),
        ([{'form': 'a', 'paraphrases': ['c']}, {'form': 'b', 'paraphrases': ['C']}], 'twice'),
        ([{'form': 'lift <thing>', 'paraphrases': ['raise it']}], 'for a plain sentence'),
        ([{'form': 'a', 'paraphrases': ['Nothing']}], '"nothing" is none'),
    ],
)
def test_a_paraphrase_in_a_wrong_place_is_refused(forms, complaint):
    with pytest.raises(CompgenError, match=complaint):
        vocabulary_from_dict({'format': 3, 'categories': {'thing': ['cup']}, 'forms': forms})


def test_a_composed_sentence_has_the_usual_capitals():
    verbs, things = ('Plug in', 'Pull out'), ('USB stick', 'HDMI cable', 'iPad')
    *labels, untaught = (f'{verb} the {thing}' for verb, thing in itertools.product(verbs, things))
    vocabulary = induce(labels).spelt_as([*labels, *labels, ' PLUG IN THE IPAD. '])
    assert vocabulary.spell(untaught.lower()) == 'Pull out the iPad'
    assert vocabulary_from_dict(vocabulary.to_dict()) == vocabulary
    assert vocabulary.spell('nothing') == 'nothing'
