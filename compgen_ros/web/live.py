"""The live page: what a node has heard, as plain values, and the routes that show it."""

from __future__ import annotations

import itertools
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.sim.commands import Command
from compgen_ros.web.server import application, jpeg, json_body

USUAL_PORT = 8751
SILENCE = 5.0
"""Seconds after which a node that reports every second counts as gone."""
_MAX_COMMAND = 200
_KEPT = 500
_PARTIAL_LIFE = 30.0  # seconds, since an action that is dropped gets no caption
_SLOWEST_POLL = 1.5  # seconds, in a hidden tab


class Health(NamedTuple):
    """The state in a word or three, and why captions may not come: each a tone and a text."""

    state: str
    reasons: list[tuple[str, str]]


class Live:
    """The node's thread writes, and the server's threads read. The box completes `sentences`."""

    def __init__(self, publish: Callable[[str], None], sentences: Sequence[str] = ()) -> None:
        self._publish = publish
        self._commands: Sequence[Command] = ()
        self._subscribed, self._answered_at = False, math.inf
        self.health = Health('starting', [])
        self.camera = ''
        self._sentences = list(sentences)
        self._picture: tuple[int, Callable[[], np.ndarray]] | None = None
        self._rows: deque[dict[str, Any]] = deque(maxlen=_KEPT)
        self._totals: Counter[str] = Counter()
        self._numbers, self._lock = itertools.count(1), threading.RLock()
        self._last_id: int | None = None
        self._partial, self._partial_until = '', 0.0
        self._ending, self._ended_at, self._asked_at = '', math.inf, -math.inf

    def show(self, decode: Callable[[], np.ndarray]) -> None:
        """Take the camera's latest frame. It is decoded only if a page asks for it."""
        self._picture = time.monotonic_ns() // 1000, decode

    def set_partial(self, sentence: str) -> None:
        """Show what the arm appears to be attempting, until its caption comes."""
        self._partial, self._partial_until = sentence, time.monotonic() + _PARTIAL_LIFE

    def add_caption(self, caption: Action, unsure: bool, caption_id: int | None = None) -> None:
        """List a caption. The captioner counts its own, which shows if any went missing."""
        if caption_id and self._last_id and (missed := caption_id - self._last_id - 1) > 0:
            self.add_gap(f'{missed} caption{"s" * (missed > 1)} did not arrive.')
        self._last_id, self._partial = caption_id, ''
        with self._lock:
            self._totals[caption.outcome] += 1
            self._add(**caption.to_json(), unsure=unsure)

    def add_gap(self, text: str) -> None:
        """Mark a place in the list at which captions may be missing."""
        self._add(gap=text)

    def set_subscribed(self, subscribed: bool) -> None:
        """Take whether anything subscribes to `command`. Only our simulator ever answers."""
        self._subscribed = subscribed
        if not subscribed:
            self._answered_at = math.inf

    def take_commands(self, commands: Sequence[Command]) -> None:
        """Take a message on `command_info`, in which each tab finds its own."""
        self._commands, self._answered_at = commands, time.monotonic()

    def end(self, text: str) -> None:
        """Say that the run is over, and why. The first reason stands."""
        if not self._ending:
            self._ending, self._ended_at = text, time.monotonic()

    def wait_for_pages(self) -> None:
        """Give open pages the time to hear of the end, or they would blame the server."""
        if self._asked_at > self._ended_at - 2 * _SLOWEST_POLL:
            time.sleep(max(0, self._ended_at + _SLOWEST_POLL - time.monotonic()))

    def app(self) -> Starlette:
        """The page and its routes."""
        routes = [
            Route('/api/live/{after:int}', self._state),
            Route('/api/sentences', lambda _request: JSONResponse(self._sentences)),
            Route('/api/camera', self._camera),
            Route('/api/command', self._command, methods=['POST']),
        ]
        return application('watch.html', routes)

    def _add(self, **values: Any) -> None:
        with self._lock:
            self._rows.append({**values, 'number': next(self._numbers), 'heard': time.time()})

    def _obstacle(self) -> str:
        if not self._subscribed:
            return 'Nothing listens for commands. Start the simulator.'
        silent = time.monotonic() > self._answered_at + SILENCE
        return 'The simulator does not answer.' if silent else ''

    def _state(self, request: Request) -> Response:
        self._asked_at = time.monotonic()
        with self._lock:
            rows = [row for row in self._rows if row['number'] > request.path_params['after']]
            state = {'rows': rows, 'totals': dict(self._totals), **self.health._asdict()}
        state['partial'] = self._partial if self._asked_at < self._partial_until else ''
        commands = {'commands': list(map(vars, self._commands)), 'obstacle': self._obstacle()}
        return JSONResponse({**state, **commands, 'camera': self.camera, 'ending': self._ending})

    def _camera(self, request: Request) -> Response:
        picture = self._picture
        if not picture or request.query_params.get('after') == str(picture[0]):
            return Response(status_code=204)
        return Response(jpeg(picture[1]()), 200, {'X-Frame': str(picture[0])}, 'image/jpeg')

    async def _command(self, request: Request) -> Response:
        """The answer has the ids that cannot be this command's, or null if none will come."""
        text = (await json_body(request)).get('sentence')
        if not isinstance(text, str) or not text.isprintable() or not text.strip():
            raise CompgenError('A command is one line of text.')
        if len(text) > _MAX_COMMAND:
            raise CompgenError(f'A command has at most {_MAX_COMMAND} characters.')
        if obstacle := self._obstacle():
            raise CompgenError(obstacle)
        earlier = [each.id for each in self._commands] if self._answered_at < math.inf else None
        self._publish(text)
        return JSONResponse(earlier)
