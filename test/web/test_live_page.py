"""The live page in Chromium, with real nodes over DDS."""

import json
import signal

import numpy as np
import psutil
import pytest
from browser_rig import Served, ask, chromium, expect, route, tab

from compgen_ros.core.action import FAILED, MODEL_LABELLED, UNKNOWN, Action
from compgen_ros.sim.commands import DONE, Command, as_sentence
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import action_info
from compgen_ros.web.live import Live
from compgen_ros.web.server import listen, serving

MIDDLE_PIXEL = """() => {
    const canvas = document.querySelector('.camera canvas');
    const pen = canvas.getContext('2d');
    return [...pen.getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data];
}"""
NOTE_RED_BANNERS = """() => {
    window.red = [];
    const note = () => red.push(...[...document.querySelectorAll('.error')].map(e => e.innerText));
    new MutationObserver(note).observe(document.body, { subtree: true, childList: true });
    note();
}"""


@pytest.fixture(scope='module')
def browser():
    with chromium() as running:
        yield running


def caption(description='lifted the cup', outcome='succeeded', confidence=0.91):
    return Action(1, 3, description, outcome, MODEL_LABELLED, confidence)


def test_watch_tells_the_state_of_the_captioner_and_of_its_own_server(ros, browser, free_port):
    command = 'watch', '--port', free_port, '--namespace', ros.namespace, '--camera', 'eye'
    with Served(*command) as watch, tab(browser, watch.address) as page:
        banners, health = page.locator('#banners'), page.locator('#health')
        rows = page.locator('#captions li')
        expect(page.locator('#command')).to_be_disabled()
        captioner = ros.start('captioner', '-r', '__node:=renamed', enabled=False)
        expect(health).to_have_text('captioning is off')
        assert ros.set('renamed', enabled=True).successful
        expect(banners).to_contain_text('No publisher on')
        captioner.send_signal(signal.SIGSTOP)
        expect(banners).to_contain_text('The captioner has been silent since')
        expect(health).to_have_text('not captioning')
        captioner.send_signal(signal.SIGCONT)
        expect(rows.first).to_contain_text('The captioner was not heard for')
        expect(banners).not_to_contain_text('silent since')
        captioner.stop()

        camera = ros.publisher('eye', messages.IMAGE)
        red = messages.image(1, np.full((48, 64, 3), (250, 0, 0), np.uint8))
        ros.until(lambda: camera.publish(red) or page.evaluate(MIDDLE_PIXEL)[0] > 240)

        def say(action, number):
            ros.say('caption_info', action_info(action, id=number), messages.DIAGNOSTICS)

        ros.say('caption_partial', messages.string('<b>lifted</b> the cup'))
        expect(page.locator('#partial')).to_have_text('Attempting: <b>lifted</b> the cup …')
        say(caption('<b>lifted</b> the cup'), 1)
        expect(page.locator('#partial')).to_be_empty()
        say(caption('broken', confidence=float('nan')), 2)
        say(caption('opened the door', FAILED, 0.5), 3)
        listed = ['opened the doorfailed50%', '1 caption did not', '<b>lifted</b> the cupsucceeded']
        expect(rows).to_contain_text(listed)

        watch.send_signal(signal.SIGSTOP)
        expect(health).to_have_text('disconnected')
        expect(page.locator('.camera p')).to_have_text('There is no connection.')
        watch.kill()
        watch.wait()
        publisher = ros.publisher('caption_info', messages.DIAGNOSTICS)
        with Served(*command) as again:
            expect(page.locator('#captions')).to_contain_text('It has restarted.')
            info = action_info(caption('waved', UNKNOWN, 0.2))
            ros.until(
                lambda: publisher.publish(info) or 'perhaps: waved' in rows.first.inner_text()
            )
            expect(rows).to_contain_text(['waved', 'No contact with the server', *listed])
            expect(page.locator('#totals')).to_contain_text('1 failed')
            again.terminate()
            assert again.wait() == 0
            expect(health).to_have_text('finished')


def test_a_long_list_counts_all_holds_still_and_shows_whole_sentences(browser):
    live = Live(print)
    for _ in range(40):
        live.add_caption(caption(outcome=FAILED), unsure=False)
    for _ in range(500):
        live.add_caption(caption('picked up the yellow banana from the upper shelf'), unsure=False)
    with serving(live.app(), listen(0, 0)) as address, tab(browser, address) as page:
        page.set_viewport_size({'width': 960, 'height': 600})
        expect(page.locator('#totals')).to_have_text('540 motions, 40 failed')
        sentence = page.locator('#captions .sentence').nth(100).element_handle()
        assert sentence.evaluate('e => e.scrollWidth <= e.clientWidth && e.clientWidth > 250')
        sentence.scroll_into_view_if_needed()
        before = sentence.bounding_box()
        live.add_caption(caption(), unsure=False)
        expect(page.locator('#totals')).to_contain_text('541 motions')
        assert sentence.bounding_box() == pytest.approx(before, abs=1)


