"""The review page's routes. A recording is named by its number, and never by a path."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field, validate_call
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from compgen_ros.core.errors import CompgenError
from compgen_ros.evaluation.rates import SELECTED, success_rate
from compgen_ros.web import exports
from compgen_ros.web.labels import is_action
from compgen_ros.web.recording import Recording
from compgen_ros.web.scanner import TRACE_RATE
from compgen_ros.web.server import ConflictError, application, jpeg, json_body
from compgen_ros.web.session import Session

USUAL_PORT = 8750

Rows = Sequence[dict[str, Any]]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
Time = Annotated[float, Field(gt=-1e10, lt=1e10)]


def review_app(session: Session) -> Starlette:
    """The page and its routes. A handler's parameters come from path, query and body."""
    project, read = session.project, session.labels.from_json

    def recording(number: int) -> Recording:
        if number >= len(session.recordings):
            raise CompgenError(f'There is no recording {number}.')
        return session.recordings[number]

    def edit(remove: Rows, add: Rows, view: int = 0, known: str = '') -> object:
        session.edit(read(remove), read(add))
        return session.state(view, known)

    def frame(number: Count, camera: Count, time: Time, playing: bool = False) -> Response:
        if camera >= len(recording(number).source.cameras):
            raise CompgenError(f'There is no camera {camera}.')
        still = (playback := recording(number).playback).still(camera, time)
        headers = {'X-Shown': f'{still.since} {still.until}'}
        ahead = BackgroundTask(playback.prepare, camera, time + 1) if playing else None
        return Response(jpeg(still.rgb), 200, headers, 'image/jpeg', ahead)

    def joints(number: Count) -> Response:
        return Response(recording(number).traces(), headers={'X-Rate': str(TRACE_RATE)})

    def clip(number: Count, start: Time, end: Time) -> Response:
        video = exports.clip(recording(number).playback, start, end)
        return Response(video, media_type='video/mp4')

    def csv(rows: Rows) -> Response:
        return Response(exports.label_file(project, read(rows)), media_type='text/csv')

    def lerobot(rows: Rows) -> str:
        deletions = [row for row in session.labels.rows if not is_action(row)]
        return exports.lerobot_copy(project, read(rows) + deletions)

    def route(method: str, path: str, handle: Callable[..., object]) -> Route:
        checked, names = validate_call(handle), inspect.signature(handle).parameters

        async def endpoint(request: Request) -> Response:
            body = await json_body(request) if method == 'POST' else {'project': session.name}
            if body.get('project') != session.name:
                raise ConflictError('The server now has other recordings. Load the page again.')
            given = {**request.query_params, **request.path_params, **body}
            answer = await run_in_threadpool(checked, **{n: given[n] for n in names if n in given})
            return answer if isinstance(answer, Response) else JSONResponse(answer)

        return Route(f'/api/{path}', endpoint, methods=[method])

    routes = [
        route('GET', 'state', session.state),
        route('GET', 'recorded', session.recorded),
        route('GET', 'lost', session.lost),
        route('GET', 'recordings/{number}/frame', frame),
        route('GET', 'recordings/{number}/joints', joints),
        route('GET', 'recordings/{number}/clip', clip),
        route('POST', 'edit', edit),
        route('POST', 'dismiss', session.dismiss),
        route('POST', 'ask/{job}', session.ask),
        route('POST', 'rates', _rates),
        route('POST', 'export/csv', csv),
        route('POST', 'export/lerobot', lerobot),
    ]
    return application('review.html', routes)


def _rates(counts: list[tuple[Count, Count]]) -> object:
    """From the numbers of labels that succeeded and that failed. No guess is part of a rate."""
    checks = ([(SELECTED, True)] * good + [(SELECTED, False)] * bad for good, bad in counts)
    return [vars(success_rate(some)) if some else None for some in checks]
