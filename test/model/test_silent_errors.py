"""Faults that would give a wrong answer with no warning, each on data that is built here."""

import json

import cv2
import numpy as np
import pytest
from helpers import ramp, rewrite, times

from compgen_ros.api import Model, caption_bag
from compgen_ros.core.action import FAILED, Action
from compgen_ros.core.frames import CameraImage, Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import Camera, Inputs, StreamSettings
from compgen_ros.evaluation.scores import Evaluation, Proportion, pair_up
from compgen_ros.evaluation.segmentation import boundaries_found
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.pipeline import Pipeline
from compgen_ros.segmenters.coverage import Coverage
from compgen_ros.sources import messages
from compgen_ros.sources.ros_images import decode
from compgen_ros.sources.ros_observations import seconds
from compgen_ros.sources.rosbag.writer import BagWriter

CUP, RING = 'picked up red cup', 'pushed left red ring'


@pytest.fixture(scope='module')
def clean(short_bag):
    return list(caption_bag(short_bag))


def with_frames(bag, out, change):
    """`change` takes a frame's stamp and pixels, and gives new pixels, or None to lose it."""

    def apply(_, message):
        if not hasattr(message, 'format'):
            return None
        rgb = change(seconds(message.header), decode(message))
        return b'' if rgb is None else messages.jpeg(message.header, np.ascontiguousarray(rgb))

    return rewrite(bag, out, apply)


@pytest.mark.parametrize('cause', ['frozen', 'Too few frames'])
def test_an_action_whose_second_half_was_not_seen_is_unknown(short_bag, clean, tmp_path, cause):
    hit, shown = clean[2], []

    def fail(stamp, rgb):
        if not (hit.start + hit.end) / 2 < stamp < hit.end + 0.3:
            shown[:] = [rgb]
            return rgb
        return shown[0] if cause == 'frozen' else None

    said = list(caption_bag(with_frames(short_bag, tmp_path / 'bag', fail)))
    unknown = said.pop(2)
    assert (unknown.sentence, unknown.outcome, unknown.confidence) == ('nothing', 'unknown', 0)
    assert cause in unknown.reason
    assert [(c.sentence, c.reason) for c in said] == [(c.sentence, '') for c in clean if c != hit]


def fault(shade, position=lambda now: now, rate=5, second=None):
    """Of a four-second action whose pictures have one shade."""

    def picture(now, shade):
        return CameraImage(
            now, lambda: np.full((8, 8, 3), shade % 256, np.uint8), (8, 8), Notices()
        )

    cameras = (Camera('front', (8, 8)), Camera('wrist', (8, 8))) if second else ()
    coverage = Coverage(StreamSettings(Inputs(('a',), (8, 8), cameras=cameras)))
    for now in times(0, 4, rate):
        shown, joints = picture(now, round(shade(now))), np.array([position(now)])
        shown.others = (picture(now, round(second(now))),) if second else ()
        coverage.add(Frame(shown, shown, shown, joints, joints))
    return coverage.fault(Action(0, 4, ''))


def test_a_pause_or_a_slow_camera_is_no_fault_but_a_frozen_second_camera_is():
    def paused(now):
        return ramp(now, 0, 1) + ramp(now, 3, 4)

    assert fault(lambda now: 100 * paused(now), paused) == ''
    assert 'frozen' in fault(lambda now: 100 * paused(now))
    assert fault(lambda now: 50 * now, rate=2) == ''
    assert fault(lambda now: 25 * int(2 * now)) == ''
    assert 'the camera wrist sent the same' in fault(lambda now: 50 * now, second=lambda _: 9)


