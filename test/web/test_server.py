"""Who is answered, and what an open tab knows of its server."""

import json
import queue
import socket
import threading
from urllib.parse import urlsplit

import pytest
from browser_rig import ask, chromium, route
from starlette.responses import JSONResponse
from starlette.routing import Route

from compgen_ros.core.errors import CompgenError
from compgen_ros.web.server import application, listen, serving


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_STATE_HOME', str(tmp_path))
    return tmp_path / 'compgen_ros'


def serve(port=0, answer=lambda: 'private', browser=False):
    routes = [Route('/api/x', lambda _request: JSONResponse(answer()), methods=['GET', 'POST'])]
    return serving(application('icon.svg', routes), listen(port, 0), browser)


@pytest.fixture(scope='module')
def address():
    with serve() as served:
        yield served


@pytest.mark.parametrize(
    ('headers', 'status'),
    [
        ({}, 200),
        ({'host': 'localhost:9', 'origin': 'http://localhost:9'}, 200),  # through an SSH tunnel
        ({'host': 'other.example'}, 403),
        ({'host': 'localhost.other.example'}, 403),
        ({'origin': 'http://other.example'}, 403),
        ({'origin': 'http://127.0.0.1:9'}, 403),
        ({'origin': 'null'}, 403),
        ({'sec_fetch_site': 'cross-site'}, 403),
        ({'content_type': 'text/plain'}, 415),
    ],
)
def test_only_the_page_itself_is_answered(address, headers, status):
    assert ask(route(address, 'api/x'), {}, **headers)[0] == status


def test_nothing_is_told_without_this_servers_token(address, state):
    root = address.partition('?')[0]
    with serve() as other:
        wrong = ('', '?token=', '?token=%C3%A9', f'?{urlsplit(other).query}')
        assert {ask(f'{root}{path}{query}')[0] for path in ('', 'api/x') for query in wrong} == {
            403
        }
    assert ask(address)[0] == 200
    assert [file.stat().st_mode & 0o777 for file in state.iterdir()] == [0o600]


def test_the_browsers_command_line_opens_the_page_only_once(monkeypatch):
    monkeypatch.setattr('webbrowser.open', (opened := queue.SimpleQueue()).put)
    with serve(browser=True):
        link = opened.get(timeout=60)
        assert [ask(link)[0], ask(link)[0]] == [200, 403]


def test_only_the_static_folder_is_served(address):
    assert ask(route(address, 'static/base.css'))[0] == 200
    assert ask(route(address, 'static/%2e%2e/server.py'))[0] == 404


def test_a_taken_port_is_refused_only_if_it_was_asked_for():
    with socket.create_server(('127.0.0.1', 0)) as taken:
        port = taken.getsockname()[1]
        with listen(None, port) as other:
            assert other.getsockname()[0] == '127.0.0.1'
        with pytest.raises(CompgenError, match=f'Cannot listen on port {port}'):
            listen(port, 0)


LISTEN = """async () => {
    Object.assign(window, await import('/static/api.js'), { seen: [] });
    onConnection(({ restarted }) => seen.push(restarted ? 'restarted' : connection.state));
}"""
ASK = "request('api/x').then((answer) => answer.text(), () => connection.state)"


def test_a_tab_follows_its_server_through_a_pause_and_a_restart():
    (awake := threading.Event()).set()
    with chromium() as browser:
        page = browser.new_page()
        with serve(answer=awake.wait) as first:
            page.goto(first.partition('?')[0])
            page.evaluate(LISTEN)
            assert page.evaluate(ASK) == 'refused'
            page.goto(first)
            page.evaluate(LISTEN)
            page.evaluate(ASK)
            awake.clear()
            page.evaluate("void request('api/x')")
            page.evaluate('new Promise(onConnection)')
            awake.set()
            page.evaluate(ASK)
        assert page.evaluate(ASK) == 'down'
        with serve(urlsplit(first).port):
            assert ask(route(first, 'api/x'))[0] == 403
            assert json.loads(page.evaluate(ASK)) == 'private'
            assert page.evaluate('seen')[-4:] == ['slow', 'up', 'down', 'restarted']
