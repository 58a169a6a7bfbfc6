import math

import numpy as np
import pytest
from helpers import Feed, image, joints, ramp, times
from hypothesis import given, settings
from hypothesis import strategies as st


def test_a_change_of_order_is_no_motion():
    feed = Feed('ab')
    for step, now in enumerate(times(1, 5, 50)):
        feed.joints(joints(now, a=0, b=1) if step % 2 else joints(now, b=1, a=0))
    assert feed.stream.repair.states[-1].joints.tolist() == [0, 1]
    assert not feed.events
    assert not feed.said


def test_partial_messages_merge_and_a_lagging_one_is_no_clock_jump():
    feed = Feed(['a', 'finger'])
    for step, now in enumerate(times(1, 8, 100)):
        feed.joints(joints(now, a=ramp(now)))
        if step == 5:
            assert 'No position for the joints finger' in feed.stream.merger.explain_missing()
        if step % 10 == 9:
            feed.joints(joints(now - 0.02, finger=0.5))
    assert len(feed.actions) == 1
    assert feed.stream.repair.states[-1].joints.tolist() == [1, 0.5]
    assert not feed.said
    assert feed.stream.merger.explain_missing() is None


@pytest.mark.parametrize('stray_first', [False, True])
def test_zeros_from_a_second_publisher_are_skipped_and_reported(stray_first):
    feed = Feed()
    for step, now in enumerate(times(1, 6, 50)):
        pair = [joints(now, a=1.0), *[joints(now, a=0.0)] * (step % 10 == 9)]
        for message in pair[:: -1 if stray_first else 1]:
            feed.joints(message)
    assert {pose.joints[0] for pose in feed.stream.repair.states} == {1.0}
    assert not feed.events
    assert 'Two publishers seem to disagree' in feed.said


def test_unusable_values_are_skipped_and_reported():
    feed = Feed('ab')
    for step, now in enumerate(times(1, 8, 50)):
        message = joints(now, [math.nan] * 2, a=ramp(now), b=[0, 0, math.nan, math.inf][step % 4])
        message.position = message.position[: [2, 2, 2, 2, 2, 1, 0][step % 7]]
        feed.joints(message)
    assert len(feed.actions) == 1
    assert np.isfinite([pose.joints for pose in feed.stream.repair.states]).all()
    assert 'Skipping' in feed.said


@pytest.mark.parametrize(('position', 'velocity', 'count'), [(ramp, 0, 1), (lambda _: 1, 0.1, 0)])
def test_positions_decide_and_velocities_are_ignored(position, velocity, count):
    feed = Feed()
    for now in times(1, 8, 100):
        feed.joints(joints(now, [velocity], a=position(now)))
    assert len(feed.actions) == count


@pytest.mark.parametrize('rate', [10, 20, 125, 1000])
def test_encoder_noise_neither_starts_nor_prolongs_an_action(rate):
    feed, rng = Feed(), np.random.default_rng(0)
    for now in times(1, 12, rate):
        feed.joints(joints(now, a=ramp(now) + rng.normal(0, 0.002)))
    [action] = feed.actions
    assert (action.start, action.end) == pytest.approx((3, 5), abs=0.11)


def test_a_missing_joint_is_named_with_those_expected_and_seen():
    feed = Feed(['finger_b'])
    feed.joints(joints(1, finger_b_mimic=0, wheel=0))
    assert 'Expected: finger_b. Seen: finger_b_mimic, wheel' in feed.stream.merger.explain_missing()
    assert not feed.stream.repair.states


def test_a_joint_whose_publisher_dies_is_reported():
    feed = Feed('ab')
    feed.joints(joints(1, a=0, b=0))
    assert 'The joints b have had no position' in feed.play().said


def test_wrapping_is_no_motion_and_does_not_split_one():
    assert not Feed().play(lambda now: 3.1414 * (-1) ** round(now * 60)).events
    feed = Feed().play(lambda now: (2.8 + ramp(now) + math.pi) % math.tau - math.pi)
    assert len(feed.actions) == 1
    assert feed.frames[-1].joints[0] == pytest.approx(3.8, abs=0.02)


@pytest.mark.parametrize('size', [0.1, 2.0])
def test_a_single_jump_is_no_action(size):
    assert not Feed().play(lambda now: size * (now > 3)).events


def test_a_jump_in_mid_action_drops_it_with_a_message():
    feed = Feed().play(lambda now: ramp(now) if now < 4 else -2)
    assert not feed.actions
    assert 'the joints jumped' in feed.said


_STEPS = st.tuples(
    st.sampled_from([0.05, 0.05, 0.05, 0.2, 0, -0.02, -5, 7, 1e9, -1e10]),
    st.lists(st.sampled_from('abc'), max_size=3),
    st.lists(st.floats() | st.floats(-0.2, 0.2), max_size=3),
    st.integers(1, 20),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(_STEPS, max_size=30), st.sampled_from(['motion', 'topic', 'image']))
def test_no_stream_crashes_or_lets_nan_through(steps, completion):
    feed, now = Feed('ab', completion), 1.0
    feed.joints(joints(now, a=0, b=0))
    for gap, names, speeds, repeats in steps:
        for repeat in range(repeats):
            now = min(max(now + (gap if repeat == 0 else 0.05), 0), 2e9)
            message = joints(now)
            message.name, message.position = names, [speed * repeat for speed in speeds]
            feed.joints(message, now)
            feed.image(image(now, [repeat * 97 % 256] * 3), now)
        if repeats == 7:
            feed.done(message.header, now)
    feed.events += feed.stream.close()
    assert all(np.isfinite([frame.joints, frame.velocity]).all() for frame in feed.frames)
    assert all(action.start <= action.end for action in feed.actions)
    assert sum(getattr(event, 'frames', 0) for event in feed.events) == len(feed.frames)
