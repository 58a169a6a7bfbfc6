"""The review page's routes. A recording is named by its number, and never by a path."""

from __future__ import annotations

import math
from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any

from pydantic import Field
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.evaluation.rates import SELECTED, success_rate
from compgen_ros.formats.schema import validate
from compgen_ros.web import exports
from compgen_ros.web.labels import is_action
from compgen_ros.web.recording import Recording
from compgen_ros.web.scanner import TRACE_RATE
from compgen_ros.web.server import ConflictError, application, jpeg, json_body
from compgen_ros.web.session import Session

USUAL_PORT = 8750

Body = dict[str, Any]
_Count = Annotated[int, Field(ge=0, le=1_000_000)]


def review_app(session: Session) -> Starlette:
    """The page and its routes."""
    routes = _Routes(session)
    return application(
        'review.html',
        [
            Route('/api/state', routes.state),
            Route('/api/recorded', lambda _request: routes.offer(*session.recorded())),
            Route('/api/lost', lambda _request: routes.offer(*session.lost())),
            Route('/api/recordings/{number:int}/frame', routes.frame),
            Route('/api/recordings/{number:int}/joints', routes.joints),
            Route('/api/recordings/{number:int}/clip', routes.clip),
            Route('/api/edit', routes.posted(routes.edit), methods=['POST']),
            Route('/api/dismiss', routes.posted(lambda *_: session.dismiss()), methods=['POST']),
            Route('/api/save', routes.posted(lambda *_: session.save_model()), methods=['POST']),
            Route('/api/rates', routes.posted(_rates), methods=['POST']),
            Route('/api/export/csv', routes.posted(routes.csv), methods=['POST']),
            Route('/api/export/lerobot', routes.posted(routes.lerobot), methods=['POST']),
        ],
    )


def _number(request: Request, name: str, default: str = '') -> float:
    text = request.query_params.get(name, default)
    try:
        if math.isfinite(value := float(text)) and abs(value) < 1e10:
            return value
    except ValueError:
        pass
    raise CompgenError(f'{name} is "{text}", but must be a number.')


def _rates(_request: Request, body: Body) -> Response:
    """From the numbers of labels that succeeded and that failed. No guess is part of a rate."""
    counts = validate(list[tuple[_Count, _Count]], body.get('counts'), 'The counts are wrong')
    checks = ([(SELECTED, True)] * good + [(SELECTED, False)] * bad for good, bad in counts)
    return JSONResponse([vars(success_rate(some)) if some else None for some in checks])


class _Routes:
    def __init__(self, session: Session) -> None:
        self._session = session

    def posted(
        self, handle: Callable[[Request, Body], Response | None]
    ) -> Callable[[Request], Coroutine[None, None, Response]]:
        async def endpoint(request: Request) -> Response:
            body = await json_body(request)
            if body.get('project') != self._session.name:
                raise ConflictError('The server now has other recordings. Load the page again.')
            return await run_in_threadpool(handle, request, body) or JSONResponse({})

        return endpoint

    def state(self, request: Request) -> Response:
        view = int(_number(request, 'view', '0'))
        view = view if view in range(len(self._session.recordings)) else 0
        return JSONResponse(self._session.state(request.query_params, view))

    def offer(self, remove: Sequence[Action], add: Sequence[Action]) -> Response:
        write = self._session.labels.to_json
        return JSONResponse({'remove': [*map(write, remove)], 'add': [*map(write, add)]})

    def edit(self, request: Request, body: Body) -> Response:
        read = self._session.labels.from_json
        self._session.edit(read(body.get('remove')), read(body.get('add')))
        return self.state(request)

    def frame(self, request: Request) -> Response:
        recording, time = self._recording(request), _number(request, 'time')
        if (camera := int(_number(request, 'camera'))) not in range(len(recording.source.cameras)):
            raise CompgenError(f'There is no camera {camera}.')
        still = recording.playback.still(camera, time)
        headers = {'X-Shown': f'{still.since} {still.until}'}
        ahead = BackgroundTask(recording.playback.prepare, camera, time + 1)
        playing = 'playing' in request.query_params
        return Response(jpeg(still.rgb), 200, headers, 'image/jpeg', ahead if playing else None)

    def joints(self, request: Request) -> Response:
        traces = self._recording(request).traces()
        return Response(traces, 200, {'X-Rate': str(TRACE_RATE)}, 'application/octet-stream')

    def clip(self, request: Request) -> Response:
        start, end = _number(request, 'start'), _number(request, 'end')
        video = exports.clip(self._recording(request).playback, start, end)
        return Response(video, media_type='video/mp4')

    def csv(self, _request: Request, body: Body) -> Response:
        rows = self._session.labels.from_json(body.get('rows'))
        return Response(exports.label_file(self._session.project, rows), media_type='text/csv')

    def lerobot(self, _request: Request, body: Body) -> Response:
        rows = self._session.labels.from_json(body.get('rows'))
        rows += [row for row in self._session.labels.rows if not is_action(row)]  # deletions
        return JSONResponse(exports.lerobot_copy(self._session.project, rows))

    def _recording(self, request: Request) -> Recording:
        if (number := request.path_params['number']) >= len(self._session.recordings):
            raise CompgenError(f'There is no recording {number}.')
        return self._session.recordings[int(number)]
