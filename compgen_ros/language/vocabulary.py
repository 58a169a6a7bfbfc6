"""The sentences that a model can say."""

from __future__ import annotations

import difflib
import functools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.forms import FULL_STOPS, Form, Variable
from compgen_ros.language.gist import gist

MOTION, APPEARANCE = 'motion', 'appearance'
MAX_SENTENCE = 500
"""Characters."""

# Curly quotes become straight ones, and characters of no width go.
_PLAIN = str.maketrans('\u2018\u2019\u02bc\u201c\u201d', "'''\"\"", '\0\u200b\ufeff\u00ad')


def tidy(text: str) -> str:
    """Drop stray spaces, and write accents and quotes in one way."""
    return unicodedata.normalize('NFC', ' '.join(text.translate(_PLAIN).split()))


def normalise_word(text: str) -> str:
    """As `tidy`, and in lower case."""
    return tidy(text.lower())


def normalise(text: str) -> str:
    """As `normalise_word`, and without a final full stop."""
    return normalise_word(text).rstrip(FULL_STOPS)


def check_length(sentence: str) -> str:
    """Refuse a text that is far too long to be a caption."""
    if len(sentence) > MAX_SENTENCE:
        raise CompgenError(
            f'the sentence "{sentence[:40]}..." is longer than the limit, {MAX_SENTENCE} characters'
        )
    return sentence


