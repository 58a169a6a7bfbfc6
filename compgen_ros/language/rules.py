"""The rules files of the paper's generator, which list pairs and the actions forbidden for them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.text_files import read_text
from compgen_ros.language import conditions
from compgen_ros.language.conditions import Curriculum, Pair

_MAX_BYTES = 2_000_000
_ACTIONS = {
    'left': (conditions.PUSHED_LEFT,),
    'right': (conditions.PUSHED_RIGHT,),
    'pick': (conditions.PICKED_UP, conditions.PUT_DOWN),
}


def read_rules(path: Path, visible: tuple[int, int]) -> Curriculum:
    """Lines are `object - colour ...`, then `Exceptions:`, then `regex - left|right|pick ...`."""
    pairs: dict[Pair, set[str]] = {}
    in_exceptions = False
    lines = read_text(path, _MAX_BYTES).splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        try:
            if line.lower().replace(' ', '') == 'exceptions:':
                in_exceptions = True
            elif line:
                subject, dash, rest = line.rpartition('-')
                if not dash:
                    raise CompgenError('expected "SUBJECT - WORD WORD ..."')
                (_forbid if in_exceptions else _allow)(pairs, subject.strip(), rest.lower().split())
        except (CompgenError, re.error) as error:
            raise CompgenError(f'{path}, line {number}: {error}') from error
    sentences = tuple(
        (action, *pair)
        for pair, left in pairs.items()
        for action in conditions.ACTIONS
        if action in left
    )
    if not sentences:
        raise CompgenError(f'{path} allows no action on any object.')
    return Curriculum(sentences, tuple(pairs), visible)


def _check(words: Sequence[str], known: Sequence[str]) -> None:
    for word in words:
        if word not in known:
            raise CompgenError(f'"{word}" is not one of {", ".join(known)}')


def _allow(pairs: dict[Pair, set[str]], shape: str, colours: list[str]) -> None:
    _check([shape.lower()], conditions.OBJECTS)
    _check(colours, conditions.COLOURS)
    pairs.update({(colour, shape.lower()): set(conditions.ACTIONS) for colour in colours})


def _forbid(pairs: dict[Pair, set[str]], pattern: str, names: list[str]) -> None:
    _check(names, list(_ACTIONS))
    regex = re.compile(' '.join(pattern.strip('\'"').split()), re.IGNORECASE)
    for pair, actions in pairs.items():
        if regex.match(' '.join(pair)):
            actions.difference_update(*(_ACTIONS[name] for name in names))
