"""Sentence forms with variable parts, such as "move <thing> near <target:thing>" (format 2)."""

from __future__ import annotations

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from compgen_ros.core.action import NOTHING
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.slots import Slot, as_slots
from compgen_ros.language.vocabulary import (
    FULL_STOPS,
    Vocabulary,
    check_length,
    normalise,
    normalise_word,
)

FORMAT_VERSION = 2

# A variable is <role> or <role:category>. A backslash makes the next character plain text.
_PART = re.compile(r'<([^<>:]+)(?::([^<>:]+))?>|((?:\\.|[^<>\\])+)|(.)')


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

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The variable parts, in order."""
        return tuple(part for part in self.parts if isinstance(part, Variable))

    def fill(self, words: Sequence[str]) -> str:
        """Make the sentence that has `words`, one for each variable."""
        chosen = dict(zip(self.variables, words, strict=True))
        parts = (part if isinstance(part, str) else chosen[part] for part in self.parts)
        return ''.join(parts).rstrip(FULL_STOPS)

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

    def __str__(self) -> str:
        return ''.join(map(_write_part, self.parts))


@dataclass(frozen=True)
class FormVocabulary(Vocabulary):
    """The forms that a model can say, and every word of each category."""

    forms: tuple[Form, ...]
    categories: Mapping[str, tuple[str, ...]]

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
        for index, form in enumerate(self.forms):
            if (words := form.match(text)) is not None:
                return index, words
        return None

    def parse(self, sentence: str) -> tuple[int, tuple[str, ...]]:
        """Give the index of the first form that allows a sentence, and its variables' words."""
        if (found := self.find(sentence)) is None:
            raise CompgenError(self._explain_mismatch(normalise(sentence)))
        return found

    def allows(self, sentence: str) -> bool:
        return self.find(sentence) is not None

    def words(self, sentence: str) -> dict[str, str]:
        """Give the word in each role of a sentence. A plain class has no roles."""
        index, words = self.parse(sentence)
        return {v.role: word for v, word in zip(self.forms[index].variables, words, strict=True)}

    def sentences(self) -> Iterator[str]:
        """Every sentence that can be said, once each."""
        for index, form in enumerate(self.forms):
            for text in map(form.fill, form.fillings()):
                if all(earlier.match(text) is None for earlier in self.forms[:index]):
                    yield text

    def to_dict(self) -> dict[str, Any]:
        """Give the plain data of a vocabulary file."""
        return {
            'format': FORMAT_VERSION,
            'categories': {name: list(words) for name, words in self.categories.items()},
            'forms': [self._write_form(form) for form in self.forms],
        }

    @classmethod
    def from_dict(cls, data: Any) -> FormVocabulary:
        """Read what `to_dict` gave, or a person's correction of it."""
        if not (isinstance(data, dict) and isinstance(data.get('forms'), list) and data['forms']):
            raise CompgenError('expected "forms:", a list of sentences with <variable> parts')
        if unknown := set(data) - {'format', 'categories', 'forms'}:
            raise CompgenError(f'the key "{min(unknown)}" is not format, categories or forms')
        listed = data.get('categories') or {}
        if not isinstance(listed, dict):
            raise CompgenError('"categories:" must give each name a list of words')
        categories = {normalise(name): _read_words(name, words) for name, words in listed.items()}
        return cls(tuple(_read_form(entry, categories) for entry in data['forms']), categories)

    @classmethod
    def from_slots(cls, slots: Sequence[Slot]) -> FormVocabulary:
        """Convert a slot vocabulary: it is one form, and each slot is a category of its own."""
        parts: list[str | Variable] = []
        for slot in slots:
            parts += [' ', Variable(slot.name, slot.name, slot.words)]
        return cls((Form(tuple(parts[1:])),), {slot.name: slot.words for slot in slots})

    def _write_form(self, form: Form) -> str | dict[str, Any]:
        only = {
            v.role: list(v.words) for v in form.variables if v.words != self.categories[v.category]
        }
        options = {
            key: value for key, value in [('only', only), ('repeats', form.repeats)] if value
        }
        return {'form': str(form), **options} if options else str(form)

    def _explain_mismatch(self, text: str) -> str:
        def likeness(other: str) -> float:
            return difflib.SequenceMatcher(None, text, other).ratio()

        nearest = max((_nearest(form, text) for form in self.forms), key=likeness)
        if nearest == text:
            return f'"{text}": its form does not allow the same word twice (see "repeats")'
        typed, known = text.split(), nearest.split()
        edits = difflib.SequenceMatcher(None, typed, known).get_opcodes()
        swaps = [
            f'"{" ".join(known[j:m])}" for "{" ".join(typed[i:n])}"'
            for edit, i, n, j, m in edits
            if edit == 'replace'
        ]
        hint = f', with {" and ".join(swaps)}' if swaps and len(edits) > 1 else ''
        return f'"{text}": no sentence form allows it; the nearest is "{nearest}"{hint}'


