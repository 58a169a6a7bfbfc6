import pytest

pytest.importorskip('torch')

import torch

from compgen_ros.language.conditions import PAPER_VOCABULARY, curriculum
from compgen_ros.model.config import FocusSettings, ModelConfig
from compgen_ros.model.weights import build_network
from compgen_ros.stream.settings import StreamSettings
from compgen_ros.training.gaps import excused_words

WORDS = [word for slot in PAPER_VOCABULARY.slots for word in slot.words]


def training_words(condition):
    sentences = curriculum(f'V6-{condition}', 'train').sentences
    return torch.tensor([*(PAPER_VOCABULARY.parse(' '.join(s)) for s in sentences), (-1,) * 3])


@pytest.mark.parametrize('condition', ['C1-O4-X', 'C6-O4-X', 'C1-O9', 'C6-O9'])
def test_no_word_is_excused_where_no_pair_or_most_are_missing(condition):
    assert not excused_words(training_words(condition), PAPER_VOCABULARY).any()


def test_the_words_that_make_an_unseen_pair_are_excused():
    words = training_words('C6-O9-P')
    excused = excused_words(words, PAPER_VOCABULARY)
    row = words.tolist().index(list(PAPER_VOCABULARY.parse('picked up white apple')))
    assert [WORDS[i] for i in excused[row].nonzero()] == ['green', 'brown', 'banana', 'pylon']
    assert not excused[-1].any()


def test_a_word_without_examples_is_never_excused():
    words = training_words('C6-O9')
    assert not excused_words(words[words[:, 2] != 0], PAPER_VOCABULARY).any()


def test_the_loss_leaves_excused_logits_alone_and_no_others():
    network = build_network(ModelConfig(PAPER_VOCABULARY, StreamSettings(()), FocusSettings()))
    words = training_words('C6-O9-P')[:-1]
    excused = excused_words(words, PAPER_VOCABULARY)
    logits = torch.zeros(len(words), len(WORDS) + 1, requires_grad=True)
    network.loss(logits, words, excused).backward()
    assert excused.any()
    assert torch.equal(logits.grad[:, :-1] == 0, excused)
