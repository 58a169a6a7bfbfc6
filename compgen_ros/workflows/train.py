"""Trains a model on labelled recordings."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.families import train as training
from compgen_ros.model.config import model_folder
from compgen_ros.training.job import BOUNDARIES, PRESETS, Job
from compgen_ros.workflows.options import BagOptions, PathLike, Recordings, optional_path, paths


def train(
    recordings: Recordings,
    *,
    out: PathLike,
    labels: PathLike | None = None,
    trust_model_labels: bool = False,
    arch: str | None = None,
    preset: str = Job.preset,
    from_: PathLike | None = None,
    vocabulary: PathLike | None = None,
    validation: Recordings = (),
    boundaries: str = Job.boundaries,
    no_joints: bool = False,
    mirror: bool | None = None,
    no_mirror: bool = False,
    no_pretrained: bool = False,
    width: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = Job.seed,
    resume: bool = False,
    cache: PathLike | None = None,
    jobs: int = Job.jobs,
    **options: Any,
) -> Path:
    """Write a model folder, and return it. `from_` is `--from`."""
    chosen = BagOptions(**options)
    for value, choices in ((preset, PRESETS), (boundaries, BOUNDARIES)):
        if value not in choices:
            raise CompgenError(f'"{value}" is none of {", ".join(choices)}.')
    # Goals may label the actions, but whether they end them is for the model's user to say.
    overrides = dataclasses.replace(chosen.overrides, completion=chosen.completion or '')
    job = Job(
        bags=paths(recordings),
        out=Path(out),
        architecture=arch,
        preset=preset,
        selection=chosen.selection,
        overrides=dataclasses.replace(overrides, joints=()) if no_joints else overrides,
        vocabulary=optional_path(vocabulary),
        labels=optional_path(labels),
        trust_model_labels=trust_model_labels,
        validation=paths(validation),
        start_from=model_folder(Path(from_)) if from_ else None,
        pretrained=not no_pretrained,
        width=width,
        boundaries=boundaries,
        epochs=epochs,
        batch_size=batch_size,
        mirror=False if no_mirror else mirror,
        seed=seed,
        jobs=jobs,
    )
    with needs_extra('train'):  # The families import what they need as they go.
        training.train(job, resume=resume, cache=optional_path(cache))
    return job.out
