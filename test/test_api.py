"""The public Python interface, which every later release must keep."""

import dataclasses
import subprocess
import sys

import pytest
from helpers import joints, open_bags

from compgen_ros import api
from compgen_ros.core.notices import Notices
from compgen_ros.pipeline import Pipeline
from compgen_ros.segmenters.replay import frames_of, replay
from compgen_ros.sources.registry import open_sources


def test_a_bag_and_a_stream_of_its_messages_give_the_same_captions(short_bag):
    model = api.Model(folder=None, runtime='onnx', threads=1)
    stream, fed = api.CaptionStream(model), []
    topics = {'/joint_states': stream.add_joints, '/camera/image_raw/compressed': stream.add_image}
    for topic, _, message in open_bags([short_bag])[0].read(topics):
        fed += topics[topic](message)
    fed += stream.close()
    read = api.caption_bag(str(short_bag), model, joint_topic='joint_states')
    assert [caption.replace(recording=str(short_bag)) for caption in fed] == list(read)
    first = next(caption for caption in fed if caption.sentence != 'nothing')
    assert isinstance(first, api.Caption)
    assert first.start < first.end
    assert first.frames > 5
    assert first.confidence <= min(first.slot_confidences.values()) <= 1


def test_captioning_ahead_of_time_changes_nothing_and_leaves_no_work(short_bag, monkeypatch):
    model, [recording] = api.Model(), open_sources([short_bag])
    events = list(replay(recording, model.config.stream))
    expected = list(Pipeline(model, Notices()).captions(events))
    encoded, run = [], model.predictor.runtime.run

    def counted(graph, *inputs):
        encoded.extend(inputs[0] if graph == 'encode' else ())
        return run(graph, *inputs)

    monkeypatch.setattr(model.predictor.runtime, 'run', counted)
    assert list(Pipeline(model, Notices()).captions(events)) == expected
    assert 2 * len(expected) <= len(encoded) < sum(c.frames for c in expected) / 2

    eager, captions = Pipeline(model, Notices()), []
    for event in events:
        eager.anticipate()
        encoded.clear()
        captions += eager.captions([event])
        assert not encoded
    assert captions == expected


def test_partial_captions_come_before_the_end_and_change_no_caption(short_bag):
    stream, captions, partials = api.CaptionStream(), [], {}
    topics = {'/joint_states': stream.add_joints, '/camera/image_raw/compressed': stream.add_image}
    for topic, _, message in open_bags([short_bag])[0].read(topics):
        captions += topics[topic](message)
        if sentence := stream.partial():
            partials.setdefault((len(captions), sentence), message.header.stamp.sec)
    read = list(api.caption_bag(short_bag))
    assert [c.replace(recording=str(short_bag)) for c in captions + stream.close()] == read
    done = [(i, each) for i, each in enumerate(read) if each.outcome == 'succeeded']
    assert len(done) > 3
    assert all(each.start - 1 < partials[i, each.sentence] < each.end for i, each in done)


def test_a_model_that_gives_no_partial_captions_says_so(short_bag):
    model = api.Model()
    assert api.evaluate(short_bag, model=model)['partial_early'] > 0.5
    model.predictor.gives_partials = False
    assert api.evaluate(short_bag, model=model)['partial_early'] is None
    with pytest.raises(api.CompgenError, match='no partial captions'):
        api.CaptionStream(model).partial()


def test_the_length_of_a_halt_changes_no_caption(short_bag):
    model, [source] = api.Model(), open_sources([short_bag])
    usual = next(each for each in api.caption_bag(short_bag) if each.outcome == 'succeeded')
    [frames] = frames_of(source, model.config.stream, [usual])
    middle, said = len(frames) // 2, []
    still = dataclasses.replace(frames[middle], velocity=0 * frames[middle].velocity)
    for length in 4, 15:
        captioner = model.predictor.captioner()
        for frame in *frames[: middle + 1], *[still] * length, *frames[middle + 1 :]:
            captioner.add(frame)
        after = {number - length for number in captioner.regions() if number > middle + length}
        said.append((captioner.predict(), after))
    assert said[0] == said[1]
    assert said[0][0].sentence == usual.sentence


def test_importing_it_needs_no_torch():
    program = "import sys, compgen_ros.api; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, '-c', program], check=True)


def test_expected_failures_are_one_type(tmp_path):
    with pytest.raises(api.CompgenError, match='no model folder'):
        api.Model(tmp_path)
    stream = api.CaptionStream()
    stream.add_joints(joints(1, elbow=0), received=1)
    with pytest.raises(api.CompgenError, match='Seen: elbow'):
        stream.close()
