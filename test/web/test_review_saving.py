"""What the review page saves and says, with reports of our own in place of its background work."""

import contextlib
import errno
from urllib.parse import urlsplit

import pytest
from block_bags import ORIGIN, write_bag
from browser_rig import chromium, expect, press, tab, table, write
from helpers import wait_until

from compgen_ros.core.action import Action
from compgen_ros.core.spans import Segment
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.job import Job
from compgen_ros.web.boundaries import Boundaries
from compgen_ros.web.project import Project
from compgen_ros.web.review import review_app
from compgen_ros.web.scanner import Progress
from compgen_ros.web.server import listen, serving
from compgen_ros.web.session import Session
from compgen_ros.web.trainer import Status


def span(number):
    return ORIGIN + 4 * number + 1, ORIGIN + 4 * number + 3


class Review:
    """A server with six actions, and a tab that lists them by time."""

    def __init__(self, sources, folder, rows):
        self.file = folder / 'labels.csv'
        self.put(*rows)
        self.session = Session(Project(Job((), folder / 'model'), sources, self.file, cache=folder))
        found = [Segment(*span(number), 0) for number in range(6)]
        self.session.on_scan(Progress(0, ORIGIN, 24.0, segments=found, done=True))
        self.server = contextlib.ExitStack()

    def serve(self, port=0):
        self.address = self.server.enter_context(serving(review_app(self.session), listen(port, 0)))

    def put(self, *rows):
        """Save the file as another program. A row is an action's number, and its other cells."""
        lines = [f'{span(number)[0]},{span(number)[1]},{cells}' for number, cells in rows]
        self.file.write_text('\n'.join(['start,end,sentence,who,outcome,source', *lines]), 'utf-8')

    def propose(self, *guesses):
        """Each is a sentence, an outcome and a confidence, for the actions in turn."""
        name = self.session.project.sources[0].name
        said = [
            Action(*span(number), sentence, outcome, 'model-labelled', sure, recording=name)
            for number, (sentence, outcome, sure) in enumerate(guesses)
        ]
        self.session.on_training({0: [(each, []) for each in said]})
        expect(self.page.locator('#rows')).to_contain_text(guesses[-1][0])

    def open(self, number):
        self.page.locator('.action').nth(number).click()

    def click(self, command):
        self.page.click(f'[data-command={command}]')

    def told(self, text):
        expect(self.page.locator('#banners')).to_contain_text(text)

    def saved(self, *columns):
        expect(self.page.locator('#saved')).to_contain_text('saved in')
        rows = sorted(table(self.file), key=lambda row: float(row['start']))
        return [' | '.join(row.get(name, '') for name in columns or ['sentence']) for row in rows]


@pytest.fixture(scope='module')
def shared(tmp_path_factory):
    bag = write_bag(tmp_path_factory.mktemp('saving') / 'bag', 6, ('/front',))
    with chromium() as browser:
        yield browser, open_sources([bag])


@pytest.fixture
def start(shared, tmp_path):
    with contextlib.ExitStack() as stack:

        def started(*rows):
            review = Review(shared[1], tmp_path, rows)
            stack.enter_context(review.server)
            review.serve()
            review.page = stack.enter_context(tab(shared[0], review.address))
            expect(review.page.locator('.action').first).to_be_visible()
            press(review.page, 'o')
            return review, review.page

        yield started


def test_what_is_saved_is_what_the_box_and_the_buttons_show(start):
    review, page = start()
    review.propose(*[('lifted', 'succeeded', 0.9)] * 3, *[('dropped', 'failed', 0.8)] * 3)
    review.open(0)
    write(page, 'put the pot upright', key='f')
    press(page, 't')
    page.keyboard.type('wiped')
    review.click('play')
    page.click('#timeline', position={'x': 5, 'y': 20})
    page.keyboard.type(' its top')  # the box has lost the focus, but has a draft
    review.open(5)
    expect(page.locator('.action').nth(1)).to_contain_text('draft')
    review.open(1)
    review.click('accept')
    page.fill('#sentence', 'poured')
    review.click('failed')
    expect(page.locator('[data-command=failed]')).to_have_attribute('aria-pressed', 'true')
    review.click('failed')
    press(page, 'Enter')
    write(page, 'dropped the cup')
    press(page, 'y', 'Enter')
    assert review.saved('sentence', 'outcome', 'source', 'confidence') == [
        'put the pot upright | failed |  | ',
        'wiped its top | succeeded |  | ',
        'poured | failed |  | ',
        'dropped | failed | accepted | 0.80',
        'dropped the cup | failed |  | ',
        'dropped | succeeded |  | ',
    ]


