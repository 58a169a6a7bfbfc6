"""Real Chromium, and the commands that serve our pages as processes."""

import contextlib
import csv
import json
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest

playwright = pytest.importorskip('playwright.sync_api')
expect = playwright.expect
PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which('chromium')):
        pytest.skip('chromium is not installed')
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=['--no-proxy-server'])


@contextlib.contextmanager
def tab(browser, address):
    """A page that must raise no error, and ask no other server for anything."""
    with browser.new_context(viewport={'width': 1280, 'height': 720}) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.on('pageerror', faults.append)
        own = (root := address.partition('?')[0]), f'blob:{root}'
        page.on('request', lambda request: request.url.startswith(own) or faults.append(request))
        page.goto(address)
        yield page
        assert not faults


class Served(subprocess.Popen):
    """A verb whose first line of output is an address."""

    def __init__(self, *arguments, **options):
        command = [sys.executable, '-m', 'compgen_ros', *map(str, arguments), '--no-browser']
        super().__init__(command, stdout=subprocess.PIPE, text=True, **options)
        self.address = self.stdout.readline().strip()
        assert self.address.startswith('http://127.0.0.1:')
        self.port = urlsplit(self.address).port

    def __exit__(self, *error):
        self.terminate()
        super().__exit__(*error)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def write(page, sentence, key='t'):
    press(page, key)
    page.keyboard.type(sentence)
    press(page, 'Enter')


def table(path):
    with path.open(encoding='utf-8-sig', newline='') as file:
        return list(csv.DictReader(file))


def route(address, path):
    """The address of one of a page's routes, with the token."""
    root, _, token = address.partition('?')
    return f'{root}{path}{"&" if "?" in path else "?"}{token}'


def ask(address, body=None, **headers):
    """The status and the bytes of an answer."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {'Content-Type': 'application/json'} | {
        name.replace('_', '-').title(): value for name, value in headers.items()
    }
    try:
        with _direct.open(urllib.request.Request(address, data, headers)) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, refusal.read()
