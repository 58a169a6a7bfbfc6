import csv
import dataclasses
import json
import shutil
from types import SimpleNamespace

import cv2
import pytest
import yaml
from helpers import ROOT

pytest.importorskip('torch')

import torch

from compgen_ros.core.settings import Inputs, StreamSettings
from compgen_ros.evaluation.attribution import attribute
from compgen_ros.families.paper.network import PaperNetwork
from compgen_ros.families.registry import FAMILIES
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.export import save_model
from compgen_ros.pipeline import Model
from compgen_ros.sources.registry import open_sources
from compgen_ros.study.plan import Study, data_folder
from compgen_ros.study.run import report
from compgen_ros.workflows.explain import action_frames

TINY = {'train': 5, 'validation': 1, 'constant': 1, 'heldout': 2, 'epochs': 1, 'pretrained': False}
GRID = {'architecture': 'paper', 'width': 64, 'vocabulary': 'C1-O4-X', 'visible': 1}


def write_config(path, **changes):
    path.write_text(yaml.safe_dump({'defaults': TINY, 'grids': [{**GRID, **changes}]}))
    return path


def test_the_shipped_configs_hold_the_papers_protocol_and_share_their_data(tmp_path):
    cells = Study.load(ROOT / 'config' / 'studies' / 'paper.yaml').cells
    protocols = {
        (c.architecture, c.train, c.validation, c.epochs, c.batch_size, c.width) for c in cells
    }
    assert (len(cells), protocols) == (24, {('paper', 5000, 2500, 20, 16, None)})
    recipes = [recipe for cell in cells for recipe in cell.recipes().values()]
    assert len({data_folder(tmp_path, recipe) for recipe in recipes}) == 2 * 12 + 3 + 6
    assert {len(r.curriculum.distractors) for r in recipes if r.split == 'heldout'} == {4}


@pytest.mark.parametrize('name', ['controls', 'shipped'])
def test_the_published_table_follows_from_the_published_results(tmp_path, name):
    published = ROOT / 'docs' / 'study' / name
    shutil.copytree(published / 'cells', tmp_path / 'cells')
    report(Study.load(ROOT / 'config' / 'studies' / f'{name}.yaml'), tmp_path)
    for file in 'table.md', 'table.csv':
        assert (tmp_path / file).read_text() == (published / file).read_text()


def test_the_shipped_model_is_tested_in_clutter_without_training(cli, tmp_path):
    cell = {'shipped': True, 'cluttered': True, 'vocabulary': 'C6-O9-A', 'tag': 'as it is'}
    config = write_config(tmp_path / 'study.yaml', **cell)
    table = cli('study', config, '--out', tmp_path / 'out', '--jobs', 1).out
    assert '| shipped, J, V1-C6-O9-A, cluttered as it is | 1 | not run |' in table
    assert len(list(tmp_path.glob('out/data/*'))) == 2
    assert not list(tmp_path.glob('out/cells/*/model'))
    write_config(config, tag='../up')
    assert 'a tag is text' in cli('study', config, '--out', tmp_path / 'out', status=2).err


def test_a_study_runs_resumes_through_submitit_and_writes_its_tables(cli, tmp_path):
    out, config = tmp_path / 'out', tmp_path / 'study.yaml'
    cli('study', write_config(config), '--out', out, '--jobs', 1)
    first = out / 'cells' / 'paper-J-V1-C1-O4-X-seed0' / 'result.json'
    written = first.stat().st_mtime_ns
    assert json.loads(first.read_text())['scores']['heldout']['total'] == 2

    write_config(config, joints=[True, False])
    table = cli('study', config, '--out', out, '--jobs', 1, '--cluster', 'local').out
    assert first.stat().st_mtime_ns == written
    assert len(list((out / 'data').iterdir())) == 4
    assert '93.3 / 99.9 / 1.25' in table
    assert '96.7 / 100 / 0' in table
    assert 'not run' not in table
    with (out / 'table.csv').open() as file:
        assert [row['episodes'] for row in csv.DictReader(file)] == ['5', '1', '2'] * 2
    assert cv2.imread(str(out / 'table.png')).std() > 0
    assert (
        'another epochs' in cli('study', write_config(config, epochs=2), '--out', out, status=2).err
    )


