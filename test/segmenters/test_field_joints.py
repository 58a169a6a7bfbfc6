"""Joint states and stamps as real drivers send them."""

import dataclasses
import math
import random

import numpy as np
import pytest
from helpers import Feed, image, joints, ramp, times

from compgen_ros.core.observations import JointObservation
from compgen_ros.core.settings import Mounting
from compgen_ros.segmenters.stream import SegmentStream
from compgen_ros.sources.repair.units import recorded_scales

NAMES = 'abc'
SPANS = [(2, 4), (5, 7.5), (10.5, 12)]


def smooth(now, start, end):
    return (1 - math.cos(math.pi * ramp(now, start, end))) / 2


def arm(now):
    """Three motions, with rests of one and of three seconds between them."""
    first, second, third = (smooth(now, *span) for span in SPANS)
    return np.array([0.2 + first - second, 0.9 + 0.6 * second - third, 1.5 - 0.5 * first + third])


def state(stamp, positions):
    return joints(stamp, **dict(zip(NAMES, positions, strict=True)))


def picture(stamp, now):
    """Its colour gives the pose away."""
    return image(stamp, np.round(100 * arm(now) + 30).astype(np.uint8).tolist())


def mounted(names, **mounting):
    feed = Feed(names)
    settings = dataclasses.replace(feed.stream.settings, mounting=Mounting(**mounting))
    feed.stream = SegmentStream(settings, feed.notices)
    return feed


def run(
    states=lambda now: [state(now, arm(now))],
    camera=lambda now: now,
    names=NAMES,
    late=0,
    **mounting,
):
    feed = mounted(names, **mounting)
    for step, now in enumerate(times(1, 14, 20)):
        for message in states(now):
            feed.joints(message, now)
        if camera and step % 4 == 0:
            feed.image(picture(camera(now - late), now - late), now)
    feed.live = len(feed.actions)
    feed.events += feed.stream.close()
    return feed


def spans(feed):
    return np.array([(action.start, action.end) for action in feed.actions])


CLEAN = spans(run())


def is_clean(feed, within=1e-6):
    return spans(feed).shape == CLEAN.shape and np.allclose(spans(feed), CLEAN, atol=within)


def pictures_fit(feed, since=0):
    frames = [frame for frame in feed.frames if frame.image.time > since]
    errors = [(f.rgb[0, 0] - 30.0) / 100 - f.joints[:3] for f in frames]
    return len(errors) > (15 if since else 25) and np.abs(errors).max() < 0.02


def test_the_clean_stream():
    assert np.allclose(CLEAN, SPANS, atol=0.21)
    assert pictures_fit(run())
    assert not run().said


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize(
    ('tick', 'ticks', 'hunt', 'within'),
    [(0.0015, 3, 0.02, 0.21), (0.0015, 0, 0.035, 0.21), (math.radians(1), 1, 0, 0.46)],
)
def test_servos_that_flicker_and_hunt(tick, ticks, hunt, within, seed):
    rng = np.random.default_rng(seed)

    def states(now):
        errors = rng.integers(-ticks, ticks + 1, 3) * tick
        for start in (1.3, 4.3, 8, 8.5, 9.6, 12.2, 13):
            errors[(round(start * 10) + seed) % 3] += hunt * math.sin(
                math.tau * ramp(now, start, start + 0.4)
            )
        return [state(now, np.round((arm(now) + errors) / tick) * tick)]

    assert spans(run(states)) == pytest.approx(CLEAN, abs=within)


@pytest.mark.parametrize('camera', [lambda now: now, None])
def test_joints_that_are_sent_only_while_moving(camera):
    feed = run(lambda now: [state(now, arm(now))] * any(a < now <= b for a, b in SPANS), camera)
    assert is_clean(feed, 0.06)
    assert not feed.said
    if camera:
        assert feed.live == 3, 'an action ends without waiting for the next'
        assert pictures_fit(feed)
        assert feed.frames[0].reference.time <= feed.actions[0].start


def test_a_publisher_that_dies_in_mid_motion_is_no_rest():
    feed = run(lambda now: [state(now, arm(now))] * (now < 6))
    assert len(feed.actions) == 1
    assert 'Dropped the action' in feed.said


def with_gripper(opening, offset=0.0):
    return lambda now: [state(now, arm(now)), joints(now + offset, g=opening(now))]


def test_a_gripper_with_little_travel_acts_and_bridges_a_pause():
    closing = run(with_gripper(lambda now: 0.014 * (1 - ramp(now, 8.6, 9.4))), names='abcg')
    assert spans(closing)[2] == pytest.approx((8.6, 9.4), abs=0.15)
    bridging = run(with_gripper(lambda now: 0.014 * ramp(now, 4.1, 4.9)), names='abcg')
    assert spans(bridging)[0] == pytest.approx((2, 7.5), abs=0.15)


def test_a_gripper_that_jumps_is_no_reset():
    feed = run(with_gripper(lambda now: 0.8 * (3 < now < 6 or now > 11)), names='abcg')
    assert is_clean(feed)
    assert {round(float(frame.joints[3]), 1) for frame in feed.frames} >= {0, 0.8}
    assert not feed.said


@pytest.mark.parametrize('offset', [1000, -0.7, 0.9])
def test_a_gripper_on_a_clock_of_its_own(offset):
    feed = run(with_gripper(lambda now: 0.5, offset), names='abcg')
    assert is_clean(feed)
    assert f'states of g are {offset:+.1f} s' in feed.said


def test_degrees_are_named_and_converted():
    feed = run(lambda now: [state(now, np.degrees(arm(now)))])
    assert is_clean(feed)
    assert pictures_fit(feed)
    assert 'are degrees' in feed.said
    assert 'Two publishers' not in feed.said


