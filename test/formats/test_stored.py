"""Files that each release wrote still open whole. Add a folder for a release; never change one.

The models have had most of their weights zeroed or cut, to be small, so their captions are poor.
"""

import csv
import json
import shutil

import numpy as np
import pytest
from helpers import ROOT

from compgen_ros.api import Model, caption_bag
from compgen_ros.families.fewshot import storage
from compgen_ros.formats.fewshot import patch_colours
from compgen_ros.language.vocabulary_file import load_vocabulary
from compgen_ros.sim.scene import Scene

SECOND = ROOT / 'test' / 'stored' / '0.2'


@pytest.fixture(params=sorted(ROOT.glob('test/stored/*/bag')), ids=lambda path: path.parent.name)
def stored(request):
    """The releases with a full set. A single format's sample is opened by its own tests."""
    return request.param.parent


@pytest.mark.parametrize('runtime', ['onnx', 'torch'])
@pytest.mark.filterwarnings('ignore:Python 3.14 will:DeprecationWarning')
def test_models_say_what_they_said(stored, tmp_path, runtime):
    if runtime == 'torch':
        pytest.importorskip('torch')
    shutil.unpack_archive(stored / 'models.tar.xz', tmp_path)
    for name, expected in json.loads((stored / 'captions.json').read_text()).items():
        captions = caption_bag(stored / 'bag', Model(tmp_path / name, runtime), withhold_below=0)
        said = [[caption.sentence, caption.confidence] for caption in captions]
        assert said == [pytest.approx(each, abs=2e-4) for each in expected]


@pytest.mark.parametrize('labels', [None, 'labels.csv'])
def test_labels_in_the_bag_and_beside_it(stored, cli, labels):
    options = ['--labels', stored / labels] if labels else []
    [score] = cli('eval', stored / 'bag', '--json', *options).json
    assert (score['episodes'], score['missed'], score['spurious']) == (2, 0, 0)
    assert score['sentence_accuracy'] == 1


def test_vocabulary_and_scene(stored):
    assert load_vocabulary(stored / 'vocabulary.yaml').indices('set down the coffee mug') == (1, 2)
    assert len(Scene.load(stored / 'scene.yaml').arm.names) == 7


@pytest.mark.parametrize(
    ('release', 'figure'),
    [
        ('0.1', '0.0 (0.0 to 43.4)'),
        ('0.2', '100.0 (34.2 to 100.0)'),
        ('0.2', '82.2 (78.6 to 85.3)'),
    ],
)
def test_a_finished_study_is_reported_and_not_run_again(release, figure, cli, tmp_path):
    pytest.importorskip('torch')
    stored = SECOND.with_name(release)
    out = shutil.copytree(stored / 'study', tmp_path / 'study')
    assert figure in cli('study', stored / 'study.yaml', '--out', out).out
    assert not (out / 'data').exists()


@pytest.mark.parametrize('family', ['paper', 'predecessor'])
@pytest.mark.parametrize('runtime', ['onnx', 'torch'])
@pytest.mark.filterwarnings('ignore:Python 3.14 will:DeprecationWarning')
def test_whole_frame_models_say_what_they_said(family, tmp_path, runtime):
    """Most of their weights are zero, to keep them small, so their captions are nonsense."""
    if runtime == 'torch':
        pytest.importorskip('torch')
    shutil.unpack_archive(SECOND / f'{family}.tar.xz', tmp_path)
    captions = caption_bag(
        SECOND.with_name('0.1') / 'bag', Model(tmp_path / 'model', runtime), withhold_below=0
    )
    expected = json.loads((tmp_path / 'captions.json').read_text())
    said = [[caption.sentence, caption.confidence] for caption in captions]
    assert len(said) >= 2
    assert said == [pytest.approx(each, abs=2e-4) for each in expected]


@pytest.mark.parametrize('family', ['fewshot', 'focus'])
@pytest.mark.filterwarnings('ignore:Python 3.14 will:DeprecationWarning')
def test_models_with_outcomes_say_what_they_said(family, tmp_path):
    shutil.unpack_archive(SECOND / f'{family}.tar.xz', tmp_path)
    captions = caption_bag(
        SECOND.with_name('0.1') / 'bag', Model(tmp_path / 'model'), withhold_below=0
    )
    said = [[each.sentence, each.outcome, each.attempted, each.confidence] for each in captions]
    expected = json.loads((tmp_path / 'captions.json').read_text())
    assert said == [pytest.approx(each, abs=0.02) for each in expected]  # 8-bit sums vary by CPU


