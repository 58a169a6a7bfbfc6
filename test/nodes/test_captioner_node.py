import shutil
import signal

import numpy as np
import pytest
from helpers import rewrite

from compgen_ros.api import caption_bag
from compgen_ros.model.config import model_folder
from compgen_ros.sources import messages
from compgen_ros.sources.ros_images import decode

SLOW = """
import sys, time
from compgen_ros.families.encoder_decoder import _Captioner
from compgen_ros.nodes import captioner, captioner_node
predict = _Captioner.predict
_Captioner.predict = lambda *a: (time.sleep(2 * (len(a[0].numbers) > 2)), predict(*a))[1]
captioner_node.BACKLOG = 40
sys.exit(captioner.main())
"""


@pytest.fixture(scope='module')
def offline(short_bag):
    """What is said of the first actions in the bag."""
    captions = [caption for caption in caption_bag(short_bag) if caption.sentence != 'nothing']
    return [{'start': c.start, 'end': c.end, 'caption': c.sentence} for c in captions]


def values(info):
    return {pair.key: pair.value for pair in info.status[0].values}


def expect_diagnosis(ros, node, *phrases):
    health = ros.listen('/diagnostics', messages.DIAGNOSTICS)

    def said():
        ours = [s for m in health for s in m.status if s.name.startswith(ros.namespace[1:])]
        return ' '.join(status.message for status in ours if status.level != b'\0')

    ros.until(lambda: all(phrase in said() and phrase in node.log for phrase in phrases))


def test_live_captions_are_those_of_the_bag(ros, bag, cli):
    offline = cli('caption', bag, '--all', '--json').json
    captions, infos = ros.listen('caption'), ros.listen('caption_info', messages.DIAGNOSTICS)
    pictures, partials = ros.listen('caption_image', messages.IMAGE), ros.listen('caption_partial')
    node = ros.start('captioner')
    ros.play(bag)
    ros.until(lambda: len(infos) == len(offline) and len(captions) >= 12)
    assert [c.data for c in captions] == [
        o['caption'] for o in offline if o['caption'] != 'nothing'
    ]
    for number, (info, line) in enumerate(zip(infos, offline, strict=True), 1):
        live = values(info)
        assert (info.status[0].message, int(live['id'])) == (line['caption'], number)
        for key in 'start', 'end', 'confidence', 'success_probability':
            assert float(live[key]) == pytest.approx(line[key], abs=6e-4)
        assert (live['guess'], live['instruction']) == (line['guess'], '')
    assert len({p.data for p in partials} & {c.data for c in captions}) > 6
    assert {'confidence.object', 'frames', 'latency_ms'} <= set().union(*map(values, infos))
    marked = [(decode(picture) == (255, 0, 255)).all(2).sum() > 100 for picture in pictures]
    assert 0 < sum(marked) < len(marked) / 2, 'where it looks is marked, on the frames that count'
    subscribed = dict(ros.node.get_subscriber_names_and_types_by_node('captioner', ros.namespace))
    assert not any('label' in topic for topic in subscribed)
    node.stop()


def test_two_captioners_run_side_by_side_on_best_effort_input(ros, bag, offline):
    inputs = ['camera/image_raw', 'joint_states']
    remaps = [word for topic in inputs for word in ('-r', f'{topic}:={ros.namespace}/{topic}')]
    plain, strict = ros.listen('a/caption'), ros.listen('b/caption')
    withheld = ros.listen('b/caption_info', messages.DIAGNOSTICS)
    ros.start('captioner', *remaps, within='/a')
    ros.start('captioner', *remaps, within='/b', withhold_below=1)
    ros.play(bag, end=offline[0]['end'] + 0.8, speed=4, best_effort=True, subscribers=2)
    ros.until(lambda: plain and withheld)
    assert plain[0].data == values(withheld[-1])['guess'] == offline[0]['caption']
    assert values(withheld[-1])['outcome'] == 'unknown'
    assert 'withhold_below' in values(withheld[-1])['reason']
    assert withheld[-1].status[0].level == bytes([messages.WARN])
    assert not strict


def test_silence_is_explained_by_similar_topics_types_and_the_clock(ros):
    ros.publisher('head/image_color', messages.IMAGE)
    ros.publisher('joint_states', messages.STRING)
    node = ros.start('captioner', use_sim_time=True)
    phrases = f'Similar topics: {ros.namespace}/head/image_color', 'Type mismatch', 'on /clock'
    expect_diagnosis(ros, node, *phrases)
    node.stop(signal.SIGTERM)


