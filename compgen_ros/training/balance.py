"""Warns of training sentences that teach a model to guess one word from another."""

import itertools
from collections import Counter
from collections.abc import Iterable

from compgen_ros.core.action import NOTHING
from compgen_ros.language.vocabulary import Vocabulary

_FEW = 10


def imbalances(sentences: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    """A warning for rare words, for words that never part, and for a lack of idle motions."""
    counts = Counter(sentences)
    idle = counts.pop(NOTHING, 0)
    rows = [(vocabulary.words(sentence), count) for sentence, count in counts.items()]
    roles, problems = vocabulary.roles, []
    for role, words in roles.items():
        examples = {w: sum(n for said, n in rows if said.get(role) == w) for w in words}
        if rare := [f'"{word}" ({n})' for word, n in examples.items() if n < _FEW]:
            problems.append(f'Fewer than {_FEW} examples of the {role} {", ".join(rare)}.')
    for role, other in itertools.permutations(roles, 2):
        both = [said for said, _ in rows if role in said and other in said]
        partners = {w: {said[other] for said in both if said[role] == w} for w in roles[role]}
        tied = [f'"{w}" with "{min(p)}"' for w, p in partners.items() if len(p) == 1]
        if tied and len(roles[other]) > 1:
            problems.append(
                f'Always together: {", ".join(tied)}. The model may learn to guess the '
                f'{other} from the {role}; record other combinations.'
            )
    if not idle:
        problems.append(f'No motion is labelled "{NOTHING}", so every motion will get a caption.')
    return problems
