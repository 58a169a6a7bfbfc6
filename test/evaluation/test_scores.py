"""Sentences and outcomes are scored apart, each beside its baseline."""

from compgen_ros.core.action import FAILED, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.proportions import Proportion
from compgen_ros.evaluation.scores import Evaluation, pair_up, score_partials
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.pipeline import PartialCaption

CUP, RING = 'picked up red cup', 'picked up red ring'


def scores(*cases):
    """Each case is a label's sentence and outcome, and then a caption's."""
    labels = [Action(i, i + 1, *case[:2]) for i, case in enumerate(cases)]
    captions = [Action(i, i + 1, *case[2:], confidence=0.95) for i, case in enumerate(cases)]
    pairs = pair_up(None, captions, labels)
    return Evaluation(PAPER_VOCABULARY, pairs, Proportion(0, 0), {}).summary()


def test_missing_every_failure_does_not_hide_behind_right_sentences():
    found = scores((CUP, SUCCEEDED, CUP, SUCCEEDED), *[(CUP, FAILED, CUP, SUCCEEDED)] * 3)
    assert (found['sentence_accuracy'], found['sentence_baseline']) == (1, 1)
    assert (found['outcome_accuracy'], found['outcome_baseline']) == (0.25, 0.75)
    assert found['precision'] == 0.25


def test_a_withheld_sentence_is_wrong_but_its_guess_may_be_right():
    found = scores(
        (CUP, SUCCEEDED, CUP, SUCCEEDED),
        (CUP, SUCCEEDED, CUP, UNKNOWN),
        (CUP, SUCCEEDED, CUP, FAILED),
        (RING, SUCCEEDED, CUP, SUCCEEDED),
    )
    assert (found['sentence_accuracy'], found['guess_accuracy']) == (0.25, 0.75)
    assert (found['precision'], found['confidently_wrong']) == (0.5, 2)


def test_a_partial_caption_counts_if_it_is_early_and_names_what_was_attempted():
    labels = [
        Action(0, 4, 'opened it'),
        Action(5, 9, 'closed it'),
        Action(10, 14, 'opened it', 'failed'),
        Action(15, 19, 'nothing'),
    ]
    said = [
        ('closed it', 1, 1.1),
        ('opened it', 3.6, 3.8),
        ('closed it', 8.6, 8.9),
        ('opened it', 12, 12),
        ('opened it', 16, 16),
        ('opened it', 30, 30),
    ]
    early, right = score_partials([PartialCaption(*each) for each in said], labels)
    assert early == [True, False]
    assert right == [False, True, True, True, False]
