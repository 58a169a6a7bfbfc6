"""The paper's vocabulary, training conditions and splits."""

from __future__ import annotations

import re
from dataclasses import dataclass

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.vocabulary import APPEARANCE, MOTION, Slot, Vocabulary

# In the authors' order, so that a word's index means the same in their files.
PUT_DOWN, PICKED_UP, PUSHED_LEFT, PUSHED_RIGHT = ACTIONS = (
    'put down',
    'picked up',
    'pushed left',
    'pushed right',
)
OBJECTS = ('apple', 'banana', 'cup', 'football', 'book', 'pylon', 'bottle', 'star', 'ring')
COLOURS = ('red', 'green', 'blue', 'yellow', 'white', 'brown')
AUTHORS_WORDS = (*ACTIONS, *OBJECTS, *COLOURS)
PAPER_JOINTS = tuple(f'mp_joint{number}' for number in range(1, 7))

PAPER_VOCABULARY = Vocabulary.from_slots(
    (
        Slot('action', MOTION, ACTIONS),
        Slot('colour', APPEARANCE, COLOURS),
        Slot('object', APPEARANCE, OBJECTS),
    )
)

Pair = tuple[str, str]
"""A colour and an object."""

Sentence = tuple[str, str, str]
"""An action, a colour and an object."""

HELD_OUT: tuple[Sentence, ...] = (
    (PUSHED_LEFT, 'white', 'football'),
    (PUSHED_LEFT, 'yellow', 'banana'),
    (PUSHED_RIGHT, 'brown', 'bottle'),
    (PUSHED_RIGHT, 'red', 'ring'),
)
CONSTANT: tuple[Sentence, ...] = tuple(
    (PUSHED_RIGHT if action == PUSHED_LEFT else PUSHED_LEFT, colour, shape)
    for action, colour, shape in HELD_OUT
)
SPLITS = ('train', 'validation', 'constant', 'heldout')
MAX_VISIBLE = 6
UNSEEN_PAIRS = 'C6-O9-P'
"""Not the paper's: 14 of the 54 pairs are never seen in training, and make the held-out split."""
ALL_ACTIONS = 'C6-O9-A'
"""Not the paper's: four further pairs are only ever pushed in training."""
HELD_OUT_GRASPS: tuple[Sentence, ...] = tuple(
    (action, *pair)
    for pair in (('green', 'apple'), ('blue', 'cup'), ('red', 'book'), ('yellow', 'star'))
    for action in (PICKED_UP, PUT_DOWN)
)

_TEST_PAIRS = tuple((colour, shape) for _, colour, shape in HELD_OUT)
_ALL_PAIRS = tuple((colour, shape) for shape in OBJECTS for colour in COLOURS)
_PAIRS: dict[str, tuple[Pair, ...]] = {
    'C1-O4-X': _TEST_PAIRS,
    'C6-O4-X': _TEST_PAIRS + tuple((c, s) for _, s in _TEST_PAIRS for c in ('green', 'blue')),
    'C1-O9': (
        *_TEST_PAIRS,
        ('red', 'apple'),
        ('yellow', 'cup'),
        ('brown', 'book'),
        ('white', 'star'),
        ('yellow', 'pylon'),
    ),
    'C6-O9': _ALL_PAIRS,
    ALL_ACTIONS: _ALL_PAIRS,
    UNSEEN_PAIRS: tuple(
        (c, s) for c, s in _ALL_PAIRS if (COLOURS.index(c) + OBJECTS.index(s)) % 4 != 1
    ),
}
_SWAPS = (('banana', 'book'), ('football', 'apple'), ('bottle', 'pylon'), ('ring', 'star'))
_STAND_INS = dict(_SWAPS) | {b: a for a, b in _SWAPS}


@dataclass(frozen=True)
class Curriculum:
    """What a simulator acts out: the sentences, the other objects, and how many lie about."""

    sentences: tuple[Sentence, ...]
    distractors: tuple[Pair, ...]
    visible: tuple[int, int]
    """Fewest and most objects in a scene, the target included."""


def parse_visible(text: str) -> tuple[int, int]:
    """Read a number of objects, "6", or a range, "1-6"."""
    found = re.fullmatch(r'(\d+)(?:-(\d+))?', text)
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= MAX_VISIBLE:
        raise CompgenError(
            f'"{text}" is no number of visible objects: give 1 to {MAX_VISIBLE}, or a range '
            f'such as 1-{MAX_VISIBLE}.'
        )
    return int(found[1]), int(found[2] or found[1])


def curriculum(condition: str, split: str, distractors: str = 'all') -> Curriculum:
    """Look up a split of a condition such as V6-C6-O9, or V1-6-C6-O9 for 1 to 6 objects.

    `distractors='paper'` draws a test scene's other objects from the four test pairs alone.
    With the ending -DEV, other objects play the test objects' parts, so that settings can be
    chosen on a held-out split without ever using the paper's four sentences.
    """
    if condition.upper().endswith('-DEV'):
        model = curriculum(condition[:-4], split, distractors)
        sentences = ((a, c, _STAND_INS.get(s, s)) for a, c, s in model.sentences)
        others = tuple((c, _STAND_INS.get(s, s)) for c, s in model.distractors)
        return Curriculum(tuple(s for s in sentences if s not in HELD_OUT), others, model.visible)
    found = re.fullmatch(r'V([\d-]+)-(C.*)', condition.upper())
    if not found or found[2] not in _PAIRS:
        raise CompgenError(
            f'Unknown condition "{condition}": give V1 to V{MAX_VISIBLE} (or a range, V1-6), a '
            f'dash, and one of {", ".join(_PAIRS)}.'
        )
    if split not in SPLITS:
        raise CompgenError(f'Unknown split "{split}": choose from {", ".join(SPLITS)}.')
    pairs = _PAIRS[found[2]]
    visible = parse_visible(found[1])
    held_out = HELD_OUT + HELD_OUT_GRASPS * (found[2] == ALL_ACTIONS)
    if split in ('train', 'validation'):
        every = ((action, *pair) for pair in pairs for action in ACTIONS)
        return Curriculum(tuple(s for s in every if s not in held_out), pairs, visible)
    if (found[2], split) == (UNSEEN_PAIRS, 'heldout'):
        unseen = ((a, *pair) for pair in _ALL_PAIRS if pair not in pairs for a in ACTIONS)
        return Curriculum(tuple(unseen), _ALL_PAIRS, visible)
    tested = held_out if split == 'heldout' else CONSTANT
    own = tuple(dict.fromkeys((colour, shape) for _, colour, shape in held_out))
    return Curriculum(tested, own if distractors == 'paper' else pairs, visible)
