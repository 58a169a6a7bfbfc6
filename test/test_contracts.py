"""What each interface promises, held against every one of its implementations."""

import dataclasses
import json
import re
import socket
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from footage import CAMERAS, write_dataset, write_video
from helpers import ROOT, goal_status, ramp, times

from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.api import Model
from compgen_ros.core.action import Action
from compgen_ros.core.frames import CameraImage, Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import COMPLETIONS, Detection, Inputs, StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.families.registry import FAMILIES
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.pipeline import Pipeline
from compgen_ros.segmenters.registry import SEGMENTERS
from compgen_ros.segmenters.replay import frames_of, replay
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import action_info
from compgen_ros.sources.registry import FORMATS, open_sources
from compgen_ros.sources.rosbag.writer import BagWriter
from compgen_ros.training.completion import CompletionFitter
from compgen_ros.training.taught import was_taught

RATE, LENGTH, SIZE = 10, 14, (64, 48)
ACTIONS = [Action(2, 4, 'picked up red cup'), Action(8, 11, 'put down red cup')]


def position(now):
    return sum(ramp(now, action.start, action.end) for action in ACTIONS)


def scene(now):
    """A white square that the joint moves."""
    rgb, left = np.zeros((*SIZE[::-1], 3), np.uint8), round(26 * position(now))
    rgb[16:32, left : left + 10] = 255
    return rgb


def write_bag(folder, label=None):
    """Logged on another clock than that of its stamps, and at another pace."""
    with BagWriter(folder) as bag:
        for now in times(0, LENGTH, RATE):
            logged, stamp = 1.7e9 + 0.7 * now, now + 1e-6
            bag.write(
                '/arm',
                messages.JOINT_STATE,
                logged,
                messages.joint_state(stamp, ['a'], [position(now)]),
            )
            bag.write('/camera', messages.IMAGE, logged, messages.image(stamp, scene(now)))
            for action in ACTIONS:
                for time, code in ((action.start - 0.2, 2), (action.end + 0.6, 4)):
                    if abs(now - time) < 0.01:
                        bag.write('/move/_action/status', *goal_status(code, logged))
            for action in (action for action in ACTIONS if abs(now - action.end - 0.6) < 0.01):
                bag.write(
                    '/action_done',
                    messages.HEADER,
                    logged,
                    messages._serialise(
                        messages.HEADER, messages.camera_header(action.end).stamp, ''
                    ),
                )
                if label:
                    topic, kind, data = label(action)
                    bag.write(topic, kind, logged, data)
    return folder


# Sources

SCENES = [scene(now) for now in times(0, LENGTH, RATE)]


def write_episode(folder):
    """A dataset of one episode, with one joint and one camera."""
    write_dataset(folder, 'v3.0', ['did it'], len(SCENES))
    info = json.loads((folder / 'meta/info.json').read_text())
    del info['features'][CAMERAS[1]]
    info['features']['observation.state'] = {'dtype': 'float32', 'shape': [1], 'names': ['a']}
    (folder / 'meta/info.json').write_text(json.dumps(info))
    write_video(next((folder / 'videos' / CAMERAS[0]).rglob('*.mp4')), SCENES)
    table = pq.read_table(data := next((folder / 'data').rglob('*.parquet')))
    states = [[position(now)] for now in times(0, LENGTH, RATE)]
    pq.write_table(table.set_column(0, 'observation.state', [states]), data)
    return folder


WRITERS = {
    '.mcap, .db3 or .bag file': write_bag,
    'video': lambda folder: write_video(folder / 'scene.mp4', SCENES),
    'LeRobot meta/info.json': write_episode,
}
"""For each format, what writes the scene into a new folder."""


@pytest.fixture(scope='module', params=FORMATS)
def source(request, tmp_path_factory):
    [source] = open_sources([WRITERS[request.param](tmp_path_factory.mktemp('source') / 'one')])
    return source


def kinds(source):
    return [ImageObservation, *[JointObservation] * source.has_joints]


def test_a_source_says_what_it_holds(source):
    assert len(source.cameras) == 1
    assert source.image_size() == SIZE
    assert source.describe()[source.cameras[0]]['count'] == RATE * LENGTH
    assert not source.has_joints or source.joint_names() == ('a',)
    [again] = open_sources([source.path])
    assert (again.name, repr(again.fingerprint())) == (source.name, repr(source.fingerprint()))


def test_a_source_gives_what_was_recorded_in_order_and_changes_nothing(source):
    def files():
        return {path: path.read_bytes() for path in source.path.parent.rglob('*') if path.is_file()}

    before, every = files(), list(source.observations(kinds(source)))
    assert [each.received for each in every] == sorted(each.received for each in every)
    for kind in kinds(source):
        stamps = [each.stamp for each in every if isinstance(each, kind)]
        assert stamps == pytest.approx(times(0, LENGTH, RATE), abs=1e-3)
        assert {type(each) for each in source.observations([kind])} == {kind}
    for each in every:
        if isinstance(each, ImageObservation):
            assert np.abs(each.decode().astype(int) - scene(round(each.stamp, 3))).mean() < 2
        else:
            assert list(each.positions) == pytest.approx([position(each.stamp)], abs=1e-4)
    assert files() == before
    assert not source.warnings


