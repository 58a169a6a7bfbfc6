"""The vocabulary of a new model: given, inherited, or worked out from the labels."""

from __future__ import annotations

import dataclasses
import functools
import logging
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.language.forms import Form
from compgen_ros.language.induction import induce
from compgen_ros.language.paraphrases import are_free, central_first, find_synonyms, meaning
from compgen_ros.language.spelling import near_duplicates
from compgen_ros.language.vocabulary import Vocabulary, normalise
from compgen_ros.model.downloads import MINILM, MINILM_WORDS, fetch
from compgen_ros.model.folder import read_record

_log = logging.getLogger(__name__)
_SHOWN = 30
_MOST_PLAIN = 1000
_CHANNELS = 384


def work_out(
    sentences: Sequence[str], base: Vocabulary | None
) -> tuple[Vocabulary, dict[str, str]]:
    """The labels' forms or, if they have none, their groups of paraphrases; and the synonyms.

    A person may have corrected `base`, so its groups are neither split nor joined.
    """
    vocabulary, counts = induce(sentences, base), Counter(map(normalise, sentences))
    old = set(base.forms if base else ())
    if any(form.variables for form in set(vocabulary.forms) - old):
        return vocabulary, {}
    new = {form.fill(()) for form in vocabulary.forms if form not in old}
    # Whoever repeats the same few sentences means different things by different nouns.
    synonyms = find_synonyms(counts, _encode_words) if new and are_free(counts.values()) else {}
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for text in sorted(new):
        groups[meaning(text, synonyms)][text] = counts[text]
    forms = []
    for form in (form for form in vocabulary.forms if form in old):
        texts = () if form.variables else (form.fill(()), *form.paraphrases)
        joining = [each for text in texts for each in groups.pop(meaning(text, synonyms), ())]
        forms.append(dataclasses.replace(form, paraphrases=(*form.paraphrases, *joining)))
    for said, *others in map(central_first, groups.values()):
        forms.append(Form((said,), paraphrases=tuple(others)))
    if len(forms) == len(vocabulary.forms):
        return vocabulary, {}
    return Vocabulary(tuple(forms), vocabulary.categories), synonyms


def _encode_words(words: Sequence[str]) -> np.ndarray:
    return np.array(list(map(_word_encoder(), words)))


@functools.cache
def _word_encoder() -> Callable[[str], np.ndarray]:
    """MiniLM's embedding of a word that is one of its tokens. Others get zeros."""
    import onnxruntime

    unknown, options = np.zeros(_CHANNELS), onnxruntime.SessionOptions()
    try:
        graph, listed = (
            fetch(f, 'list paraphrases in --vocabulary') for f in (MINILM, MINILM_WORDS)
        )
    except CompgenError as error:
        _log.warning('warning: no synonyms are looked for in the labels. %s', error)
        return lambda _: unknown
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=['CPUExecutionProvider'])
    tokens = {token: number for number, token in enumerate(listed.read_text('utf-8').split('\n'))}

    @functools.cache
    def encode(word: str) -> np.ndarray:
        if word not in tokens:
            return unknown
        ids = np.array([[tokens['[CLS]'], tokens[word], tokens['[SEP]']]], np.int64)
        inputs = {'input_ids': ids, 'attention_mask': 0 * ids + 1, 'token_type_ids': 0 * ids}
        vector = session.run(None, inputs)[0][0].mean(0)
        return vector / np.linalg.norm(vector)

    return encode


def learn_vocabulary(sentences: Sequence[str], base: Vocabulary | None) -> Vocabulary:
    """Work the forms out of the labels, keeping those of `base`, and show them."""
    free = are_free(Counter(sentences).values())  # then most rare words are no slips
    for rare, common in () if free else near_duplicates(sentences)[:_SHOWN]:
        _log.warning(
            'warning: the labels have both "%s" and "%s", which are taught as different words. '
            'If one is a slip, mend it.',
            rare,
            common,
        )
    vocabulary, synonyms = work_out(sentences, base)
    for rare, common in synonyms.items():
        _log.warning(
            'warning: "%s" and "%s" are taken for one thing. If they are two, correct the '
            'paraphrases in the vocabulary file.',
            rare,
            common,
        )
    if len(vocabulary.forms) > _MOST_PLAIN:
        raise CompgenError(
            f'The labels have {len(vocabulary.forms)} sentence forms, and the limit is '
            f'{_MOST_PLAIN}. Use the same words for the same action.'
        )
    uses = Counter(vocabulary.parse(sentence)[0] for sentence in sentences)
    ranked = sorted(enumerate(vocabulary.forms), key=lambda each: -uses[each[0]])
    lines = [f'{uses[i]:6}  {" = ".join([str(form), *form.paraphrases[:2]])}' for i, form in ranked]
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
