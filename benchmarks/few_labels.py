"""How many whole sentences a model gets right from few labels, with given boundaries.

Run: python -m benchmarks.few_labels folds RECORDINGS [--sizes 25 50 100]
     python -m benchmarks.few_labels fresh TRAIN TEST... [--per-sentence 5]

Recordings are labelled by the labels.csv in their folder, or else by their own labels.
"""

from __future__ import annotations

import argparse
import itertools
import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.action import FAILED, IDLE, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import Overrides
from compgen_ros.families.registry import FEWSHOT
from compgen_ros.families.train import prepare
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.examples import collect
from compgen_ros.training.job import Job

Labels = Sequence[tuple[Source, Action]]
_FOLDS = 4


class Bench:
    """A learner that is set up as `train` would, and the scores so far."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        _, self.config, labelled = prepare(self._job(options.recordings))
        self.learner = FEWSHOT.learner(self.config)
        self.labels = [(e.source, label) for e in labelled.training for label in e.annotations]
        self._flags: dict[str, list[bool]] = defaultdict(list)

    def read(self, folder: Path) -> Labels:
        """The labels of further recordings."""
        job, stream = self._job(folder), self.config.stream
        sources = open_sources(job.bags, job.selection)
        store = open_store(
            job.labels, sources, stream.inputs.joints, self.config.vocabulary, strict=False
        )
        return [
            (e.source, label) for e in collect(sources, stream, store) for label in e.annotations
        ]

    def fit(self, labels: Labels, base: Path | None = None) -> None:
        """Start afresh, or from a model folder. The forms come from these labels alone."""
        self.learner = FEWSHOT.learner(self.config, base=base)
        self._encode(labels)
        self.learner.fit(labels, folds=self._options.calibration_folds)

    def score(self, labels: Labels, *names: str) -> None:
        """Add the latest fit's answers to the figures of these names."""
        self._encode(labels)
        taught = {example.sentence for example in self.learner.examples}
        for source, label in labels:
            answer = self.learner.answer(source, label)
            said = answer.prediction if answer else Action(0, 0, outcome=UNKNOWN)
            figures = dict(_judge(label, said, label.description in taught))
            if (
                self._options.mistakes
                and figures.get('right', figures.get('failures named')) is False
            ):
                guess = (
                    f'{answer and answer.prediction.guess}, {said.outcome}, {said.confidence:.2f}'
                )
                print(f'{source.path.name} {label.start:.1f}: {label.description} -> {guess}')
            for name, (figure, flag) in itertools.product(names, figures.items()):
                self._flags[f'{name}: {figure}'].append(flag)

    def report(self) -> None:
        """Print the figures, and start new ones."""
        for name, flags in sorted(self._flags.items()):
            print(f'{name:64}{Proportion.of(flags)}', flush=True)
        self._flags.clear()

    def _job(self, folder: Path) -> Job:
        options, file = self._options, folder / 'labels.csv'
        return Job(
            (folder,),
            Path(),
            FEWSHOT.name,
            selection=Selection(tuple(options.camera)),
            overrides=Overrides(() if options.no_joints else None),
            labels=file if file.exists() else None,
        )

    def _encode(self, labels: Labels) -> None:
        spans = defaultdict(list)
        for source, label in labels:
            spans[source].append(label)
        work = (span for source in spans for span in self.learner.encode(source, spans[source]))
        list(tqdm(work, 'encoding', len(labels), leave=False, delay=2, mininterval=2))


def _judge(label: Action, said: Action, taught: bool) -> Iterator[tuple[str, bool]]:
    if label.failed:
        yield 'failures named', (said.outcome, said.attempted) == (FAILED, label.description)
    elif label.outcome == IDLE:
        yield 'idle motions given no sentence', said.outcome != SUCCEEDED
    else:
        right = said.sentence == label.description
        yield 'right', right
        yield f'right, of sentences {"" if taught else "never "}labelled', right
        yield (
            f'right, at a confidence {"from" if (said.confidence or 0) >= 0.9 else "under"} 0.9',
            right,
        )
        yield 'called unknown', said.outcome == UNKNOWN
        yield 'called failed', said.outcome == FAILED


def _sample(labels: Labels, per_sentence: int | None, seed: int) -> Labels:
    """So many successes of each sentence, drawn at random, or else all labels."""
    if per_sentence is None:
        return labels
    counts: Counter[str] = Counter()
    chosen = []
    for row in np.random.default_rng(seed).permutation(len(labels)):
        if (label := labels[row][1]).outcome == SUCCEEDED and counts[
            label.description
        ] < per_sentence:
            counts[label.description] += 1
            chosen.append(row)
    return [labels[row] for row in sorted(chosen)]


def folds(bench: Bench, options: argparse.Namespace) -> None:
    """A label's fold is its row number modulo four."""
    for size in [None, *options.sizes]:
        for fold in options.folds:
            rest = [each for row, each in enumerate(bench.labels) if row % _FOLDS != fold]
            chosen = np.random.default_rng(fold).permutation(len(rest))[:size]
            bench.fit([rest[row] for row in sorted(chosen)])
            names = [f'{size} labels'] if size else ['all labels', f'fold {fold}']
            bench.score(bench.labels[fold::_FOLDS], *names)
        bench.report()


def fresh(bench: Bench, options: argparse.Namespace) -> None:
    """Score other recordings, before and after a new action is taught."""
    tests = {folder.name: bench.read(folder) for folder in options.tests}
    more = options.then and bench.read(options.then)
    for seed in options.seeds:
        bench.fit(_sample(bench.labels, options.per_sentence, seed))
        for name, labels in tests.items():
            bench.score(labels, name)
        if more:
            with tempfile.TemporaryDirectory() as base:
                bench.learner.save(Path(base))
                bench.fit(_sample(more, options.per_sentence, seed), Path(base))
            for name, labels in tests.items():
                bench.score(labels, f'{name}, after {options.then.name}')
    bench.report()


def main() -> None:
    """Print each figure with its 95% interval and its count."""
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(required=True)
    by_folds, by_fresh = (verbs.add_parser(v.__name__, help=v.__doc__) for v in (folds, fresh))
    for verb, run in (by_folds, folds), (by_fresh, fresh):
        verb.set_defaults(run=run)
        verb.add_argument('recordings', type=Path)
        verb.add_argument('--camera', action='append', default=[])
        verb.add_argument('--no-joints', action='store_true')
        verb.add_argument('--mistakes', action='store_true', help='list each one')
        verb.add_argument(
            '--calibration-folds', type=int, default=5, help='0 is quicker, for the same sentences'
        )
    by_folds.add_argument('--folds', type=int, nargs='+', default=range(_FOLDS))
    by_folds.add_argument('--sizes', type=int, nargs='+', default=[], help='fewer labels too')
    by_fresh.add_argument('tests', type=Path, nargs='+')
    by_fresh.add_argument('--per-sentence', type=int, help='learn from so many successes of each')
    by_fresh.add_argument('--seeds', type=int, nargs='+', default=[0], help='draw the successes')
    by_fresh.add_argument('--then', type=Path, help='recordings to teach next, as with --from')
    options = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    options.run(Bench(options), options)


if __name__ == '__main__':
    main()
