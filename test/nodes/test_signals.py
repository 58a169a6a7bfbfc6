"""Actions that a controller ends: on `action_done`, or by an action server's status."""

import itertools

import pytest
from helpers import ROOT, Feed, goal_status, header, open_bags, ramp

from compgen_ros.api import caption_bag
from compgen_ros.core.observations import GoalStatus
from compgen_ros.sources import messages
from compgen_ros.sources.rosbag import storage
from compgen_ros.sources.rosbag.writer import BagWriter

BAG = ROOT / 'test' / 'stored' / '0.1' / 'bag'


def two_motions(gap):
    return lambda now: ramp(now, 2, 4) + ramp(now, 4 + gap, 8)


def frame_times(feed):
    stamps = iter(frame.image.time for frame in feed.frames)
    return [list(itertools.islice(stamps, action.frames)) for action in feed.actions]


@pytest.mark.parametrize('gap', [0, 0.3, 1])
@pytest.mark.parametrize('late', [0.4, 2.4])
def test_a_late_action_done_gives_what_a_punctual_one_does(gap, late):
    def run(late):
        feed = Feed(completion='topic').play(two_motions(gap), end=4 + late)
        feed.done(header(4), 4 + late)
        feed.play(two_motions(gap), start=4 + late, end=9).done(header(8), 9)
        return feed.actions, frame_times(feed)

    actions, frames = run(late)
    assert (actions, frames) == run(0)
    assert [(a.start, a.end) for a in actions] == [
        pytest.approx(times, abs=0.15) for times in [(2, 4), (4 + gap, 8)]
    ]
    assert frames[0][-1] < 4.2 and frames[1][0] < 4.3 + gap


def test_an_action_done_that_is_too_late_gives_no_caption_of_two_actions():
    feed = Feed(completion='topic').play(two_motions(0), end=7.8)
    feed.done(header(4), 7.8)
    feed.play(two_motions(0), start=7.8, end=9).done(header(8), 9)
    [second] = feed.actions
    assert second.start > 4
    assert 'over 3 s late' in feed.said


def test_signals_that_overtake_the_joints_all_count():
    feed = Feed(completion='topic').play(two_motions(0), end=3.5)
    feed.done(header(4), 3.5)
    feed.done(header(6), 3.5)
    feed.play(two_motions(0), start=3.5, end=7)
    assert [action.end for action in feed.actions] == pytest.approx([4, 6], abs=0.1)


def follow(position, statuses, end):
    feed, now = Feed(completion='action'), 1
    for time, running in statuses:
        feed.play(position, now, now := time)
        feed.events += feed.stream.add(GoalStatus(0, time, frozenset(running)))
    return feed.play(position, now, end)


def test_a_goal_holds_an_action_together_and_one_that_replaces_it_begins_the_next():
    feed = follow(two_motions(1), [(1.5, 'a'), (6, 'ab'), (6.5, 'b'), (8.5, '')], 10)
    assert [(a.start, a.end) for a in feed.actions] == [
        pytest.approx(times, abs=0.15) for times in [(2, 6.5), (6.5, 8)]
    ]
    assert not feed.said


def test_motion_without_a_goal_and_a_goal_without_motion_are_no_actions():
    feed = follow(two_motions(1), [(4.8, 'a'), (8.2, ''), (9, 'b'), (10, '')], 11)
    [action] = feed.actions
    assert (action.start, action.end) == pytest.approx((5, 8), abs=0.15)
    assert 'had no goal then' in feed.said


def test_a_bag_with_several_actions_needs_a_name(cli, tmp_path):
    [first, *_] = caption_bag(BAG)

    raws = storage.read(open_bags([BAG])[0].files[0], None, print)
    rows = [(raw.topic, raw.type, raw.time * 1e-9, raw.data) for raw in raws]
    rows += [
        ('/arm/_action/status', *goal_status(2, first.start)),
        ('/arm/_action/status', *goal_status(4, first.end + 0.2)),
        ('/hand/_action/status', *goal_status(4, 1.0)),
    ]
    with BagWriter(tmp_path / 'bag') as bag:
        for row in sorted(rows, key=lambda row: row[2]):
            bag.write(*row)
    command = 'caption', tmp_path / 'bag', '--all', '--json'
    assert '--action-name' in cli(*command, '--completion', 'action', status=2).err
    assert '/arm' in cli(*command, '--action-name', 'leg', status=2).err
    [said] = cli(*command, '--action-name', 'arm').json
    assert said['caption'] == first.sentence
    refusal = cli('caption', BAG, '--completion', 'action', status=2).err
    assert '--include-hidden-topics' in refusal


def test_a_real_action_server_ends_actions_live_and_in_the_recorder_s_bag(ros, cli, tmp_path):
    fibonacci = pytest.importorskip('test_msgs.action').Fibonacci
    from rclpy.action import ActionClient, ActionServer
    from rclpy.task import Future

    async def execute(goal):
        goals.append(Future(executor=ros.node.executor))
        await goals[-1]
        goal.succeed() if goal.request.order else goal.abort()
        return fibonacci.Result()

    goals, truth = [], list(caption_bag(BAG))[:2]
    server = ActionServer(ros.node, fibonacci, 'move', execute)
    client = ActionClient(ros.node, fibonacci, 'move')
    infos = ros.listen('caption_info', messages.DIAGNOSTICS)
    node = ros.start('captioner', completion='action', action_name='wrong')
    recorder = ros.start('recorder', out=str(tmp_path / 'bag'))
    ros.until(lambda: f'No action server is called {ros.namespace}/wrong' in node.log)
    assert not ros.set('captioner', action_name='').successful
    assert 'no valid ROS name' in ros.set('captioner', action_name='a b').reason
    assert ros.set('captioner', action_name='move').successful
    ros.until(lambda: ros.node.count_subscribers('move/_action/status') == 3)  # with the client
    subscribers = ros.node.get_subscriptions_info_by_topic(f'{ros.namespace}/move/_action/status')
    assert {each.qos_profile.durability.name for each in subscribers} == {'TRANSIENT_LOCAL'}
    # Each goal outlasts its motion by more than `settle`, and the first is aborted.
    cuts = [0, truth[0].end + 0.8, truth[1].end + 0.8]
    for order, (start, end) in enumerate(itertools.pairwise(cuts)):
        client.send_goal_async(fibonacci.Goal(order=order))
        ros.until(lambda: goals)
        ros.play(BAG, start, end, subscribers=2)
        ros.pause(0.5)
        assert len(infos) == order
        goals.pop().set_result(None)
        ros.until(lambda order=order: len(infos) == order + 1)
    recorder.stop()
    server.destroy()
    client.destroy()
    values = [{pair.key: pair.value for pair in info.status[0].values} for info in infos]
    live = [(float(each['start']), float(each['end'])) for each in values]
    expected = [(each.start, each.end) for each in truth]
    assert live == [pytest.approx(times, abs=0.11) for times in expected]
    assert [each['guess'] for each in values] == [each.guess for each in truth]
    assert [each['outcome'] for each in values] == ['failed', truth[1].outcome]
    options = '--all', '--json', '--action-name', f'{ros.namespace}/move'
    recorded = cli('caption', tmp_path / 'bag', *options).json
    assert [(each['start'], each['end']) for each in recorded] == live
