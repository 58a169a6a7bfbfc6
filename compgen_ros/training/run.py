"""One training run: its folder, the new model's configuration, and its examples."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.formats.model_folder import CONFIG_FILE
from compgen_ros.model.config import ModelConfig
from compgen_ros.sources.base import Source
from compgen_ros.training.distributed import ProcessGroup
from compgen_ros.training.examples import AnnotatedSource
from compgen_ros.training.job import Job

_CHECKPOINT = 'checkpoint.pt'


@dataclass(frozen=True)
class TrainingRun:
    """All that a family needs to train. Its labels have been read and checked."""

    job: Job
    config: ModelConfig
    training: list[AnnotatedSource]
    validation: list[AnnotatedSource]
    """Empty unless the user has named recordings for it."""
    sources: Sequence[Source]
    """The training recordings, with those that have no label."""
    work: Path
    """For what a resumed run should find again. It is removed when the model is complete."""
    cache: Path
    group: ProcessGroup

    @property
    def checkpoint(self) -> Path:
        """Once this file exists, the run is worth resuming, and an error does not remove it."""
        return self.work / _CHECKPOINT


@contextlib.contextmanager
def work_folder(job: Job, group: ProcessGroup, resume: bool) -> Iterator[Path]:
    """Claim the job's folder. Its work files go when it succeeds, or is refused at the start."""
    work = job.out / 'work'
    with group.leader_first():
        new = not work.exists()
        if group.is_leader:
            _claim(job, work, resume)
    try:
        yield work
    except (CompgenError, OSError):
        if group.is_leader and new and not (work / _CHECKPOINT).exists():
            shutil.rmtree(job.out / 'logs', ignore_errors=True)
            shutil.rmtree(work)
        raise
    if group.is_leader:
        shutil.rmtree(work)


def _claim(job: Job, work: Path, resume: bool) -> None:
    marker, settings = work / 'job.txt', repr(job)
    if (job.out / CONFIG_FILE).exists():
        raise CompgenError(f'{job.out} holds a finished model, which is never overwritten.')
    if marker.exists():
        if not resume:
            raise CompgenError(f'{job.out} holds an unfinished run. Add --resume, or delete it.')
        if marker.read_text() != settings:
            raise CompgenError(
                f'--resume needs the arguments of the first run: {marker.read_text()}'
            )
        return
    if job.out.exists() and any(job.out.iterdir()):
        raise CompgenError(f'{job.out} holds other files. Name a new folder with --out.')
    work.mkdir(parents=True)
    marker.write_text(settings)
