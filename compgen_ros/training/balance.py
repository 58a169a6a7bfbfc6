"""Warns of training sentences that teach a model to guess one word from another."""

import itertools
from collections import Counter
from collections.abc import Iterable

from compgen_ros.language.vocabulary import NOTHING, Vocabulary

_FEW = 10


def imbalances(sentences: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    counts = Counter(sentences)
    idle = counts.pop(NOTHING, 0)
    rows = {vocabulary.words(sentence): count for sentence, count in counts.items()}
    problems = []
    for i, slot in enumerate(vocabulary.slots):
        examples = {w: sum(n for words, n in rows.items() if words[i] == w) for w in slot.words}
        if rare := [f'"{word}" ({n})' for word, n in examples.items() if n < _FEW]:
            problems.append(f'Fewer than {_FEW} examples of the {slot.name} {", ".join(rare)}.')
    for (i, slot), (j, other) in itertools.permutations(enumerate(vocabulary.slots), 2):
        partners = {w: {words[j] for words in rows if words[i] == w} for w in slot.words}
        tied = [f'"{w}" with "{min(p)}"' for w, p in partners.items() if len(p) == 1]
        if tied and len(other.words) > 1:
            problems.append(
                f'Always together: {", ".join(tied)}. The model may learn to guess the '
                f'{other.name} from the {slot.name}; record other combinations.'
            )
    if not idle:
        problems.append(f'No motion is labelled "{NOTHING}", so every motion will get a caption.')
    return problems
