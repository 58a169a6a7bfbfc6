"""Training learns, shares its work between processes, and fits what surrounds the network."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ramp, times

pytest.importorskip('torch')

import torch

from compgen_ros.api import CompgenError, Model
from compgen_ros.core.action import FAILED, SUCCEEDED, Action
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary import Slot, Vocabulary
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import action_info
from compgen_ros.sources.rosbag.writer import BagWriter
from compgen_ros.training.cache import Clip
from compgen_ros.training.clips import split
from compgen_ros.training.transfer import is_same_arm, matching_rows
from compgen_ros.training.validation import Validation

WORDS = """slots:
- {name: verb, kind: motion, words: [raised, lowered]}
- {name: colour, kind: appearance, words: [red, blue]}
"""
COLOURS = {'red': (220, 30, 30), 'blue': (30, 30, 220)}


def write_actions(path, sentences, seed):
    """A hand crosses a table. On the way it takes a block away, and rises or falls a little.

    After "failed" the block stays, and after "idle" there is none.
    """
    rng, clock = np.random.default_rng(seed), 1.0
    with BagWriter(path) as bag:
        for number, sentence in enumerate(sentences):
            *kind, verb, colour = sentence.split()
            block, sign = rng.integers(52, 68), 1 if verb == 'raised' else -1
            for step, now in enumerate(times(0, 3.4, 10)):
                done = ramp(now, 0.6, 2.6)
                joints = [1 - done if number % 2 else done, sign * 0.3 * np.sin(np.pi * done)]
                state = messages.joint_state(clock + now, ['across', 'up'], joints)
                bag.write('/joint_states', messages.JOINT_STATE, clock + now, state)
                if step % 2 == 0:
                    rgb, hand = np.full((64, 128, 3), 140, np.uint8), round(10 + 100 * joints[0])
                    if kind == ['failed'] or (done < 0.55 and not kind):
                        rgb[26:42, block : block + 16] = COLOURS[colour]
                    rgb[10:20, hand : hand + 8] = 0
                    bag.write(
                        '/camera', messages.IMAGE, clock + now, messages.image(clock + now, rgb)
                    )
            said = 'nothing' if kind == ['idle'] else f'{verb} {colour}'
            label = Action(
                clock + 0.6, clock + 2.6, said, FAILED if kind == ['failed'] else SUCCEEDED
            )
            bag.write('/label_info', messages.DIAGNOSTICS, clock + 3.3, action_info(label))
            clock += 3.4
    return path


def test_training_from_scratch_learns_to_say_a_sentence_that_it_never_saw(cli, tmp_path):
    taught = ['raised red', 'lowered red', 'lowered blue']
    (tmp_path / 'words.yaml').write_text(WORDS)
    train = write_actions(tmp_path / 'train', [*taught, 'lowered blue', 'raised red'] * 5, seed=0)
    options = '--no-pretrained', '--epochs', 10, '--batch-size', 6, '--width', 128
    cli('train', train, '--vocabulary', tmp_path / 'words.yaml', '--out', tmp_path / 'm', *options)
    test = write_actions(tmp_path / 'test', [*taught, 'raised blue', 'raised blue'] * 2, seed=1)
    [score] = cli('eval', test, '--model', tmp_path / 'm', '--json').json
    assert (score['episodes'], score['sentence_accuracy']) == (10, 1)


def test_it_learns_to_name_a_failed_attempt_and_to_tell_that_from_idling(cli, tmp_path):
    plain = ['raised red', 'lowered red', 'lowered blue', 'raised blue']
    others = ['failed raised red', 'idle raised red', 'failed lowered blue', 'idle lowered red']
    (tmp_path / 'words.yaml').write_text(WORDS)
    train = write_actions(tmp_path / 'train', [*plain, *others, 'raised red'] * 4, seed=0)
    options = '--no-pretrained', '--epochs', 25, '--batch-size', 8, '--width', 128
    cli('train', train, '--vocabulary', tmp_path / 'words.yaml', '--out', tmp_path / 'm', *options)
    test = write_actions(tmp_path / 'test', [*others, 'failed raised blue', 'lowered red'], seed=1)
    lines = cli('caption', test, '--model', tmp_path / 'm', '--all', '--json').json
    assert [(line['outcome'], line['attempted']) for line in lines] == [
        ('failed', 'raised red'),
        ('idle', ''),
        ('failed', 'lowered blue'),
        ('idle', ''),
        ('failed', 'raised blue'),
        ('succeeded', ''),
    ]


@pytest.mark.parametrize('exaggeration', [0.5, 1, 3])
def test_the_temperature_undoes_overconfidence_and_timidity(exaggeration):
    rng, sizes = np.random.default_rng(0), PAPER_VOCABULARY.sizes
    logits = [2 * rng.normal(size=(1500, size)) for size in sizes]
    words = np.stack([(each + rng.gumbel(size=each.shape)).argmax(1) for each in logits], 1)
    scores = exaggeration * np.hstack([*logits, np.full((1500, 1), -40)])
    temperature = Validation(PAPER_VOCABULARY, scores, words, np.zeros(1500, bool)).temperature()
    assert temperature == pytest.approx(exaggeration, rel=0.1)


def test_a_failure_is_right_only_with_its_outcome_and_its_sentence():
    logits, words = np.zeros((5, 21)), np.zeros((5, 3), int)
    logits[:, -2:] = [[9, 9], [9, 9], [9, -9], [-9, 9], [9, 9]]  # nothing, and then failed
    words[1, 2], words[4] = 1, -1
    result = Validation(PAPER_VOCABULARY, logits, words, np.arange(5) < 4)
    assert result.right().all(1).tolist() == [True, False, False, False, False]


def test_the_summary_has_sentences_and_outcomes_apart_each_beside_its_baseline():
    logits, words = np.zeros((5, 21)), np.zeros((5, 3), int)
    logits[:, -2] = -9  # it takes everything for a success
    words[0, 1] = 1
    lines = str(Validation(PAPER_VOCABULARY, logits, words, np.arange(5) > 1)).splitlines()
    assert lines == [
        '- Sentences right: 80.0% (37.6% to 96.4%) of 5. Always the commonest: 80.0%.',
        '- Outcomes right: 40.0% (11.8% to 76.9%) of 5. Always the commonest: 60.0%.',
    ]
    assert 'does not show' in str(Validation(PAPER_VOCABULARY, logits, words, np.zeros(5, bool)))


def test_two_processes_take_the_steps_of_one_also_after_a_layer_freezes(tmp_path, free_port):
    from linear_training import train

    torchrun = ['-m', 'torch.distributed.run', '--nproc-per-node', '2']
    loopback = ['--master-addr', '127.0.0.1', '--master-port', str(free_port)]
    script = Path(__file__).with_name('linear_training.py')
    subprocess.run(
        [sys.executable, *torchrun, *loopback, script, tmp_path], check=True, timeout=300
    )
    alone = train(tmp_path / 'alone')
    tolerance = 1e-2 if torch.cuda.is_available() else 1e-5
    assert json.loads((tmp_path / 'weights.json').read_text()) == pytest.approx(
        alone, abs=tolerance
    )


def test_a_loss_that_is_not_a_number_stops_the_run(tmp_path):
    from linear_training import train

    with pytest.raises(CompgenError, match='The loss is not finite at step 0'):
        train(tmp_path, scale=float('nan'))


def test_an_arm_is_known_by_its_ranges_as_well_as_its_names():
    base = Model().config
    low, high = np.array(base.joint_ranges).T
    poses = np.random.default_rng(0).uniform(low, high, (200, 6))
    assert is_same_arm(base, base.stream.inputs.joints, poses)
    assert not is_same_arm(base, base.stream.inputs.joints, poses[:, ::-1])
    assert not is_same_arm(base, 'abcdef', poses)


@pytest.mark.parametrize('names', [('colour', 'thing'), ('hue', 'fruit')])
def test_a_word_in_two_slots_inherits_from_its_own(names):
    def vocabulary(names, *words):
        return Vocabulary.from_slots(tuple(map(Slot, names, ['appearance'] * 2, words)))

    old = vocabulary(('colour', 'thing'), ('orange', 'red'), ('apple', 'orange'))
    new = vocabulary(names, ('red', 'blue', 'orange'), ('orange', 'apple'))
    assert matching_rows(new, old) == {0: 1, 2: 0, 3: 3, 4: 2, 5: 4}


@pytest.mark.parametrize('seed', range(5))
def test_a_pick_and_its_put_stay_on_one_side_of_the_split(seed):
    things = [f'{c} {o}' for c in ('red', 'blue') for o in PAPER_VOCABULARY.roles['object']]
    sentences = [s for t in things for s in (f'picked up {t}', 'nothing', f'put down {t}')]
    clips = [Clip(Action(i, i + 1, s), Path('bag', str(i))) for i, s in enumerate(sentences)]
    training, validation = split(clips, PAPER_VOCABULARY, seed)
    assert sorted(training + validation, key=lambda clip: clip.label.start) == clips
    assert len(validation) in (5, 6)
    assert all(
        (pick in validation) == (put in validation)
        for pick, put in zip(clips[::3], clips[2::3], strict=True)
    )


def test_a_refused_run_does_not_block_the_next(cli, tmp_path):
    bag = write_actions(tmp_path / 'bag', ['raised red'] * 3, seed=0)
    (tmp_path / 'words.yaml').write_text(WORDS)
    train = 'train', bag, '--vocabulary', tmp_path / 'words.yaml', '--out', tmp_path / 'model'
    for options in ([], ['--resume'], ['--labels', tmp_path / 'absent.csv'], ['--seed', 1]):
        assert 'unfinished' not in cli(*train, *options, status=2).err
        assert not list(tmp_path.glob('model/*'))
