"""An action's way to a topic and back, and an instruction's way to its action."""

import pytest

from compgen_ros.core.action import FAILED, MODEL_LABELLED, NOTHING, OUTCOMES, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.segmenters.instructions import Instructions
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import action_info, read_actions

CAPTION = Action(
    1.5, 3.25, 'lifted the cup', source=MODEL_LABELLED, confidence=0.75, success_probability=0.25
).replace(reason='Why.', instruction='Lift the cup!', slot_confidences={'thing': 0.5}, frames=9)


def read(data):
    return read_actions(messages.deserialise(data, messages.DIAGNOSTICS))


@pytest.mark.parametrize(
    'action',
    [
        *(CAPTION.replace(outcome=outcome) for outcome in OUTCOMES),
        Action(1.000001, 2, 'lifted the cup'),
        Action(1, 2, 'lifted the cup', FAILED),
        Action(1, 2, NOTHING, note='air'),
    ],
)
def test_an_action_comes_back_whole_and_a_caption_never_as_a_label(action):
    assert read(action_info(action)) == [action]


@pytest.mark.parametrize(
    ('values', 'cause'),
    [({'end': 'nan'}, 'number for its end'), ({'outcome': 'failure'}, 'not one of succeeded')],
)
def test_a_bad_label_is_refused_with_its_cause(values, cause):
    with pytest.raises(CompgenError, match=cause):
        read(messages.diagnostics(2, [('label', 0, 'waved', {'start': 1, 'end': 2, **values})]))


@pytest.mark.parametrize(
    ('times', 'expected'),
    [
        ((9, 19), ['a', 'b']),
        ((9, 14.1), ['a', 'b']),  # while the first is still being captioned
        ((9, 11), ['a', 'b']),  # announced during the first
        ((10.3, 20.3), ['a', 'b']),  # just after the arm starts
        ((11.5, 21.5), ['a', 'b']),
        ((2, 10.3), ['b', None]),  # the arm never started on the first
        ((13.9,), [None, 'a']),
    ],
)
def test_an_instruction_finds_its_action(times, expected):
    instructions = Instructions()
    for time, text in zip(times, 'ab', strict=False):
        instructions.add(time, text)
    assert [instructions.take(Action(start, start + 4)) for start in (10, 20)] == expected
