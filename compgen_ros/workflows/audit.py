"""Ranks labels by how much a model that has not seen them disagrees."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from compgen_ros.core.action import IDLE, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.evaluation.pages import report_page, write_page
from compgen_ros.families.base import Learner
from compgen_ros.families.registry import FEWSHOT
from compgen_ros.families.train import prepare
from compgen_ros.language.gist import gist
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.training.job import Job
from compgen_ros.workflows.caption import json_line
from compgen_ros.workflows.options import BagOptions, PathLike, Recordings, optional_path, paths

_log = logging.getLogger(__name__)
_FOLDS = 5
_CLIPS = 60


class Finding(NamedTuple):
    """A label, what was said without it, and the model's probability that the label is wrong."""

    source: Source
    label: Action
    said: Action
    doubt: float


def audit(
    recordings: Recordings,
    *,
    labels: PathLike | None = None,
    report: PathLike | None = None,
    cache: PathLike | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """The lines of `audit --json`: one for each label, the most doubtful first.

    A model's labels are audited too. `cache` is for the features, as in `train`.
    """
    chosen, page = BagOptions(**options), report_page(optional_path(report))
    job = Job(
        paths(recordings),
        Path(),  # nothing is saved
        FEWSHOT.name,
        selection=chosen.selection,
        overrides=chosen.overrides,
        labels=optional_path(labels),
        trust_model_labels=True,
        boundaries='stillness',
    )
    family, config, labelled = prepare(job)
    learner = family.learner(config, optional_path(cache))
    spans = {each.source: each.annotations for each in labelled.training}
    pairs = [(source, label) for source, own in spans.items() for label in own]
    if len(pairs) > learner.most_examples:
        raise CompgenError(
            f'At most {learner.most_examples} labels can be audited at once, and there are '
            f'{len(pairs)}. Name fewer recordings, or use --episodes-only.'
        )
    list(each_usable([*spans], lambda s: list(learner.encode(s, spans[s])), 'encoding'))
    findings = sorted(cross_validate(learner, pairs), key=lambda finding: -finding.doubt)
    if page:
        from compgen_ros.evaluation.clips import clips_of

        clips = clips_of([(each.source, each.label) for each in findings[:_CLIPS]], config.stream)
        write_page(page, 'audit.html.j2', findings=findings, clips=clips)
        _log.info('Wrote %s.', page)
    return list(map(_json, findings))


def cross_validate(learner: Learner, pairs: Sequence[tuple[Source, Action]]) -> Iterator[Finding]:
    """Each sentence is spread over the folds, so that every model knows as many as it can."""
    ordered = sorted(pairs, key=lambda pair: (gist(pair[1].description), pair[1].outcome))
    for fold in tqdm(range(min(_FOLDS, len(pairs))), 'cross-validating', unit='fold'):
        learner.fit(pair for number, pair in enumerate(ordered) if number % _FOLDS != fold)
        vocabulary = learner.config.vocabulary
        for source, label in ordered[fold::_FOLDS]:
            said, _ = learner.predict(source, label)
            judged = label.outcome != IDLE and learner.predict(source, label, label.description)[0]
            if judged and judged.outcome != UNKNOWN:
                done = judged.success_probability or 0.0
                doubt = done if label.failed else 1 - done
            else:  # It has only its own answer to go by.
                agrees = said.guess == vocabulary.meaning(label.description)
                doubt = abs(agrees - (said.confidence or 0.0))
            yield Finding(
                source, label, said.replace(description=vocabulary.spell(said.guess)), doubt
            )


def _json(finding: Finding) -> dict[str, Any]:
    source, label, said, doubt = finding
    label = label.replace(recording=source.name, episode=source.episode)
    return {
        **json_line(label, ('bag', 'episode', 'start', 'end', 'outcome')),
        'sentence': label.description,
        'guess': said.guess,
        'doubt': round(doubt, 4),
    }
