"""What the benchmarks of few labels share: a learner, its answers, baselines, and the figures."""

from __future__ import annotations

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mode

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.action import FAILED, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import Overrides
from compgen_ros.families.fewshot.learner import FewshotLearner
from compgen_ros.families.fewshot.linear import unit
from compgen_ros.families.fewshot.recipe import FOLDS
from compgen_ros.families.registry import FEWSHOT
from compgen_ros.families.train import prepare
from compgen_ros.pipeline import caption_cached
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.examples import AnnotatedSource, collect
from compgen_ros.training.job import Job

Labels = Sequence[tuple[Source, Action]]


class Bench:
    """A learner that is set up as `train` would, and the figures so far."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        _, config, labelled = prepare(self._job(options.recordings, options.labels))
        self.learner, self._vocabulary = FewshotLearner(config), config.vocabulary
        self.labels = [(e.source, label) for e in labelled.training for label in e.annotations]
        self.encode(self.labels)
        self.taught: Labels = []
        self._flags: dict[str, list[bool]] = defaultdict(list)
        self._areas: dict[str, list[float]] = defaultdict(list)

    def read(self, folder: Path, labels: str = 'labels.csv') -> Labels:
        """The labels of further recordings."""
        job, config = self._job(folder, labels), self.learner.config
        sources = open_sources(job.bags, job.selection)
        joints = config.stream.inputs.joints
        store = open_store(job.labels, sources, joints, config.vocabulary, strict=False)
        found = collect(sources, config.stream, store)
        self.encode(pairs := [(e.source, label) for e in found for label in e.annotations])
        return pairs

    def encode(self, labels: Labels) -> None:
        """Fill the cache of features."""
        spans = defaultdict(list)
        for source, label in labels:
            spans[source].append(label)
        for source, own in spans.items():
            list(self.learner.encode(source, own))

    def fit(self, labels: Labels, others: Labels = ()) -> None:
        """Start afresh. Of the `others`, it gets the times and not the labels."""
        self.taught, spans = labels, defaultdict(list)
        for source, label in others:
            spans[source].append(Action(label.start, label.end))
        unlabelled = [AnnotatedSource(source, own, 0) for source, own in spans.items()]
        given = self._vocabulary if self._options.all_words else None
        folds = 0 if self._options.uncalibrated else FOLDS
        self.learner.fit(labels, vocabulary=given, folds=folds, unlabelled=lambda: unlabelled)

    def caption(self, source: Source, label: Action, instruction: str = '') -> Action:
        """What would be published."""
        return caption_cached(self.learner, source, label, instruction=instruction)[0]

    def count(self, name: str, flag: bool) -> None:
        """Add to a figure."""
        self._flags[name].append(bool(flag))

    def score(self, labels: Labels, name: str) -> None:
        """Count the latest fit's captions, and in data with failures also its verdicts."""
        failures = any(label.failed for _, label in self.labels)
        succeeded = [label.outcome == SUCCEEDED for _, label in labels]
        mixed = len(set(succeeded)) > 1
        for told in (False, True)[: 1 + failures]:
            prefix = f'{name}, {"judged" if told else "captioned"}'
            answers = [self.caption(s, a, a.description if told else '') for s, a in labels]
            for (source, label), said in zip(labels, answers, strict=True):
                figures = dict(_figures(label, said))
                for figure, flag in figures.items():
                    self.count(f'{prefix}: {figure}', flag)
                if self._options.mistakes and not figures['all right']:
                    print(
                        f'{source.path.name} {label.start:.1f} {label.text} -> {said.outcome}, '
                        f'{said.subject}, {said.success_probability:.2f} {said.reason[:30]}'
                    )
            if mixed:
                scores = [said.success_probability for said in answers]
                self._areas[prefix].append(roc_auc_score(succeeded, scores))
        if self._options.all_words:
            self._score_new_words(labels, name)
        for figure, flags in self._baselines(labels, failures):
            self._flags[f'{name}, baseline: {figure}'] += list(flags)
        if mixed:
            area = roc_auc_score(succeeded, _lengths(labels))
            self._areas[f'{name}, baseline: length alone'].append(area)

    def _score_new_words(self, labels: Labels, name: str) -> None:
        def words(sentence: str) -> set[str]:
            return set((self._vocabulary.find(sentence) or (0, ()))[1])

        seen = set().union(*(words(label.description) for _, label in self.taught))
        for source, label in labels:
            for word in words(label.description) - seen:
                named = word in words(self.caption(source, label).guess)
                self.count(f'{name}: words that no label has, named', named)

    def report(self) -> None:
        """Print the figures, and start new ones."""
        lines = {name: str(Proportion.of(flags)) for name, flags in self._flags.items()}
        lines |= {f'{name}: AUC': f'{np.mean(each):.3f}' for name, each in self._areas.items()}
        for name, figure in sorted(lines.items()):
            print(f'{name:72}{figure}', flush=True)
        self._flags.clear()
        self._areas.clear()

    def regression(self, labels: Labels) -> list[str]:
        """The sentences of a logistic regression on the mean patches of whole frames."""
        sentences = [label.description for _, label in self.taught]
        if len(set(sentences)) == 1:
            return sentences[:1] * len(labels)
        fitted = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=200))
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'The number of unique classes')
            fitted.fit(self._frames(self.taught), sentences)
        return list(fitted.predict(self._frames(labels)))

    def _frames(self, labels: Labels) -> np.ndarray:
        """An action that could not be seen gets zeros."""
        rows = {}
        for number, (source, label) in enumerate(labels):
            if clip := self.learner.cache.get(source, label):
                ends, middle = (unit(clip.load(n)).mean((1, 2)) for n in ('ends0', 'middle0'))
                rows[number] = np.concatenate([*ends, ends[1] - ends[0], middle.mean(0)])
        blank = 0 * next(iter(rows.values()))
        return np.array([rows.get(number, blank) for number in range(len(labels))])

    def _baselines(self, labels: Labels, failures: bool) -> Iterator[tuple[str, np.ndarray]]:
        sentences = np.array([label.description for _, label in labels])
        commonest = mode(label.description for _, label in self.taught)
        yield 'guess right, always the commonest', sentences == commonest
        yield 'guess right, logistic regression', sentences == self.regression(labels)
        if failures:
            succeeded = np.array([label.outcome == SUCCEEDED for _, label in labels])
            yield 'outcome right, always succeeded', succeeded
            yield 'outcome right, length alone', succeeded == self._by_length(labels)

    def _by_length(self, labels: Labels) -> np.ndarray:
        """One threshold; or, with no failure taught, the range of the successes' lengths."""
        taught, asked = _lengths(self.taught), _lengths(labels)
        outcomes = [label.outcome == SUCCEEDED for _, label in self.taught]
        if all(outcomes):
            return (taught.min() <= asked) & (asked <= taught.max())
        stump = DecisionTreeClassifier(max_depth=1).fit(taught[:, None], outcomes)
        return np.asarray(stump.predict(asked[:, None]))

    def _job(self, folder: Path, labels: str) -> Job:
        return Job(
            (folder,),
            Path(),
            FEWSHOT.name,
            selection=Selection(tuple(self._options.camera)),
            overrides=Overrides(() if self._options.no_joints else None),
            labels=folder / labels,
            boundaries='stillness',
        )


