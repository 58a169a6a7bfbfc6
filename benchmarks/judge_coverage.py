"""How often the interval of `judge` covers the true success rate, in a seeded simulation.

python -m benchmarks.judge_coverage
"""

from __future__ import annotations

import argparse
import itertools
from typing import NamedTuple

import numpy as np

from compgen_ros.core.action import FAILED, SUCCEEDED, UNKNOWN
from compgen_ros.core.proportions import Proportion
from compgen_ros.evaluation.rates import success_rate

JUDGES = {
    'good': (0.95, 0.05, 0.0),
    'hesitant': (0.9, 0.1, 0.2),
    'biased': (0.98, 0.4, 0.0),
    'useless': (0.5, 0.5, 0.0),
    'always yes': (1.0, 1.0, 0.0),
}
"""How often each says `succeeded` of a success and of a failure, and how often `unknown`."""
RATES = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95)
CHECKS = (10, 20, 30, 50)


class Result(NamedTuple):
    """Means over the trials."""

    coverage: float
    width: float
    width_alone: float
    """That of Wilson's interval from the checks alone."""


def simulate(judge: str, rate: float, checks: int, attempts: int, trials: int) -> Result:
    """Draw the attempts, the verdicts and the sample anew for each trial."""
    random = np.random.default_rng([list(JUDGES).index(judge), round(100 * rate), checks, attempts])
    of_success, of_failure, unsure = JUDGES[judge]
    results = []
    for _ in range(trials):
        truths = random.random(attempts) < rate
        yes = random.random(attempts) < np.where(truths, of_success, of_failure)
        verdicts = np.where(
            random.random(attempts) < unsure, UNKNOWN, np.where(yes, SUCCEEDED, FAILED)
        )
        sample = truths[:checks].tolist()
        found = success_rate(itertools.zip_longest(verdicts.tolist(), sample))
        assert found.low is not None and found.high is not None
        low, high = Proportion.of(sample).interval()
        results.append((found.low <= rate <= found.high, found.high - found.low, high - low))
    return Result(*np.mean(results, 0))


def main() -> None:
    """For each judge and number of checks: the worst coverage, and the mean widths."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--attempts', type=int, default=200)
    parser.add_argument('--trials', type=int, default=2000)
    options = parser.parse_args()
    print('judge       checks  least coverage  width at 50%  checks alone')
    for judge, checks in itertools.product(JUDGES, CHECKS):
        results = {r: simulate(judge, r, checks, options.attempts, options.trials) for r in RATES}
        least, half = min(each.coverage for each in results.values()), results[0.5]
        print(f'{judge:11} {checks:6} {least:15.1%} {half.width:13.2f} {half.width_alone:13.2f}')


if __name__ == '__main__':
    main()
