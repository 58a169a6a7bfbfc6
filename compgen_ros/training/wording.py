"""The vocabulary of a new model: given, inherited, or worked out from the labels."""

from __future__ import annotations

import logging
import textwrap
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.induction import induce
from compgen_ros.language.spelling import near_duplicates
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.model.folder import read_record

_log = logging.getLogger(__name__)
_SHOWN = 30
_MOST_PLAIN = 1000


def learn_vocabulary(sentences: Sequence[str], base: Vocabulary | None) -> Vocabulary:
    """Work the forms out of the labels, keeping those of `base`, and show them."""
    for rare, common in near_duplicates(sentences)[:_SHOWN]:
        _log.warning(
            'warning: the labels have both "%s" and "%s", which are taught as different words. '
            'If one is a slip, mend it.',
            rare,
            common,
        )
    vocabulary = induce(sentences, base)
    if len(vocabulary.forms) > _MOST_PLAIN:
        raise CompgenError(
            f'The labels have {len(vocabulary.forms)} sentence forms, and the limit is '
            f'{_MOST_PLAIN}. Use the same words for the same action.'
        )
    uses = Counter(vocabulary.parse(sentence)[0] for sentence in sentences)
    lines = [f'{uses[i]:6}  {form}' for i, form in enumerate(vocabulary.forms)]
    lines = lines[:_SHOWN] + [f'        and {len(lines) - _SHOWN} more'] * (len(lines) > _SHOWN)
    for name, words in vocabulary.categories.items():
        text = textwrap.shorten(f'<{name}>: {", ".join(words)}', 1000, placeholder=' ...')
        lines.append(textwrap.fill(text, 96, initial_indent='  ', subsequent_indent=' ' * 7))
    _log.info('Sentence forms, with the number of labels of each:\n%s', '\n'.join(lines))
    return vocabulary


def check_forgetting(base: Path, vocabulary: Vocabulary, sentences: Collection[str]) -> None:
    """For the families that fine-tune: they forget each word that the new labels leave out.

    Refuse to teach something new at the cost of most of a role's words, and warn of less.
    """
    taught = set(read_record(base).get('sentences', ()))
    old = [vocabulary.words(sentence) for sentence in taught if vocabulary.allows(sentence)]
    new = [vocabulary.words(sentence) for sentence in set(sentences)]
    lost, most = [], False
    for role in vocabulary.roles:
        known = {words[role] for words in old if role in words}
        missing = sorted(known - {words.get(role) for words in new})
        lost += [f'"{word}"' for word in missing]
        most |= 2 * len(missing) > len(known)
    problem = f'The labels have no example of {", ".join(lost)}, so {base} would forget them.'
    if most and not taught.issuperset(sentences):
        raise CompgenError(
            f'{problem} Add recordings of the old actions, or leave their words out of '
            '--vocabulary.'
        )
    if lost:
        _log.warning('warning: %s', problem)
