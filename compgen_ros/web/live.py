"""The live page: what a node has heard, as plain values, and the routes that show it."""

from __future__ import annotations

import itertools
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from compgen_ros.core.action import IDLE, NOTHING, SUCCEEDED
from compgen_ros.core.errors import CompgenError
from compgen_ros.web.server import application, jpeg, json_body

USUAL_PORT = 8751
MAX_COMMAND = 200
_KEPT = 500


@dataclass(frozen=True)
class Line:
    """One caption in the running list."""

    number: int
    heard: float
    """Seconds since 1970."""
    seconds: float
    sentence: str
    """What was done or attempted; empty if neither."""
    outcome: str
    confidence: float
    unsure: bool
    reason: str


@dataclass
class Live:
    """The node's thread writes, and the server's threads read."""

    send_command: Callable[[str], None]
    sentences: Sequence[str] = ()
    """Those that the command box completes."""
    reasons: list[tuple[str, str]] = field(default_factory=list)
    """Why captions may not come, each as `error` or `warning` and a text."""
    takes_commands: bool = False
    refusal: str = ''
    """Why the last command is not carried out."""
    camera: str = ''
    _picture: tuple[int, Callable[[], np.ndarray]] | None = None
    _lines: deque[Line] = field(default_factory=lambda: deque(maxlen=_KEPT))
    _numbers: itertools.count[int] = field(default_factory=lambda: itertools.count(1))

    def show(self, decode: Callable[[], np.ndarray]) -> None:
        """Take the camera's latest frame. It is decoded only if a page asks for it."""
        self._picture = time.monotonic_ns() // 1000, decode

    def add_caption(self, sentence: str, values: Mapping[str, str], unsure: bool) -> None:
        """Take the message and the keys of a `caption_info`, from this release or an older one."""
        try:
            seconds = float(values['end']) - float(values['start'])
            confidence = float(values['confidence'])
        except (KeyError, ValueError) as error:
            raise CompgenError(f'"{sentence}" lacks a start, an end or a confidence') from error
        if not np.isfinite([seconds, confidence]).all():
            raise CompgenError(f'"{sentence}" has a time or a confidence that is no number')
        outcome = values.get('outcome') or (IDLE if sentence == NOTHING else SUCCEEDED)
        said = values.get('attempted', '') if sentence == NOTHING else sentence
        verdict = said, outcome, confidence, unsure, values.get('reason', '')
        self._lines.append(Line(next(self._numbers), time.time(), seconds, *verdict))

    def app(self) -> Starlette:
        """The page and its routes."""
        routes = [
            Route('/api/live', self._state),
            Route('/api/sentences', lambda _request: JSONResponse(list(self.sentences))),
            Route('/api/camera', self._camera),
            Route('/api/command', self._command, methods=['POST']),
        ]
        return application('watch.html', routes)

    def _state(self, _request: Request) -> Response:
        names = 'reasons', 'takes_commands', 'refusal', 'camera'
        captions = [asdict(line) for line in list(self._lines)]
        return JSONResponse({'captions': captions, **{name: getattr(self, name) for name in names}})

    def _camera(self, request: Request) -> Response:
        picture = self._picture
        if not picture or request.query_params.get('after') == str(picture[0]):
            return Response(status_code=204)
        return Response(jpeg(picture[1]()), 200, {'X-Frame': str(picture[0])}, 'image/jpeg')

    async def _command(self, request: Request) -> Response:
        text = (await json_body(request)).get('sentence')
        if not isinstance(text, str) or not text.isprintable() or not text.strip():
            raise CompgenError('A command is one line of text.')
        if len(text) > MAX_COMMAND:
            raise CompgenError(f'A command has at most {MAX_COMMAND} characters.')
        if not self.takes_commands:
            raise CompgenError('Nothing listens for commands. Start the simulator.')
        self.refusal = ''
        self.send_command(text.strip())
        return JSONResponse({})
