"""Tells which free English sentences say the same. In doubt, they stay apart.

A sentence encoder alone cannot do that: it puts "open the door" nearer to "close the door" than
to most of its paraphrases. So two sentences must agree word for word, once their function words
are written in one way and the synonyms among their nouns are replaced.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np

from compgen_ros.language.gist import gist

WordEncoder = Callable[[Sequence[str]], np.ndarray]
"""Gives a unit vector for each word, and zeros for one that it does not know."""

_EVIDENCE = (0.8, 1), (0.7, 3), (0.5, 8)
"""Two nouns with this cosine are synonyms if they are exchanged in so many different sentences.
Things of one kind, such as tea and coffee, reach 0.6, so the encoder alone proves little."""
_FEW = 16
_RARE = 0.02
"""A word in a smaller share of the sentences does not count towards their overlap."""

_NOUN = re.compile(
    r'(\bthe (?:[a-z-]+ )*?)([a-z]+)(?=,|$| (?:and|at|by|down|for|from|in|near|next|of|off|on|out|'
    r'over|to|toward|under|up|with)\b)'
)
"""What leads up to the last word of a phrase that begins with "the", and that word."""
_CONTRASTING = re.compile(
    r'black|white|grey|red|green|blue|yellow|orange|purple|violet|pink|brown|beige|silver|gold|'
    r'one|two|three|four|five|six|seven|eight|nine|ten|first|second|third|\w+(?:[frxnv]th|teen)|'
    r'left|right|top|bottom|front|back|rear|middle|cent(?:er|re)|edge|corner|side|east|west|'
    r'(?:north|south|in|out|un|up|down|min|max)\w*|start|beginning|end|last|next|previous|'
    r'entrance|entry|exit|interior|exterior|floor|ceiling|horizontal|vertical|positive|negative'
)
"""Colours, numbers and opposites, which an encoder finds very alike."""


def are_free(uses: Collection[int]) -> bool:
    """From how often each sentence is used: whether they are many, and most are used once."""
    return len(uses) > _FEW and 2 * list(uses).count(1) > len(uses)


def find_synonyms(sentences: Collection[str], encode: WordEncoder) -> dict[str, str]:
    """Map nouns to commoner ones for the same thing. `encode` is only called if there may be any.

    Each of the two is the other's nearest noun, and no sentence has both.
    """
    gists = sorted(set(map(gist, sentences)))
    uses, bare, apart = Counter[str](), set[str](), set[tuple[str, str]]()
    frames = defaultdict(set)
    for text in gists:
        found = [each for each in _NOUN.finditer(text) if not _CONTRASTING.fullmatch(each[2])]
        uses.update(each[2] for each in found)
        bare.update(each[2] for each in found if each[1] == 'the ')
        apart.update(itertools.combinations(sorted(each[2] for each in found), 2))
        for each in found:
            frames[text[: each.start(2)], text[each.end(2) :]].add(each[2])
    exchanges = Counter(
        (a, b)
        for nouns in frames.values()
        for a, b in itertools.combinations(sorted(nouns & bare), 2)
        if (a, b) not in apart and a[:3] != b[:3]  # a plural begins like its singular
    )
    if not exchanges:
        return {}
    synonyms = {}
    for pair, cosine in _nearest_pairs(sorted(bare), encode):
        if any(cosine >= least and exchanges[pair] >= needed for least, needed in _EVIDENCE):
            rare, common = sorted(pair, key=uses.__getitem__)
            synonyms[rare] = common
    return synonyms


def _nearest_pairs(
    nouns: Sequence[str], encode: WordEncoder
) -> Iterator[tuple[tuple[str, str], float]]:
    """The mutual nearest neighbours. Forms of one word do not count as neighbours."""
    vectors, stems = encode(nouns), np.array([noun[:3] for noun in nouns])
    cosines = np.where(stems[:, None] == stems, 0, vectors @ vectors.T)
    for i, j in enumerate(nearest := cosines.argmax(1)):
        if i < j and nearest[j] == i:
            yield (nouns[i], nouns[j]), float(cosines[i, j])


def meaning(sentence: str, synonyms: Mapping[str, str]) -> str:
    """The same text for sentences that are paraphrases."""
    return _NOUN.sub(lambda found: found[1] + synonyms.get(found[2], found[2]), gist(sentence))


def central_first(counts: Mapping[str, int]) -> list[str]:
    """Order a group's sentences by how many words they share with its labels."""
    words = {sentence: set(sentence.split()) for sentence in sorted(counts)}

    def centrality(own: set[str]) -> float:
        return sum(counts[text] * len(own & its) / len(own | its) for text, its in words.items())

    return sorted(words, key=lambda sentence: -round(centrality(words[sentence]), 9))


def word_overlaps(sentences: Sequence[str]) -> np.ndarray:
    """The squared cosines between the sentences' sets of words, of which rare ones are left out."""
    words = [set(gist(sentence).split()) for sentence in sentences]
    uses = Counter(word for own in words for word in own)
    common = sorted(word for word, count in uses.items() if count >= _RARE * len(words))
    has = np.array([[word in own for word in common] for own in words], float)
    sizes = has.sum(1).clip(1)
    return (has @ has.T) ** 2 / np.outer(sizes, sizes)
