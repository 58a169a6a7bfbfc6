"""Spellings in labels that are so alike that one is probably a slip."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from compgen_ros.language.vocabulary import normalise

MIN_LETTERS = 5
"""Shorter words that differ in a letter, such as cup and cap, are too often different words."""


def near_duplicates(sentences: Iterable[str]) -> list[tuple[str, str]]:
    """Give pairs of a rarer and a commoner spelling.

    They differ in one letter, in the order of two, in an accent, or in a space or a hyphen.
    Numbers may differ freely, and words that share a sentence are known to be different.
    """
    counts: Counter[str] = Counter()
    together: dict[str, set[int]] = {}
    labels = Counter(map(normalise, sentences))
    for number, (sentence, n) in enumerate(labels.items()):
        words = re.sub('[,;:]', ' ', sentence).split()
        for phrase in {*words, *map(' '.join, itertools.pairwise(words))}:
            counts[phrase] += n
            together.setdefault(phrase, set()).add(number)
    alike: dict[tuple[str, str], list[str]] = {}
    for phrase in sorted(counts, key=lambda phrase: (counts[phrase], phrase)):
        for key in _keys(phrase):
            alike.setdefault(key, []).append(phrase)
    pairs = {
        (rare, common)
        for (kind, _), phrases in alike.items()
        for rare, common in itertools.combinations(phrases, 2)
        if not together[rare] & together[common] and _slip(kind, rare, common, counts)
    }
    return sorted(pairs)


def _keys(phrase: str) -> set[tuple[str, str]]:
    """Keys that a phrase shares with its near duplicates, so that not all pairs need comparing."""
    bare = re.sub('[ \u0300-\u036f-]', '', unicodedata.normalize('NFD', phrase))
    keys = {('marks', bare)}
    if ' ' not in phrase and not re.search(r'\d$', phrase) and len(phrase) > 2:
        keys.add(('letter', phrase))
        for i in range(len(phrase)):
            keys.add(('letter', phrase[:i] + phrase[i + 1 :]))
    return keys


def _slip(kind: str, rare: str, common: str, counts: Counter[str]) -> bool:
    if kind == 'marks':
        return len(common) > 3 and not (' ' in rare and ' ' in common)
    # Another first letter makes another word, as in light and right, and so does an ending.
    if rare[0] != common[0] or rare.startswith(common):
        return False
    differing = [i for i, (a, b) in enumerate(zip(rare, common, strict=False)) if a != b]
    same_length = len(rare) == len(common)
    if same_length and len(differing) > 1:
        swapped = sorted(rare) == sorted(common) and differing[-1] - differing[0] == 1
        return swapped and 2 * counts[rare] <= counts[common]
    long = max(len(rare), len(common)) >= MIN_LETTERS
    return long and (counts[rare] <= 2 or 4 * counts[rare] <= counts[common])
