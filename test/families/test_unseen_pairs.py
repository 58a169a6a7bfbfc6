import pytest

pytest.importorskip('torch')

import torch

from compgen_ros.core.settings import Inputs, StreamSettings
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.unseen_pairs import masked_words
from compgen_ros.language.conditions import PAPER_VOCABULARY, curriculum
from compgen_ros.model.config import ModelConfig

WORDS = [word for slot in PAPER_VOCABULARY.slots for word in slot.words]


def training_words(condition):
    sentences = curriculum(f'V6-{condition}', 'train').sentences
    return torch.tensor([*(PAPER_VOCABULARY.indices(' '.join(s)) for s in sentences), (-1,) * 3])


@pytest.mark.parametrize('condition', ['C1-O4-X', 'C6-O4-X', 'C1-O9', 'C6-O9'])
def test_no_word_is_masked_where_no_pair_or_most_are_missing(condition):
    assert not masked_words(training_words(condition), PAPER_VOCABULARY).any()


def test_the_words_that_make_an_unseen_pair_are_masked():
    words = training_words('C6-O9-P')
    masked = masked_words(words, PAPER_VOCABULARY)
    row = words.tolist().index(list(PAPER_VOCABULARY.indices('picked up white apple')))
    assert [WORDS[i] for i in masked[row].nonzero()] == ['green', 'brown', 'banana', 'pylon']
    assert not masked[-1].any()


def test_a_word_without_examples_is_never_masked():
    words = training_words('C6-O9')
    assert not masked_words(words[words[:, 2] != 0], PAPER_VOCABULARY).any()


def test_the_loss_leaves_masked_logits_alone_and_no_others():
    network = FocusNetwork(ModelConfig('focus', PAPER_VOCABULARY, StreamSettings(Inputs(())), {}))
    words = training_words('C6-O9-P')[:-1]
    masked = masked_words(words, PAPER_VOCABULARY)
    logits = torch.zeros(len(words), len(WORDS) + 1, requires_grad=True)
    network.loss(logits, words, torch.zeros(len(words), 2), masked).backward()
    assert masked.any()
    assert torch.equal(logits.grad[:, :-1] == 0, masked)