def test_the_demo_tells_what_becomes_of_commands_and_outlives_a_node(browser):
    pytest.importorskip('rclpy')
    options = '--web', '--web-port', 0, '--seed', 1, '--speed', 2, '--visible', 1
    with Served('demo', *options) as demo, tab(browser, demo.address) as page:
        page.evaluate(NOTE_RED_BANNERS)
        box, answers = page.locator('#command'), page.locator('#answers li')
        expect(page.locator('#captions .caption').first).to_be_visible()
        assert page.evaluate('red') == []
        box.fill('juggle the plates')
        box.press('Enter')
        expect(answers.first).to_contain_text('refused')
        expect(box).to_have_value('juggle the plates')
        with tab(browser, demo.address) as other:
            expect(other.locator('#command')).to_be_enabled()
            expect(other.locator('#answers li')).to_have_count(0)
        box.fill('')
        box.press_sequentially('pu le yel ban')
        box.press('Tab')
        expect(box).to_have_value('pushed left yellow banana')
        box.fill('Push the yellow banana left')  # held out, so the arm never chooses it by itself
        page.locator('#send').dblclick()
        expect(answers).to_have_count(2)
        expect(answers.first).to_have_text('donePush the yellow banana left')
        expect(box).to_have_value('')
        assert next(
            line for line in demo.stdout if line[3:].startswith('pushed left yellow banana')
        )
        assert page.evaluate(MIDDLE_PIXEL)[3] == 255

        nodes = psutil.Process(demo.pid).children()
        [simulator] = [node for node in nodes if 'sim_bridge' in ' '.join(node.cmdline())]
        simulator.suspend()
        box.fill('pick up blue star')
        box.press('Enter')
        expect(answers.first).to_contain_text('lost')
        expect(box).to_be_disabled()
        simulator.kill()
        expect(page.locator('#banners')).to_contain_text('The sim_bridge node has ended')
        demo.send_signal(signal.SIGINT)
        assert demo.wait() == 2
        expect(page.locator('#banners')).to_contain_text('The run is over')
        expect(page.locator('#banners')).not_to_contain_text('server')


def test_like_commands_are_told_apart_and_one_that_the_simulator_forgets_is_lost(
    browser, monkeypatch
):
    monkeypatch.setattr('compgen_ros.web.live.SILENCE', 600)
    live = Live((sent := []).append)
    live.set_subscribed(True)
    listed = [Command('wave', DONE)]
    with serving(live.app(), listen(0, 0)) as address, tab(browser, address) as page:
        states = page.locator('#answers .badge')

        def send(text, *expected):
            page.fill('#command', text)
            page.press('#command', 'Enter')
            expect(states).to_have_text(expected)

        def answer(*more):
            listed.extend(more)
            live.take_commands(listed)

        page.clock.set_fixed_time(0)
        send('nod', 'published')
        answer()
        send('wave', 'sent', 'published')  # the record that was there before is not its own
        page.clock.set_fixed_time(60)
        expect(states).to_have_text(['lost', 'published'])
        send('wave', 'sent', 'lost', 'published')
        answer(Command('wave'))
        expect(states).to_have_text(['waiting', 'lost', 'published'])
        answer(Command('wave', DONE))
        expect(states).to_have_text(['waiting', 'done', 'published'])
        del listed[1]
        answer()
        expect(states).to_have_text(['lost', 'done', 'published'])
    assert sent == ['nod', 'wave', 'wave']


@pytest.mark.parametrize(
    ('order', 'sentence'),
    [
        ('pick up blue star', 'picked up blue star'),
        ('Please, put the red cup down.', 'put down red cup'),
        ('push the white ring to the right!', 'pushed right white ring'),
    ],
)
def test_the_simulator_takes_orders_as_people_give_them(order, sentence):
    assert as_sentence(order) == sentence


@pytest.mark.parametrize(
    'body',
    [b'{', b'3', {}, *({'sentence': s} for s in (3, 'a\0', 'a' * 201))],
)
def test_a_bad_command_is_refused_with_a_reason(body):
    live = Live((sent := []).append)
    live.set_subscribed(True)
    with serving(live.app(), listen(0, 0)) as address:
        status, answer = ask(route(address, 'api/command'), body)
    assert (status, sent) == (400, [])
    assert json.loads(answer)['error']