@pytest.mark.parametrize('shift', [(25, 0), (-18, 18), (0, -25)], ids=str)
def test_a_bumped_camera_is_followed(short_bag, clean, tmp_path, cli, shift):
    matrix = np.float32([[1, 0, shift[0]], [0, 1, shift[1]]])
    bumped = with_frames(
        short_bag,
        tmp_path / 'bag',
        lambda stamp, rgb: (
            cv2.warpAffine(rgb, matrix, (398, 224)) if stamp > clean[1].end + 0.3 else rgb
        ),
    )
    result = cli('caption', bumped, '--all', '--json')
    assert [line['caption'] for line in result.json] == [c.sentence for c in clean]
    assert np.median([line['confidence'] for line in result.json[2:]]) > 0.8
    assert 'That is made good' in result.err


def test_a_view_that_cannot_be_registered_makes_captions_unknown(short_bag, tmp_path):
    closer = with_frames(short_bag, tmp_path / 'bag', lambda _, rgb: rgb[28:196, 50:348])
    said = list(caption_bag(closer))
    assert {caption.outcome for caption in said} == {'unknown'}
    assert all('further than can be followed' in caption.reason for caption in said)


@pytest.mark.parametrize(
    ('turn', 'given', 'advice', 'remedy'),
    [
        (-1, [], 'mounted so: set rotate to 180 (--rotate 180).', ['--rotate', 180]),
        (0, [], 'bottom row first: set flip (--flip).', ['--flip']),
        (-1, ['--flip'], 'mirrored: leave out flip and set rotate to 180', ['--rotate', 180]),
    ],
)
def test_a_turned_camera_gets_the_remedy_that_works(
    short_bag, clean, tmp_path, cli, turn, given, advice, remedy
):
    turned = with_frames(short_bag, tmp_path / 'bag', lambda _, rgb: cv2.flip(rgb, turn))
    result = cli('caption', turned, '--all', '--json', *given)
    assert advice in result.err
    assert '; or' not in result.err
    assert result.json[-1]['outcome'] == 'unknown'
    mended = cli('caption', turned, '--all', '--json', *remedy)
    assert [line['caption'] for line in mended.json] == [c.sentence for c in clean]
    assert 'The images are' not in mended.err


def test_a_new_posture_is_not_blamed_on_the_camera():
    notices, model = Notices(), Model()
    other = CameraImage(0, lambda: np.zeros((224, 398, 3), np.uint8), (398, 224), notices)
    setup = Pipeline(model, notices).setup
    for _ in range(3):
        setup.check(Frame(other, other, other, np.full(6, -2.0), np.zeros(6)))
    [text] = notices.recent().values()
    assert 'new posture' in text


def spoken(path, said, position, shade=lambda _: 0):
    """A bag with labels on a plain topic, and no times for them."""
    with BagWriter(path) as writer:
        for step, now in enumerate(times(1, 20, 20)):
            state = messages.joint_state(now, ['a'], [position(now)])
            writer.write('/arm', messages.JOINT_STATE, now, state)
            if step % 4 == 0:
                rgb = np.full((8, 8, 3), shade(now), np.uint8)
                writer.write('/camera', messages.IMAGE, now, messages.image(now, rgb))
            if now in said:
                writer.write('/label', messages.STRING, now, messages.string(said[now]))
    return path


@pytest.mark.parametrize(
    ('unseen', 'shade', 'first', 'warning'),
    [
        (lambda now: 0, lambda now: 0, 'second', ''),
        (lambda now: 0.4 * ramp(now, 8, 8.15), lambda now: 0, 'first', 'was not detected'),
        (lambda now: 0, lambda now: 99 * (now > 8), 'first', 'was not detected'),
        (lambda now: ramp(now, 5.4, 7), lambda now: 0, None, 'detected as one'),
    ],
    ids=['a correction', 'too short', 'only the scene changed', 'merged'],
)
def test_a_label_for_an_undetected_action_replaces_no_other(
    tmp_path, cli, unseen, shade, first, warning
):
    said = {5.3: 'first', 10.0: 'second', 17.0: 'third'}
    bag = spoken(tmp_path / 'bag', said, lambda t: ramp(t) + unseen(t) + ramp(t, 14, 16), shade)
    [found] = cli('inspect', bag, '--json').json
    assert [action['label'] for action in found['actions']] == [first, 'third']
    about_labels = [text for text in found['warnings'] if 'left out' in text]
    assert [warning in text for text in about_labels] == [True] * bool(warning)