def test_the_selected_action_holds_still(start):
    review, page = start()
    review.open(0)
    review.propose(('read this', 'succeeded', 0.6))
    expect(page.locator('#sentence')).to_have_value('read this')
    cuts = [Segment(ORIGIN + 2, ORIGIN + 4, 0), Segment(*span(1), 0), Segment(*span(2), 0)]
    review.session.on_scan(Boundaries(segments={0: cuts}))
    review.propose(('a refit', 'failed', 0.7), ('second', 'succeeded', 0.7))
    expect(page.locator('[data-command=update]')).to_be_visible()
    press(page, 'Enter')
    assert review.saved('start', 'sentence', 'outcome') == [
        f'{ORIGIN + 1:.2f} | read this | succeeded'
    ]
    review.open(-2)
    review.propose(('x', 'failed', 0.7), ('newer', 'succeeded', 0.7), ('third', 'failed', 0.7))
    expect(page.locator('#sentence')).to_have_value('second')
    press(page, 'u')
    expect(page.locator('#sentence')).to_have_value('newer')


def test_a_draft_neither_overwrites_nor_loses_out_to_another_writer(start):
    review, page = start((1, 'kept,Ann'))
    review.open(0)
    press(page, 't')
    page.keyboard.type('mine')
    review.put((0, 'theirs'), (1, 'kept,Ann'))
    review.told('is now labelled “theirs”')
    press(page, 'Enter')
    review.told('once more')
    assert review.saved() == ['theirs', 'kept']
    review.put((0, ',,,deleted'), (1, 'kept,Ann'))
    review.told('is gone')
    page.keyboard.type(' is a sum')
    press(page, 'Enter', 'Enter')
    assert sorted(review.saved()) == ['', 'kept', 'mine is a sum']


def test_an_undo_outlasts_a_server_that_is_down_and_a_file_that_cannot_be_written(
    start, monkeypatch
):
    review, page = start()
    review.open(0)
    write(page, 'first')
    write(page, 'second')
    assert review.saved() == ['first', 'second']
    review.server.close()
    press(page, 'Control+z')
    review.told('Not undone')
    review.serve(urlsplit(review.address).port)
    expect(page.locator('#banners')).to_be_empty()
    press(page, 'Control+z')
    assert review.saved() == ['first']

    def full(_descriptor):
        raise OSError(errno.ENOSPC, 'No space left on device')

    with monkeypatch.context() as patch:
        patch.setattr('os.fsync', full)
        review.open(2)
        write(page, 'third')
        review.told(f'Not saved: “third”. Cannot write {review.file}: No space left')
        expect(page.locator('#rows')).not_to_contain_text('third')
        assert review.saved() == ['first']
    page.get_by_role('button', name='Try again').click()
    assert review.saved() == ['first', 'third']


def test_a_spreadsheet_and_every_edit_keep_labels_and_own_columns(start):
    review, page = start((0, 'right,Ann'), (1, 'later,Bo'))
    review.put((0, 'stale,Ann'))
    review.told('Put back 2 rows')
    review.put((0, 'stale,Ann'), (3, 'new,Cy'), (3.25, 'upon it'), (50, 'far off'))
    review.told('row 4: it starts before row 3 ends')
    review.told('row 5: it lies outside')
    page.get_by_role('button', name='Put back 2 rows').click()
    expect(page.locator('#rows')).to_contain_text('later')
    assert review.saved('sentence', 'who')[:3] == ['right | Ann', 'later | Bo', 'new | Cy']
    review.open(3)
    write(page, 'newer')
    review.open(0)
    press(page, 'm')
    assert review.saved('sentence', 'who')[:2] == ['right | Ann; Bo', 'newer | Cy']
    with page.expect_download() as download:
        press(page, 'x', 'Enter')
    assert table(download.value.path())[0]['who'] == 'Ann; Bo'
    press(page, 'Delete')
    assert review.saved('source', 'who')[0] == 'deleted | Ann; Bo'

    review.open(-2)
    page.evaluate(f"import('/static/store.js').then(({{ seek }}) => seek({span(5)[0] + 0.5}))")
    press(page, ']')
    assert review.saved('source').count('deleted') == 1
    expect(page.locator('.action').nth(-2)).to_contain_text('0:21.5no sentence')


