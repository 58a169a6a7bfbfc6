import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
import yaml
from helpers import wait_until

pytest.importorskip('torch')

import safetensors.numpy
import torch
from torchvision.models import resnet18

from compgen_ros.core.errors import CompgenError
from compgen_ros.families.focus import locator_fit
from compgen_ros.families.focus.for_use import calibrate
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.ranking import best_first
from compgen_ros.families.focus.recipe import may_mirror
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary import Slot, Vocabulary
from compgen_ros.pipeline import Model
from compgen_ros.training import precision, transfer, validation

SMALL = ['--no-pretrained', '--batch-size', '2']


def losses(folder):
    return [epoch['loss'] for epoch in json.loads((folder / 'training.json').read_text())['epochs']]


@pytest.mark.parametrize('options', [['--no-joints'], ['--arch', 'paper', '--width', 64]], ids=str)
def test_the_loss_falls_and_both_runtimes_agree(cli, short_bag, tmp_path, options):
    err = cli('train', short_bag, '--out', tmp_path / 'model', '--epochs', 4, *SMALL, *options).err
    assert 'Fewer than 10 examples' in err
    assert 'close to chance' in err
    assert losses(tmp_path / 'model')[-1] < 0.9 * losses(tmp_path / 'model')[0]
    assert list((tmp_path / 'model' / 'logs').glob('events.out.tfevents*'))
    assert not (tmp_path / 'model' / 'work').exists()
    assert bool(Model(tmp_path / 'model').config.stream.inputs.joints) != ('--no-joints' in options)
    caption = 'caption', short_bag, '--model', tmp_path / 'model', '--all', '--json'
    onnx, eager = (cli(*caption, '--runtime', name).json for name in ('onnx', 'torch'))
    assert len(onnx) >= 6
    said = [[line['guess'], line['outcome'], line['confidence']] for line in onnx + eager]
    assert said[: len(onnx)] == [pytest.approx(line, abs=2e-3) for line in said[len(onnx) :]]


@pytest.mark.parametrize(('wrong_by', 'stops_early'), [(0.1, True), (400, False)])
def test_it_stops_looking_only_where_that_costs_no_caption(wrong_by, stops_early):
    network = FocusNetwork(Model().config)

    def validate(frames):
        logits = np.zeros((40, 21))
        logits[:, [0, 4, 10]], logits[:, 19] = 20, -20
        logits[0, 1] = 20 + wrong_by if frames < 8 else 0
        words, failed = np.zeros((40, 3), int), np.zeros(40, bool)
        return validation.Validation(PAPER_VOCABULARY, logits, words, failed)

    assert calibrate(network, validate).sentence_accuracy == 1
    assert (network.settings.sure_from < 1) == stops_early


def test_a_slot_with_many_good_frames_is_not_crowded_out_by_the_others():
    peaked, even = [0.5, 0.3, 0.2, 0, 0, 0, 0], [0, 0, 0, 0.25, 0.25, 0.25, 0.25]
    order = list(best_first(np.transpose([peaked, peaked, even]), ends=True))
    assert order[:3] == [0, 3, 6]
    assert sorted(order) == list(range(7))


def test_a_network_that_is_too_slow_to_say_nothing_is_rebalanced():
    network, logits, words = FocusNetwork(Model().config), torch.zeros(40, 20), torch.zeros(40, 3)
    logits[:, -1], logits[:10, -1], words[:10] = -7, -1, -1
    before = validation.Validation(
        PAPER_VOCABULARY, logits.numpy(), words.int().numpy(), np.zeros(40, bool)
    )
    bias = network.words.bias[19].item()
    after = calibrate(network, lambda _: before)
    assert (before.sentence_accuracy, after.sentence_accuracy) == (0.75, 1)
    assert network.words.bias[19].item() - bias == pytest.approx(after.logits[0, -1] + 1)


def test_a_killed_run_resumes_as_if_nothing_had_happened(cli, short_bag, tmp_path):
    def command(name):
        return ['train', str(short_bag), '--out', str(tmp_path / name), '--epochs', '4', *SMALL]

    with subprocess.Popen([sys.executable, '-m', 'compgen_ros', *command('killed')]) as process:
        wait_until((tmp_path / 'killed' / 'work' / 'checkpoint.pt').exists, 120)
        process.kill()
    assert 'Add --resume' in cli(*command('killed'), status=2).err
    assert 'first run' in cli(*command('killed'), '--resume', '--seed', 1, status=2).err
    assert 'Resuming at step' in cli(*command('killed'), '--resume').err
    cli(*command('whole'))
    assert losses(tmp_path / 'killed') == pytest.approx(losses(tmp_path / 'whole'), rel=1e-3)
    assert 'never overwritten' in cli(*command('whole'), status=2).err


