"""The review page in Chromium, on a small bag whose pictures tell their time."""

import os
import shlex

import av
import numpy as np
import psutil
import pytest
from block_bags import ORIGIN, SENTENCES, write_bag
from browser_rig import Served, ask, chromium, expect, press, route, tab, table, write
from footage import write_dataset
from helpers import wait_until

from compgen_ros.api import Model, caption_bag
from compgen_ros.evaluation.video import write_h264

SHOWN_SECOND = """(camera) => {
    const pen = document.querySelectorAll('#cameras canvas')[camera].getContext('2d');
    return Math.round(pen.getImageData(4, 4, 1, 1).data[1] / 6);
}"""


@pytest.fixture(scope='module')
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope='module')
def blocks(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp('review') / 'blocks', 8)


@pytest.fixture
def labels(tmp_path):
    return tmp_path / 'labels.csv'


@pytest.fixture
def review(labels, tmp_path):
    """Starts the server. Unless it is to `learn`, it finds no `train` extra."""
    (blocked := tmp_path / 'blocked').mkdir()
    (blocked / 'huggingface_hub.py').write_text("raise ImportError(name='huggingface_hub')")
    path = os.pathsep.join(filter(None, [str(blocked), os.environ.get('PYTHONPATH')]))

    def start(*arguments, port=0, learn=False):
        options = '--labels', labels, '--port', port, '--cache', tmp_path / 'cache'
        environment = os.environ if learn else {**os.environ, 'PYTHONPATH': path}
        return Served('review', *arguments, *options, env=environment)

    return start


def saved(page, labels):
    """Start, end, sentence and outcome of each action in the file, once the page says so."""
    expect(page.locator('#saved')).to_contain_text('saved in')
    return sorted(
        (
            round(float(row['start']) - ORIGIN),
            round(float(row['end']) - ORIGIN),
            row['sentence'],
            row.get('outcome') == 'failed',
        )
        for row in table(labels)
        if row['source'] != 'deleted'
    )


def ready(page, actions):
    expect(page.locator('#counts')).to_contain_text(f'{actions} actions')
    expect(page.locator('#reading')).not_to_contain_text('Reading')


def point(page, seconds, lane=45):
    """Where a time is on the timeline, by default in the lane of the actions."""
    timeline = page.locator('#timeline')
    box = timeline.bounding_box()
    start, end = (float(timeline.get_attribute(f'data-{edge}')) for edge in ('start', 'end'))
    return box['x'] + (ORIGIN + seconds - start) / (end - start) * box['width'], box['y'] + lane


def scrub(page, seconds):
    page.mouse.click(*point(page, seconds, lane=20))


def drag(page, start, end):
    page.mouse.move(*point(page, start))
    page.mouse.down()
    page.mouse.move(*point(page, end), steps=3)
    page.mouse.up()


