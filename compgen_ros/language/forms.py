"""Sentence forms with variable parts, such as "move <thing> near <target:thing>"."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

FULL_STOPS = ' .\u3002\u0964'


@dataclass(frozen=True)
class Variable:
    """A place in a form that takes one of `words`. A word may be a phrase.

    Variables of one `category` name the same kind of thing, so that what is learned about a word
    in one of them holds in all. `role` tells a form's variables apart; other forms may reuse it.
    """

    role: str
    category: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Form:
    """Literal text, with its own spaces, and variables. With no variables it is a plain class.

    Two variables of one category never take the same word, unless `repeats` is set.
    """

    parts: tuple[str | Variable, ...]
    repeats: bool = False
    paraphrases: tuple[str, ...] = ()
    """Other sentences that mean what a plain class does."""

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The variable parts, in order."""
        return tuple(part for part in self.parts if isinstance(part, Variable))

    def pieces(self, words: Sequence[str]) -> list[str]:
        """Its literal parts and the `words`, in the order of the sentence."""
        chosen = dict(zip(self.variables, words, strict=True))
        return [part if isinstance(part, str) else chosen[part] for part in self.parts]

    def fill(self, words: Sequence[str]) -> str:
        """Make the sentence that has `words`, one for each variable."""
        return ''.join(self.pieces(words)).rstrip(FULL_STOPS)

    def allows(self, words: Sequence[str]) -> bool:
        """Whether the form may be filled with `words`."""
        pairs = list(zip(self.variables, words, strict=True))
        distinct = len({(variable.category, word) for variable, word in pairs}) == len(pairs)
        return (distinct or self.repeats) and all(word in v.words for v, word in pairs)

    def fillings(self) -> Iterator[tuple[str, ...]]:
        """Every choice of words that the form allows."""
        return filter(self.allows, itertools.product(*(v.words for v in self.variables)))

    def match(self, text: str) -> tuple[str, ...] | None:
        """The words with which this form gives the normalised `text`, if there are any."""
        return next(filter(self.allows, _readings(self.parts, text)), None)

    def nearest(self, text: str) -> str:
        """Fill the form so that it looks like `text`, choosing one variable's word at a time."""
        words = [''] * len(self.variables)
        matcher = difflib.SequenceMatcher(None, '', text)
        for i, variable in 2 * list(enumerate(self.variables)):
            scores = {}
            for words[i] in variable.words:
                matcher.set_seq1(self.fill(words))
                scores[words[i]] = matcher.ratio()
            words[i] = max(scores, key=scores.__getitem__)
        return self.fill(words)

    def __str__(self) -> str:
        return ''.join(map(_write_part, self.parts))


def _readings(parts: Sequence[str | Variable], text: str) -> Iterator[tuple[str, ...]]:
    if not parts:
        if not text:
            yield ()
    elif isinstance(parts[0], str):
        if text.startswith(parts[0]):
            yield from _readings(parts[1:], text[len(parts[0]) :])
    elif len(parts) == 1:
        yield from ((word,) for word in parts[0].words if word.rstrip(FULL_STOPS) == text)
    else:
        for word in filter(text.startswith, parts[0].words):
            for rest in _readings(parts[1:], text[len(word) :]):
                yield (word, *rest)


def _write_part(part: str | Variable) -> str:
    if isinstance(part, str):
        return re.sub(r'([<>\\])', r'\\\1', part)
    return f'<{part.role}>' if part.role == part.category else f'<{part.role}:{part.category}>'