def test_cells_run_side_by_side_and_one_that_fails_spares_the_others(cli, tmp_path):
    out = tmp_path / 'out'
    config = write_config(tmp_path / 'study.yaml', architecture='predecessor', seed=[0, 1, 2])
    good, bad, skipped = (out / 'cells' / f'predecessor-J-V1-C1-O4-X-seed{i}' for i in range(3))
    (bad / 'model').mkdir(parents=True)
    (bad / 'model' / 'notes.txt').touch()
    study = 'study', config, '--out', out, '--jobs', 1, '--at-once', 2
    assert 'No cell matches focus-*' in cli(*study, '--only', 'focus-*', status=2).err
    err = cli(*study, '--only', '*seed[01]', status=2).err
    assert f'1 of 2 cells failed; see {bad / "log.txt"}' in err
    assert 'holds other files' in (bad / 'log.txt').read_text()
    assert 'epoch 1/1' in (good / 'log.txt').read_text()
    assert '| predecessor, J, V1-C1-O4-X | 1 |' in (out / 'table.md').read_text()
    assert not skipped.exists()


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        ({'visibel': 2}, 'unknown key visibel'),
        ({'vocabulary': 'C2-O2'}, 'Unknown condition'),
        ({'visible': '1-7'}, 'no number of visible objects'),
        ({'train': 0}, 'train is 0'),
        ({'seed': [1, 1]}, 'twice'),
        ({'network': {'frame': 4}}, 'network has frame; its keys are frames'),
        ({'network': {'frames': '4'}}, "frames is '4'"),
        ({'network': {'frozen_stages': 5}}, 'must be 0 to 4'),
    ],
)
def test_a_bad_config_is_refused_before_any_work(cli, tmp_path, change, message):
    config = write_config(tmp_path / 'study.yaml', **change)
    assert message in cli('study', config, '--out', tmp_path / 'out', status=2).err
    assert not (tmp_path / 'out').exists()


@pytest.mark.parametrize('architecture', ['focus', 'paper'])
def test_attributions_add_up_to_what_the_pixels_gain(bag, tmp_path, architecture):
    model = Model()
    if architecture == 'paper':
        stream = StreamSettings(Inputs(model.config.stream.inputs.joints, size=(64, 36)))
        config = ModelConfig('paper', PAPER_VOCABULARY, stream, {})
        torch.manual_seed(0)
        network = PaperNetwork(config)
        network.words.weight.data *= 300  # so that an untrained model has opinions
        save_model(tmp_path, config, network)
        model = Model(tmp_path)
    frames = action_frames(open_sources([bag]), model.config.stream, 1)[-5:-3]
    *_, last = attribute(model, frames, steps=32)
    assert last.heat.shape == (2, *frames[0].rgb.shape[:2])
    assert abs(last.gain) > 0.1
    assert last.heat.sum() == pytest.approx(last.gain, rel=0.2)


@pytest.mark.parametrize(('architecture', 'joints'), [('paper', True), ('predecessor', False)])
def test_a_cell_can_spread_a_few_frames_over_the_action(cli, bag, tmp_path, architecture, joints):
    network = {
        'frames': 3,
        'spread': True,
        **({'frozen_stages': 3, 'short_run': True} if architecture == 'paper' else {}),
    }
    config = write_config(
        tmp_path / 'study.yaml', architecture=architecture, joints=joints, network=network
    )
    cli('study', config, '--out', tmp_path / 'out', '--jobs', 1)
    [folder] = tmp_path.glob('out/cells/*/model')
    config = ModelConfig.load(folder)
    found = action_frames(open_sources([bag]), config.stream, 1)
    frames = (12 * list(found))[:12]

    def confidence(runtime, blacked_out=()):
        captioner = FAMILIES[architecture].load(folder, config, runtime, 1).captioner()
        for number, frame in enumerate(frames):
            dark = dataclasses.replace(frame, image=SimpleNamespace(rgb=frame.rgb * 0))
            captioner.add(dark if number in blacked_out else frame)
        return captioner.predict().confidence

    assert confidence('torch') == pytest.approx(confidence('onnx'), rel=1e-3)
    assert confidence('onnx', set(range(12)) - {2, 6, 10}) == confidence('onnx')
    assert all(confidence('onnx', {number}) != confidence('onnx') for number in (2, 6, 10))


def test_frozen_stages_stay_as_they_are_and_their_cache_gives_the_same_loss():
    stream = StreamSettings(Inputs((), size=(64, 36)))
    whole, frozen = (
        PaperNetwork(ModelConfig('paper', PAPER_VOCABULARY, stream, {'frozen_stages': n})).eval()
        for n in (0, 3)
    )
    frozen.load_state_dict(whole.state_dict())
    images = 255 * torch.rand(2, 36, 64, 3)
    rest = torch.zeros(1, 2, 0), torch.ones(1, 2), torch.tensor([[0, 1, 2]])
    loss = frozen(frozen.frozen_maps(images), *rest)[0]
    assert loss.item() == whole(images, *rest)[0].item()
    loss.backward()
    learning = {n.split('.')[0] for n, p in frozen.resnet.named_parameters() if p.grad is not None}
    assert learning == {'layer4'}
