"""Whether it worked, by a `fewshot` model that never saw a failure."""

import json

import numpy as np
import pytest
from toy_table import STACKED, TOOK, record, successes_only

from compgen_ros.api import Model, caption_bag
from compgen_ros.core.spans import Segment
from compgen_ros.families.fewshot.choices import fit_outcome
from compgen_ros.families.fewshot.linear import squared_distances
from compgen_ros.pipeline import conclude
from compgen_ros.segmenters.replay import find_segments, frames_of
from compgen_ros.sources.registry import open_sources


@pytest.fixture(scope='module')
def model(tmp_path_factory):
    return Model(successes_only(tmp_path_factory))


@pytest.fixture(scope='module')
def attempts(model, tmp_path_factory):
    """The frames of two successes, a ball that is dropped, a missed brick, and a new thing."""
    sentences = [STACKED, TOOK, STACKED, TOOK, 'took the sign']
    bag, _ = record(tmp_path_factory.mktemp('attempts') / 'bag', sentences, 12, failed=[2, 3])
    [source], stream = open_sources([bag]), model.config.stream
    return list(frames_of(source, stream, find_segments(source, stream)))


def judge(model, frames, *instructions):
    captioner = model.predictor.captioner()
    for frame in frames:
        captioner.add(frame)
    return [conclude(captioner.predict(i), Segment(0, 1, 0), 0.5, i) for i in ('', *instructions)]


@pytest.mark.parametrize(('number', 'sentence', 'other'), [(0, STACKED, TOOK), (1, TOOK, STACKED)])
def test_a_success_is_one_of_its_own_instruction_only(model, attempts, number, sentence, other):
    said = judge(model, attempts[number], sentence, other, 'juggled the ball')
    assert [each.outcome for each in said] == ['succeeded', 'succeeded', 'failed', 'unknown']
    assert {each.guess for each in said} == {sentence}
    assert 'never taught "juggled the ball"' in said[-1].reason
    assert 0.5 < said[0].confidence < 0.9, 'four examples cannot make it surer'


@pytest.mark.parametrize(('number', 'sentence'), [(2, STACKED), (3, TOOK)])
def test_a_failure_is_caught(model, attempts, number, sentence):
    untold, told = judge(model, attempts[number], sentence)
    assert untold.outcome != 'succeeded'
    assert told.outcome == 'failed' and told.success_probability < 0.3


def test_in_a_new_posture_a_goal_that_is_not_seen_is_no_failure(model, tmp_path):
    bag, _ = record(tmp_path / 'bag', [STACKED], 14, failed=[0], posture=2.0)
    [said] = caption_bag(bag, model)
    assert said.outcome == 'unknown' and 'posture' in said.reason


def test_an_untaught_thing_in_a_known_scene_is_unknown(model, attempts):
    [said] = judge(model, attempts[4])
    assert said.outcome == 'unknown' and 'taught' in said.reason


@pytest.mark.parametrize('fake', ['still', 'reversed', 'begun'])
def test_the_look_of_a_success_is_not_enough(model, attempts, fake):
    frames = attempts[0]
    fakes = {'still': frames[-1:] * 9, 'reversed': frames[::-1], 'begun': frames[:3]}
    shown = [type(f)(f.image, f.image, f.image, f.joints, f.velocity) for f in fakes[fake]]
    assert all(said.outcome != 'succeeded' for said in judge(model, shown, STACKED))


def test_four_labels_of_one_sentence_do_not_name_everything(cli, model, tmp_path):
    work = model.folder.parent
    head, *rows = (work / 'bag.csv').read_text().splitlines()
    (tmp_path / 'four.csv').write_text('\n'.join([head, *rows[:8:2]]))
    options = '--out', tmp_path / 'model', '--cache', work / 'cache', '--width', 200
    summary = cli('train', work / 'bag', '--labels', tmp_path / 'four.csv', *options).err
    assert 'Sentences right: 100.0%' in summary and 'Always the commonest: 100.0%' in summary
    assert 'No failure is labelled' in summary
    bag, _ = record(tmp_path / 'new', [STACKED, TOOK, 'moved the cone'], 13)
    four = Model(tmp_path / 'model')
    said = list(caption_bag(bag, four))
    assert [each.sentence for each in said] == [STACKED, 'nothing', 'nothing']
    assert said[0].confidence <= 5 / 6
    assert json.loads((four.folder / 'training.json').read_text())['cross_validation']['total'] == 4


def test_pictures_that_say_nothing_get_no_negative_weight():
    """Left out, each example makes its own outcome rarer, so such an expert is always wrong."""
    alike = np.random.default_rng(0).normal(size=(12, 400))
    distances = {'camera 0: noise': squared_distances(alike, alike)}
    cues = np.tile([[0, 1], [0, 0]], (12, 1, 1))
    choice = fit_outcome(distances, np.arange(12), np.arange(12) % 3 // 2, cues)
    assert choice.weights[0] >= 0
