"""Blinds the `fewshot` head to each of its descriptors and cues in turn, in four folds.

Run: python -m benchmarks.ablation RECORDINGS [--size 50] [--without 'cue: drop' 'cue: travel']
"""

from __future__ import annotations

import argparse
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.few_labels_trials import Bench
from compgen_ros.families.fewshot.detectors import Detections, Detector
from compgen_ros.families.fewshot.embedding import Embedding


@contextmanager
def blinded(off: Collection[str], met: set[str]) -> Iterator[None]:
    """Zero the parts whose names are `off`. Each name that comes up is added to `met`."""
    whole, handled, detect = Embedding.describe, Detector.describe, Detector.detect

    def masked(kind: str, parts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        names = {key: kind + re.sub(r' \d+', '', key) for key in parts}
        met.update(names.values())
        return {key: part * (names[key] not in off) for key, part in parts.items()}

    def detections(*arguments: Any) -> Detections:
        found = detect(*arguments)
        cues, relations = masked('cue: ', found.cues), masked('relation: ', found.relations)
        return replace(found, cues=cues, relations=relations)

    with (
        patch.object(Embedding, 'describe', lambda *a: masked('', whole(*a))),
        patch.object(Detector, 'describe', lambda *a: masked('handled: ', handled(*a))),
        patch.object(Detector, 'detect', detections),
    ):
        yield


def main() -> None:
    """Print the share of right guesses without each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('recordings', type=Path)
    parser.add_argument('--labels', default='labels.csv', help='a file in that folder')
    parser.add_argument('--size', type=int, help='labels to learn from')
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--without', nargs='+', help='only these parts, all at once')
    parser.set_defaults(camera=[], no_joints=False, all_words=False, uncalibrated=True)
    options = parser.parse_args()
    bench, met, right = Bench(options), set[str](), defaultdict(list)
    order = np.random.default_rng(options.seed).permutation(len(bench.labels))

    def score(fold: int, off: Collection[str]) -> None:
        rest = np.delete(order, np.s_[fold::4])[: options.size]
        with blinded(off, met):
            bench.fit([bench.labels[row] for row in sorted(rest)])
            for source, label in (bench.labels[row] for row in order[fold::4]):
                guess = bench.caption(source, label).guess
                right[', '.join(off) or 'nothing'].append(guess == label.description)

    for fold in range(4):
        score(fold, ())
        for off in [options.without] if options.without else [[name] for name in sorted(met)]:
            score(fold, off)
    for name, flags in right.items():
        print(f'without {name:32}{np.mean(flags):.1%}')


if __name__ == '__main__':
    main()