def test_seeing_editing_and_finding(browser, review, blocks, labels, tmp_path):
    before = {file: file.read_bytes() for file in blocks.iterdir()}
    with review(blocks) as server, tab(browser, server.address) as page:
        ready(page, 8)
        scrub(page, 17.5)
        expect(page.locator('#time')).to_contain_text('0:17.')
        wait_until(lambda: [page.evaluate(SHOWN_SECOND, camera) for camera in (0, 1)] == [17, 17])
        press(page, 'Space')
        wait_until(lambda: page.evaluate(SHOWN_SECOND, 1) > 17)
        joints = np.frombuffer(ask(route(server.address, 'api/recordings/0/joints'))[1], np.uint8)
        assert joints.reshape(2, -1)[:, 40].tolist() == [255, 0]  # at 4 s, it has only slid

        press(page, 'Enter')
        write(page, 'Slid the RED block.')
        write(page, '=<img src=x>', key='f')
        press(page, 't', 's', 'Space', 'r', 'Tab', 'Enter', 'i')
        first = [(1, 3, 'Slid the RED block.', False), (5, 7, "'=<img src=x>", True)]
        typed = [*first, (9, 11, SENTENCES[0], False), (13, 15, 'nothing', False)]
        assert saved(page, labels) == typed
        expect(page.locator('#rows')).to_contain_text('=<img src=x>')
        expect(page.locator('#model-line')).to_contain_text("pip install '.[train]'")

        drag(page, 11, 12)
        scrub(page, 10)
        press(page, 's')
        assert saved(page, labels)[2:4] == [(9, 10, SENTENCES[0], False), (10, 12, '', False)]
        press(page, 'm')
        assert saved(page, labels)[3:] == [(10, 15, 'nothing', False)]
        press(page, 'Delete')
        scrub(page, 14)
        press(page, 'a')
        scrub(page, 16)
        press(page, ']')
        drag(page, 15, 14)
        assert (edited := saved(page, labels))[3:] == [(13, 15, '', False)]
        press(page, *['Control+z'] * 7)
        assert saved(page, labels) == typed
        press(page, *['Control+Shift+z'] * 7)
        assert saved(page, labels) == edited

        press(page, 'w')
        page.keyboard.type('red')
        write(page, 'dark red', key='Tab')
        assert [row[2] for row in saved(page, labels)][:3:2] == [
            'Slid the dark red block.',
            'slid the dark red block',
        ]
        page.mouse.click(*point(page, 2))
        press(page, 'f', '2')
        expect(page.locator('tbody tr').first).to_contain_text('slid the dark red block250%')
        write(page, 'dark', key='/')
        page.select_option('#outcome', 'failed')
        page.locator('#outcome').blur()
        expect(page.locator('#counts')).to_contain_text('1 of 8 actions')
        with page.expect_download() as download:
            press(page, 'x', 'Enter')
        assert [row['outcome'] for row in table(download.value.path())] == ['failed']
        with page.expect_download() as download:
            press(page, 'c')
        with av.open(download.value.path()) as clip:
            corners = [frame.to_ndarray(format='rgb24')[4, 4, 1] for frame in clip.decode(video=0)]
        assert (round(corners[5] / 6), round(corners[-5] / 6)) == (1, 2)

        for path in ('recordings/1/frame?camera=0&time=1', 'recordings/0/frame?camera=0&time=nan'):
            assert ask(route(server.address, f'api/{path}'))[0] == 400
    assert {file: file.read_bytes() for file in blocks.iterdir()} == before


def test_a_kill_a_second_tab_and_a_spreadsheet_lose_nothing(browser, review, blocks, labels):
    labels.write_text(f'start,end,sentence,source,who\n{ORIGIN + 5},{ORIGIN + 7},old,,Ann\n')
    with review(blocks) as server, tab(browser, server.address) as page:
        ready(page, 8)
        page.get_by_role('button', name='Copy 1 label').click()
        expect(page.locator('#rows')).to_contain_text('its own')
        press(page, 'Enter', 'Delete')
        page.mouse.click(*point(page, 6))
        write(page, 'new')
        expected = [(1, 3, 'its own', False), (5, 7, 'new', False)]
        assert saved(page, labels) == expected
        workers = psutil.Process(server.pid).children()
        server.kill()
        server.wait()
        wait_until(lambda: not any(w.is_running() and w.status() != 'zombie' for w in workers))
        write(page, 'never saved')
        expect(page.locator('#banners')).to_contain_text('Not saved')
        expect(page.locator('#rows')).not_to_contain_text('never saved')

        with review(blocks, port=server.port) as again, tab(browser, again.address) as other:
            ready(other, 7)
            expect(page.locator('#banners')).not_to_contain_text('until it is back')
            assert saved(other, labels) == expected
            assert table(labels)[0]['who'] == 'Ann'
            known = ask(route(again.address, 'api/state'))[1]
            other.route(
                '**/api/state*', lambda asked: asked.fulfill(response=asked.fetch(), body=known)
            )  # it lags
            write(page, 'from the first tab')
            assert saved(page, labels)[1][2] == 'from the first tab'
            other.mouse.click(*point(other, 6))
            write(other, 'from the second tab')
            expect(other.locator('#banners')).to_contain_text('changed in another tab')
            expected = saved(page, labels)
            assert expected[1][2] == 'from the first tab'

            labels.write_text('start,end,sentence\nsoon,later,broken\n')
            expect(page.locator('#banners')).to_contain_text('row 2')
            write(page, 'refused')
            expect(page.locator('#banners')).to_contain_text('is left as it is')
            assert 'broken' in labels.read_text()
            labels.write_text(f'start,end,sentence,source\n{ORIGIN + 13},{ORIGIN + 15},sheet,\n')
            page.get_by_role('button', name='Put back 2 rows').click()
            expect(page.locator('#saved')).to_contain_text('3 labels')
            assert saved(page, labels) == [*expected, (13, 15, 'sheet', False)]