@pytest.mark.parametrize(('start', 'end'), [(-5, 0.35), (9.05, 10.55), (13.55, 99), (50, 60)])
def test_a_source_seeks(source, start, end):
    def seen(observations):
        return [
            (each.stamp, each.decode().tobytes() if isinstance(each, ImageObservation) else None)
            for each in observations
        ]

    every = seen(source.observations(kinds(source)))
    part = seen(source.observations(kinds(source), start, end))
    assert part == [each for each in every if start <= each[0] <= end]
    assert bool(part) == (start < LENGTH)


# Segmenters


@pytest.fixture(scope='module')
def recording(tmp_path_factory):
    return open_sources([write_bag(tmp_path_factory.mktemp('segmenter') / 'bag')])[0]


@pytest.fixture(params=[*SEGMENTERS, 'given'])
def segmenting(request, recording):
    """Settings that choose a segmenter, and the spans that it is given."""
    if request.param == 'given':
        return StreamSettings(Inputs(('a',), SIZE)), ACTIONS
    if request.param == 'learned':
        fitter = CompletionFitter(StreamSettings(Inputs(('a',), SIZE)))
        return fitter.fit([(recording, ACTIONS)], learn=True), None
    return StreamSettings(Inputs(('a',), SIZE), Detection(request.param)), None


def outline(events):
    return [event.image.time if isinstance(event, Frame) else event for event in events]


def test_the_launch_files_know_every_segmenter():
    assert sorted(COMPLETIONS) == sorted(SEGMENTERS)


def test_a_segmenter_finds_the_actions_and_gives_each_its_own_frames(recording, segmenting):
    found, frames = [], []
    for event in outline(replay(recording, *segmenting)):
        if isinstance(event, Segment):
            assert (event.dropped, event.frames) == (False, len(frames))
            assert event.start < frames[0] < frames[-1] < event.end + 0.21
            found.append((event.start, event.end))
        frames = [] if isinstance(event, Segment) else [*frames, event]
    assert found == [pytest.approx((each.start, each.end), abs=0.3) for each in ACTIONS]


def test_a_segmenter_gives_the_same_live_and_within_a_bounded_delay(recording, segmenting):
    settings, spans = segmenting
    stream, live = SegmentStream(settings, Notices(), spans), []
    wanted = [ImageObservation, JointObservation, *stream.segmenter.signals]

    def arrival(each):  # images come late
        return each.received + 0.1 * isinstance(each, ImageObservation)

    for each in sorted(recording.observations(wanted), key=arrival):
        live += (events := stream.add(each._replace(received=arrival(each))))
        assert all(each.stamp < e.end + 1.5 for e in events if isinstance(e, Segment))
    assert not stream.close()
    assert outline(live) == outline(replay(recording, settings, spans))


def test_a_segmenter_leaves_no_action_open(recording, segmenting):
    stream = SegmentStream(segmenting[0], Notices(), segmenting[1])
    wanted = [ImageObservation, JointObservation, *stream.segmenter.signals]
    for each in takewhile(lambda each: each.stamp < 3.5, recording.observations(wanted)):
        stream.add(each)
    assert isinstance(stream.close()[-1], Segment)
    assert not stream.segmenter.segments


# Annotation stores


def in_a_file(folder):
    rows = [f'{each.start},{each.end},{each.sentence}' for each in reversed(ACTIONS)]
    (folder / 'labels.csv').write_text('\n'.join(['start,end,sentence', *rows]))
    sources = open_sources([write_bag(folder / 'bag')])
    return LabelFile(folder / 'labels.csv', sources, PAPER_VOCABULARY), sources[0]


def on_label_info(folder):
    bag = write_bag(folder / 'bag', lambda a: ('/label_info', messages.DIAGNOSTICS, action_info(a)))
    return TopicLabels(['a']), open_sources([bag])[0]


def on_label(folder):
    bag = write_bag(
        folder / 'bag',
        lambda a: ('/label', messages.STRING, messages.string(a.description.upper())),
    )
    return TopicLabels(['a']), open_sources([bag])[0]


@pytest.mark.parametrize(
    ('keep', 'has_times'), [(in_a_file, True), (on_label_info, True), (on_label, False)]
)
def test_every_store_gives_the_same_annotations(tmp_path, keep, has_times):
    """A store without times of its own takes those of the segments that were found."""
    store, source = keep(tmp_path)
    segments = [Segment(a.start + 0.2, a.end - 0.2, 5) for a in ACTIONS]
    found = store.annotations(source, segments)
    assert [a.sentence for a in found] == [a.sentence for a in ACTIONS]
    expected = ACTIONS if has_times else segments
    assert [(a.start, a.end) for a in found] == [pytest.approx((a.start, a.end)) for a in expected]
    assert store.annotations(source, ()) == (found if has_times else [])
    assert not source.warnings


