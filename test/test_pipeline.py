"""What the pipeline publishes of a model's answer, and when it overrules it."""

import dataclasses

import cv2
import numpy as np
import pytest

from compgen_ros.core.action import Action
from compgen_ros.core.frames import Box, CameraImage, Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.spans import Segment
from compgen_ros.model.setup_check import is_static
from compgen_ros.pipeline import Model, Pipeline, caption_source, conclude
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.registry import open_sources

CUP = 'picked up red cup'


@pytest.mark.parametrize(
    ('outcome', 'confidence', 'success', 'segment', 'published', 'cause'),
    [
        ('succeeded', 0.5, 0.5, {}, 'succeeded', ''),
        ('succeeded', 0.02, 0.9, {}, 'unknown', f'"{CUP}" is right is 0.02'),
        ('succeeded', 0.9, 0.3, {}, 'unknown', 'was done is 0.30'),
        ('failed', 0.6, 0.1, {}, 'failed', ''),
        ('failed', 0.3, 0.1, {}, 'unknown', 'below withhold_below'),
        ('succeeded', 1, 1, {'aborted': True}, 'failed', 'aborted'),
        ('succeeded', 1, 1, {'fault': 'Two actions.'}, 'unknown', 'Two actions.'),
    ],
)
def test_a_success_needs_evidence(outcome, confidence, success, segment, published, cause):
    said = Action(0, 0, CUP, outcome, confidence=confidence, success_probability=success)
    segment = Segment(1, 2, 5, **segment)
    caption = conclude(said, segment, 0.5, fault=segment.fault)
    assert (caption.outcome, caption.guess) == (published, CUP)
    assert cause in caption.reason
    assert bool(cause) == bool(caption.reason)


@pytest.fixture(scope='module')
def model():
    return Model('shipped')


@pytest.fixture(scope='module')
def action(model, short_bag):
    """The events of the bag's first success, and its caption."""
    events, pipeline = [], Pipeline(model, Notices())
    for event in replay(open_sources([short_bag])[0], model.config.stream):
        events.append(event)
        if (caption := pipeline.take(event)) and caption.outcome == 'succeeded':
            return events, caption
        events = [] if isinstance(event, Segment) else events
    pytest.fail('nothing succeeded')


def caption_of(model, events, change, frames=slice(None)):
    def changed(image):
        rgb = np.ascontiguousarray(change(image.rgb))
        return CameraImage(image.time, lambda: rgb, (398, 224), Notices())

    *shown, segment = events
    for i in range(len(shown))[frames]:
        images = shown[i].image, shown[i].reference, shown[i].previous
        shown[i] = Frame(*map(changed, images), shown[i].joints, shown[i].velocity)
    [caption] = Pipeline(model, Notices(), withhold_below=0).captions([*shown, segment])
    return caption


def jpeg(rgb):
    return cv2.imdecode(cv2.imencode('.jpg', rgb, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 1)


def static(rgb, rng=np.random.default_rng(0)):  # noqa: B008
    return rng.integers(0, 256, rgb.shape, np.uint8)


@pytest.mark.parametrize(
    ('change', 'frames', 'cause'),
    [
        (static, slice(None), 'sends static'),
        (lambda rgb: jpeg(static(rgb)), slice(6, None), 'sends static'),
        (lambda rgb: rgb[..., ::-1], slice(None), 'rgb8 in place of bgr8'),
        (lambda rgb: rgb[..., [1, 1, 1]], slice(None), 'grey pictures'),
    ],
    ids=['static', 'static later on', 'swapped', 'grey'],
)
def test_a_faulty_camera_gives_no_success_whatever_the_limit(model, action, change, frames, cause):
    caption = caption_of(model, action[0], change, frames)
    assert caption.outcome == 'unknown'
    assert cause in caption.reason


@pytest.mark.parametrize(
    ('change', 'frames'),
    [
        (jpeg, slice(None)),
        (lambda rgb: (rgb * [0.8, 0.8, 0.9]).astype(np.uint8), slice(None)),
        (static, slice(3, 4)),
        (lambda rgb: cv2.circle(rgb.copy(), (199, 150), 150, (90, 20, 20), -1), slice(1)),
    ],
    ids=['jpeg', 'dim and cold', 'one noisy frame', 'covered at first'],
)
def test_a_camera_that_is_merely_imperfect_is_not_refused(model, action, change, frames):
    assert caption_of(model, action[0], change, frames).reason == ''


def test_a_plain_surface_with_sensor_noise_is_not_static():
    rgb = np.random.default_rng(0).normal(90, 6, (224, 398, 3)).astype(np.uint8)
    image = CameraImage(0, lambda: rgb, (398, 224), Notices())
    assert not is_static(Frame(image, image, image, np.zeros(0), np.zeros(0)))


def test_an_instruction_bears_on_the_next_actions_outcome_and_not_on_its_guess(model, action):
    (events, clean), pipeline = action, Pipeline(model, Notices())
    *verb, colour, thing = clean.guess.split()
    other = ' '.join([*verb, 'blue' if colour != 'blue' else 'red', thing])
    said = []
    for instruction in clean.guess, other, 'juggle':
        pipeline.instruction = instruction
        assert pipeline.take(Segment(0, 0.1, 0, dropped=True)) is None
        said += pipeline.captions(events)
        assert (said[-1].instruction, pipeline.instruction) == (instruction, '')
    assert [each.outcome for each in said] == ['succeeded', 'failed', 'unknown']
    assert {each.guess for each in said} == {clean.guess}
    assert said[0].success_probability > 0.5 > said[1].success_probability
    assert said[1].attempted == other


def test_each_span_of_a_recording_gets_its_own_instruction(model, action, short_bag):
    clean, [source] = action[1], open_sources([short_bag])
    told = [Action(100, 104, instruction='juggle'), clean.replace(instruction=CUP)]
    captions = caption_source(model, source, model.config.stream, [clean], instructions=told)
    assert [each.instruction for each in captions] == [CUP]


@pytest.mark.parametrize('by_joints', [True, False])
def test_only_regions_that_follow_from_the_joints_show_a_mirror(
    model, action, monkeypatch, by_joints
):
    """Where a model looks by the picture is mirrored with the picture, and so proves nothing."""
    *frames, segment = action[0]
    still = frames[0].reference

    def lit(frame):
        rgb = cv2.rectangle(
            still.rgb.copy(), (300, 0), (398, 50), (255, frame.image.time * 99 % 256, 0), -1
        )
        image = CameraImage(frame.image.time, lambda: rgb, (398, 224), Notices())
        return dataclasses.replace(frame, image=image)

    regions = dict.fromkeys(range(len(frames)), Box(0, 0, 98, 50))
    monkeypatch.setattr(type(model.predictor.captioner()), 'regions', lambda _: regions)
    monkeypatch.setattr(model.predictor, 'looks_by_joints', by_joints)
    [caption] = Pipeline(model, Notices()).captions([*map(lit, frames), segment])
    assert ('mirrored' in caption.reason) == by_joints
