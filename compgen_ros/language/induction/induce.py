"""From labels to a vocabulary of sentence forms."""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from compgen_ros.core.action import NOTHING
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.forms import Form
from compgen_ros.language.induction.generalise import build, template_of
from compgen_ros.language.induction.search import Description, Readings, Search, gap_words
from compgen_ros.language.induction.templates import Matcher, Reading, Template, touching
from compgen_ros.language.induction.tokens import length, tokens
from compgen_ros.language.vocabulary import Vocabulary, normalise

PROBED = 50
"""So many different sentences decide whether the labels have forms at all."""
LEAST_SAVING = 0.25
"""Of the description's length. Forms save less than this in free sentences."""
FEW = 16
"""So few different sentences may save less, and still have forms."""
SEARCHED = 240
"""At most this many different sentences are searched; the others are fitted to what they show."""

# Scripts whose languages put the verb last: Devanagari to Sinhala, hiragana and Hangul.
_VERB_LAST_SCRIPT = re.compile('[\u0900-\u0dff\u3040-\u309f\uac00-\ud7af]')


def induce(sentences: Iterable[str], base: Vocabulary | None = None) -> Vocabulary:
    """Find the forms and words of `sentences`. Every one of them can be said by the result.

    Free sentences stay whole, since pieces of them would combine into garbled ones.
    With `base`, the result also says all that `base` does, and keeps its categories and roles.
    The order of the sentences does not matter.
    """
    counts = Counter(text for text in map(normalise, sentences) if text not in ('', NOTHING))
    if base is not None:
        counts = Counter({text: n for text, n in counts.items() if base.find(text) is None})
        if not counts:
            return base
        counts.update(form.fill(()) for form in base.forms if not form.variables)
    if not counts:
        raise CompgenError(f'There is no sentence to learn from, other than "{NOTHING}".')
    fixed = _examples(base) if base else {}
    grouped = {f.fill(()): f for f in (base.forms if base else ()) if f.paraphrases}
    regular = not grouped and _have_forms(sorted(counts), fixed)
    if regular or (len(counts) <= FEW and not grouped):
        searched, others = _sample(sorted(counts))
        search = Search(searched, fixed)
        best = _search(search, any(map(_VERB_LAST_SCRIPT.search, searched)))
        readings = best.readings | _fit(others, best.readings, search.matcher)
        found = build({text: readings[text] for text in sorted(counts)}, counts, base)
        if regular or _is_unambiguous(found):
            return found
    kept = tuple(form for form in base.forms if form.variables) if base else ()
    whole = tuple(grouped.get(text, Form((text,))) for text in sorted(counts))
    return Vocabulary(kept + whole, base.categories if base else {})


def _have_forms(sentences: Sequence[str], fixed: Readings) -> bool:
    """Whether forms describe a sample of the sentences clearly shorter than spelling each out."""
    sample = random.Random(0).sample(sentences, min(len(sentences), PROBED))
    known = Description(fixed).bits
    spelt = Description({text: Reading((text,)) for text in sample} | fixed).bits - known
    search = Search(sample, fixed)
    found = map(search.run, (_verb_first, _verb_last))
    return any(each.bits - known <= (1 - LEAST_SAVING) * spelt for each in found)


def _is_unambiguous(vocabulary: Vocabulary) -> bool:
    """Whether no word holds a form's literal text, as "marker in" and "the cup" would."""
    literal = {token for form in vocabulary.forms for token in tokens(' '.join(template_of(form)))}
    words = (word for words in vocabulary.categories.values() for word in words)
    return all(literal.isdisjoint(tokens(word)) for word in words)


def _verb_first(template: Template) -> bool:
    return len(template[0].strip()) > 1 or not template[0].isascii()


def _verb_last(template: Template) -> bool:
    return len(template[-1].strip()) > 1


def _search(search: Search, verb_last_script: bool) -> Description:
    """Text alone cannot tell a verb from a thing, so try the verb first and the verb last."""
    usual, other = (_verb_last, _verb_first) if verb_last_script else (_verb_first, _verb_last)
    best, rival = search.rerun(usual, search.run(usual)), search.run(other)
    # "Lifted/dropped the cup/ball" reads well either way, so only a clear rival wins.
    clearly = 2.5 * rival.templates <= best.templates or rival.ambiguity + 2 < best.ambiguity
    if clearly and rival.bits < best.bits and rival.templates < best.templates:
        return search.rerun(other, rival)
    return best


def _sample(sentences: Sequence[str]) -> tuple[list[str], list[str]]:
    """Choose the sentences to search. A third of the places go first to those with rare tokens."""
    if len(sentences) <= SEARCHED:
        return list(sentences), []
    shuffled = random.Random(0).sample(sentences, len(sentences))
    seen = Counter(token for text in shuffled[: SEARCHED * 2 // 3] for token in set(tokens(text)))
    novel: list[str] = []
    common: list[str] = []
    for text in shuffled[SEARCHED * 2 // 3 :]:
        own = set(tokens(text))
        (novel if any(seen[token] < 3 for token in own) else common).append(text)
        seen.update(own)
    ordered = shuffled[: SEARCHED * 2 // 3] + novel + common
    return ordered[:SEARCHED], ordered[SEARCHED:]


def _examples(base: Vocabulary) -> Readings:
    """Sentences that show each word of `base` in each of its places."""
    examples = {}
    for form in base.forms:
        choices = [variable.words for variable in form.variables]
        for n in range(max(map(len, choices), default=0)):
            words = tuple(words[(n + i) % len(words)] for i, words in enumerate(choices))
            examples[form.fill(words)] = Reading(template_of(form), words)
    return examples


def _fit(sentences: Sequence[str], found: Readings, matcher: Matcher) -> Readings:
    """Read each sentence by the template that leaves the least text in new words."""
    known = {word for reading in found.values() for word in reading.words}
    longest = {gap: max(map(length, words)) for gap, words in gap_words(found.values()).items()}
    templates = list(dict.fromkeys(template for template, _ in longest))

    def novelty(reading: Reading) -> float:
        new = [(i, length(word)) for i, word in enumerate(reading.words) if word not in known]
        too_long = any(size > longest[reading.template, i] + 1 for i, size in new)
        unsure = too_long or (len(new) > 1 and touching(reading.template))
        return float('inf') if unsure else sum(size for _, size in new)

    readings = {}
    for text in sentences:
        fits = filter(None, (matcher.read(template, text) for template in templates))
        usable = (reading for reading in fits if novelty(reading) < float('inf'))
        readings[text] = min(usable, key=novelty, default=Reading((text,)))
    return readings
