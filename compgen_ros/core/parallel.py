"""The one process pool."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar('Item')
Result = TypeVar('Result')

_THREAD_LIMITS = 'OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM'
_job: list[Any] = []
"""In a worker, the function and all the items."""


@contextlib.contextmanager
def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    *,
    isolated: bool = False,
    threads: int = 1,
) -> Iterator[list[Callable[[], Result]]]:
    """Start on all items, and give for each a function that waits for its result or its error.

    `work` may be a closure. Each worker gets one copy of it and of the items, and computes on at
    most `threads` threads. The workers end with the block, or with this process if it is killed.
    If one dies, all that is unfinished raises ChildProcessError. Where one worker would do, the
    work is done in this process when it is asked for, unless it must be `isolated`.
    """
    workers = min(jobs, len(items))
    if workers < (1 if isolated else 2):
        yield [functools.partial(work, item) for item in items]
        return
    from joblib.externals import loky  # here, so that the nodes start without it
    from joblib.externals.loky.backend.reduction import dumps

    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_start,
        initargs=(os.getpid(), bytes(dumps((work, items)))),
        env=dict.fromkeys(_THREAD_LIMITS, str(threads)),
    )
    futures = []
    try:
        futures = [pool.submit(_work, index) for index in range(len(items))]
        yield [future.result for future in futures]
    except loky.BrokenProcessPool as error:
        raise ChildProcessError(
            'A worker process died, perhaps for lack of memory. Run this again, with fewer --jobs.'
        ) from error
    finally:
        pool.shutdown(kill_workers=not all(future.done() for future in futures))


def _start(parent: int, job: bytes) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends us
    threading.Thread(target=end_with_parent, daemon=True).start()
    _job[:] = pickle.loads(job)


def _work(index: int) -> Any:
    work, items = _job
    return work(items[index])
