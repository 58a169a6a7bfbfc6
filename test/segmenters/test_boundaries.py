"""Learned boundaries, on an arm that never rests between actions and pauses within them."""

import dataclasses
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, Feed, image, joints

from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.api import Model, caption_bag
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import JointObservation
from compgen_ros.core.settings import Detection, Inputs, Overrides, StreamSettings
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.segmenters.boundary_model import BOUNDARIES_FILE, read_boundaries
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.segmenters.scorers import Perceptron
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.segmenters.survey import survey
from compgen_ros.segmenters.tracks import Track
from compgen_ros.sources import messages
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.rosbag.writer import BagWriter
from compgen_ros.training.agreement import Agreement
from compgen_ros.training.boundaries import find_spans, fit_boundaries
from compgen_ros.training.completion import CompletionFitter

pytest.importorskip('sklearn')

NAMES, RATE, START = ('pan', 'lift'), 20, 100.0
PLAIN = StreamSettings(Inputs(NAMES, (64, 48)))
STORED = ROOT / 'test' / 'stored' / '0.2' / BOUNDARIES_FILE


def perform(seed, count, pause=1.2, rest=0.0):
    """Each action pans somewhere, dips, may pause down there, and rises. Gives poses and labels."""
    rng, poses, labels = np.random.default_rng(seed), [np.array([0.0, 1.0])], []

    def go(pan, lift, seconds):
        poses.extend(np.linspace(poses[-1], (pan, lift), round(seconds * RATE) + 1)[1:])

    for _ in range(count):
        start, pan = len(poses) - 1, -np.sign(poses[-1][0] or 1) * rng.uniform(0.3, 1)
        go(pan, 1, rng.uniform(0.8, 1.6))
        go(pan, 0, rng.uniform(0.6, 1.2))
        go(pan, 0, pause * rng.integers(2))
        go(pan, 1, rng.uniform(0.6, 1.2))
        labels.append(Action(START + start / RATE, START + (len(poses) - 1) / RATE, 'dipped'))
        go(pan, 1, rest)
    return np.array(poses), labels


def picture(pose):
    rgb = np.zeros((48, 64, 3), np.uint8)
    x, y = round(27 + 25 * pose[0]), round(32 - 30 * pose[1])
    rgb[y : y + 12, x : x + 10] = 255
    return rgb


def record(path, poses):
    with BagWriter(path) as bag:
        for step, pose in enumerate(poses):
            now = START + step / RATE
            state = messages.joint_state(now, NAMES, pose)
            bag.write('/joint_states', messages.JOINT_STATE, now, state)
            if step % 4 == 0:
                bag.write('/camera', messages.IMAGE, now, messages.image(now, picture(pose)))
    return open_sources([path])[0]


def track_of(poses):
    count = len(poses[::2])
    return Track(round(10 * START) + np.arange(count), poses[::2], np.zeros((count, 7)))


def play(settings, poses, lag=0.0):
    """Feed a stream as messages would arrive. Returns it, and when each action came out."""
    feed, delays, arrivals = Feed(), [], []
    feed.stream = SegmentStream(settings, feed.notices)
    for step, pose in enumerate(poses):
        now = START + step / RATE
        arrivals.append((now, feed.joints, joints(now, pan=pose[0], lift=pose[1])))
        if step % 4 == 0:
            frame = image(now, picture(pose).tobytes(), width=64, height=48)
            arrivals.append((now + lag, feed.image, frame))
    for received, add, message in sorted(arrivals, key=lambda arrival: arrival[0]):
        add(message, received)
        delays += [received - action.end for action in feed.actions[len(delays) :]]
    return feed, delays


def times_of(spans):
    return [(round(span.start, 2), round(span.end, 2)) for span in spans]


def f1(found, labels):
    return 2 * Agreement.of(found, labels).same / (len(found) + len(labels))


@pytest.fixture(scope='module')
def taught(tmp_path_factory):
    poses, labels = perform(0, 20)
    return record(tmp_path_factory.mktemp('fluent') / 'bag', poses), labels


@pytest.fixture(scope='module')
def learned(taught):
    return CompletionFitter(PLAIN).fit([taught])


@pytest.fixture(scope='module')
def sighted(taught):
    return CompletionFitter(PLAIN.with_inputs(joints=()).with_detection(completion='image')).fit(
        [taught]
    )


@pytest.fixture(scope='module')
def fresh(tmp_path_factory):
    poses, labels = perform(1, 10)
    poses = np.vstack([poses, poses[[-1] * 40]])
    return record(tmp_path_factory.mktemp('fresh') / 'bag', poses), poses, labels


@pytest.mark.parametrize('kind', ['learned', 'sighted'])
def test_joints_or_pictures_alone_find_what_stillness_cannot(kind, fresh, request):
    settings, (source, _, labels) = request.getfixturevalue(kind), fresh
    assert settings.detection.completion == 'learned'
    found = find_segments(source, settings)
    assert f1(found, labels) >= 0.9
    assert Agreement.of(found, labels).near >= 17
    assert f1(find_segments(source, PLAIN), labels) < 0.3


