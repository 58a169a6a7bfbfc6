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
    if not (options.jobs or options.cluster or options.cache):
        yield lambda source: caption_source(options.loaded, source, **given[source])
        return
    folder = Path(options.cache or cache_folder('captions')).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = options.loaded.folder.resolve()
    code = file_fingerprint(sorted([*model.glob('*.*'), *Path(__file__).parents[1].rglob('*.py')]))
    # The key has every option but those that say where to work, so none can be forgotten.
    chosen = dataclasses.replace(options, model=None, jobs=None, cluster=None, cache=None)
    job = repr((code, chosen, options.selection))
    files = {s: folder / _name(job, given[s], s.name, s.fingerprint()) for s in sources}
    pending = [source for source in sources if not _finished(files[source])]
    if done := len(sources) - len(pending):
        _log.info('%d of %d recordings were captioned before.', done, len(sources))
    jobs = options.jobs or (_CLUSTER_JOBS if options.cluster else 1)
    size = math.ceil(len(pending) / jobs) if options.cluster and pending else 1
    tasks = [(source, given[source], files[source]) for source in pending]
    shares = [tasks[first : first + size] for first in range(0, len(tasks), size)]
    run = functools.partial(_run, model, options.runtime)
    with contextlib.ExitStack() as stack:
        if options.cluster and shares:
            calls = [functools.partial(run, share) for share in shares]
            started = submit_jobs(calls, options.cluster, folder / 'jobs', name='caption')
        else:
            started = stack.enter_context(in_parallel(run, shares, jobs, isolated=True))
        waits = {source: started[number // size] for number, source in enumerate(pending)}

        def captions(source: Source) -> list[Action]:
            if source in waits and not _finished(files[source]):
                waits[source]()
            result = json.loads(files[source].read_bytes())
            for warning in result['warnings']:
                source.warnings.add(warning)
            if 'error' in result:
                raise CompgenError(result['error'])
            return list(map(Action.from_json, result['captions']))

        yield captions


def _name(*key: object) -> str:
    return f'{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.json'


def _finished(file: Path) -> bool:
    """A recording that failed is tried again, since its cause may have been mended."""
    try:
        return 'captions' in json.loads(file.read_bytes())
    except (OSError, ValueError):
        return False


_load = functools.cache(Model)


def _run(model: Path, runtime: str, share: Iterable[tuple[Source, dict[str, Any], Path]]) -> None:
    logging.disable(logging.WARNING)  # The parent tells the warnings, in order.
    for source, arguments, file in share:
        result: dict[str, object]
        try:
            captions = caption_source(_load(model, runtime), source, **arguments)
            result = {'captions': [caption.to_json() for caption in captions]}
        except CompgenError as error:
            result = {'error': str(error)}
        replace_file(file, json.dumps({**result, 'warnings': source.warnings}).encode())
