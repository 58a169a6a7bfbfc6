"""How well the joints alone tell a failed attempt from a success. In a fair test, they do not.

Run it as `python -m benchmarks.joints_alone BAGS`.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.core.action import IDLE
from compgen_ros.core.observations import JointObservation
from compgen_ros.sources.base import Source
from compgen_ros.sources.registry import open_sources

_TIMES = 24


def describe(poses: np.ndarray) -> np.ndarray:
    """An action's length, course, speeds, ranges and travel, from its poses (times, joints)."""
    course = poses[np.linspace(0, len(poses) - 1, _TIMES).astype(int)]
    steps = np.diff(course, axis=0)
    parts = [len(poses)], course, steps, np.ptp(poses, axis=0), np.abs(steps).sum(0)
    return np.concatenate([np.ravel(part) for part in parts])


def failure_auc(courses: Sequence[np.ndarray], failed: Sequence[bool]) -> float:
    """The area under the ROC curve of a cross-validated forest. Chance is 0.5."""
    forest = ExtraTreesClassifier(200, min_samples_leaf=3, random_state=0)
    rows = np.array(list(map(describe, courses)))
    chances = cross_val_predict(forest, rows, np.array(failed), method='predict_proba')[:, 1]
    return float(roc_auc_score(failed, chances))


def attempts(source: Source) -> Iterator[tuple[np.ndarray, bool]]:
    """The poses of each labelled attempt, and whether it failed."""
    observations = source.observations([JointObservation])
    states = [each for each in observations if isinstance(each, JointObservation)]
    times, poses = np.array([s.stamp for s in states]), np.array([s.positions for s in states])
    for label in TopicLabels(source.joint_names()).annotations(source, ()):
        if label.outcome != IDLE:
            yield poses[(label.start <= times) & (times <= label.end)], label.failed


def main() -> None:
    """Print the AUC, and the counts behind it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('bags', type=Path, nargs='+')
    sources = open_sources(parser.parse_args().bags)
    courses, failed = zip(*(each for source in sources for each in attempts(source)), strict=True)
    print(f'AUC {failure_auc(courses, failed):.3f}: {sum(failed)} of {len(failed)} attempts failed')


if __name__ == '__main__':
    main()
