"""What `train` does for a `fewshot` model."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import torch
from tqdm import tqdm

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.proportions import Proportion
from compgen_ros.families.fewshot.learner import MOST_EXAMPLES, Learner
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.training.examples import AnnotatedSource
from compgen_ros.training.run import TrainingRun

_log = logging.getLogger(__name__)
_FOLDS = 5


def train(run: TrainingRun) -> None:
    """Encode the labelled actions, cross-validate, fit, and write the model folder."""
    if not run.group.is_leader:
        return
    job, labels, checks = run.job, _pairs(run.training), _pairs(run.validation)
    if len(labels) > MOST_EXAMPLES:
        raise CompgenError(
            f'A fewshot model learns from at most {MOST_EXAMPLES} labels, and there are '
            f'{len(labels)}. Give fewer, or choose another --arch.'
        )
    cache = None if run.cache.is_relative_to(run.work) else run.cache
    _log.info('Loading the encoder.')
    learner = Learner(run.config, cache, job.start_from, torch.get_num_threads(), job.seed)
    _encode(learner, run.training + run.validation)
    trials = learner.fit(labels, run.config.vocabulary, _FOLDS, progress=True)
    score = Proportion.of([trial.right for trial in trials])
    record: dict[str, object] = {'examples': len(learner.examples), 'cross_validation': vars(score)}
    summary = f'Right in {_FOLDS}-fold cross-validation: {score}.'
    if checks:
        score = Proportion.of([_is_right(learner, *check) for check in checks])
        record['validation'] = vars(score)
        summary += f' Right in the validation recordings: {score}.'
    run.write_card((example.sentence for example in learner.examples), record, summary)
    learner.save(job.out)
    _log.info('%s\nThe model is in %s.', summary, job.out)


def _pairs(recordings: Sequence[AnnotatedSource]) -> list[tuple[Source, Action]]:
    return [(each.source, label) for each in recordings for label in each.annotations]


def _encode(learner: Learner, recordings: Sequence[AnnotatedSource]) -> None:
    spans = {each.source: each.annotations for each in recordings}
    with tqdm(desc='encoding', total=sum(map(len, spans.values())), unit='action') as bar:

        def encode(source: Source) -> None:
            for _ in learner.encode(source, spans[source]):
                bar.update()

        list(each_usable(list(spans), encode))


def _is_right(learner: Learner, source: Source, label: Action) -> bool:
    answer = learner.answer(source, label)
    truth = label.description, label.outcome
    return answer is not None and (answer.prediction.guess, answer.prediction.outcome) == truth
