"""From labelled recordings to a finished model folder, for any family."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
from collections.abc import Callable
from pathlib import Path

from compgen_ros.annotations.base import check_words
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.settings import StreamSettings
from compgen_ros.families.base import Family, Learner
from compgen_ros.families.registry import DEFAULT, FEWSHOT, family_named
from compgen_ros.formats.model_folder import VOCABULARY_FILE
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary_file import load_vocabulary
from compgen_ros.model.config import ModelConfig
from compgen_ros.training.balance import imbalances
from compgen_ros.training.distributed import ProcessGroup
from compgen_ros.training.job import Job
from compgen_ros.training.labelled import Labelled
from compgen_ros.training.run import TrainingRun, work_folder
from compgen_ros.training.wording import check_forgetting, learn_vocabulary

_log = logging.getLogger(__name__)


def train(job: Job, *, resume: bool = False, cache: Path | None = None) -> None:
    """Work files stay in OUT/work until the model is complete; a `cache` elsewhere is kept."""
    with contextlib.closing(ProcessGroup()) as group, work_folder(job, group, resume) as work:
        family, config, labelled = prepare(job)
        parts = labelled.training, labelled.validation, labelled.sources
        family.train(TrainingRun(job, config, *parts, work, cache or work / 'cache', group))
        if group.is_leader and family.learns_forms:
            path = job.out / VOCABULARY_FILE
            _log.info('To correct the sentence forms, edit %s and pass it as --vocabulary.', path)


def prepare(job: Job) -> tuple[Family, ModelConfig, Labelled]:
    """Choose the family and the vocabulary, and refuse labels that cannot be trained on."""
    base = ModelConfig.load(job.start_from) if job.start_from else None
    name = job.architecture or (base and base.architecture)
    if base and base.architecture != name:
        raise CompgenError(
            f'{job.start_from} is a {base.architecture} model, and cannot become {name}.'
        )
    vocabulary = base.vocabulary if base else PAPER_VOCABULARY
    if job.vocabulary:
        vocabulary = load_vocabulary(job.vocabulary)
        name = name or (DEFAULT if vocabulary.slots else FEWSHOT).name
    family = family_named(name) if name else FEWSHOT
    free = family.learns_forms and not job.vocabulary
    labelled = Labelled.read(job, base.stream if base else None, vocabulary, strict=not free)
    sentences = labelled.sentences
    if not name and all(map(PAPER_VOCABULARY.allows, set(sentences))):
        family = DEFAULT
    elif free:
        vocabulary = learn_vocabulary(sentences, base.vocabulary if base else None)
    for each in labelled.training + labelled.validation:
        check_words(each.source, each.annotations, vocabulary)
    if not family.learns_forms:
        vocabulary.sizes  # noqa: B018 (it refuses sentence forms)
        if job.start_from:
            check_forgetting(job.start_from, vocabulary, sentences)
        expected = (label.sentence for each in labelled.training for label in each.annotations)
        for problem in imbalances(expected, vocabulary):
            _log.warning('warning: %s', problem)
    stream = (
        labelled.stream if family.several_cameras else _one_camera(labelled.stream, family, job)
    )
    config = ModelConfig(
        family.name, vocabulary, stream, {**(base.network if base else {}), **job.network}
    )
    return family, family.configure(config, job), labelled


def open_learner(
    job: Job, stream_for: Callable[[bool], StreamSettings], given: Path | None, cache: Path | None
) -> Learner:
    """A model that learns label by label. It goes on from the `given` model, if it can.

    `stream_for` is told whether it does, and gives the settings for the recordings.
    """
    old = ModelConfig.load(given) if given else None
    base = given if old and old.architecture == FEWSHOT.name else None
    network = old.network if old and base else {}
    config = ModelConfig(FEWSHOT.name, PAPER_VOCABULARY, stream_for(base is not None), network)
    config = FEWSHOT.configure(config, dataclasses.replace(job, start_from=base))
    return FEWSHOT.learner(config, cache, base)  # its first fit finds its own words


def _one_camera(stream: StreamSettings, family: Family, job: Job) -> StreamSettings:
    if len(job.selection.cameras) > 1:
        raise CompgenError(f'A {family.name} model sees one camera. Name one, or another --arch.')
    if len(stream.inputs.cameras) > 1:
        _log.info(
            'Using the camera %s. Choose another with --camera.', stream.inputs.cameras[0].name
        )
    return stream.with_inputs(cameras=stream.inputs.cameras[:1])
