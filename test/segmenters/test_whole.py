"""When a video is one action, and when it is not."""

import numpy as np
import pytest
from footage import write_video

from compgen_ros.core.settings import Detection, Inputs, Overrides, StreamSettings
from compgen_ros.core.spans import Segment
from compgen_ros.segmenters.replay import find_segments, frames_of
from compgen_ros.sources.registry import open_sources

PLAIN = StreamSettings(Inputs((), (64, 48)), Detection('image'))
TAUGHT_WHOLE = PLAIN.with_detection(whole_up_to=30)


def sweep(steps, ground=40):
    """A square crosses the picture in two seconds, unless a step is repeated."""
    frames = np.full((len(steps), 48, 64, 3), ground, np.uint8)
    for frame, step in zip(frames, steps, strict=True):
        left = 2 * abs(step % 40 - 20)
        frame[20:36, left : left + 16] = 255
    return list(frames)


def video(folder, frames):
    return open_sources([write_video(folder / 'a.mp4', frames)])[0]


def test_a_short_pause_leaves_it_one_action(tmp_path):
    source = video(tmp_path, sweep([*range(17), *[16] * 7, *range(17, 33)]))
    assert find_segments(source, TAUGHT_WHOLE) == [Segment(0, 4, 20)]


def test_a_long_rest_makes_it_doubtful_until_the_user_decides(tmp_path):
    source = video(tmp_path, sweep([*range(13), *[12] * 14, *range(13, 26)]))
    [doubtful] = find_segments(source, TAUGHT_WHOLE)
    assert 'two actions: nothing moves from 1.2 to 2.7 s' in doubtful.fault
    assert find_segments(source, Overrides(whole=True).apply(TAUGHT_WHOLE)) == [Segment(0, 4, 20)]
    cut = find_segments(source, Overrides(completion='image').apply(TAUGHT_WHOLE))
    assert [(round(each.end), each.fault) for each in cut] == [(1, ''), (4, '')]


def test_joined_clips_are_two_actions_that_share_no_frame(tmp_path):
    source = video(tmp_path, sweep(range(21)) + sweep(range(19), ground=120))
    segments = find_segments(source, TAUGHT_WHOLE)
    assert np.array([(s.start, s.end) for s in segments]) == pytest.approx(
        np.array([(0, 2.1), (2.1, 4)]), abs=0.3
    )
    for frames, ground in zip(frames_of(source, PLAIN, segments), (40, 120), strict=True):
        seen = [frames[0].reference.rgb, *(frame.rgb for frame in frames)]
        assert [rgb[:8].mean() for rgb in seen] == pytest.approx([ground] * len(seen), abs=5)


@pytest.mark.parametrize('steps', [[0] * 40, range(40)], ids=['still', 'over max_duration'])
def test_a_video_in_which_no_action_is_found_is_not_one(tmp_path, steps):
    source = video(tmp_path, sweep(steps))
    assert not find_segments(source, PLAIN.with_detection(max_duration=1))
    assert 'give --whole' in source.warnings[-1]
