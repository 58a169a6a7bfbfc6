"""The folder in which `review` keeps its model, and the command that runs it."""

from __future__ import annotations

import dataclasses
import json
import os
import shlex
import shutil
from collections import Counter
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import StreamSettings
from compgen_ros.model.config import CONFIG_FILE, TRAINING_FILE
from compgen_ros.web.plan import Plan
from compgen_ros.web.proposers import LearnedModel

_MARK = 'review_of'


def _mark(labels: Path, out: Path) -> str:
    return os.path.relpath(labels.resolve(), out.resolve())


def check_folder(labels: Path, out: Path) -> None:
    """Refuse a folder with a model in it, unless `review` learned that from the same label file."""
    if out.exists() and not out.is_dir():
        raise CompgenError(f'{out} is a file. Name a folder with --out.')
    if not (out / CONFIG_FILE).exists():
        return
    try:
        mark = json.loads((out / TRAINING_FILE).read_bytes())[_MARK]
    except (OSError, ValueError, LookupError, TypeError):
        mark = None
    if mark != _mark(labels, out):
        raise CompgenError(
            f'{out} holds a model that was not learned from {labels} on this page, and is never '
            f'overwritten. Name another folder with --out; --model {out} starts from it.'
        )


def save_model(
    plan: Plan, model: LearnedModel, boundaries: StreamSettings | None, score: Proportion
) -> None:
    """Replace the model's files. Without model.yaml, which comes last, the folder is no model."""
    out, learner = plan.job.out, model.learner
    check_folder(plan.labels, out)
    if boundaries:
        stream = dataclasses.replace(learner.config.stream, detection=boundaries.detection)
        learner.config = dataclasses.replace(learner.config, stream=stream)
    shutil.rmtree(staging := out / '.saving', ignore_errors=True)
    learner.save(staging)
    record = {
        _MARK: _mark(plan.labels, out),
        'examples': len(learner.examples),
        'cross_validation': vars(score),
        'sentences': dict(sorted(Counter(each.sentence for each in learner.examples).items())),
    }
    replace_file(out / TRAINING_FILE, (json.dumps(record, indent=1) + '\n').encode())
    (out / CONFIG_FILE).unlink(missing_ok=True)
    for file in sorted(staging.iterdir(), key=lambda file: file.name == CONFIG_FILE):
        file.replace(out / file.name)
    staging.rmdir()


def live_command(plan: Plan) -> str:
    """What starts the captioner with the model, on the topics that the recordings have."""
    job, source = plan.job, plan.sources[0]
    arguments: dict[str, object] = {'model': job.out.resolve()}
    if source.duration is None and len(source.cameras) == 1:
        arguments['image_topic'] = source.cameras[0].removesuffix('/compressed')
    arguments['joint_topic'] = getattr(source, 'joint_topic', None)
    arguments |= {
        'flip': job.overrides.mounting.flip and 'true',
        'rotate': job.overrides.mounting.rotate,
        'web': 'true',
    }
    pairs = [f'{name}:={value}' for name, value in arguments.items() if value]
    return shlex.join(['ros2', 'launch', 'compgen_ros', 'captioner.launch.py', *pairs])
