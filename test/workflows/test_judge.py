"""Judging attempts against their instructions, and the rates that follow."""

import csv
import re

import pytest
from helpers import open_bags, rewrite

from compgen_ros import api
from compgen_ros.sources import messages
from compgen_ros.sources.rosbag import storage
from compgen_ros.sources.rosbag.writer import BagWriter

OTHER = 'pushed left red apple'


@pytest.fixture(scope='module')
def model():
    return api.Model()


@pytest.fixture(scope='module')
def two(bag, tmp_path_factory):
    """A bag of two actions that succeed."""
    return rewrite(bag, tmp_path_factory.mktemp('judged') / 'bag', end=10)


@pytest.fixture(scope='module')
def done(two, model):
    return list(api.caption_bag(two, model))


def write(path, *rows):
    with path.open('w', newline='') as file:
        csv.writer(file).writerows(rows)
    return path


def test_without_checks_the_rate_is_called_the_models_count(cli, two, done):
    *lines, last = cli('judge', two, '--instruction', done[0].guess.title(), '--json').json
    assert [(n['instruction'], n['outcome'], n['guess']) for n in lines] == [
        (done[0].guess, 'succeeded', done[0].guess),
        (done[0].guess, 'failed', done[1].guess),
    ]
    assert lines[0]['success_probability'] > 0.5 > lines[1]['success_probability']
    [group] = last['groups']
    assert [group[key] for key in ('attempts', 'checked', 'rate', 'low', 'high')] == [
        *(2, 0, 0.5, None, None)
    ]
    out = ' '.join(cli('judge', two).out.split())
    assert "100% none: the model's count" in out and "against the model's own guess" in out
    assert f'bag at {done[1].start:.1f} s' in out


def test_the_suggested_sample_comes_back_as_checks(two, done, model, tmp_path):
    told = write(
        tmp_path / 'told.csv',
        ('file', 'start', 'end', 'instruction', 'Check Point'),
        (two, done[0].start, done[0].end, OTHER, '10000'),
        (two, done[1].start, done[1].end, done[1].guess, '2000'),
    )
    options = {'model': model, 'instructions': told, 'by': 'check_point'}
    before = api.judge(two, labels_out=(checks := tmp_path / 'checks.csv'), **options)
    assert [(g['group'], g['rate']) for g in before['groups']] == [('2000', 1), ('10000', 0)]
    with pytest.raises(api.CompgenError, match='unknown'):
        api.judge(two, labels=checks, **options)
    checks.write_bytes(checks.read_bytes().replace(b'unknown', b'failed', 1))
    after = api.judge(two, labels=checks, **options)
    corrected, unchecked = after['groups']
    assert (corrected['checked'], corrected['rate'], corrected['low']) == (1, 0, 0)
    assert 0.5 < corrected['high'] < 1 and unchecked['high'] is None
    assert [(a['check'], a['suggested']) for a in after['attempts']] == [
        (None, True),
        (False, False),
    ]


def test_checks_that_are_not_about_the_instructed_attempt(two, done, model, tmp_path):
    header, times = ('bag', 'start', 'end', 'sentence'), [(a.start, a.end) for a in done]
    rows = (two, *times[0], done[0].guess), (two, *times[1], 'nothing'), (two, 9, 9.5, OTHER)
    labels = write(tmp_path / 'labels.csv', header, *rows)
    result = api.judge(two, model=model, instruction=OTHER, labels=labels)
    # It did something else; it was no attempt; it was one that the model did not detect.
    assert [(a['outcome'], a['check']) for a in result['attempts']] == [
        ('failed', False),
        ('unknown', True),
    ]
    whole = write(tmp_path / 'whole.csv', ('file', 'success'), (two, 'TRUE'))
    result = api.judge(two, model=model, labels=whole)
    assert result['groups'][0]['checked'] == 0 and 'not used' in result['notes'][-1]
    [group] = api.judge(two, model=model, labels=whole, whole=True)['groups']
    assert (group['attempts'], group['checked'], group['rate']) == (1, 1, 1)


def test_a_recorded_instruction_is_judged_but_not_given_to_eval(two, done, model, tmp_path):
    told = messages.typestore().types[messages.STRING](OTHER)
    data = bytes(messages.typestore().serialize_cdr(told, messages.STRING))
    with BagWriter(bag := tmp_path / 'told') as writer:
        for raw in storage.read(open_bags([two])[0].files[0], None, print):
            writer.write(raw.topic, raw.type, raw.time * 1e-9, raw.data)
            if data and raw.time * 1e-9 > done[1].start - 0.5:
                writer.write('/instruction', messages.STRING, raw.time * 1e-9, data)
                data = b''
    assert [(a['instruction'], a['outcome']) for a in api.judge(bag, model=model)['attempts']] == [
        (done[0].guess, 'succeeded'),
        (OTHER, 'failed'),
    ]
    assert api.evaluate(bag, model=model)['sentence_accuracy'] == 1


def test_unclear_requests_are_refused(two, model, tmp_path):
    told = write(tmp_path / 'told.csv', ('file', 'instruction', 'policy'), (two, OTHER, 'a'))
    twice = write(tmp_path / 'twice.csv', ('file', 'instruction'), (two, OTHER), (two, OTHER))
    for options, message in (
        ({'instructions': told, 'by': 'polcy'}, 'Choose from: .*policy'),
        ({'instructions': told, 'instruction': OTHER}, 'not both'),
        ({'instructions': twice}, 'same attempt'),
        ({'instruction': ' '}, 'empty'),
        ({'withhold_below': 50}, '0 to 1'),
    ):
        with pytest.raises(api.CompgenError, match=message):
            api.judge(two, model=model, **options)


def test_the_report_stands_alone_and_plays_its_clips(two, done, model, tmp_path):
    from browser_rig import chromium, expect

    hostile = '<script>alert(1)</script>'
    told = write(tmp_path / 'told.csv', ('file', 'instruction', 'policy'), (two, OTHER, hostile))
    check = two, done[0].start, done[0].end, 'succeeded'
    labels = write(tmp_path / 'labels.csv', ('file', 'start', 'end', 'outcome'), check)
    api.judge(two, model=model, instructions=told, labels=labels, by='policy', report=tmp_path)
    text = (tmp_path / 'index.html').read_text()
    assert hostile not in text and str(two.parent) not in text
    assert all(
        link.startswith(('data:', '#')) for link in re.findall(r'(?:src|href)="(.*?)"', text)
    )
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / 'index.html').as_uri())
        expect(page.locator('tbody tr')).to_contain_text([re.compile(r'alert.*100%.*% to', re.S)])
        page.get_by_label('A random sample').check()
        expect(page.locator('figure:visible')).to_have_count(1)
        expect(page.locator('.verdict:visible')).to_have_count(0)
        page.evaluate("addEventListener('playing', () => document.title = 'played', true)")
        page.locator('button:visible').click()
        expect(page).to_have_title('played')