# Families

QUICK = {
    'focus': ['--no-pretrained', '--batch-size', 2, '--epochs', 4],
    'paper': ['--no-pretrained', '--batch-size', 2, '--epochs', 4, '--width', 64],
    'fewshot': ['--width', 200],
    'predecessor': ['--no-pretrained', '--batch-size', 2, '--epochs', 4, '--width', 64],
}
"""For each family, options with which it trains in seconds."""


def run_without(modules, *arguments):
    """Run a command in a new process, which fails if it imports one of the modules."""
    program = (
        'import sys; from compgen_ros.cli.main import main\n'
        f'sys.exit(main() or " ".join(sys.modules.keys() & {modules}) or 0)'
    )
    return subprocess.check_output([sys.executable, '-c', program, *map(str, arguments)])


def assert_fit_to_share(folder, bag):
    """It holds no path, host name or picture, and its README names every file."""
    card = (folder / 'README.md').read_text()
    for file in filter(Path.is_file, folder.rglob('*')):
        held = file.read_bytes()
        for private in bag.parent, folder.parent, ROOT, sys.prefix:
            assert str(private).encode() not in held, file
        assert socket.gethostname() not in file.name
        assert file.name == 'README.md' or f'`{file.relative_to(folder).parts[0]}`' in card
        if file.suffix == '.png':
            assert max(cv2.imread(str(file)).shape) <= 24
        if file.suffix == '.npz':
            with np.load(file) as arrays:
                assert not [a for a in arrays.values() if a.ndim > 2 and a.shape[-1] == 3]


@pytest.mark.parametrize('name', FAMILIES)
def test_a_family_trains_saves_loads_and_captions(name, cli, short_bag, tmp_path):
    pytest.importorskip('torch')
    folders = '--out', tmp_path / 'made', '--cache', tmp_path / 'cache'
    train = 'train', short_bag, '--arch', name, *folders, *QUICK[name]
    if name == 'fewshot':
        run_without(['torch'], *train)
    else:
        assert re.search('Sentences right.*commonest.*\n.*Outcomes right', cli(*train).err)
    folder = (tmp_path / 'made').rename(tmp_path / 'moved')
    assert_fit_to_share(folder, short_bag)
    model = Model(folder)
    assert model.config.architecture == name

    caption = ['caption', short_bag, '--model', folder, '--all', '--json']
    lines = run_without(['rclpy', 'torch', 'huggingface_hub', 'sklearn'], *caption).splitlines()
    said = [json.loads(line) for line in lines]
    assert len(said) >= 6
    if name == 'fewshot':
        assert 'runs on the runtime onnx' in cli(*caption, '--runtime', 'torch', status=2).err
    else:
        eagerly = cli(*caption, '--runtime', 'torch').json
        numbers = 'confidence', 'success_probability'
        for one, other in zip(eagerly, said, strict=True):
            assert (one['guess'], one['outcome']) == (other['guess'], other['outcome'])
            assert [one[n] for n in numbers] == pytest.approx([other[n] for n in numbers], abs=2e-3)

    span = Action(said[0]['start'], said[0]['end'], '')
    [source] = open_sources([short_bag])
    [frames] = frames_of(source, model.config.stream, [span])
    assert any(was_taught(folder)(source, Action(s['start'], s['end'])) for s in said)
    assert not was_taught(folder)(source, Action(100, 104))
    patient, eager = model.predictor.captioner(), model.predictor.captioner()
    for number, frame in enumerate(frames):
        patient.add(frame)
        eager.add(frame)
        if number in (2, 5):
            eager.predict()
    prediction = patient.predict()
    assert eager.predict() == prediction, 'asking early changes nothing'
    assert prediction.guess == said[0]['guess']
    assert prediction.confidence == pytest.approx(said[0]['confidence'], abs=1e-3)
    told = patient.predict('put down red ring')
    assert told.guess == prediction.guess, 'an instruction never changes the guess'

    if name in ('focus', 'fewshot'):  # these note the view of a fixed camera
        first, size = frames[0], model.config.stream.inputs.size
        turned = CameraImage(0, lambda: first.rgb[::-1].copy(), size, Notices())
        check = Pipeline(model, Notices()).setup.check
        assert not check(first).fault
        assert 'upside down' in check(dataclasses.replace(first, image=turned)).fault
        swapped = CameraImage(0, lambda: first.rgb[..., ::-1].copy(), size, Notices())
        assert 'Red and blue' in check(dataclasses.replace(first, image=swapped)).fault
