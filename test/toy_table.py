"""A drawn table with a few things and an arm, recorded as a bag with a label file."""

import csv

import cv2
import numpy as np

from compgen_ros.cli.main import main
from compgen_ros.sources import messages
from compgen_ros.sources.rosbag.writer import BagWriter

SIZE = 200, 150
HOME = np.array([100.0, 12.0])
PLACES = np.array([(35, 65), (100, 60), (165, 65), (35, 120), (100, 122), (165, 120)], float)
THINGS = 'ball', 'brick', 'cone'
CAMERA, WRIST = '/camera/image_raw/compressed', '/wrist/image_raw/compressed'
STACKED, TOOK = 'stacked the ball', 'took the brick'
RATE, REST, STEPS = 10, 12, 18


def draw(things, hand):
    picture = np.full((*SIZE[::-1], 3), (190, 180, 160), np.uint8)
    for name, place in things.items():
        x, y = place.round().astype(int).tolist()
        if name == 'ball':
            cv2.circle(picture, (x, y), 15, (210, 30, 30), -1)
        elif name == 'brick':
            cv2.rectangle(picture, (x - 16, y - 11), (x + 16, y + 11), (30, 60, 200), -1)
        elif name == 'cone':
            corners = np.array([(x, y - 17), (x - 15, y + 14), (x + 15, y + 14)])
            cv2.fillPoly(picture, [corners], (20, 150, 40))
        else:
            cv2.putText(picture, '#%', (x - 22, y + 12), 0, 1.1, (250, 240, 20), 4)
    cv2.line(picture, (100, 0), hand.round().astype(int).tolist(), (60, 60, 60), 7)
    return picture


def perform(sentence, failed, rng):
    """The things and the hand at each step. "took X" hides X, and "moved X" puts it elsewhere.

    "stacked X" puts it on the brick. A failure moves nothing, but fails to stack by dropping it.
    """
    verb, _, name = sentence.partition(' the ')
    *places, free = rng.permutation(PLACES)[:5] + rng.uniform(-6, 6, (5, 2))
    things = dict(zip(dict.fromkeys([*THINGS, name or THINGS[0]]), places, strict=False))
    start = things[name] if name else HOME + (free - HOME) / 4
    goal = {'took': np.array([100, -30]), 'moved': free}.get(verb, start)
    if verb == 'stacked':
        goal, failed = free if failed else things['brick'] - (0, 18), False
    course = [HOME, start, goal, HOME]
    for step in range(-REST, STEPS + REST):
        along = 3 * np.clip(step / STEPS, 0, 1)
        hand = np.array([np.interp(along, range(4), axis) for axis in np.transpose(course)])
        if name and not failed and 1 <= along <= 2:
            things[name] = hand
        yield things, hand


def record(folder, sentences, seed, failed=(), posture=0.0, wrist=False):
    """Give the bag and its label file. `failed` has the numbers of the attempts that fail."""
    rng, rows, tick = np.random.default_rng(seed), [], RATE
    with BagWriter(folder) as bag:
        for number, sentence in enumerate(sentences):
            span = (tick + REST) / RATE, (tick + REST + STEPS) / RATE
            rows.append([*span, sentence, 'failed' if number in failed else 'succeeded'])
            for things, hand in perform(sentence, number in failed, rng):
                time, tick, picture = tick / RATE, tick + 1, draw(things, hand)
                state = messages.joint_state(time, ['x', 'y'], hand / 100 + posture)
                bag.write('/joint_states', messages.JOINT_STATE, time, state)
                views = {CAMERA: picture}
                if wrist:
                    views[WRIST] = cv2.getRectSubPix(picture, (90, 90), hand.clip(0).tolist())
                for topic, view in views.items():
                    data = messages.jpeg(messages.camera_header(time), view)
                    bag.write(topic, messages.COMPRESSED_IMAGE, time, data)
    labels = folder.with_suffix('.csv')
    with labels.open('w', newline='') as file:
        csv.writer(file).writerows([['start', 'end', 'sentence', 'outcome'], *rows])
    return folder, labels


def successes_only(tmp_path_factory):
    """The folder of a model that saw four successes of STACKED and of TOOK, and no failure."""
    folder = tmp_path_factory.getbasetemp() / 'successes'
    if not (folder / 'model').exists():
        bag, labels = record(folder / 'bag', [STACKED, TOOK] * 4, 11)
        options = '--out', folder / 'model', '--cache', folder / 'cache', '--width', 200
        assert main([str(each) for each in ('train', bag, '--labels', labels, *options)]) == 0
    return folder / 'model'