def test_two_processes_train_one_model_under_torchrun(short_bag, tmp_path, free_port):
    torchrun = [sys.executable, '-m', 'torch.distributed.run', '--nproc-per-node', '2']
    loopback = ['--master-addr', '127.0.0.1', '--master-port', str(free_port)]
    train = [
        '-m',
        'compgen_ros',
        'train',
        short_bag,
        '--out',
        tmp_path / 'model',
        '--epochs',
        '4',
        *SMALL,
    ]
    subprocess.run([*torchrun, *loopback, *train], check=True, timeout=300)
    assert losses(tmp_path / 'model')[-1] < losses(tmp_path / 'model')[0]
    assert Model(tmp_path / 'model').config.architecture == 'focus'


def test_fine_tuning_learns_new_words_from_a_label_file(cli, bag, tmp_path):
    vocabulary = PAPER_VOCABULARY.to_dict()
    vocabulary['slots'][0]['words'][2] = 'nudged to the left the'
    del vocabulary['slots'][1]
    (tmp_path / 'words.yaml').write_text(yaml.safe_dump(vocabulary))
    cli('inspect', bag, '--labels-out', tmp_path / 'old.csv')
    text = (tmp_path / 'old.csv').read_text().replace('pushed left', 'Nudged to the left the')
    for colour in PAPER_VOCABULARY.slots[1].words:
        text = text.replace(f' {colour} ', ' ')
    (tmp_path / 'labels.csv').write_text(text)

    words, labels = ('--vocabulary', tmp_path / 'words.yaml'), ('--labels', tmp_path / 'labels.csv')
    train = 'train', bag, '--out', tmp_path / 'model', '--from', 'shipped', '--epochs', 4, *words
    assert 'the nearest is' in cli(*train, status=2).err
    cli(*train, *labels)
    [score] = cli('eval', bag, '--model', tmp_path / 'model', *labels, '--json').json
    assert list(score['slot_accuracy']) == ['action', 'object']
    assert score['sentence_accuracy'] > 0.7


def test_a_locator_that_finds_no_hand_is_retried_and_then_reported(
    cli, short_bag, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        locator_fit, '_descend', lambda locator, *_: locator.layers[-1].bias.add_(9)
    )
    with torch.no_grad():
        err = cli('train', short_bag, '--out', tmp_path / 'model', *SMALL, status=2).err
    assert err.count('The locator covers 0%') == 3
    assert 'did not find the hand in 3 tries' in err
    assert not (tmp_path / 'model' / 'model.yaml').exists()


@pytest.mark.parametrize(('words', 'mirrored'), [(('cup', 'ring'), True), (('b', 'd'), False)])
def test_only_words_that_hold_in_a_mirror_are_mirrored_by_default(words, mirrored):
    assert may_mirror(Vocabulary.from_slots([Slot('object', 'appearance', words)])) == mirrored


@pytest.mark.parametrize('native', [True, False])
def test_bfloat16_is_for_training_on_processors_that_have_it(monkeypatch, native):
    monkeypatch.setattr(precision, 'has_bfloat16', lambda: native)
    layer, images = torch.nn.Conv2d(3, 4, 3), torch.randn(2, 3, 8, 8)
    plain = layer(images)
    assert precision.run_mixed(layer.eval(), images).equal(plain)
    mixed = precision.run_mixed(layer.train(), images)
    assert mixed.equal(plain) != native
    torch.testing.assert_close(mixed, plain, atol=0.05, rtol=0)
    mixed.sum().backward()
    assert layer.weight.grad.dtype == torch.float32


def test_imagenet_weights_load_and_a_damaged_or_absent_download_is_explained(monkeypatch, tmp_path):
    weights = {name: tensor.numpy() for name, tensor in resnet18().state_dict().items()}
    safetensors.numpy.save_file(weights, file := tmp_path / 'file')
    network, asked = FocusNetwork(Model().config), []

    def download(*_, revision):
        asked.append(revision)
        return file

    monkeypatch.setattr('huggingface_hub.hf_hub_download', download)
    with pytest.raises(CompgenError, match=f'damaged.*Delete {file}'):
        transfer.load_imagenet(network)
    ours = transfer.RESNET18._replace(sha256=hashlib.sha256(file.read_bytes()).hexdigest())
    monkeypatch.setattr(transfer, 'RESNET18', ours)
    transfer.load_imagenet(network)
    assert asked == [ours.revision] * 2
    first = network.resnet.conv1.weight.detach().numpy()
    assert (first[:, :3] == weights['conv1.weight']).all()
    assert not first[:, 3].any()
    monkeypatch.setattr('huggingface_hub.hf_hub_download', lambda *_, revision: 1 / 0)
    with pytest.raises(CompgenError, match='--no-pretrained'):
        transfer.load_imagenet(network)
