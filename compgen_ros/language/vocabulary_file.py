"""Reads and writes vocabulary files."""

from __future__ import annotations

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from compgen_ros.core.action import NOTHING
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.text_files import read_yaml
from compgen_ros.formats.schema import check_version, validate
from compgen_ros.formats.vocabulary import FormEntry, FormsFile, SlotEntry, SlotsFile
from compgen_ros.language.forms import FULL_STOPS, Form, Variable
from compgen_ros.language.vocabulary import (
    Slot,
    Vocabulary,
    check_length,
    normalise,
    normalise_word,
    tidy,
)

_log = logging.getLogger(__name__)
# A variable is <role> or <role:category>. A backslash makes the next character plain text.
_PART = re.compile(r'<([^<>:]+)(?::([^<>:]+))?>|((?:\\.|[^<>\\])+)|(.)')
_GUIDE = """\
# The sentences that this model can say. To correct them, edit a copy of this file, and train again
# with --vocabulary COPY. In a form, <name> stands for a word of the category `name`, and
# <role:name> for another word of it. `only` limits a variable to some words of its category.
# The `paraphrases` of a sentence count as that sentence. Move a wrong one to a line of its own.
"""


def vocabulary_from_dict(data: Any) -> Vocabulary:
    """From parsed YAML. Without a version, it is format 2 if it has forms, and otherwise 1."""
    data = check_version(validate(dict[str, Any], data), 3)
    if int(data.get('format', 1 + ('forms' in data))) == 1:
        slots = validate(SlotsFile, data).slots
        return _with_spellings(_read_slots(slots), (word for s in slots for word in s.words))
    file = validate(FormsFile, data)
    categories = {normalise(name): _read_words(name, w) for name, w in file.categories.items()}
    forms = tuple(_read_form(entry, categories) for entry in file.forms)
    places = Counter(text for form in forms for text in (str(form), *form.paraphrases))
    for text in (text for form in forms for text in form.paraphrases if places[text] > 1):
        raise CompgenError(f'the paraphrase "{text}" is listed twice; keep it in one place')
    written = [word for words in file.categories.values() for word in words]
    for entry in file.forms:
        written += entry.paraphrases
        written += (_unescape(literal) for _, _, literal, _ in _PART.findall(tidy(entry.form)))
    return _with_spellings(Vocabulary(forms, categories), written)


def load_vocabulary(path: Path) -> Vocabulary:
    """From a YAML file."""
    try:
        vocabulary = vocabulary_from_dict(read_yaml(path, as_text=True))
    except (OSError, CompgenError) as error:
        raise CompgenError(f'Cannot read the vocabulary {path}: {error}') from error
    for word in dict.fromkeys(word for words in vocabulary.roles.values() for word in words):
        if ', ' in word:
            _log.warning(
                'warning: %s has "%s" as one word. For several, write [%s].', path, word, word
            )
    return vocabulary


def save_forms(path: Path, vocabulary: Vocabulary) -> None:
    """Write a file for a person to read and correct."""
    text = yaml.safe_dump(vocabulary.to_dict(), allow_unicode=True, sort_keys=False, width=1000)
    replace_file(path, (text if vocabulary.slots else _GUIDE + text).encode())


def _with_spellings(vocabulary: Vocabulary, written: Iterable[str]) -> Vocabulary:
    """`written` has its words, literal parts and paraphrases as the file does."""
    known = {piece for form in vocabulary.forms for piece in (*form.parts, *form.paraphrases)}
    known.update(*vocabulary.categories.values())
    ways = [way for text in written for way in (text, tidy(text))]
    ways += [way.rstrip(FULL_STOPS) for way in ways]
    spellings = {way.lower(): way for way in ways if way not in known and way.lower() in known}
    return dataclasses.replace(vocabulary, spellings=spellings)


def _unescape(literal: str) -> str:
    return re.sub(r'\\(.)', r'\1', literal)


def _read_words(name: str, words: Iterable[str]) -> tuple[str, ...]:
    counts = Counter(check_length(normalise_word(word)) for word in words)
    for word, count in counts.items():
        if not word or count > 1:
            raise CompgenError(f'{name}: the word "{word}" is empty or repeated')
    return tuple(counts)


def _read_slots(entries: Sequence[SlotEntry]) -> Vocabulary:
    if len({entry.name for entry in entries}) < len(entries):
        raise CompgenError('two slots have the same name')
    slots = []
    for entry in entries:
        typed = map(normalise, entry.words) if entry is entries[-1] else entry.words
        if NOTHING in (words := _read_words(f'slot {entry.name}', typed)):
            raise CompgenError(f'slot {entry.name}: the word "{NOTHING}" is reserved')
        slots.append(Slot(entry.name, entry.kind, words))
    return Vocabulary.from_slots(slots)


def _read_form(entry: FormEntry, categories: Mapping[str, tuple[str, ...]]) -> Form:
    text = check_length(normalise(entry.form))
    try:
        if text in ('', NOTHING):
            raise CompgenError('a form may not be empty or the reserved word')
        only = {normalise(role): _read_words(role, words) for role, words in entry.only.items()}
        paraphrases = _read_words('paraphrases', map(normalise, entry.paraphrases))
        form = Form(tuple(_read_parts(text, categories, only)), entry.repeats, paraphrases)
        if paraphrases and (form.variables or NOTHING in paraphrases):
            raise CompgenError(f'paraphrases are for a plain sentence, and "{NOTHING}" is none')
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
            yield _unescape(literal)
            continue
        role, category = role.strip(), (category or role).strip()
        if category not in categories:
            raise CompgenError(f'there is no category "{category}" under "categories:"')
        words = only.get(role, categories[category])
        if foreign := set(words) - set(categories[category]):
            raise CompgenError(f'"{min(foreign)}" is not in the category {category}')
        yield Variable(role, category, words)
