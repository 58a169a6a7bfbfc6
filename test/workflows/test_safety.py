"""No command takes a guess for the truth, or overwrites what a person made."""

import cv2
import pytest
from footage import picture, write_dataset, write_video
from helpers import rewrite

from compgen_ros.evaluation import pictures


@pytest.fixture(scope='module')
def tiny(bag, tmp_path_factory):
    """Two actions."""
    return rewrite(bag, tmp_path_factory.mktemp('tiny') / 'bag', end=10)


def test_a_models_own_captions_are_no_labels(cli, tiny, tmp_path):
    cli('caption', tiny, '--model', 'shipped', '--labels-out', own := tmp_path / 'own.csv')
    for verb, *more in (['eval'], ['judge'], ['train', '--out', tmp_path / 'model']):
        assert '--trust-model-labels' in cli(verb, tiny, '--labels', own, *more, status=2).err
    trusted = tiny, '--labels', own, '--trust-model-labels'
    assert cli('eval', *trusted, '--json').json[0]['episodes'] == 2
    assert cli('judge', *trusted, '--json').json[-1]['groups'][0]['checked'] == 2
    assert 'recordings have 2' in cli('train', *trusted, '--out', tmp_path / 'model', status=2).err


@pytest.mark.parametrize('verb', ['eval', 'judge'])
def test_a_report_replaces_only_a_report(cli, tiny, tmp_path, verb):
    (page := tmp_path / 'index.html').write_text('<h1>My site</h1>')
    assert 'never overwritten' in cli(verb, tiny, '--report', tmp_path, status=2).err
    assert 'is a file' in cli(verb, tiny, '--report', page, status=2).err
    assert page.read_text() == '<h1>My site</h1>'


def test_a_sheet_replaces_only_its_own_unchanged_pages(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, '_SHEET_ROWS', 1)
    for name in 'ab':
        write_video(tmp_path / f'in/{name}.mp4', map(picture, range(8)))
    first, second = tmp_path / 'photo.png', tmp_path / 'photo-2.png'
    command = 'inspect', tmp_path / 'in', '--whole', '--sheet', first
    for photo in (first, second):
        photo.write_bytes(b'mine')
        assert photo.name in cli(*command, status=2).err
        assert [file.read_bytes() for file in tmp_path.glob('*.png')] == [b'mine']
        photo.unlink()
    cli(*command)
    cli(*command)
    cv2.imwrite(str(second), 255 - cv2.imread(str(second)))
    assert 'never overwritten' in cli(*command, status=2).err


def test_episodes_only_takes_numbers_and_ranges(cli, tmp_path):
    dataset = write_dataset(tmp_path / 'in', 'v3.0', ['wiped it'] * 4, frames=5)
    [found] = cli('inspect', dataset, '--episodes-only', '0, 2-3', '--json').json
    assert [each['name'][-1] for each in found['recordings']] == ['0', '2', '3']
    for wrong in ('3-1', 'two', '', '0-99999999999'):
        assert '3,7-9' in cli('inspect', dataset, '--episodes-only', wrong, status=2).err