def test_a_few_labels_teach_a_model_that_proposes_the_rest(browser, review, blocks, labels):
    pytest.importorskip('onnx')
    guess = f'{ORIGIN + 29},{ORIGIN + 31},a stray guess,model-labelled'
    labels.write_text(f'start,end,sentence,source\n{guess}\n')
    with (
        review(blocks, '--camera', 'front', learn=True) as server,
        tab(browser, server.address) as page,
    ):
        ready(page, 8)
        press(page, 'o', 'Enter')
        for number in range(4):
            write(page, SENTENCES[number % 2])
        expect(page.locator('#model-line')).to_contain_text('of 4 right. Up to date.')
        proposed = page.locator('[data-kind=proposal]')
        expect(proposed).to_contain_text([*SENTENCES, *SENTENCES])
        expect(page.locator('#looked canvas')).to_have_count(2)
        assert len(saved(page, labels)) == 5

        press(page, 'o')
        sure = [int(text[:-1]) for text in proposed.locator('.figure').all_inner_texts()]
        assert sure == sorted(sure)
        press(page, 'Enter')
        expect(page.locator('#model-line')).to_contain_text('of 5 right. Up to date.')
        press(page, '3')
        expect(page.locator('#model-panel')).to_contain_text('need more examples')
        command = shlex.split(page.locator('#model-panel code').inner_text())
        press(page, 'Shift+Enter')
        assert [row[2] for row in saved(page, labels)] == [*SENTENCES] * 4
        expect(page.locator('#model-line')).to_contain_text('Every action has a label')
    arguments = dict(word.split(':=') for word in command if ':=' in word)
    model = Model(arguments['model'])
    assert not model.config.vocabulary.allows('a stray guess')
    fresh = write_bag(labels.with_name('fresh'), 2, (arguments['image_topic'],))
    assert tuple(caption.sentence for caption in caption_bag(fresh, model)) == SENTENCES


def test_a_folder_of_videos_with_a_broken_one(browser, review, labels, tmp_path):
    (folder := tmp_path / 'videos').mkdir()
    for name in ('<i>a.mp4', 'b.mp4'):
        frames = [np.full((48, 64, 3), 6 * (i // 10), np.uint8) for i in range(30)]
        write_h264(folder / name, frames, (64, 48), 10)
    (folder / 'c.mp4').write_bytes(b'no video')
    with review(folder) as server, tab(browser, server.address) as page:
        ready(page, 2)
        expect(page.locator('#banners')).to_contain_text('c.mp4')
        press(page, 'Enter')
        expect(page.locator('#recording option:checked')).to_have_text('<i>a.mp4')
        write(page, 'waved')
        expect(page.locator('#recording option:checked')).to_have_text('b.mp4')
        wait_until(lambda: page.evaluate(SHOWN_SECOND, 0) == 2)
        expect(page.locator('#saved')).to_contain_text('1 label saved')
    [row] = table(labels)
    assert (row['file'], row['start'], row['sentence']) == ('./videos/<i>a.mp4', '', 'waved')


def test_the_lerobot_export_is_the_copy_that_annotate_writes(
    browser, review, labels, cli, tmp_path
):
    def contents(name):
        files = (file for file in (tmp_path / name).rglob('*') if file.is_file())
        return {file.relative_to(tmp_path / name): file.read_bytes() for file in files}

    dataset = write_dataset(tmp_path / 'arm', 'v2.1')
    with review(dataset) as server, tab(browser, server.address) as page:
        ready(page, 2)
        press(page, 'Enter')
        write(page, 'Waved twice.')
        write(page, 'nodded', key='f')
        expect(page.locator('#saved')).to_contain_text('2 labels saved')
        press(page, 'x')
        page.click('#export-lerobot')
        expect(page.locator('#banners')).to_contain_text(f'Wrote {tmp_path}/arm-annotated.')
    cli('annotate', dataset, '--labels', labels, '--out', tmp_path / 'by-command')
    assert contents('arm-annotated') == contents('by-command')
    assert any(b'Waved twice.' in data for data in contents('arm-annotated').values())


def test_a_given_model_that_cannot_read_videos_says_so(browser, review, tmp_path):
    frames = [np.full((48, 64, 3), 6 * (i // 10), np.uint8) for i in range(30)]
    write_h264(video := tmp_path / 'a.mp4', frames, (64, 48), 10)
    with review(video, '--model', 'shipped') as server, tab(browser, server.address) as page:
        expect(page.locator('#rows')).to_contain_text('not recognised')
        press(page, 'Enter', '3')
        expect(page.locator('#about')).to_contain_text('joint')
        expect(page.locator('#model-panel')).to_contain_text('The given model, tabletop, which')
        expect(page.locator('#model-line')).not_to_contain_text('Every action has a label')