@pytest.mark.filterwarnings('ignore:Python 3.14 will:DeprecationWarning')
def test_a_stored_fewshot_model_can_be_taught_more(cli, bag, tmp_path):
    """Its own examples come along whole, except that their pictures become colour features."""
    pytest.importorskip('sklearn')
    shutil.unpack_archive(SECOND / 'fewshot.tar.xz', tmp_path)
    options = '--from', tmp_path / 'model', '--cache', tmp_path / 'cache'
    cli('train', SECOND / 'failure', bag, *options, '--out', tmp_path / 'more')
    old, new = (storage.load_examples(tmp_path / name) for name in ('model', 'more'))
    assert len(new) >= len(old) + 14
    assert [(e.sentence, e.features.digest()) for e in new[: len(old)]] == [
        (e.sentence, e.features.digest()) for e in old
    ]
    with np.load(tmp_path / 'model' / 'examples.npz') as archive:
        index = json.loads(archive['index'].tobytes())
        pictures = archive[index['value'][0]['features']['cameras'][0]['thumbnails']]
    assert (new[0].features.cameras[0].colours == patch_colours(pictures)).all()
    vocabulary = Model(tmp_path / 'more').config.vocabulary
    assert all(vocabulary.allows(e.sentence) for e in new if e.sentence != 'nothing')


def test_format_2_of_a_model_says_the_same_and_is_written_back_whole(tmp_path):
    """The sample is a model.yaml and a coarse view for the weights of the release before."""
    shutil.unpack_archive(SECOND / 'focus.tar.xz', tmp_path)
    sample, folder = SECOND.with_name('0.3') / 'focus', tmp_path / 'model'
    shutil.copytree(sample, folder, dirs_exist_ok=True)
    captions = caption_bag(SECOND.with_name('0.1') / 'bag', Model(folder), withhold_below=0)
    said = [[each.sentence, each.outcome, each.attempted, each.confidence] for each in captions]
    expected = json.loads((tmp_path / 'captions.json').read_text())
    assert said == [pytest.approx(each, abs=1e-3) for each in expected]
    Model(folder).config.save(tmp_path)
    assert (tmp_path / 'model.yaml').read_text() == (sample / 'model.yaml').read_text()


@pytest.mark.filterwarnings('ignore:Python 3.14 will:DeprecationWarning')
def test_format_2_of_a_fewshot_model_says_what_it_said(tmp_path):
    """The sample takes its encoder from the release before."""
    for release in '0.2', '0.3':
        shutil.unpack_archive(SECOND.with_name(release) / 'fewshot.tar.xz', tmp_path)
    model = Model(tmp_path / 'model')
    captions = caption_bag(SECOND.with_name('0.1') / 'bag', model, withhold_below=0)
    said = [[c.outcome, c.confidence, c.success_probability] for c in captions]
    expected = [each[1:] for each in json.loads((tmp_path / 'captions.json').read_text())]
    assert said == [pytest.approx(each, abs=0.05) for each in expected]  # 8-bit sums vary by CPU
    examples = storage.load_examples(model.folder)
    assert len(examples) == json.loads((model.folder / 'training.json').read_text())['examples']
    assert len(examples[-1].features.cameras[0].early) == 1


def test_a_failure_in_a_bag(cli, tmp_path):
    cli('inspect', SECOND / 'failure', '--labels-out', tmp_path / 'labels.csv')
    with (tmp_path / 'labels.csv').open(encoding='utf-8-sig') as file:
        rows = [(row['sentence'], row['outcome']) for row in csv.DictReader(file)]
    assert rows == [('pushed right yellow banana', 'failed'), ('pushed right blue football', '')]


def test_a_fluent_and_cluttered_scene():
    scene = Scene.load(SECOND / 'scene.yaml', pace='fluent')
    assert (scene.fluent.pausing, scene.clutter.variants) == (0.5, 8)