@pytest.mark.parametrize('kind', ['learned', 'sighted'])
def test_live_gives_the_recording_s_segments_and_soon(kind, fresh, request):
    settings, (source, poses, _) = request.getfixturevalue(kind), fresh
    feed, delays = play(settings, poses)
    assert len(delays) >= 9
    assert np.median(delays) < 1.6
    feed.events += feed.stream.close()
    assert times_of(feed.actions) == times_of(find_segments(source, settings))
    model, track = read_boundaries(settings.detection.boundaries), survey(source, settings).track
    assert times_of(feed.actions)[:-1] == times_of(find_spans(model, track))[:-1]


def test_each_action_gets_its_own_frames_however_the_camera_lags(learned, fresh):
    def frames(lag):
        feed, _ = play(learned, fresh[1], lag)
        return feed.actions[:8], [frame.image.time for frame in feed.frames][:100]

    actions, stamps = frames(0)
    assert frames(0.7) == (actions, stamps)
    assert np.allclose(np.diff(stamps), 0.2)
    assert all(abs(action.frames - 5 * (action.end - action.start)) <= 1 for action in actions)


def test_units_do_not_matter():
    (poses, labels), (test, truth) = perform(0, 15), perform(1, 10)
    for unit in (1, [57.3, 0.001], 4096):
        model = fit_boundaries([(track_of(poses * unit), labels)]).model
        assert f1(find_spans(model, track_of(test * unit)), truth) >= 0.9


@pytest.mark.parametrize('rest', [0, 2])
def test_what_has_no_label_is_not_taught_as_idle(rest):
    poses, labels = perform(0, 60, rest=rest)
    model = fit_boundaries([(track_of(poses), labels[1::5])]).model
    found = find_spans(model, track_of(poses))
    assert f1(found, labels) >= 0.9
    assert Agreement.of(found, labels).near >= 105


def test_an_arm_that_stops_for_good_ends_its_action_and_begins_none(learned):
    poses, labels = perform(2, 3)
    feed, _ = play(learned, np.vstack([poses[[0] * 400], poses, poses[[-1] * 1000]]))
    shifted = [dataclasses.replace(a, start=a.start + 20, end=a.end + 20) for a in labels]
    assert f1(feed.actions, shifted) == 1
    assert not feed.said


@pytest.mark.parametrize('seconds', [1, 3])
def test_a_halt_does_not_end_an_action_and_its_true_end_does_not_wait(short_bag, seconds):
    settings, [source] = ModelConfig.load(model_folder(None)).stream, open_sources([short_bag])
    labels = TopicLabels(settings.inputs.joints).annotations(source, ())
    label = next(each for each in labels if each.sentence != 'nothing')
    states = list(source.observations([JointObservation], label.start - 1, label.end + 1))

    def found(states):
        stream = SegmentStream(settings, Notices())
        for step, state in enumerate(states):
            now = START + step / RATE
            for action in stream.add(state._replace(stamp=now, received=now)):
                yield action.start, action.end - len(states) / RATE, now - action.end

    middle = len(states) // 2
    halted = states[:middle] + [states[middle]] * seconds * RATE + states[middle:]
    [usual], [interrupted] = found(states), found(halted)
    assert interrupted == pytest.approx(usual, abs=0.11)


def test_many_labels_teach_a_perceptron_that_cuts_a_stream_as_it_cuts_a_track(learned):
    pytest.importorskip('torch')
    from compgen_ros.training.boundary_perceptron import replace_forest

    runs = [perform(seed, 40) for seed in range(10, 26)]
    forest = read_boundaries(learned.detection.boundaries)
    model = replace_forest(forest, [(track_of(poses), labels) for poses, labels in runs])
    assert isinstance(model.scorer, Perceptron)
    poses, labels = perform(1, 20)
    feed, _ = play(learned.with_detection(boundaries=model.to_bytes()), poses)
    assert times_of(feed.actions) == times_of(find_spans(model, track_of(poses)))[:-1]
    assert f1(feed.actions, labels[:-1]) == 1


def test_the_end_of_an_episode_closes_an_action_and_that_of_a_bag_drops_it(learned):
    poses, labels = perform(2, 2)
    episode, bag = (play(learned, poses[:-8])[0] for _ in range(2))
    episode.events += episode.stream.finish_now() + episode.stream.close()
    bag.events += bag.stream.close()
    assert f1(episode.actions, labels) == 1
    assert len(bag.actions) == 1
    assert 'Dropped the action' in bag.said


def test_an_action_over_max_duration_is_dropped(learned, fresh):
    feed, _ = play(learned.with_detection(max_duration=1), fresh[1])
    assert not feed.actions
    assert 'over max_duration, 1 s' in feed.said


