"""Training on several cores, and on a GPU if there is one."""

import json
import shutil

import pytest

pytest.importorskip('torch')

import torch

from compgen_ros.families.train import train
from compgen_ros.training.job import Job
from compgen_ros.training.trainer import Trainer

GPU = torch.cuda.is_available()
SMALL = ['--no-pretrained', '--batch-size', 2, '--epochs', 4]


@pytest.mark.skipif(not GPU, reason='torch finds no GPU')
@pytest.mark.parametrize('architecture', ['focus', 'paper', 'predecessor'])
def test_a_gpu_trains_in_half_precision_and_captions_as_onnx_does(
    cli, short_bag, tmp_path, architecture
):
    kinds, out = set(), tmp_path / 'model'

    def note(layer, _, output):
        if isinstance(layer, torch.nn.Linear) and output.is_cuda and output.requires_grad:
            kinds.add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(note):
        err = cli('train', short_bag, '--out', out, '--arch', architecture, *SMALL).err
    assert f'Training on cuda:0 ({torch.cuda.get_device_name()})' in err
    assert kinds == {torch.float16}
    first, *_, last = json.loads((out / 'training.json').read_text())['epochs']
    assert last['loss'] < first['loss']
    caption = 'caption', short_bag, '--model', out, '--all', '--json'
    on_gpu = cli(*caption, '--runtime', 'cuda').json
    assert len(on_gpu) >= 6
    for one, other in zip(on_gpu, cli(*caption).json, strict=True):
        assert one['guess'] == other['guess']
        assert one['confidence'] == pytest.approx(other['confidence'], abs=0.02)


def test_a_loss_that_is_not_a_number_stops_the_run(cli, short_bag, tmp_path, monkeypatch):
    schedule = Trainer._schedule

    def spoilt(trainer):
        if trainer._step == 1:
            trainer.network.words.bias.data[0] = float('nan')
        return schedule(trainer)

    monkeypatch.setattr(Trainer, '_schedule', spoilt)
    options = '--arch', 'paper', '--width', 64, *SMALL
    err = cli('train', short_bag, '--out', tmp_path / 'model', *options, status=2).err
    assert 'The loss is not finite at step 1' in err
    assert not (tmp_path / 'model' / 'model.yaml').exists()


def test_reading_on_several_cores_trains_the_same_model(short_bag, tmp_path):
    bags = tuple(shutil.copytree(short_bag, tmp_path / name) for name in 'ab')

    def losses(jobs):
        small = {'pretrained': False, 'width': 64, 'epochs': 1, 'batch_size': 4}
        train(job := Job(bags, tmp_path / str(jobs), 'paper', jobs=jobs, **small))
        return json.loads((job.out / 'training.json').read_text())['epochs'][0]['loss']

    assert losses(2) == pytest.approx(losses(1), rel=0.01 if GPU else 0)
