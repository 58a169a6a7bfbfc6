"""Runs a model over many recordings: here, on several cores or on a cluster.

In a batch each recording's result is kept in a file, so what is finished is never redone.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import json
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.core.action import Action
from compgen_ros.core.cache import cache_folder
from compgen_ros.core.cluster import submit_jobs
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.parallel import in_parallel
from compgen_ros.pipeline import Model, caption_source
from compgen_ros.sources.base import Source, file_fingerprint
from compgen_ros.workflows.options import BatchOptions

_log = logging.getLogger(__name__)
_CLUSTER_JOBS = 20

Captions = Callable[[Source], Iterable[Action]]
_Task = tuple[Callable[[Model], Iterable[Action]], Source, Path]
"""What to do with the model, the recording that this is about, and the file for the result."""


@contextlib.contextmanager
def captioning(
    options: BatchOptions,
    sources: Sequence[Source],
    arguments: Mapping[Source, Mapping[str, Any]] | None = None,
) -> Iterator[Captions]:
    """Give a function that captions one of `sources`, with its warnings and errors.

    `arguments` has any further keywords of `caption_source` for each.
    """
    common = {'settings': options.settings, 'withhold_below': options.withhold_below}
    given = {source: {**common, **(arguments or {}).get(source, {})} for source in sources}
    calls = {s: functools.partial(caption_source, source=s, **given[s]) for s in sources}
    if not (options.jobs or options.cluster or options.cache):
        yield lambda source: calls[source](options.loaded)
        return
    folder = Path(options.cache or cache_folder('captions')).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = options.loaded.folder.resolve()
    files = [*model.glob('*.*'), *Path(__file__).parents[1].rglob('*.py')]
    # The key has every option but those that say where to work, so none can be forgotten.
    chosen = dataclasses.replace(options, model=None, jobs=None, cluster=None, cache=None)
    job = repr((file_fingerprint(sorted(files)), chosen, options.selection))
    tasks: dict[Source, _Task] = {}
    for source in sources:
        key = repr((job, given[source], source.name, source.fingerprint())).encode()
        tasks[source] = (
            calls[source],
            source,
            folder / f'{hashlib.sha256(key).hexdigest()[:24]}.json',
        )
    pending = {source: task for source, task in tasks.items() if not _finished(task[2])}
    if done := len(tasks) - len(pending):
        _log.info('%d of %d recordings were captioned before.', done, len(tasks))
    run, todo = functools.partial(_run, model, options.runtime), list(pending.values())
    jobs = options.jobs or (_CLUSTER_JOBS if options.cluster else 1)
    with (
        contextlib.nullcontext(_submit(run, todo, options.cluster, jobs, folder / 'jobs'))
        if options.cluster and todo
        else in_parallel(run, todo, jobs, isolated=True)
    ) as started:
        waits = dict(zip(pending, started, strict=True))

        def captions(source: Source) -> list[Action]:
            if source in waits and not _finished(tasks[source][2]):
                waits[source]()
            result = json.loads(tasks[source][2].read_bytes())
            for warning in result['warnings']:
                source.warnings.add(warning)
            if 'error' in result:
                raise CompgenError(result['error'])
            return list(map(Action.from_json, result['captions']))

        yield captions


def _finished(file: Path) -> bool:
    """A recording that failed is tried again, since its cause may have been mended."""
    try:
        return 'captions' in json.loads(file.read_bytes())
    except (OSError, ValueError):
        return False


def _submit(
    run: Callable[[_Task], None], tasks: Sequence[_Task], cluster: str, jobs: int, logs: Path
) -> list[Callable[[], None]]:
    """Share the tasks among the jobs. For each task, give a function that waits for its job."""

    def run_share(first: int) -> None:
        for task in tasks[first : first + size]:
            run(task)

    size = math.ceil(len(tasks) / jobs)
    shares = [functools.partial(run_share, first) for first in range(0, len(tasks), size)]
    waits = submit_jobs(shares, cluster, logs, name='caption')
    return [waits[number // size] for number in range(len(tasks))]


_load = functools.cache(Model)


def _run(model: Path, runtime: str, task: _Task) -> None:
    logging.disable(logging.WARNING)  # The parent tells the warnings, in order.
    call, source, file = task
    result: dict[str, object]
    try:
        result = {'captions': [caption.to_json() for caption in call(_load(model, runtime))]}
    except CompgenError as error:
        result = {'error': str(error)}
    replace_file(file, json.dumps({**result, 'warnings': source.warnings}).encode())
