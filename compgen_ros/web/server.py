"""Serves a page to the user who started it, and to no other user, site or machine."""

from __future__ import annotations

import contextlib
import hmac
import json
import os
import re
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import platformdirs
import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from compgen_ros.core.errors import CompgenError

MAX_BODY = 32 << 20
_STATIC = Path(__file__).with_name('static')
_OWN_HOST = re.compile(r'(127\.0\.0\.1|localhost|\[::1\])(:\d+)?')  # a tunnel may change the port
_HEADERS = {
    'Content-Security-Policy': "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    'Cross-Origin-Resource-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
    'Referrer-Policy': 'same-origin',
    'Cache-Control': 'no-store',
}


class ConflictError(CompgenError):
    """A request rests on a state that has changed since. Nothing was done."""


class _Guard:
    """Answers only who has this run's token, or the key that an earlier answer carried.

    The key lets an open tab go on after a restart on the same port. It is no cookie, since a
    browser would send that to every other port too.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._run = app, secrets.token_hex(6)
        self._key = hmac.new(_user_secret(), str(port).encode(), 'sha256').hexdigest()
        self.token = secrets.token_hex(16)
        self.ticket = secrets.token_hex(16)
        """Is exchanged for the token once. Any user can read a browser's command line."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        given = request.query_params.get('token', '')
        offered = [given, *request.headers.get('x-token', '').split()]
        known = any(_same(each, own) for each in offered for own in (self.token, self._key))

        async def send_guarded(message: Message) -> None:
            if message['type'] == 'http.response.start':
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if known:
                    headers.update({'X-Key': self._key, 'X-Run': self._run})
                elif scope['path'] == '/' and message['status'] == 200:
                    message['status'] = 403  # the empty page, which tries its key or says why not
            await send(message)

        answer = _refusal(scope)
        if not answer and _same(given, self.ticket):
            self.ticket, answer = secrets.token_hex(16), RedirectResponse(f'/?token={self.token}')
        elif not (answer or known or scope['path'] == '/' or scope['path'].startswith('/static/')):
            answer = failure('Open the address that the command printed, with its token.', 403)
        await (answer or self._app)(scope, receive, send_guarded)


def _same(given: str, own: str) -> bool:
    return hmac.compare_digest(given.encode(), own.encode())


def _user_secret() -> bytes:
    """Kept where only this user can read it. If it cannot be kept, it lasts for this run."""
    path, secret = platformdirs.user_state_path('compgen_ros') / 'page-secret', os.urandom(32)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as file:
            file.write(secret)
            os.link(file.name, path)  # fails if there is one already
    with contextlib.suppress(OSError):
        return path.read_bytes() or secret
    return secret


def _refusal(scope: Scope) -> Response | None:
    headers = Headers(scope=scope)
    host = headers.get('host', '')
    if not _OWN_HOST.fullmatch(host):
        return failure('Open this page as 127.0.0.1 or localhost, if need be through SSH.', 403)
    foreign = headers.get('sec-fetch-site', 'none') not in ('same-origin', 'none')
    followed_link = scope['path'] == '/' and headers.get('sec-fetch-mode') == 'navigate'
    own = f'http://{host}'
    if headers.get('origin', own) != own or (foreign and not followed_link):
        return failure('Requests from other sites are refused.', 403)
    if scope['method'] == 'POST':
        if not headers.get('content-type', '').startswith('application/json'):
            return failure('The request must be JSON.', 415)
        length = headers.get('content-length', '')
        if not length.isdecimal() or int(length) > MAX_BODY:
            return failure(f'A request must state its length, at most {MAX_BODY} bytes.', 413)
    return None


def failure(text: str, status: int) -> Response:
    """An answer whose text the page shows."""
    return JSONResponse({'error': text}, status)


def application(page: str, routes: Sequence[BaseRoute]) -> Starlette:
    """One of the pages in `static`, with its routes."""

    def expected(_request: Request, error: Exception) -> Response:
        return failure(str(error), 409 if isinstance(error, ConflictError) else 400)

    files = [
        Route('/', lambda _request: FileResponse(_STATIC / page)),
        Mount('/static', StaticFiles(directory=_STATIC, follow_symlink=True)),  # as colcon links
    ]
    handlers = dict.fromkeys((CompgenError, OSError, ValidationError), expected)
    return Starlette(routes=[*files, *routes], exception_handlers=handlers)


async def json_body(request: Request) -> dict[str, Any]:
    """The JSON object that a request carries."""
    try:
        return dict(json.loads(await request.body()))
    except (ValueError, TypeError, RecursionError) as error:
        raise CompgenError(f'The request is not a JSON object: {error}') from error


def shrink(rgb: np.ndarray, width: int) -> np.ndarray:
    """The picture, at most so wide."""
    if rgb.shape[1] <= width:
        return rgb
    size = width, max(1, round(rgb.shape[0] * width / rgb.shape[1]))
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def jpeg(rgb: np.ndarray) -> bytes:
    """A picture for a page."""
    bgr = cv2.cvtColor(shrink(rgb, 1280), cv2.COLOR_RGB2BGR)
    return cv2.imencode('.jpg', bgr, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def listen(port: int | None, usual: int) -> socket.socket:
    """Bind 127.0.0.1. With no port, take the usual one or else any that is free; 0 is any."""
    try:
        listener = socket.create_server(('127.0.0.1', usual if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return listen(0, usual)
        raise CompgenError(f'Cannot listen on port {port} ({error}). Choose another.') from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def serving(app: Starlette, listener: socket.socket, browser: bool = False) -> Iterator[str]:
    """Answer on a thread of its own, and give the address to open. Whoever has that may enter."""
    guard = _Guard(app, port := listener.getsockname()[1])
    config = uvicorn.Config(
        guard, log_config=None, log_level='warning', lifespan='off', ws='none', proxy_headers=False
    )
    server = uvicorn.Server(config)
    address = f'http://127.0.0.1:{port}/?token='
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    if browser:
        threading.Thread(
            target=webbrowser.open, args=(address + guard.ticket,), daemon=True
        ).start()
    try:
        yield address + guard.token
    finally:
        server.should_exit = True
        thread.join(5)
