import dataclasses
import itertools
from collections import deque

import numpy as np
import pytest
import yaml
from helpers import ROOT

from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.language.conditions import HELD_OUT, PAPER_VOCABULARY, curriculum
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.sim import generate
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.director import Director
from compgen_ros.sim.geometry import shift
from compgen_ros.sim.layout import outline, overlaps
from compgen_ros.sim.planner import Planner
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.tasks import TaskSampler
from compgen_ros.sources.registry import open_sources


@pytest.fixture
def blind():
    """A MuJoCo world that draws nothing, which is much faster."""
    world = Backend().open_world(Scene.load())
    world.image = lambda: None
    yield world
    world.close()


def labels_in(path):
    stream = ModelConfig.load(model_folder(None)).stream
    recordings = open_sources([path])
    return [
        label for r in recordings for label in TopicLabels(stream.inputs.joints).annotations(r, ())
    ]


def test_every_label_agrees_with_what_the_objects_did(blind):
    director = Director(Scene.load(), blind, curriculum('V6-C6-O9', 'train'), seed=3)
    history, arms, verbs, notes = {}, [], set(), set()
    for tick in director.run(60):
        items = director._controller.items()
        history[round(tick.time, 2)] = items
        arms.append(tick.joints)
        assert len(items) == 6
        if not tick.label:
            continue
        if tick.label.sentence == 'nothing':
            notes.add(tick.label.note)
            continue
        before, after = (history[round(t, 2)][0] for t in (tick.label.start, tick.label.end))
        *verb, colour, shape = tick.label.description.split()
        _, right, up = (after.pose - before.pose)[:3, 3]
        progress = {'left': -right, 'right': right, 'up': up, 'down': -up}[verb[1]]
        assert (colour, shape) == (after.colour, after.shape)
        assert progress >= 0.04
        verbs.add(verb[1])
    assert len(verbs) == 4
    assert {'air', 'empty push', 'empty grasp', 'empty release'} <= notes
    assert np.abs(np.diff(arms, axis=0)).max() < 0.3, 'the arm never jumps'


def test_a_failed_attempt_is_labelled_with_what_was_attempted(blind):
    scene = Scene.load()
    scene.motion = scene.motion.model_copy(update={'fumble': 1, 'nothing': 0})
    ticks = Director(scene, blind, curriculum('V1-C6-O9', 'train'), seed=0).run()
    for label in itertools.islice((tick.label for tick in ticks if tick.label), 8):
        assert (label.outcome, label.sentence) == ('failed', 'nothing')
        assert PAPER_VOCABULARY.allows(label.description)


def test_the_joints_alone_do_not_tell_a_failure(blind):
    pytest.importorskip('sklearn')
    from benchmarks.joints_alone import failure_auc

    scene = Scene.load()
    scene.motion = scene.motion.model_copy(update={'fumble': 0.5, 'nothing': 0, 'rest': (0.4, 0.4)})
    ticks = list(Director(scene, blind, curriculum('V1-C6-O9', 'train'), seed=0).run(100))
    labels = [tick.label for tick in ticks if tick.label]
    courses = [np.array([t.joints for t in ticks if a.start <= t.time <= a.end]) for a in labels]
    assert failure_auc(courses, [label.failed for label in labels]) < 0.6
    long = [len(course) > np.median(list(map(len, courses))) for course in courses]
    assert failure_auc(courses, long) > 0.9, 'it finds what the joints do show'


def test_at_the_fluent_pace_actions_touch_and_the_run_ends(blind):
    """With this seed, a banana rolls away from where a near miss was planned for it."""
    scene = Scene.load(pace='fluent')
    scene.motion = scene.motion.model_copy(update={'fumble': 0.2})
    director = Director(scene, blind, curriculum('V1-6-C6-O9', 'validation'), (0, 1, 1, 6, 0, 1))
    labels = list(itertools.islice((t.label for t in director.run(40) if t.label), 100))
    assert sum(label.outcome == 'succeeded' for label in labels) == 40
    assert {label.outcome for label in labels} == {'succeeded', 'failed', 'idle'}
    assert all(b.start == pytest.approx(a.end) for a, b in itertools.pairwise(labels))
    lengths = [label.end - label.start for label in labels]
    assert max(lengths) > 3 * min(lengths)


def test_in_the_cluttered_scene_objects_touch_and_vary():
    scene, rng = Scene.load(ROOT / 'config/cluttered_scene.yaml'), np.random.default_rng(0)
    sampler = TaskSampler(scene, curriculum('V6-C6-O9', 'train'), Planner(scene, rng), rng)
    touching, heights = 0, set()
    for _ in range(10):
        task = sampler.task(('picked up', 'red', 'apple'), 'hit')
        others = sampler.bystanders([task])
        assert not overlaps(scene, task.target, others)
        nudged = (shift((x, y, 0)) @ task.target.pose for x in (-4e-3, 4e-3) for y in (-4e-3, 4e-3))
        touching += any(
            overlaps(scene, dataclasses.replace(task.target, pose=pose), others) for pose in nudged
        )
        heights.add(np.ptp(outline(scene, task.target)[:, 2]).round(3))
    assert touching >= 8
    assert len(heights) >= 4


