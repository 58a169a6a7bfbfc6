import gc

import numpy as np
import pytest
from helpers import Feed, header, image, joints, ramp, times
from hypothesis import given, settings
from hypothesis import strategies as st

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import CameraImage
from compgen_ros.core.settings import Detection
from compgen_ros.sources import ros_observations


def paused_ramp(now):
    return ramp(now, 2, 3) + ramp(now, 4, 5)


def test_an_action_has_its_frames_its_joints_and_the_scene_before_it():
    feed = Feed().play()
    [action] = feed.actions
    assert (action.start, action.end) == pytest.approx((3, 5), abs=0.1)
    stamps = [frame.image.time for frame in feed.frames]
    assert action.start < stamps[0] < action.start + 0.21
    assert stamps[-2] < action.end <= stamps[-1]
    middle = feed.frames[5]
    assert middle.joints[0] == pytest.approx(ramp(middle.image.time), abs=0.01)
    assert middle.velocity[0] == pytest.approx(0.5, abs=0.02)
    assert action.start - 0.21 < middle.reference.time <= action.start


@pytest.mark.parametrize(('rate', 'frames'), [(2, 5), (5, 11), (15, 11), (30, 11), (60, 11)])
def test_frames_are_resampled_by_stamp_and_none_is_decoded_on_the_way(rate, frames, monkeypatch):
    monkeypatch.setattr(ros_observations, 'decode', lambda _: pytest.fail('decoded'))
    assert Feed().play(camera=rate).actions[0].frames == pytest.approx(frames, abs=1)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-0.9, 0.9), st.floats(0.6, 3))
def test_the_order_of_arrival_changes_nothing(lag, length):
    def run(lag):
        feed = Feed()
        arrivals = [
            (now + max(-lag, 0), feed.joints, joints(now, a=ramp(now, 3, 3 + length)))
            for now in times(1, 9, 20)
        ]
        arrivals += [(now + max(lag, 0), feed.image, image(now)) for now in times(2, 8, 5)]
        for received, add, message in sorted(arrivals, key=lambda arrival: arrival[0]):
            add(message, received)
        return feed.actions, [
            (f.image.time, f.reference.time, *f.joints, *f.velocity) for f in feed.frames
        ]

    assert len(run(0)[0]) == 1
    assert run(lag) == run(0)


@pytest.mark.parametrize(
    ('thresholds', 'count'),
    [({}, 2), ({'settle': 1.5}, 1), ({'min_duration': 1.5}, 0), ({'joint_threshold': 1}, 0)],
)
def test_thresholds_decide_what_an_action_is(thresholds, count):
    assert len(Feed(**thresholds).play(paused_ramp).actions) == count


def test_thresholds_have_ranges():
    with pytest.raises(CompgenError, match=r'settle is -1, but must be from 0\.05'):
        Detection(settle=-1)


def test_action_done_ends_an_action_and_pauses_do_not():
    feed = Feed(completion='topic').play(paused_ramp)
    assert not feed.actions
    feed.done(header(7.5), 8)
    [action] = feed.actions
    assert (action.start, action.end) == pytest.approx((2, 5), abs=0.1)


def test_action_done_splits_an_unbroken_motion_at_its_stamp():
    feed = Feed(completion='topic').play(end=3.9)
    feed.done(header(4), 3.9)
    feed.play(start=3.9).done(header(0), 8)
    first, second = feed.actions
    assert (first.end, second.start, second.end) == pytest.approx((4, 4, 5), abs=0.1)


def test_image_motion_ends_actions_without_joints_and_a_cut_is_none():
    feed = Feed(names=(), completion='image')
    for now in times(1, 10, 5):
        frame = np.full((64, 64, 3), 100 * (now > 8), np.uint8)
        left = round(50 * ramp(now))
        frame[20:30, left : left + 10] = 255
        feed.image(image(now, frame.tobytes(), width=64, height=64))
    [action] = feed.actions
    assert (action.start, action.end) == pytest.approx((3, 5), abs=0.25)


def test_endless_motion_is_dropped_with_a_message_and_takes_no_more_memory():
    feed = Feed(max_duration=5).play(np.sin, end=10)
    assert 'over max_duration, 5 s' in feed.said
    feed.events.clear()
    feed.play(lambda now: np.sin(now) * (now < 100 * np.pi) + ramp(now, 317, 319), 10, 316)
    gc.collect()
    assert not feed.events
    assert sum(type(thing) is CameraImage for thing in gc.get_objects()) < 100
    assert len(feed.play(lambda now: ramp(now, 317, 319), 316, 321).actions) == 1


@pytest.mark.parametrize('unstamped', ['images', 'joints'])
def test_zero_stamps_fall_back_on_arrival_times(unstamped):
    feed = Feed()
    for now in times(1, 8, 20):
        feed.joints(joints(now * (unstamped != 'joints'), a=ramp(now)), 1e9 + now)
        feed.image(image(now * (unstamped != 'images')), 1e9 + now)
    assert feed.actions[0].frames in (10, 11, 12)
    assert f'The stamps of the {unstamped} are zero' in feed.said


@pytest.mark.parametrize('offset', [1.7e9, 2.5, -50])
def test_another_clock_is_reported_and_bridged(offset):
    feed = Feed()
    for now in times(90, 108, 20):
        feed.joints(joints(now, a=ramp(now - 100)), now)
        feed.image(image(now + offset, [round(200 * ramp(now - 100))] * 3), now)
    assert feed.actions[0].frames in (10, 11, 12)
    assert all(abs(f.image.rgb[0, 0, 0] / 200 - f.joints[0]) < 0.03 for f in feed.frames)
    assert f'are {offset:+.1f} s from those of the joints' in feed.said


def test_joints_that_queue_up_are_not_taken_for_another_clock():
    feed, waiting = Feed().play(end=2), times(2, 9, 60)
    for now in times(2, 9, 5):
        feed.image(image(now), now)
        while waiting and waiting[0] < now - 2.5 * (now < 8):
            feed.joints(joints(stamp := waiting.pop(0), a=ramp(stamp)), now)
        feed.joints(joints(stamp := waiting.pop(0), a=ramp(stamp)), now)
    on_time = Feed().play()
    assert [f.image.time for f in feed.frames] == [f.image.time for f in on_time.frames]
    assert 'still matched by stamp' in feed.said


def test_a_looping_bag_gives_one_action_per_pass_and_none_for_the_jump():
    feed = Feed().play().play()
    first, second = feed.actions
    assert second.start - second.shift == pytest.approx(first.start, abs=0.05)
    assert second.frames == first.frames
    assert 'went back by 7.0 s' in feed.said


def test_small_reordering_resets_nothing():
    feed, stamps = Feed(), np.reshape(times(1, 8, 50), (-1, 2))[:, ::-1].ravel()
    for now in stamps:
        feed.joints(joints(now, a=ramp(now)))
    assert len(feed.actions) == 1
    assert not feed.said


def test_a_paused_simulation_continues_its_action_and_a_dead_one_loses_it():
    feed = Feed().play(end=4)
    for now in times(4, 9, 60):  # the same stamps go on, an hour later
        feed.joints(joints(now, a=ramp(now)), 3600 + now)
    assert [round(action.end) for action in feed.actions] == [5]
    feed = Feed().play(end=4).play(lambda _: 0.5, start=20, end=23)
    assert not feed.actions
    assert 'no messages came for 16' in feed.said


def test_an_action_that_the_stream_ends_in_is_dropped():
    feed = Feed().play(end=4)
    assert [event.dropped for event in feed.stream.close() if hasattr(event, 'dropped')] == [True]