def as_forms(vocabulary: Vocabulary) -> FormVocabulary:
    """A vocabulary of either format as forms."""
    if isinstance(vocabulary, FormVocabulary):
        return vocabulary
    return FormVocabulary.from_slots(as_slots(vocabulary).slots)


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


def _nearest(form: Form, text: str) -> str:
    """Fill a form so that it looks like `text`, choosing one variable's word at a time."""
    words = [''] * len(form.variables)
    matcher = difflib.SequenceMatcher(None, '', text)
    for i, variable in 2 * list(enumerate(form.variables)):
        scores = {}
        for words[i] in variable.words:
            matcher.set_seq1(form.fill(words))
            scores[words[i]] = matcher.ratio()
        words[i] = max(scores, key=scores.__getitem__)
    return form.fill(words)


def _write_part(part: str | Variable) -> str:
    if isinstance(part, str):
        return re.sub(r'([<>\\])', r'\\\1', part)
    return f'<{part.role}>' if part.role == part.category else f'<{part.role}:{part.category}>'


def _read_words(name: str, words: Any) -> tuple[str, ...]:
    if not (isinstance(words, list) and words and all(isinstance(w, str) for w in words)):
        raise CompgenError(f'{name}: expected a list of words, such as [cup, red ball]')
    read = tuple(check_length(normalise_word(word)) for word in words)
    if not all(read) or len(set(read)) < len(read):
        word = next(word for word, count in Counter(read).items() if not word or count > 1)
        raise CompgenError(f'{name}: the word "{word}" is empty or repeated')
    return read


def _read_form(entry: Any, categories: Mapping[str, tuple[str, ...]]) -> Form:
    entry = {'form': entry} if isinstance(entry, str) else entry
    if not (
        isinstance(entry, dict)
        and isinstance(entry.get('form'), str)
        and set(entry) <= {'form', 'only', 'repeats'}
        and isinstance(entry.get('only', {}), dict)
    ):
        raise CompgenError(
            'a form is a sentence (in quotes if it has a colon and a space), or has the key '
            f'"form" and perhaps "only" and "repeats", unlike {entry}'
        )
    text = check_length(normalise(entry['form']))
    repeats = str(entry.get('repeats', False)).lower()
    try:
        if text in ('', NOTHING):
            raise CompgenError('a form may not be empty or the reserved word')
        if repeats not in ('true', 'false'):
            raise CompgenError(f'repeats is "{repeats}", not true or false')
        only = {normalise(role): _read_words(role, w) for role, w in entry.get('only', {}).items()}
        form = Form(tuple(_read_parts(text, categories, only)), repeats == 'true')
        roles = [variable.role for variable in form.variables]
        if len(set(roles)) < len(roles):
            raise CompgenError('two variables have the same role; write one as <other:category>')
        if stray := set(only) - set(roles):
            raise CompgenError(f'"only" names {min(stray)}, which is not one of its variables')
        if next(form.fillings(), None) is None:
            raise CompgenError('it has too few words to fill its variables with different ones')
    except CompgenError as error:
        raise CompgenError(f'form "{text}": {error}') from error
    return form


def _read_parts(
    text: str, categories: Mapping[str, tuple[str, ...]], only: Mapping[str, tuple[str, ...]]
) -> Iterator[str | Variable]:
    for role, category, literal, stray in _PART.findall(text):
        if stray:
            raise CompgenError(f'"{stray}" is not part of a <variable>; write \\{stray} to keep it')
        if literal:
            yield re.sub(r'\\(.)', r'\1', literal)
            continue
        role, category = role.strip(), (category or role).strip()
        if category not in categories:
            raise CompgenError(f'there is no category "{category}" under "categories:"')
        words = only.get(role, categories[category])
        if foreign := set(words) - set(categories[category]):
            raise CompgenError(f'"{min(foreign)}" is not in the category {category}')
        yield Variable(role, category, words)
