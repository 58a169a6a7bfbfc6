"""The public Python interface, which every later release must keep."""

import pytest
from helpers import joints

from compgen_ros import api
from compgen_ros.bags.reader import open_bags
from compgen_ros.bags.recording import Topics, open_recordings
from compgen_ros.model.captioning import Captioner
from compgen_ros.stream.notices import Notices


def test_a_bag_and_a_stream_of_its_messages_give_the_same_captions(short_bag):
    model = api.Model(folder=None, runtime='onnx', threads=1)
    stream, fed = api.CaptionStream(model), []
    topics = {'/joint_states': stream.add_joints, '/camera/image_raw/compressed': stream.add_image}
    for topic, _, message in open_bags([short_bag])[0].read(topics):
        fed += topics[topic](message)
    fed += stream.close()
    assert fed == list(api.caption_bag(str(short_bag), model, joint_topic='joint_states'))
    first = next(caption for caption in fed if caption.sentence != 'nothing')
    assert isinstance(first, api.Caption)
    assert first.start < first.end
    assert first.frames > 5
    assert first.confidence <= min(first.slot_confidences.values()) <= 1


def test_captioning_ahead_of_time_changes_nothing_and_leaves_no_work(short_bag, monkeypatch):
    model, [recording] = api.Model(), open_recordings([short_bag], Topics())
    events = list(recording.replay(model.config.stream))
    expected = list(Captioner(model, Notices()).captions(events))
    encoded, encode = [], model.encode
    monkeypatch.setattr(model, 'encode', lambda image: encoded.append(image) or encode(image))
    assert list(Captioner(model, Notices()).captions(events)) == expected
    assert len(encoded) == model.config.network.frames * len(expected)

    eager, captions = Captioner(model, Notices()), []
    for event in events:
        eager.anticipate()
        encoded.clear()
        captions += eager.captions([event])
        assert not encoded
    assert captions == expected


def test_expected_failures_are_one_type(tmp_path):
    with pytest.raises(api.CompgenError, match='no model folder'):
        api.Model(tmp_path)
    stream = api.CaptionStream()
    stream.add_joints(joints(1, elbow=0), received=1)
    with pytest.raises(api.CompgenError, match='Seen: elbow'):
        stream.close()