@pytest.mark.parametrize(('pause', 'settle'), [(0, 0.5), (1.2, 2.0)])
def test_stillness_stays_where_it_finds_the_labels(tmp_path, pause, settle):
    poses, labels = perform(0, 8, pause, rest=3)
    settings = CompletionFitter(PLAIN).fit([(record(tmp_path / 'bag', poses), labels)])
    assert settings == dataclasses.replace(PLAIN, detection=Detection(settle=settle))


def test_a_refit_reads_no_recording(taught, monkeypatch):
    source, labels = taught
    fitter = CompletionFitter(PLAIN)
    first = fitter.fit([(source, labels[:8])])
    monkeypatch.setattr(source, 'observations', lambda *_: pytest.fail('read again'))
    assert fitter.fit([(source, labels[:12])]).detection.boundaries not in (
        b'',
        first.detection.boundaries,
    )


def test_a_model_folder_keeps_them_and_runs_without_the_training_libraries(
    learned, fresh, tmp_path
):
    config = dataclasses.replace(ModelConfig.load(model_folder(None)), stream=learned)
    config.save(tmp_path)
    assert ModelConfig.load(tmp_path).stream == learned
    script = (
        'import sys, pathlib; sys.modules.update(sklearn=None, scipy=None, torch=None)\n'
        'from compgen_ros.model.config import ModelConfig\n'
        'from compgen_ros.segmenters.replay import find_segments\n'
        'from compgen_ros.sources.registry import open_sources\n'
        'folder, bag = map(pathlib.Path, sys.argv[1:])\n'
        'print(len(find_segments(open_sources([bag])[0], ModelConfig.load(folder).stream)))'
    )
    out = subprocess.check_output([sys.executable, '-c', script, tmp_path, fresh[0].path])
    assert int(out) == len(find_segments(fresh[0], learned)) > 8


def test_missing_and_broken_boundaries_are_named(learned, tmp_path, cli, fresh):
    folder = shutil.copytree(model_folder(None), tmp_path / 'model')
    (folder / BOUNDARIES_FILE).unlink()
    config = folder / 'model.yaml'
    config.write_text(config.read_text().replace('completion: learned', 'completion: motion'))
    said = cli('caption', fresh[0].path, '--model', folder, '--completion', 'learned', status=2).err
    assert 'has learned no boundaries' in said
    (folder / BOUNDARIES_FILE).write_bytes(learned.detection.boundaries)
    said = cli('caption', fresh[0].path, '--model', folder, '--completion', 'learned', status=2).err
    assert 'learned from 2 joints' in said
    (folder / BOUNDARIES_FILE).write_bytes(learned.detection.boundaries[:500])
    with pytest.raises(CompgenError, match=BOUNDARIES_FILE):
        ModelConfig.load(folder)


def test_a_threshold_of_stillness_chooses_stillness(learned):
    assert Overrides(thresholds={'settle': 2}).apply(learned).detection.completion == 'motion'
    assert (
        Overrides(thresholds={'max_duration': 9}).apply(learned).detection.completion == 'learned'
    )


def test_the_node_finds_the_segments_of_the_bag_that_it_is_played(ros, tmp_path):
    bag = ROOT / 'test' / 'stored' / '0.1' / 'bag'
    folder = shutil.copytree(model_folder(None), tmp_path / 'model')
    config, [source] = ModelConfig.load(folder), open_sources([bag])
    labels = TopicLabels(config.stream.inputs.joints).annotations(source, ())
    stream = CompletionFitter(config.stream).fit([(source, labels)], learn=True)
    dataclasses.replace(config, stream=stream).save(folder)
    recorded = list(caption_bag(bag, Model(folder)))
    assert [caption.sentence for caption in recorded] == [label.sentence for label in labels]
    infos = ros.listen('caption_info', messages.DIAGNOSTICS)
    ros.start('captioner', model=str(folder))
    ros.play(bag)
    ros.until(lambda: len(infos) >= 3)  # the bag ends too soon after the fourth for the node
    for info, caption in zip(infos, recorded, strict=False):
        values = {pair.key: pair.value for pair in info.status[0].values}
        assert (values['start'], values['end']) == (f'{caption.start:.3f}', f'{caption.end:.3f}')
        assert info.status[0].message == caption.sentence


def test_the_stored_format_opens(fresh):
    settings = PLAIN.with_detection(completion='learned', boundaries=STORED.read_bytes())
    assert f1(find_segments(fresh[0], settings), fresh[2]) >= 0.9


def test_the_stored_perceptron_opens():
    sample = (STORED.parents[1] / '0.3' / BOUNDARIES_FILE).read_bytes()
    assert isinstance(read_boundaries(sample).scorer, Perceptron)
    settings = ModelConfig.load(model_folder(None)).stream.with_detection(boundaries=sample)
    [source] = open_sources([STORED.parents[1] / '0.1' / 'bag'])
    labels = TopicLabels(settings.inputs.joints).annotations(source, ())
    assert f1(find_segments(source, settings), labels) == 1
