"""The success rate, and its interval."""

import pytest

from benchmarks.judge_coverage import simulate
from compgen_ros.core.proportions import Proportion
from compgen_ros.evaluation.rates import SELECTED, Rate, success_rate


def attempts(verdict, true=0, false=0, unchecked=0):
    return [(verdict, truth) for truth in [True] * true + [False] * false + [None] * unchecked]


def test_without_checks_it_is_the_models_count():
    said = attempts('succeeded', unchecked=3) + attempts('unknown', unchecked=1)
    assert success_rate(said) == Rate(4, 0, 0.75)
    assert success_rate([]) == Rate(0, 0, 0)


def test_the_checks_correct_a_biased_judge():
    found = success_rate(attempts('succeeded', 5, 5, 70) + attempts('failed', 0, 4, 16))
    assert found.rate == pytest.approx(0.4) and found.low < 0.4 < found.high < 0.8


def test_one_verdict_gives_wilsons_interval_with_a_continuity_correction():
    """Newcombe, Statistics in Medicine 17 (1998), 857, has these."""
    found = success_rate(attempts('succeeded', 81, 182, 500))
    assert (found.low, found.high) == pytest.approx((0.2535, 0.3682), abs=1e-4)
    found = success_rate(attempts('succeeded', 0, 20, 500))
    assert (found.low, found.high) == pytest.approx(Proportion(0, 20).interval(), abs=1e-4)


def test_a_verdict_that_was_never_checked_may_be_anything():
    found = success_rate(attempts('succeeded', 40, 0, 10) + attempts('unknown', unchecked=50))
    assert (found.rate, found.high) == (0.5, pytest.approx(1)) and found.low < 0.5


def test_selected_attempts_vouch_for_no_others():
    taught, rest = attempts(SELECTED, 10), attempts('succeeded', unchecked=30)
    assert success_rate(taught + rest) == Rate(40, 10, 1.0)
    assert success_rate(taught + rest + attempts('succeeded', 0, 10)).rate == pytest.approx(0.2)
    assert success_rate(taught).low == pytest.approx(Proportion(10, 10).interval()[0], abs=1e-4)


@pytest.mark.parametrize('judge', ['good', 'biased', 'useless'])
def test_the_interval_covers_the_truth(judge):
    for rate, checks in ((0.1, 10), (0.5, 20), (0.9, 50)):
        result = simulate(judge, rate, checks, attempts=200, trials=400)
        assert result.coverage >= 0.93
        if (judge, rate) == ('good', 0.5):
            assert result.width < 0.9 * result.width_alone
