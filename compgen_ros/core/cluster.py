"""Jobs on a Slurm cluster, through submitit."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.core.errors import CompgenError, needs_extra

_log = logging.getLogger(__name__)
_JOB_MINUTES = 24 * 60


def submit_jobs(
    tasks: Sequence[Callable[[], object]], cluster: str, logs: Path, **settings: Any
) -> list[Callable[[], None]]:
    """Start a job for each task, and give for each a function that waits, or says that it failed.

    The jobs outlive this process. `cluster` and `settings` are submitit's.
    """
    with needs_extra('train'):
        import submitit
    # submitit's own limit is a few minutes, and slurm_time would clash with timeout_min.
    limit = {} if 'slurm_time' in settings else {'timeout_min': _JOB_MINUTES}
    try:
        executor = submitit.AutoExecutor(logs, cluster)
        executor.update_parameters(**limit | settings)
        jobs = executor.submit_array(tasks) if tasks else []
    except (RuntimeError, NameError, ValueError, AssertionError) as error:
        raise CompgenError(f'Cannot use {cluster}: {error}') from error
    _log.info('Submitted %d jobs; their logs are in %s.', len(jobs), logs)

    def wait(job: submitit.Job[object]) -> None:
        if job.exception():
            raise ChildProcessError(
                f'A job failed; see {job.paths.stderr}. Run this again to resume.'
            )

    return [functools.partial(wait, job) for job in jobs]