def test_eval_counts_every_label_or_says_how_many_it_could_not(short_bag, clean, tmp_path, cli):
    def relabel(out, topics):
        rewrite(short_bag, out, lambda topic, _: None if topic.endswith(topics) else b'')
        return out

    [whole] = cli('eval', short_bag, '--json').json
    blind = relabel(tmp_path / 'blind', ('joint_states',))
    result = cli('eval', short_bag, blind, '--json')
    [partial] = result.json
    assert (partial['episodes'], partial['skipped']) == (whole['episodes'], [str(blind)])
    assert partial['unscored'] == whole['episodes'] + sum(
        k['motions'] for k in whole['nothing'].values()
    )
    assert f'at least {partial["unscored"]} labelled actions' in result.err

    done = [c for c in clean if c.sentence != 'nothing']
    rows = [f'{c.start},{c.end},{c.sentence}' for c in done]
    rows[0] = rows[0].rpartition(' ')[0] + ' teapot'
    (tmp_path / 'labels.csv').write_text('\n'.join(['start,end,sentence', *rows]))
    result = cli('eval', short_bag, '--labels', tmp_path / 'labels.csv', '--json')
    assert result.json[0]['episodes'] == len(done)
    assert result.json[0]['sentence_accuracy'] == pytest.approx(1 - 1 / len(done))
    assert 'teapot' in result.err


def caption(start, end, sentence='nothing', outcome='succeeded', attempted='', confidence=0.95):
    return Action(start, end, attempted or sentence, outcome, confidence=confidence, frames=9)


def summary(captions, labels):
    boundaries = Proportion.of(boundaries_found(captions, labels, (0, 40)))
    scores = Evaluation(PAPER_VOCABULARY, pair_up(None, captions, labels), boundaries, {}).summary()
    return json.loads(json.dumps(scores))


def test_a_failure_is_not_silent_if_a_part_of_it_got_a_sentence():
    labels = [Action(0, 5, 'nothing', FAILED, note=FAILED)]
    scores = summary([caption(0, 3, outcome='idle'), caption(3.5, 5, CUP)], labels)
    assert scores['nothing'] == {'failed': {'motions': 1, 'silent': 0}}
    assert scores['confidently_wrong'] == 1


def test_segments_boundaries_and_outcomes_are_scored_as_defined():
    labels = [
        Action(0, 10, CUP),
        Action(10, 20, RING),
        Action(20, 30, CUP, FAILED),
        Action(30, 40, RING, FAILED),
    ]
    captions = [
        caption(0, 10.4, CUP),
        caption(10.4, 16, outcome='failed', attempted=RING, confidence=0.5),
        caption(21, 30, outcome='failed', attempted=CUP),
        caption(30, 40, outcome='failed', attempted=CUP),
    ]
    scores = summary(captions, labels)
    assert scores['episodes'] == 2
    assert (scores['segment_f1'], scores['joint_f1']) == (0.75, 0.5)
    assert scores['boundary_recall'] == pytest.approx(2 / 3)
    assert (scores['failures_found'], scores['failures_named']) == (1, 0.5)
    assert (scores['false_failures'], scores['confidently_wrong']) == (0.5, 0)


def test_frames_of_an_absurd_shape_are_refused_at_once(tmp_path, cli):
    with BagWriter(tmp_path / 'bag') as writer:
        for now in times(1, 8, 5):
            state = messages.joint_state(now, ['a'], [ramp(now)])
            writer.write('/arm', messages.JOINT_STATE, now, state)
            strip = messages.image(now, np.zeros((60000, 1, 3), np.uint8))
            writer.write('/camera', messages.IMAGE, now, strip)
    err = cli('inspect', tmp_path / 'bag', '--sheet', tmp_path / 'sheet.png', status=2).err
    assert '1x60000 is refused' in err