@dataclass(frozen=True)
class Slot:
    """One place in a sentence. `kind` says whether motion or appearance decides its word."""

    name: str
    kind: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Vocabulary:
    """The forms that a model can say, and every word of each category."""

    forms: tuple[Form, ...]
    categories: Mapping[str, tuple[str, ...]]
    slots: tuple[Slot, ...] = ()
    """If it is a single form of words in a row, as the trained networks need, its variables."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """How the user writes each word, literal part or paraphrase that has capitals."""

    @classmethod
    def from_slots(cls, slots: Sequence[Slot]) -> Vocabulary:
        """One form, in which each slot is a category of its own."""
        parts: list[str | Variable] = []
        for slot in slots:
            parts += [' ', Variable(slot.name, slot.name, slot.words)]
        return cls((Form(tuple(parts[1:])),), {s.name: s.words for s in slots}, tuple(slots))

    @property
    def sizes(self) -> list[int]:
        """The number of words in each slot. A network that has an output for each asks for it."""
        if not self.slots:
            raise CompgenError(
                'This architecture needs a vocabulary of slots, and this one has sentence forms. '
                'Rewrite it under "slots:", or choose another --arch.'
            )
        return [len(slot.words) for slot in self.slots]

    def indices(self, sentence: str) -> tuple[int, ...]:
        """The number of a sentence's word in each slot."""
        words = self.words(sentence)
        return tuple(slot.words.index(words[slot.name]) for slot in self.slots)

    def sentence(self, indices: Sequence[int]) -> str:
        """The sentence that has these `indices`."""
        return ' '.join(slot.words[i] for slot, i in zip(self.slots, indices, strict=True))

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The words that each role takes, in any form."""
        roles: dict[str, tuple[str, ...]] = {}
        for variable in (v for form in self.forms for v in form.variables):
            known = roles.get(variable.role, ())
            roles[variable.role] = tuple(dict.fromkeys((*known, *variable.words)))
        return roles

    def find(self, sentence: str) -> tuple[int, tuple[str, ...]] | None:
        """Like `parse`, but give None for a sentence that no form allows."""
        text = normalise(sentence)
        for index in sorted([*self._forms_by_text.get(text, ()), *self._forms_by_text[None]]):
            form = self.forms[index]
            if (words := form.match(text) if form.variables else ()) is not None:
                return index, words
        [index, *ambiguous] = self._forms_by_gist.get(gist(text), [None])
        return None if index is None or ambiguous else (index, ())

    @functools.cached_property
    def _forms_by_text(self) -> dict[str | None, list[int]]:
        """The indices of the plain classes, which may be many, and under None of the others."""
        indices: dict[str | None, list[int]] = {None: []}
        for index, form in enumerate(self.forms):
            for text in None if form.variables else form.fill(()), *form.paraphrases:
                indices.setdefault(text, []).append(index)
        return indices

    @functools.cached_property
    def _forms_by_gist(self) -> dict[str, set[int]]:
        indices: dict[str, set[int]] = {}
        for text, own in self._forms_by_text.items():
            if text is not None:
                indices.setdefault(gist(text), set()).update(own)
        return indices

    def meaning(self, sentence: str) -> str:
        """The normalised sentence that is said for this one and for all its paraphrases."""
        found = self.find(sentence)
        return self.forms[found[0]].fill(found[1]) if found else normalise(sentence)

    def spell(self, sentence: str) -> str:
        """With the user's capitals."""
        pieces = self._pieces(sentence) if self.spellings else []
        return ''.join(map(self._spelt, pieces)).rstrip(FULL_STOPS) or sentence

    def spelt_as(self, sentences: Iterable[str]) -> Vocabulary:
        """A copy that writes each piece as most of these sentences do."""
        uses: Counter[tuple[str, str]] = Counter()
        for text in map(tidy, sentences):
            for piece in self._pieces(text):
                written, text = text[: len(piece)], text[len(piece) :]
                if written.lower() == piece:
                    uses[piece, written] += 1
        usual = dict(sorted(uses, key=lambda use: (uses[use], use)))
        return replace(self, spellings={p: its for p, its in usual.items() if p != its})

    def _pieces(self, sentence: str) -> list[str]:
        if (found := self.find(sentence)) is None:
            return []
        return self.forms[found[0]].pieces(found[1]) if found[1] else [normalise(sentence)]

    def _spelt(self, piece: str) -> str:
        return self.spellings.get(piece, piece)

    def parse(self, sentence: str) -> tuple[int, tuple[str, ...]]:
        """Give the index of the first form that allows a sentence, and its variables' words."""
        if (found := self.find(sentence)) is None:
            explain = self._explain_slots if self.slots else self._explain_forms
            text = normalise(sentence)
            raise CompgenError(f'"{text}": {explain(text)}')
        return found

    def allows(self, sentence: str) -> bool:
        """Whether a sentence can be said."""
        return self.find(sentence) is not None

    def words(self, sentence: str) -> dict[str, str]:
        """Give the word in each role of a sentence. A plain class has no roles."""
        index, words = self.parse(sentence)
        return {v.role: word for v, word in zip(self.forms[index].variables, words, strict=True)}

    def sentences(self) -> Iterator[str]:
        """Every sentence that can be said, once each."""
        for index, form in enumerate(self.forms):
            for text in map(form.fill, form.fillings()):
                if (self.find(text) or (index,))[0] == index:
                    yield text

    def to_dict(self) -> dict[str, Any]:
        """Give the plain data of a vocabulary file."""
        words = {name: list(map(self._spelt, own)) for name, own in self.categories.items()}
        if self.slots:
            slots = [{'name': s.name, 'kind': s.kind, 'words': words[s.name]} for s in self.slots]
            return {'format': 1, 'slots': slots}
        return {
            'format': 3 if any(form.paraphrases for form in self.forms) else 2,
            'categories': words,
            'forms': [self._write_form(form) for form in self.forms],
        }

    def _write_form(self, form: Form) -> str | dict[str, Any]:
        only = {
            v.role: list(v.words) for v in form.variables if v.words != self.categories[v.category]
        }
        paraphrases = list(map(self._spelt, form.paraphrases))
        options = {'only': only, 'repeats': form.repeats, 'paraphrases': paraphrases}
        options = {key: value for key, value in options.items() if value}
        text = str(Form(tuple(self._spelt(p) if isinstance(p, str) else p for p in form.parts)))
        return {'form': text, **options} if options else text

    def _explain_slots(self, text: str) -> str:
        rest = text.split()
        for slot in self.slots:
            typed = {word: ' '.join(rest[: len(word.split())]) for word in slot.words}
            word = max(typed, key=lambda word: (_similarity(typed[word], word), len(word)))
            choices = f'(one of: {", ".join(slot.words)})'
            if not rest:
                return f'the {slot.name} is missing {choices}'
            if typed[word] != word:
                return f'unknown {slot.name} "{typed[word]}"; the nearest is "{word}" {choices}'
            rest = rest[len(word.split()) :]
        return f'"{" ".join(rest)}" is left over after the {slot.name}'

    def _explain_forms(self, text: str) -> str:
        nearest = max(
            (form.nearest(text) for form in self.forms), key=functools.partial(_similarity, text)
        )
        if nearest == text:
            return 'its form does not allow the same word twice (see "repeats")'
        typed, known = text.split(), nearest.split()
        edits = difflib.SequenceMatcher(None, typed, known).get_opcodes()
        swaps = [
            f'"{" ".join(known[j:m])}" for "{" ".join(typed[i:n])}"'
            for edit, i, n, j, m in edits
            if edit == 'replace'
        ]
        hint = f', with {" and ".join(swaps)}' if swaps and len(edits) > 1 else ''
        return f'no sentence form allows it; the nearest is "{nearest}"{hint}'


def _similarity(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first, second).ratio()