def test_degrees_that_begin_at_zero_and_ticks_are_named():
    assert 'are degrees' in Feed().play(lambda now: 90 * ramp(now)).said
    ticks = run(lambda now: [state(now, 2048 + 652 * arm(now))])
    assert is_clean(ticks) and 'are servo ticks' in ticks.said
    assert not Feed(['a']).play(lambda now: 30 + ramp(now)).said


@pytest.mark.parametrize('name', ['gripper', 'motor_4'])
def test_a_gripper_in_percent_leaves_the_arm_in_radians(name):
    def states(now):
        opening = {name: 100 * ramp(now, 2.5, 3.5)}
        return [joints(now, **dict(zip(NAMES, arm(now), strict=True)), **opening)]

    feed = run(states, names=[*NAMES, name])
    assert is_clean(feed)
    assert pictures_fit(feed, 4.5)
    assert f'The positions of {name} are degrees or percentages' in feed.said


@pytest.mark.parametrize(('units', 'factor'), [('percent', 100), ('degrees', 180 / math.pi)])
def test_given_units_are_not_guessed(units, factor):
    feed = run(lambda now: [state(now, factor * arm(now))], units=units)
    assert is_clean(feed) and pictures_fit(feed)
    assert not feed.said


@pytest.mark.parametrize(('units', 'position'), [('auto', math.radians(5)), ('radians', 5)])
def test_a_recording_s_units_hold_unless_they_are_overridden(units, position):
    feed = mounted('a', units=units)
    scales = recorded_scales('a', np.array([[5], [90], [90]]))
    for now in times(1, 2, 20):
        feed.stream.add(JointObservation(now, now, ['a'], [5], scales))
    assert feed.stream.repair.states[-1].joints == pytest.approx([position])
    assert ('--units' in feed.said) == (units == 'auto')


def test_a_recording_s_units_are_judged_by_the_whole_arm():
    degree = math.pi / 180

    def scales(*reach):
        return recorded_scales('abcd', np.array([[0] * 4, reach]))

    assert scales(90, -40, 2, 1) == pytest.approx([degree] * 3 + [1])
    assert scales(3, -1, 2, 100) == pytest.approx([1, 1, 1, degree])
    assert scales(3000, 900, 2000, 30) == pytest.approx([math.tau / 4096] * 4)


@pytest.mark.parametrize(
    ('names', 'speed', 'noise'), [('wxyz', 0.003, 0), (['wheel_l', 'wheel_r'], 0.008, 3e-4)]
)
def test_wheels_that_creep_are_no_action(names, speed, noise):
    feed, rng = Feed(['a', *names]), np.random.default_rng(0)
    for now in times(1, 14, 20):
        turned = speed * now * np.array([1, -0.9, 0.8, 1.1]) + rng.normal(0, noise, 4)
        turned = turned if noise else np.round(turned / 0.004) * 0.004
        feed.joints(joints(now, a=0.7, **dict(zip(names, turned, strict=False))), now)
    assert not feed.events


def test_the_clock_can_be_chosen():
    believed = run(camera=lambda now: now + 0.9, clock='stamps')
    assert not pictures_fit(believed) and not believed.said
    slow = run(lambda now: [state(now / 3, arm(now))], lambda now: now / 3, clock='arrival')
    assert is_clean(slow) and pictures_fit(slow)
    assert not slow.said


@pytest.mark.parametrize('slowness', [4, 30])
@pytest.mark.parametrize('camera_first', [False, True])
def test_a_slow_simulator_keeps_its_stamps(slowness, camera_first):
    feed = Feed(NAMES)
    for step, now in enumerate(times(1, 14, 20)):
        sent = [(feed.joints, state(now, arm(now)))]
        sent += [(feed.image, picture(now, now))] * (step % 4 == 0)
        for add, message in sent[:: -1 if camera_first else 1]:
            add(message, 1e9 + slowness * now)
    assert is_clean(feed) and pictures_fit(feed)
    assert not feed.said


@pytest.mark.parametrize('stray', [(0, 0, 0), (0, 1.6, 0.4)])
@pytest.mark.parametrize(('every', 'first'), [(2, True), (2, False), (5, True)])
def test_a_stray_publisher_never_wins(stray, every, first):
    def states(now):
        others = [state(now, stray)] * (round(now * 20) % every == 0)
        return [*others, state(now, arm(now))][:: 1 if first else -1]

    feed = run(states)
    assert is_clean(feed)
    assert pictures_fit(feed)
    assert 'Two publishers' in feed.said


@pytest.mark.parametrize('offset', [0.4, 0.9, -0.4, -0.9, 3, -3, 40])
def test_camera_stamps_that_are_offset(offset):
    feed = run(camera=lambda now: now + offset + 1e-9)
    assert is_clean(feed)
    assert pictures_fit(feed)
    assert f'{offset:+.1f} s from those of the joints' in feed.said


@pytest.mark.parametrize('late', [0.4, 0.8, 1.6])
def test_pictures_that_arrive_late_keep_their_stamps(late):
    feed = run(camera=lambda now: now + 1e-9, late=late)
    assert pictures_fit(feed)
    assert 'arrival times' not in feed.said


USELESS = {
    'constant': lambda now: 1.0,
    'whole seconds': lambda now: float(math.floor(now)),
    'wrong unit': lambda now: now / 1000,
    'random': lambda now: random.Random(now).uniform(1, 4),
}


@pytest.mark.parametrize('stamp', USELESS.values(), ids=USELESS)
def test_useless_stamps_give_way_to_arrival_times(stamp):
    for feed in run(camera=stamp), run(lambda now: [state(stamp(now), arm(now))]):
        assert is_clean(feed)
        assert pictures_fit(feed, 4.5)  # it takes a few messages to see through random stamps
        assert 'do not advance with time' in feed.said