def draw(labels: Labels, successes: int, failures: int, seed: int) -> list[int]:
    """The rows of so many successes and failures of each sentence, at random."""
    counts: Counter[tuple[str, bool]] = Counter()
    rows = []
    for row in np.random.default_rng(seed).permutation(len(labels)):
        label = labels[row][1]
        counts[kind := (label.description, label.failed)] += 1
        if counts[kind] <= (failures if label.failed else successes):
            rows.append(int(row))
    return sorted(rows)


def _lengths(labels: Labels) -> np.ndarray:
    return np.array([label.end - label.start for _, label in labels])


def _figures(label: Action, said: Action) -> Iterator[tuple[str, bool]]:
    right = (said.outcome, said.subject) == (label.outcome, label.description)
    yield 'all right', right
    yield 'outcome right', (said.outcome == SUCCEEDED) == (label.outcome == SUCCEEDED)
    yield 'unknown', said.outcome == UNKNOWN
    if not said.instruction:
        yield 'guess right', said.guess == label.description
    if label.failed:
        yield 'failures called failed', said.outcome == FAILED
        yield 'failures named', right
        yield 'failures not called successes', said.outcome != SUCCEEDED
    else:
        yield 'successes right', right
        yield 'successes guessed', said.guess == label.description
    if said.outcome == SUCCEEDED:
        yield 'precision', right
    if said.outcome != UNKNOWN and (said.confidence or 0) >= 0.9:
        yield 'right at a confidence of 0.9 or more', right
