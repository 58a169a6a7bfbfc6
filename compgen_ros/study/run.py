"""Works through a study's cells, here or on a Slurm cluster. What is finished is never redone."""

from __future__ import annotations

import fnmatch
import functools
import logging
import multiprocessing
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from compgen_ros.core.cluster import submit_jobs
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.parallel import in_parallel
from compgen_ros.sim.generate import generate
from compgen_ros.study.cell import cell_folder, read_scores, run_cell
from compgen_ros.study.plan import Cell, Study, data_folder
from compgen_ros.study.table import write_tables

_log = logging.getLogger(__name__)
_LOG_FILE = 'log.txt'


def run_study(
    study: Study,
    out: Path,
    jobs: int,
    cluster: str | None = None,
    at_once: int = 1,
    only: str = '*',
) -> None:
    """Run the cells whose names match `only`. The tables always show what has been measured.

    `cluster` is submitit's name for one.
    """
    out = out.resolve()
    cells = [cell for cell in study.cells if fnmatch.fnmatchcase(cell.name, only)]
    if not cells:
        raise CompgenError(f'No cell matches {only}. They have names like {study.cells[0].name}.')
    cells = [cell for cell in cells if not read_scores(cell, out)]
    out.mkdir(parents=True, exist_ok=True)
    report(study, out)
    if cluster:
        _run_on_cluster(study, cells, out, jobs, cluster)
    elif at_once > 1:
        _run_side_by_side(study, cells, out, jobs, at_once)
    else:
        for number, cell in enumerate(cells, 1):
            _log.info('Cell %d of %d: %s', number, len(cells), cell.name)
            _run(study, cell, out, jobs)


def report(study: Study, out: Path) -> None:
    """Write the tables and the plot from the results in `out`."""
    with FileLock(out / '.table.lock'):
        write_tables(out, {cell: read_scores(cell, out) for cell in study.cells})


def _run(study: Study, cell: Cell, out: Path, jobs: int) -> None:
    for recipe in cell.recipes().values():
        folder = data_folder(out, recipe)
        with FileLock(out / f'.{folder.name}.lock'):  # another cell may want the same data
            generate(recipe, folder, jobs)
    run_cell(cell, out, jobs)
    report(study, out)


def _run_side_by_side(
    study: Study, cells: Sequence[Cell], out: Path, jobs: int, at_once: int
) -> None:
    """Each cell runs in a worker process, whose output goes to the cell's log."""

    def run(cell: Cell) -> None:
        _send_output_to(cell_folder(cell, out) / _LOG_FILE)
        multiprocessing.set_start_method(None, force=True)  # or torch would spawn its loaders too
        try:
            _run(study, cell, out, jobs)
        except Exception as error:
            _log.error('error: %s', error, exc_info=not isinstance(error, CompgenError))
            raise CompgenError(str(error)) from error

    _log.info('Running %d cells; each has a %s in %s.', len(cells), _LOG_FILE, out / 'cells')
    failed = []
    with in_parallel(run, cells, at_once, isolated=True, threads=jobs) as results:
        for cell, result in zip(cells, results, strict=True):
            try:
                result()
                _log.info('%s has finished.', cell.name)
            except CompgenError as error:
                _log.warning('%s has failed: %s', cell.name, error)
                failed.append(cell_folder(cell, out) / _LOG_FILE)
    if failed:
        raise CompgenError(
            f'{len(failed)} of {len(cells)} cells failed; see {failed[0]}. Run this again to '
            'resume, with a lower --at-once if memory ran out.'
        )


def _send_output_to(log: Path) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open('ab') as file:
        for stream in sys.stdout, sys.stderr:
            stream.flush()
            os.dup2(file.fileno(), stream.fileno())
    logging.basicConfig(format='%(asctime)s %(message)s', force=True)
    logging.getLogger('compgen_ros').setLevel(logging.INFO)


def _run_on_cluster(
    study: Study, cells: Sequence[Cell], out: Path, jobs: int, cluster: str
) -> None:
    recipes = {data_folder(out, r): r for cell in cells for r in cell.recipes().values()}
    settings = {'cpus_per_task': jobs, **study.slurm}
    cores = min(jobs, settings['cpus_per_task'])
    generating = [functools.partial(generate, r, path, jobs) for path, r in recipes.items()]
    training = [functools.partial(run_cell, cell, out, cores) for cell in cells]
    for tasks in generating, training:
        failures = []
        for wait in submit_jobs(tasks, cluster, out / 'jobs', **settings):
            try:
                wait()
            except ChildProcessError as error:
                failures.append(error)
        report(study, out)
        if failures:
            raise CompgenError(f'{len(failures)} of {len(tasks)} jobs failed. {failures[0]}')