def test_held_out_grasps_are_not_trained_on_even_as_attempts(blind):
    tasks, test = (curriculum('V1-C6-O9-A', split) for split in ('train', 'heldout'))
    assert {action for action, _, _ in test.sentences} == set(PAPER_VOCABULARY.roles['action'])
    pairs = {sentence[1:] for sentence in test.sentences}
    few = dataclasses.replace(tasks, sentences=[s for s in tasks.sentences if s[1:] in pairs])
    said = {t.label.description for t in Director(Scene.load(), blind, few, 0).run(30) if t.label}
    assert len(said) > 20
    assert not said & set(map(' '.join, test.sentences))


@pytest.mark.parametrize('seed', range(3))
def test_a_showcase_opens_with_real_actions_and_misses_twice_in_ten(blind, seed):
    tasks = curriculum('V1-6-C6-O9', 'validation')
    ticks = Director(Scene.load(), blind, tasks, seed, showcase=True).run(10)
    notes = [tick.label.note for tick in ticks if tick.label]
    assert not any(notes[:3])
    assert list(filter(None, notes)) == ['failed', 'empty push']


def test_commands_are_acted_out_with_what_they_presuppose(blind):
    director = Director(Scene.load(), blind, curriculum('V6-C6-O9', 'train'), seed=1)
    director.autoplay = False
    commands = deque([('pushed left', 'yellow', 'banana'), ('put down', 'blue', 'star')])
    said = [tick.label.description for tick in director.run(3, commands) if tick.label]
    assert said == ['pushed left yellow banana', 'picked up blue star', 'put down blue star']


def test_generated_data_depends_on_the_seed_alone_and_resumes(cli, tmp_path):
    def run(name, *options):
        cli('generate', tmp_path / name, '--split', 'heldout', '--episodes', 2, *options)
        return (tmp_path / name / 'bag0000' / 'bag0000_0.mcap').read_bytes()

    first = run('a', '--jobs', 1)
    (tmp_path / 'a' / 'bag0000').rename(tmp_path / 'a' / '.bag0000')  # as a kill leaves it
    assert run('a', '--jobs', 2) == first
    assert run('b', '--seed', 1) != first
    sentences = [label.description for label in labels_in(tmp_path / 'a') if not label.note]
    assert len(sentences) == 2
    assert set(sentences) <= set(map(' '.join, HELD_OUT))
    assert 'never overwritten' in cli('generate', tmp_path / 'a', status=2).err


def test_episodes_are_shared_out_over_bags():
    recipe = generate.Recipe(curriculum('V1-C6-O9', 'train'), 'train', 120, 0)
    assert [generate._episodes_in(recipe, shard) for shard in range(3)] == [50, 50, 20]


def test_rules_files_decide_what_is_generated(cli, tmp_path):
    rules = tmp_path / 'rules.txt'
    rules.write_text("star -  blue \n\nExceptions:\n'.* star' - pick  left\n\n")
    cli('generate', tmp_path / 'out', '--rules', rules, '--episodes', 2, '--condition', 'V1-C6-O9')
    said = {label.description for label in labels_in(tmp_path / 'out')}
    assert said - {'nothing'} == {'pushed right blue star'}


def test_the_second_robot_pauses_and_has_its_own_words(cli, tmp_path):
    scene = ROOT / 'config' / 'second_robot' / 'scene.yaml'
    cli('generate', tmp_path / 'out', '--scene', scene, '--episodes', 3, '--jobs', 1)
    [split] = cli('inspect', tmp_path / 'out', '--json').json
    [whole] = cli('inspect', tmp_path / 'out', '--settle', 1.5, '--json').json
    assert len(split['actions']) > len(whole['actions']) >= 3
    assert sum(' the ' in action['label'] for action in whole['actions']) == 3
    assert whole['topics']['/camera/image_raw/compressed']['rate'] == 15
    error = cli('caption', tmp_path / 'out', status=2).err
    assert 'made for another robot' in error
    assert 'shoulder_pan' in error


@pytest.mark.parametrize(
    ('sections', 'cause'),
    [
        ({'camera': {'size': [1, 1]}}, 'camera.rate is missing'),
        ({'camrea': {}}, 'unknown key camrea (is it camera?)'),
        ({'clutter': {'variants': 17}}, 'clutter.variants is 17, but should be less than or equal'),
        ({'wording': {'template': '{verb}'}}, 'under wording.template, only {action}'),
        ({'objects': {'cup': {'body': [{'at': [0, 0, 1]}]}}}, 'a part needs one of the keys box'),
        ({'format': 2, 'lights': {}}, 'format 2 is unknown'),
    ],
)
def test_a_bad_scene_file_is_explained(cli, tmp_path, sections, cause):
    (scene := tmp_path / 'scene.yaml').write_text(yaml.safe_dump(sections))
    error = cli('generate', tmp_path / 'out', '--scene', scene, status=2).err
    assert f'{scene}: {cause}' in error
    assert not (tmp_path / 'out').exists()
