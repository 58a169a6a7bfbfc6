"""Captions many recordings on several cores or on a cluster. What is finished is never redone."""

from __future__ import annotations

import functools
import hashlib
import json
import logging
import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import cv2

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.core.files import replace_file
from compgen_ros.core.settings import StreamSettings
from compgen_ros.pipeline import Model, caption_source
from compgen_ros.sources.base import Source, file_fingerprint

_log = logging.getLogger(__name__)
_JOB_MINUTES = 24 * 60
_TASKS_PER_PROCESS = 20

Work = Sequence[tuple[Source, Path]]
"""Recordings, each with the file for its result."""


class Batch:
    """Each recording's captions go to a file in `folder`, named after all that they depend on."""

    def __init__(self, model: Model, runtime: str, settings: StreamSettings, folder: Path) -> None:
        self._folder = folder.resolve()
        self._work = functools.partial(_work, model.folder.resolve(), runtime, settings)
        files = [*model.folder.glob('*.*'), *Path(__file__).parents[1].rglob('*.py')]
        self._key = repr((file_fingerprint(sorted(files)), runtime, settings)).encode()
        self._files: dict[Source, Path] = {}
        self._waits: dict[Source, Callable[[], object]] = {}
        self._pool: ProcessPoolExecutor | None = None
        self._others = set(multiprocessing.active_children())

    def start(self, sources: Sequence[Source], jobs: int, cluster: str | None) -> None:
        """Begin on those that have no result yet. `cluster` is submitit's name for one."""
        self._folder.mkdir(parents=True, exist_ok=True)
        self._files = {source: self._file(source) for source in sources}
        work = [(source, file) for source, file in self._files.items() if not _finished(file)]
        if done := len(sources) - len(work):
            _log.info('%d of %d recordings were captioned before.', done, len(sources))
        if not work:
            return
        size = math.ceil(len(work) / (jobs if cluster else jobs * _TASKS_PER_PROCESS))
        shares = [work[first : first + size] for first in range(0, len(work), size)]
        waits = self._submit(shares, cluster) if cluster else self._spawn(shares, jobs)
        for share, wait in zip(shares, waits, strict=True):
            self._waits.update((source, wait) for source, _ in share)

    def captions(self, source: Source) -> list[Action]:
        """Wait for a recording's captions. Its warnings and errors come as if it were read here."""
        file = self._files[source]
        if source in self._waits and not _finished(file):
            try:
                self._waits[source]()
            except BrokenProcessPool as error:
                raise ChildProcessError(
                    'A worker died, perhaps for lack of memory. Run this again to resume.'
                ) from error
        result = json.loads(file.read_bytes())
        for warning in result['warnings']:
            source.warnings.add(warning)
        if 'error' in result:
            raise CompgenError(result['error'])
        return [Action.from_json(fields) for fields in result['captions']]

    def close(self) -> None:
        """Stop this machine's workers. Jobs on a cluster go on."""
        if self._pool:
            for process in set(multiprocessing.active_children()) - self._others:
                process.terminate()
            self._pool.shutdown(cancel_futures=True)

    def _file(self, source: Source) -> Path:
        digest = hashlib.sha256(self._key + repr((source.name, source.fingerprint())).encode())
        return self._folder / f'{digest.hexdigest()[:24]}.json'

    def _spawn(self, shares: Sequence[Work], jobs: int) -> Iterator[Callable[[], object]]:
        context = multiprocessing.get_context('spawn')
        self._pool = ProcessPoolExecutor(min(jobs, len(shares)), context, _start_worker)
        return (self._pool.submit(self._work, share).result for share in shares)

    def _submit(self, shares: Sequence[Work], cluster: str) -> Iterator[Callable[[], object]]:
        with needs_extra('train'):
            import submitit
        try:
            executor = submitit.AutoExecutor(self._folder / 'jobs', cluster)
            executor.update_parameters(timeout_min=_JOB_MINUTES, name='caption')
            jobs = executor.map_array(self._work, shares)
        except (RuntimeError, NameError, ValueError) as error:
            raise CompgenError(f'Cannot use {cluster}: {error}') from error
        _log.info('Submitted %d jobs; their logs are in %s.', len(jobs), self._folder / 'jobs')

        def wait(job: submitit.Job[None]) -> None:
            if job.exception():
                raise ChildProcessError(
                    f'A job failed; see {job.paths.stderr}. Run this again to resume.'
                )

        return (functools.partial(wait, job) for job in jobs)


def _finished(file: Path) -> bool:
    """A recording that failed is tried again, since its cause may have been mended."""
    try:
        return 'captions' in json.loads(file.read_bytes())
    except (OSError, ValueError):
        return False


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


_load = functools.cache(Model)


def _work(model: Path, runtime: str, settings: StreamSettings, share: Work) -> None:
    logging.disable(logging.WARNING)  # The parent tells the warnings, in order.
    for source, file in share:
        result: dict[str, object]
        try:
            captions = caption_source(_load(model, runtime), source, settings)
            result = {'captions': [caption.to_json() for caption in captions]}
        except CompgenError as error:
            result = {'error': str(error)}
        replace_file(file, json.dumps({**result, 'warnings': source.warnings}).encode())
