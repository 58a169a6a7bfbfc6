"""The `fewshot` family with its real encoder, on a drawn table, from `train` to the live node."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from toy_table import CAMERA, WRIST, record

from compgen_ros.annotations.registry import open_store
from compgen_ros.cli.main import main
from compgen_ros.core.errors import CompgenError
from compgen_ros.families.fewshot.encoder import Encoder
from compgen_ros.families.registry import FEWSHOT
from compgen_ros.model.config import ModelConfig
from compgen_ros.pipeline import Model, caption_cached
from compgen_ros.segmenters.replay import frames_of
from compgen_ros.sources import messages
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.examples import read_examples

NEVER_TAUGHT = 'took the cone'
TAUGHT = ['moved the ball', 'moved the brick', 'moved the cone', 'took the ball', 'took the brick']
LESSON = [*TAUGHT * 4, *['nothing'] * 4, *TAUGHT]
FAILED = range(24, 29)
EXAM = [*TAUGHT, NEVER_TAUGHT, 'nothing', 'moved the brick', 'moved the sign']


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp('fewshot')


@pytest.fixture(scope='module')
def lesson(folder):
    return record(folder / 'lesson', LESSON, 1, FAILED)


@pytest.fixture(scope='module')
def exam(folder):
    return record(folder / 'exam', EXAM, 2, failed=[7])[0]


def training(folder, recording, out, *options):
    bag, labels = recording
    return ['train', bag, '--labels', labels, '--out', out, '--cache', folder / 'cache', *options]


@pytest.fixture(scope='module')
def model(folder, lesson):
    arguments = training(folder, lesson, folder / 'model', '--width', 200)
    assert main(list(map(str, arguments))) == 0
    return folder / 'model'


@pytest.fixture(scope='module')
def offline(model, exam):
    """From a process that cannot import torch or the training libraries."""
    program = (
        'import json, sys\n'
        'for name in "torch onnx huggingface_hub safetensors sklearn".split():\n'
        '    sys.modules[name] = None\n'
        'from compgen_ros.api import Model, caption_bag\n'
        'captions = caption_bag(sys.argv[1], Model(sys.argv[2]))\n'
        'print(json.dumps([c.to_json() for c in captions]))'
    )
    return json.loads(subprocess.check_output([sys.executable, '-c', program, exam, model]))


def test_it_says_what_was_taught_and_what_follows_from_it(offline):
    assert [each['caption'] for each in offline[:6]] == [*TAUGHT, NEVER_TAUGHT]
    assert all(0.5 < each['confidence'] < 1 for each in offline[:5])


def test_it_tells_idle_failed_and_unknown_apart(offline):
    """It knows the handled thing by its having moved, so of this failure only the form is sure."""
    idle, failed, new = offline[6:]
    assert {each['caption'] for each in (idle, failed, new)} == {'nothing'}
    assert (idle['outcome'], new['outcome']) == ('idle', 'unknown') and 'taught' in new['reason']
    assert failed['guess'].startswith('moved the') and failed['success_probability'] < 0.1


def test_training_reports_its_cross_validation(model):
    score = json.loads((model / 'training.json').read_text())['cross_validation']
    assert score['total'] == len(LESSON) and score['hits'] >= 20
    assert f') of {len(LESSON)}' in (model / 'README.md').read_text()


def test_the_live_node_says_the_same(ros, model, exam, offline):
    infos = ros.listen('caption_info', messages.DIAGNOSTICS)
    node = ros.start('captioner', model=str(model))
    ros.play(exam, speed=6)
    ros.until(lambda: len(infos) == len(offline))
    for info, caption in zip(infos, offline, strict=True):
        live = {pair.key: pair.value for pair in info.status[0].values}
        assert (info.status[0].message, live['outcome']) == (
            caption['caption'],
            caption['outcome'],
        )
        assert float(live['confidence']) == pytest.approx(caption['confidence'], abs=1e-3)
    node.stop()


def test_a_new_word_keeps_the_old_ones(cli, folder, model, exam, tmp_path):
    more = record(tmp_path / 'more', ['moved the sign'] * 4, 3)
    cli(*training(folder, more, tmp_path / 'model', '--from', model))
    lines = cli('caption', exam, '--model', tmp_path / 'model', '--all', '--json').json
    assert [line['caption'] for line in (*lines[:5], lines[-1])] == [*TAUGHT, 'moved the sign']


def test_in_another_posture_the_pictures_decide(cli, model, tmp_path):
    bag, _ = record(tmp_path / 'bag', TAUGHT[2:], 4, posture=2.0)
    lines = cli('caption', bag, '--model', model, '--all', '--json').json
    assert [line['guess'] for line in lines] == TAUGHT[2:]
    assert [line['caption'] for line in lines[1:]] == TAUGHT[3:]


def test_two_cameras_and_no_joints(cli, folder, model, tmp_path):
    recording = record(tmp_path / 'bag', ['took the ball', 'moved the brick'] * 2, 5, wrist=True)
    cameras = '--camera', CAMERA, '--camera', WRIST, '--no-joints'
    refused = cli(*training(folder, recording, tmp_path / 'a', *cameras, '--from', model), status=2)
    assert 'was taught with 1 camera' in refused.err
    cli(*training(folder, recording, tmp_path / 'b', *cameras, '--width', 160))
    unseen, _ = record(tmp_path / 'unseen', ['moved the brick', 'took the ball'], 6, wrist=True)
    said = cli('caption', unseen, '--model', tmp_path / 'b', '--all', '--json', *cameras[:4]).json
    assert [line['guess'] for line in said] == ['moved the brick', 'took the ball']


def test_the_learner_refits_from_the_cache_and_shows_where_it_looked(
    folder, model, lesson, monkeypatch
):
    monkeypatch.setattr(Encoder, 'encode', None)
    config = ModelConfig.load(model)
    [source] = open_sources([lesson[0]])
    store = open_store(lesson[1], [source], config.stream.inputs.joints, config.vocabulary)
    labels = read_examples(source, config.stream, store).annotations
    learner = FEWSHOT.learner(config, folder / 'cache')
    assert list(learner.encode(source, labels)) == labels
    for count in 2, 3, 15:
        assert learner.fit((source, label) for label in labels[:count]).total == count
    said, looked = caption_cached(learner, source, labels[15])
    assert (said.guess, said.source) == ('moved the ball', 'model-labelled')
    [frames] = frames_of(source, config.stream, [labels[15]])
    for picture, (_, box) in zip((frames[0].reference.rgb, frames[-1].rgb), looked, strict=True):
        red = (picture[..., 0] > 190) & (picture[..., 1] < 70)
        assert red[box.top : box.bottom, box.left : box.right].sum() > 0.3 * red.sum() > 0
        assert (box.right - box.left) * (box.bottom - box.top) < red.size / 6


def test_the_score_of_shuffled_labels_is_low(cli, folder, model, lesson, tmp_path):
    head, *rows = [line.split(',') for line in lesson[1].read_text().splitlines()[:21]]
    sentences = np.random.default_rng(0).permutation([row[2] for row in rows])
    lines = [head[:3], *([*row[:2], s] for row, s in zip(rows, sentences, strict=True))]
    (tmp_path / 'labels.csv').write_text('\n'.join(map(','.join, lines)))
    cli(*training(folder, (lesson[0], tmp_path / 'labels.csv'), tmp_path / 'm', '--width', 200))
    assert json.loads((tmp_path / 'm/training.json').read_text())['cross_validation']['hits'] < 9


@pytest.mark.parametrize(
    ('options', 'cause'), [(['--epochs', 3], 'do not apply'), (['--width', 900], '160 to 800')]
)
def test_options_that_do_not_suit_it_are_refused(cli, folder, lesson, tmp_path, options, cause):
    assert cause in cli(*training(folder, lesson, tmp_path / 'm', *options), status=2).err


def test_a_broken_head_is_named(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / 'copy')
    (copy / 'head.npz').write_bytes((model / 'head.npz').read_bytes()[:1000])
    with pytest.raises(CompgenError, match=r'Cannot read .*head\.npz'):
        Model(copy)
