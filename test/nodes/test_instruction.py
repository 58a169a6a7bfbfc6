"""Attempts through the live node, with instructions and a model that never saw a failure."""

import pytest
from toy_table import STACKED, TOOK, record, successes_only

from compgen_ros.api import Model, caption_bag
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import read_actions


def test_a_failed_attempt_is_told_live_and_again_from_the_recorder_s_bag(ros, tmp_path_factory):
    pytest.importorskip('torch')
    model, folder = successes_only(tmp_path_factory), tmp_path_factory.mktemp('attempts')
    bag, _ = record(folder / 'bag', [TOOK, STACKED, TOOK], 12, failed=[1])
    captions, failures = ros.listen('caption'), ros.listen('caption_failed')
    infos = ros.listen('caption_info', messages.DIAGNOSTICS)
    ros.start('captioner', model=str(model))
    recorder = ros.start('recorder', out=str(folder / 'recorded'))
    told = ros.publisher('instruction', messages.STRING)
    ros.until(lambda: told.get_subscription_count() == 2)

    def play(start, end, then=None):
        ros.play(bag, start, end, speed=3, subscribers=2)
        if then:
            told.publish(messages.string(then))

    play(0, 1.5, then=TOOK)
    play(1.5, 4.2, then=STACKED)  # the arm has stopped, but its action is not yet captioned
    assert not infos
    play(4.2, 14)
    ros.until(lambda: len(infos) == 3 and captions and failures)
    recorder.stop()
    live = [action for info in infos for action in read_actions(info)]
    said = [(action.instruction, action.outcome) for action in live]
    *_, untold = caption_bag(bag, Model(model))
    assert said == [(TOOK, 'succeeded'), (STACKED, 'failed'), ('', untold.outcome)]
    assert live[1].success_probability < 0.5 < live[0].success_probability
    assert (captions[0].data, failures[0].data) == (TOOK, STACKED)
    again = caption_bag(folder / 'recorded', Model(model))
    assert [(action.instruction, action.outcome) for action in again] == said