def test_list_counts_batches_and_export_agree(start):
    review, page = start((0, 'fold the towel'), (1, 'fold the towel,,failed'), (2, 'nothing'))
    guesses = [('unfold it', 'unknown', 0.1), ('open the pen', 'succeeded', 0.9)]
    review.propose(*[('fold the towel', 'succeeded', 0.9)] * 4, *guesses)
    found = {'fold': 3, 'pen': 1, 'ope': 0, '“the towel”': 3, 'Fold the towel.': 3, '-fold': 3}
    for query, number in {**found, 'handled nothing': 1, '"open the pen"': 1, 'failed': 1}.items():
        page.fill('#words', query)
        expect(page.locator('.action')).to_have_count(number)
    press(page, 'Escape')
    expect(page.locator('.action')).to_have_count(6)
    press(page, '2')
    expect(page.locator('tbody tr')).to_have_count(4)
    cells = page.locator('tbody tr').first.locator('td')
    expect(cells).to_have_text(['fold the towel', '2', '50%3 to 97%', '1', '', ''])
    expect(page.locator('tbody tr').last.locator('td')).to_have_text(
        ['unfold it', '', '', '1', '', '1']
    )
    press(page, '1')
    review.open(3)
    press(page, 'Enter')
    with page.expect_download() as download:
        press(page, 'x', 'Enter')
    exported = [(row['source'], row['outcome']) for row in table(download.value.path())][3:]
    assert [source for source, _ in exported] == ['accepted', 'model-labelled', 'model-labelled']
    assert exported[1][1] == 'unknown'
    press(page, 'Shift+Enter')
    assert review.saved('sentence', 'source')[3:] == [
        'fold the towel | accepted',
        'open the pen | accepted',
    ]


def test_doubtful_labels_are_listed_worst_first_until_they_are_corrected(start):
    review, page = start((0, 'lifted'), (1, 'dropped'), (2, 'waved'))
    press(page, 'o')
    page.select_option('#kind', 'doubtful')
    wait_until(lambda: review.session.snapshot().audits == 1)
    doubts = [
        {'recording': 0, 'start': span(n)[0], 'text': text, 'outcome': 'succeeded', 'doubt': doubt}
        for n, text, doubt in ((0, 'lifted', 0.6), (2, 'waved', 0.9))
    ]
    doubts = [{**each, 'guess': 'dropped'} for each in doubts]
    review.session.on_training(Status(audit='Two are doubtful.', doubts=doubts))
    expect(page.locator('.action')).to_contain_text(['waved90% doubt', 'lifted60% doubt'])
    page.locator('#kind').blur()
    press(page, 'Enter')
    expect(page.locator('#about')).to_contain_text('the model says “dropped”')
    write(page, 'dropped')
    expect(page.locator('.action')).to_have_count(1)
    press(page, 'Enter')
    expect(page.locator('#sentence')).to_have_value('lifted')
    assert review.saved() == ['lifted', 'dropped', 'dropped']


def test_other_scripts_layouts_and_input_methods(start):
    review, page = start((0, '拿起3个杯子A'), (1, 'Took the robot\u2019s cup.'), (2, 'cup'))
    for old, new in (('杯子', '碗'), ('robot\u2019s', 'lab')):
        press(page, 'w')
        page.keyboard.insert_text(old)
        write(page, new, key='Tab')
    press(page, 'w')
    page.keyboard.type('cup')
    write(page, '.', key='Tab')
    expect(page.locator('#rename-count')).to_contain_text('leave 1 label empty')
    page.get_by_role('button', name='Cancel').click()

    review.open(3)
    devtools = page.context.new_cdp_session(page)

    def key(key, code, **more):
        devtools.send(
            'Input.dispatchKeyEvent', {'type': 'keyDown', 'key': key, 'code': code, **more}
        )

    key('\u0435', 'KeyT', text='\u0435')
    expect(page.locator('#sentence')).to_be_focused()
    devtools.send(
        'Input.imeSetComposition', {'text': 'tui', 'selectionStart': 3, 'selectionEnd': 3}
    )
    review.propose(*[('a guess', 'succeeded', 0.9)] * 6)
    for name in ('Enter', 'Escape'):  # they are the input method's
        key(name, name, windowsVirtualKeyCode=229)
    page.keyboard.insert_text('推')
    press(page, 'Enter')
    assert review.saved() == ['拿起3个碗A', 'Took the lab cup.', 'cup', '推']
    key('\u044f', 'KeyZ', modifiers=2)
    assert len(review.saved()) == 3


CUT_OFF = """() => [...document.querySelectorAll('#editor *, #tools > *, header button')]
    .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth
        || each.matches('textarea') && each.scrollHeight > each.clientHeight + 1
        || each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.outerHTML)"""


def test_a_long_sentence_and_each_models_score_are_shown_whole(start):
    review, page = start()
    review.propose(('take the cup from the left of the tray and ' * 6 + 'stop', 'unknown', 0.3))
    review.open(0)
    for width in (1280, 800):
        page.set_viewport_size({'width': width, 'height': 720})
        page.evaluate('new Promise(requestAnimationFrame)')
        assert page.evaluate(CUT_OFF) == []
    review.session.on_training(Status(given='shipped', proposer='given'))
    press(page, '3')
    expect(page.locator('#model-panel')).to_contain_text('shipped, which makes the proposals')
    ours, theirs = ({'hits': hits, 'total': 4, 'interval': (0, 1)} for hits in (1, 3))
    review.session.on_training(Status(score=ours, given='a', given_score=theirs, proposer='given'))
    expect(page.locator('#model-line')).to_contain_text('Given model: 3 of 4 right')
