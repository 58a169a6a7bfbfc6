"""The live page in Chromium, with real nodes over DDS, and the guard that both pages share."""

import json
import re
import socket

import numpy as np
import pytest
from browser_rig import Served, ask, chromium, expect, tab

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources import messages
from compgen_ros.web.live import Live
from compgen_ros.web.server import listen, serving

MIDDLE_PIXEL = """() => {
    const canvas = document.querySelector('.camera canvas');
    const pen = canvas.getContext('2d');
    return [...pen.getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data];
}"""


@pytest.fixture(scope='module')
def browser():
    with chromium() as running:
        yield running


def test_watch_shows_the_camera_the_outcomes_and_why_no_caption_comes(ros, browser):
    with (
        Served('watch', '--port', 0, '--namespace', ros.namespace, '--camera', 'eye') as watch,
        tab(browser, watch.address) as page,
    ):
        expect(page.locator('#banners')).to_contain_text('No captioner is running')
        expect(page.locator('#command')).to_be_disabled()
        captioner = ros.start('captioner')
        expect(page.locator('#banners')).to_contain_text('No publisher on')
        expect(page.locator('#banners')).not_to_contain_text('No captioner is running')
        captioner.stop()

        camera = ros.publisher('eye', messages.IMAGE)
        red = messages.image(1, np.full((48, 64, 3), (250, 0, 0), np.uint8))
        ros.until(lambda: camera.publish(red) or page.evaluate(MIDDLE_PIXEL)[0] > 240)

        def caption(sentence, **values):
            values = {'start': 1, 'end': 3, 'confidence': 0.91, **values}
            info = messages.diagnostics(3, [('caption', messages.OK, sentence, values)])
            ros.say('caption_info', info, messages.DIAGNOSTICS)

        caption('<b>lifted</b> the cup')  # with the keys of the first release only
        caption('broken', confidence='nan')
        caption('nothing', outcome='failed', attempted='opened the door', confidence=0.5)
        rows = page.locator('#captions li')
        expect(rows).to_have_count(2)
        expect(rows).to_contain_text(
            ['opened the doorfailed50%', '<b>lifted</b> the cupsucceeded91%']
        )
        watch.terminate()
        assert watch.wait() == 0
        expect(page.locator('#health')).to_have_text('disconnected')


def test_the_demo_takes_a_command_from_the_page_and_tells_a_refusal(browser):
    pytest.importorskip('rclpy')
    options = '--web', '--web-port', 0, '--episodes', 50, '--seed', 1, '--speed', 3, '--visible', 1
    with Served('demo', *options) as demo, tab(browser, demo.address) as page:
        command = page.locator('#command')
        command.fill('juggled the plates')
        command.press('Enter')
        expect(page.locator('#answer')).to_contain_text('Refusing the command')
        sentence = 'pushed left yellow banana'  # held out, so the arm never chooses it by itself
        command.press_sequentially('pu le yel ban')
        command.press('Tab')
        expect(command).to_have_value(sentence)
        command.press('Enter')
        # The scene depends on when the command comes, and the model errs in a few scenes.
        verdict = next(line for line in demo.stdout if line[3:].startswith(sentence))
        _truth, caption = re.findall(r'pushed left \w+ \w+', verdict)
        expect(page.locator('#captions')).to_contain_text(caption)
        assert page.evaluate(MIDDLE_PIXEL)[3] == 255


@pytest.fixture
def served():
    sent = []
    with serving(Live(sent.append, takes_commands=True).app(), listen(0, 0)) as address:
        yield address, sent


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
def test_only_the_page_itself_is_answered(served, headers, status):
    address, sent = served
    assert ask(f'{address}api/command', {'sentence': 'wave'}, **headers)[0] == status
    assert sent == ['wave'] * (status == 200)


@pytest.mark.parametrize('body', [b'{', b'3', {}, {'sentence': 'a\0'}, {'sentence': 'a' * 201}])
def test_a_bad_command_is_refused_with_a_reason(served, body):
    address, sent = served
    status, answer = ask(f'{address}api/command', body)
    assert (status, sent) == (400, [])
    assert json.loads(answer)['error']


def test_only_the_static_folder_is_served(served):
    assert ask(f'{served[0]}static/base.css')[0] == 200
    assert ask(f'{served[0]}static/%2e%2e/server.py')[0] == 404


def test_a_taken_port_is_refused_only_if_it_was_asked_for():
    with socket.create_server(('127.0.0.1', 0)) as taken:
        port = taken.getsockname()[1]
        with listen(None, port) as other:
            assert other.getsockname()[0] == '127.0.0.1'
        with pytest.raises(CompgenError, match=f'Cannot listen on port {port}'):
            listen(port, 0)
