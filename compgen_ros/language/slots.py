"""Vocabulary format 1, in which a sentence is one word from each of some slots."""

from __future__ import annotations

import difflib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from compgen_ros.core.action import NOTHING
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.vocabulary import Vocabulary, check_length, normalise, normalise_word

MOTION = 'motion'
APPEARANCE = 'appearance'
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Slot:
    """One place in a sentence. `kind` says whether motion or appearance decides its word."""

    name: str
    kind: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class SlotVocabulary(Vocabulary):
    """Ordered slots. A sentence is one word from each; a word may be a phrase."""

    slots: tuple[Slot, ...]

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        return {slot.name: slot.words for slot in self.slots}

    @property
    def sizes(self) -> list[int]:
        """The number of words in each slot."""
        return [len(slot.words) for slot in self.slots]

    def sentence(self, indices: tuple[int, ...]) -> str:
        """The sentence that has these words, as `parse` numbers them."""
        return ' '.join(slot.words[i] for slot, i in zip(self.slots, indices, strict=True))

    def sentences(self) -> Iterator[str]:
        return map(' '.join, itertools.product(*(slot.words for slot in self.slots)))

    def parse(self, sentence: str) -> tuple[int, ...]:
        """Return each slot's word index, or raise an error that suggests the nearest word."""
        text = normalise(sentence)
        readings: list[tuple[tuple[int, ...], str]] = [((), text + ' ')]
        for slot in self.slots:
            longer = [
                ((*indices, i), rest[len(word) + 1 :])
                for indices, rest in readings
                for i, word in enumerate(slot.words)
                if rest.startswith(word + ' ')
            ]
            if not longer:
                rest = min((rest for _, rest in readings), key=len)
                raise CompgenError(f'"{text}": {_explain_mismatch(slot, rest)}')
            readings = longer
        indices, rest = min(readings, key=lambda reading: len(reading[1]))
        if rest:
            raise CompgenError(
                f'"{text}": "{rest.strip()}" is left over after the {self.slots[-1].name}'
            )
        return indices

    def words(self, sentence: str) -> dict[str, str]:
        pairs = zip(self.slots, self.parse(sentence), strict=True)
        return {slot.name: slot.words[i] for slot, i in pairs}

    def allows(self, sentence: str) -> bool:
        try:
            self.parse(sentence)
        except CompgenError:
            return False
        return True

    def to_dict(self) -> dict[str, Any]:
        slots = [{'name': s.name, 'kind': s.kind, 'words': list(s.words)} for s in self.slots]
        return {'format': FORMAT_VERSION, 'slots': slots}

    @classmethod
    def from_dict(cls, data: Any) -> SlotVocabulary:
        """From parsed YAML."""
        if not (isinstance(data, dict) and isinstance(data.get('slots'), list) and data['slots']):
            raise CompgenError('expected "slots:", a list of {name, kind, words}')
        slots = tuple(_parse_slot(entry, entry is data['slots'][-1]) for entry in data['slots'])
        if len({slot.name for slot in slots}) < len(slots):
            raise CompgenError('two slots have the same name')
        return cls(slots)


def as_slots(vocabulary: Vocabulary) -> SlotVocabulary:
    """For the networks that have one output for each slot."""
    if not isinstance(vocabulary, SlotVocabulary):
        raise CompgenError(
            'This architecture needs a vocabulary of slots, and this one has sentence forms. '
            'Rewrite it under "slots:", or choose another --arch.'
        )
    return vocabulary


def _parse_slot(entry: Any, last: bool) -> Slot:
    if isinstance(entry, dict):
        entry = {normalise(str(key)): value for key, value in entry.items()}
    if not isinstance(entry, dict) or set(entry) != {'name', 'kind', 'words'}:
        raise CompgenError(f'a slot has exactly the keys name, kind and words, unlike {entry}')
    name, kind, words = str(entry['name']), normalise(str(entry['kind'])), entry['words']
    if kind not in (MOTION, APPEARANCE):
        raise CompgenError(f'slot {name}: kind is "{kind}", not {MOTION} or {APPEARANCE}')
    if not (isinstance(words, list) and words and all(isinstance(w, str) for w in words)):
        raise CompgenError(f'slot {name}: words must be a list of words')
    words = [check_length(normalise(word) if last else normalise_word(word)) for word in words]
    for word, count in Counter(words).items():
        if not word or word == NOTHING or count > 1:
            raise CompgenError(f'slot {name}: the word "{word}" is empty, repeated or reserved')
    return Slot(name, kind, tuple(words))


def _explain_mismatch(slot: Slot, rest: str) -> str:
    tokens = rest.split()
    choices = ', '.join(slot.words)
    if not tokens:
        return f'the {slot.name} is missing (one of: {choices})'

    def typed_for(word: str) -> str:
        return ' '.join(tokens[: len(word.split())])

    nearest = max(slot.words, key=lambda w: difflib.SequenceMatcher(None, typed_for(w), w).ratio())
    return (
        f'unknown {slot.name} "{typed_for(nearest)}"; the nearest is "{nearest}" '
        f'(one of: {choices})'
    )
