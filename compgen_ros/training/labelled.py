"""A job's recordings with their labels, and the stream settings that suit them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.action import NOTHING
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.settings import StreamSettings
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.sources.base import Source
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.settings import settings_for
from compgen_ros.training.completion import fit_completion
from compgen_ros.training.examples import AnnotatedSource, collect
from compgen_ros.training.job import Job

_FEWEST = 4
_WHOLE_MARGIN = 3
"""After labels of whole recordings, one up to this many times their longest is one action."""


@dataclass(frozen=True)
class Labelled:
    """What is known before a family or a vocabulary has been chosen."""

    stream: StreamSettings
    training: list[AnnotatedSource]
    validation: list[AnnotatedSource]
    sources: Sequence[Source]
    """The training recordings, with those that have no label."""

    @property
    def sentences(self) -> list[str]:
        """What was done or attempted in each action of the training recordings."""
        labels = (label for each in self.training for label in each.annotations)
        return [label.description for label in labels if label.description != NOTHING]

    @classmethod
    def read(
        cls, job: Job, base: StreamSettings | None, vocabulary: Vocabulary, strict: bool
    ) -> Labelled:
        """Open the recordings and read their labels. If `strict`, a file must fit `vocabulary`."""
        selection = job.selection.for_model(base) if base else job.selection
        sources = open_sources(job.bags, selection)
        checks = open_sources(job.validation, selection) if job.validation else []
        stream = settings_for(sources, job.overrides, base, job.width)
        joints, trust = stream.inputs.joints, job.trust_model_labels
        store = open_store(job.labels, sources + checks, joints, vocabulary, strict, trust)
        learn = None if job.boundaries == 'auto' else job.boundaries == 'learned'
        if learn or 'settle' not in job.overrides.thresholds:
            stream = fit_completion(sources, stream, store, learn)
        training = collect(sources, stream, store, job.jobs)
        count = sum(label.sentence != NOTHING for each in training for label in each.annotations)
        if count < _FEWEST:
            remedy = (
                f'Fill in more rows of {job.labels}.'
                if job.labels
                else 'Write a label file with `compgen-ros inspect BAG --labels-out FILE`, fill it '
                'in, and pass it with --labels.'
            )
            raise CompgenError(
                f'Training needs at least {_FEWEST} labelled actions that succeed, and the '
                f'recordings have {count}. {remedy}'
            )
        if all(each.source.is_whole(label) for each in training for label in each.annotations):
            longest = _WHOLE_MARGIN * max(each.annotations[0].end for each in training)
            limit = max(
                longest, stream.detection.max_duration, base.detection.whole_up_to if base else 0
            )
            stream = stream.with_detection(whole_up_to=float(math.ceil(limit)))
        validation = collect(checks, stream, store, job.jobs) if checks else []
        return cls(stream, training, validation, sources)