def test_silence_is_explained_by_qos_and_joint_names(ros):
    ros.publisher('camera/image_raw', messages.IMAGE, best_effort=True)
    state = messages.joint_state(1, ['joint1', 'joint2_mimic'], np.zeros(2))
    ros.node.create_timer(
        0.1, lambda: ros.publisher('joint_states', messages.JOINT_STATE).publish(state)
    )
    node = ros.start('captioner', reliability='reliable')
    expect_diagnosis(
        ros, node, 'QoS mismatch', 'Expected: joint1, joint2,', 'Seen: joint1, joint2_mimic'
    )
    node.stop(signal.SIGINT, signal.SIGINT)


@pytest.mark.parametrize(
    ('pose', 'diagnosis'),
    [([0, 0.4, 1.6, 0, 0.9, 0], 'camera seems to have moved'), ([-2] * 6, 'for another robot')],
)
def test_a_moved_camera_and_another_arm_are_noticed_while_the_arm_is_still(
    ros, bag, tmp_path, pose, diagnosis
):
    def change(topic, message):
        if hasattr(message, 'format'):
            return messages.jpeg(message.header, np.roll(decode(message), 30, 0))
        stamp = message.header.stamp
        return messages.joint_state(stamp.sec + stamp.nanosec * 1e-9, message.name, pose)

    node = ros.start('captioner')
    ros.play(rewrite(bag, tmp_path / 'other', change, end=10), speed=2)
    expect_diagnosis(ros, node, diagnosis)


def test_action_done_and_caption_now_end_actions(ros, bag, offline):
    from std_srvs.srv import Trigger

    captions, first, second = ros.listen('caption'), *offline[:2]
    ros.start('captioner', completion='topic')
    assert not ros.call('captioner/caption_now', Trigger).success
    ros.play(bag, first['start'] - 0.5, first['end'] + 0.8)
    ros.pause(0.5)
    assert not captions
    ros.say('action_done', ros.message(messages.HEADER), messages.HEADER)
    assert ros.until(lambda: captions)[0].data == first['caption']
    ros.play(bag, second['start'] - 0.5, second['end'] + 0.3)
    assert ros.call('captioner/caption_now', Trigger).message == second['caption']


def test_parameters_change_at_run_time_and_a_bad_model_keeps_the_old(ros, bag, offline, tmp_path):
    config = shutil.copytree(model_folder(None), tmp_path / 'model') / 'model.yaml'
    verb = offline[0]['caption'].split()[0]
    config.write_text(config.read_text().replace(verb, 'swapped'))
    captions = ros.listen('caption')
    node = ros.start(
        'captioner', settle=1, joints=[f'joint{n}' for n in range(1, 7)], enabled=False
    )
    span = offline[0]['start'] - 0.5, offline[0]['end'] + 0.8

    assert 'no model folder' in ros.set('captioner', model=str(tmp_path)).reason
    assert 'one of onnx' in ros.set('captioner', runtime='tpu').reason
    assert 'the model takes 6' in ros.set('captioner', joints=['a']).reason
    assert ros.set('captioner', settle=0).successful
    ros.play(bag, *span)
    expect_diagnosis(ros, node, 'Captioning is off')
    assert not captions
    for change in {'enabled': True}, {'model': str(config.parent)}:
        assert ros.set('captioner', **change).successful
        captions.clear()
        ros.play(bag, *span)
        ros.until(lambda: captions)
        assert captions[0].data.split()[0] == ('swapped' if 'model' in change else verb)


def test_a_slow_model_blocks_no_service_keeps_the_order_and_reports_overflow(ros, bag, offline):
    captions = ros.listen('caption')
    node = ros.start('captioner', program=['-c', SLOW])
    ros.play(bag, offline[0]['start'] - 0.5, offline[0]['end'] + 0.8)
    assert ros.get('captioner', 'threads').integer_value == 1
    ros.play(bag, offline[1]['start'] - 0.5, offline[1]['end'] + 0.8)
    ros.until(lambda: len(captions) == 2)
    assert [caption.data for caption in captions] == [line['caption'] for line in offline[:2]]
    ros.play(bag, offline[2]['start'] - 0.5, speed=40)
    expect_diagnosis(ros, node, 'falling behind')
    node.stop()


@pytest.mark.parametrize(
    ('parameters', 'message'),
    [({'model': '/nowhere'}, 'no model folder'), ({'settle': 'long'}, 'must be a number')],
)
def test_a_bad_start_is_one_message(ros, parameters, message):
    node = ros.start('captioner', **parameters)
    assert node.wait(60) == 2
    assert message in node.log
    assert 'Traceback' not in node.log
