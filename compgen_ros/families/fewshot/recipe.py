"""What `train` does for a `fewshot` model."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Sequence

import joblib

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.families.fewshot.learner import FewshotLearner
from compgen_ros.families.fewshot.validation import Scores
from compgen_ros.sources.base import Source
from compgen_ros.training.examples import AnnotatedSource, find_unlabelled
from compgen_ros.training.run import TrainingRun

_log = logging.getLogger(__name__)
FOLDS = 5


def train(run: TrainingRun) -> None:
    """Encode the labelled actions, cross-validate, fit, and write the model folder."""
    if not run.group.is_leader:
        return
    job, labels, checks = run.job, _pairs(run.training), _pairs(run.validation)
    if len(labels) > (most := FewshotLearner.most_examples):
        raise CompgenError(
            f'A fewshot model learns from at most {most} labels, and there are {len(labels)}. '
            'Give fewer, or choose another --arch.'
        )
    cache = None if run.cache.is_relative_to(run.work) else run.cache
    threads = int(os.environ.get('OMP_NUM_THREADS') or joblib.cpu_count(only_physical_cores=True))
    _log.info('Loading the encoder.')
    learner = FewshotLearner(run.config, cache, job.start_from, threads, job.seed)
    learner.cache.clips(run.training + run.validation, 'encoding')
    given = run.config.vocabulary if job.vocabulary else None
    others = functools.partial(find_unlabelled, run.sources, run.training, run.config.stream)
    learner.fit(labels, vocabulary=given, folds=FOLDS, progress=True, unlabelled=others)
    record, summary = job.record(), f'In {FOLDS}-fold cross-validation:\n{learner.scores}'
    if checks:
        meaning = learner.config.vocabulary.meaning
        meant = [(source, a.replace(description=meaning(a.description))) for source, a in checks]
        scores = Scores.of([(label, learner.predict(source, label)[0]) for source, label in meant])
        record['validation'] = scores.to_json()
        summary += f'\n\nIn the validation recordings:\n{scores}'
    learner.save(job.out, record, summary)
    _log.info('%s\nThe model is in %s.', summary, job.out)


def _pairs(recordings: Sequence[AnnotatedSource]) -> list[tuple[Source, Action]]:
    return [(each.source, label) for each in recordings for label in each.annotations]
