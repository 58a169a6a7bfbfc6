"""The search for the readings that describe a set of sentences in the fewest bits.

Each template and each word is spelt once. A sentence then costs only the choice of its template
and of a word for each gap. So a phrase becomes a word where that lets several templates share it.
"""

from __future__ import annotations

import heapq
import math
import operator
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from compgen_ros.language.induction.categories import cluster, independent
from compgen_ros.language.induction.templates import (
    Matcher,
    Reading,
    Template,
    align,
    cut,
    known_gaps,
    touching,
)
from compgen_ros.language.induction.tokens import length, spans, tokens

Readings = dict[str, Reading]
"""How each sentence is read."""

TOKEN_BITS = 8.0
TEMPLATE_BITS = 12.0
GAP_BITS = 4.0
WORD_BITS = 2.0
AMBIGUITY_BITS = 12.0
MAX_GAPS = 6
PARTNERS = 6
"""How many other sentences each is aligned with, to propose templates."""
PROPOSALS = 60
ROUNDS = 8
WIDEN = 3
_BITS = operator.attrgetter('bits')


@lru_cache(maxsize=10_000)
def _template_bits(template: Template) -> float:
    return TEMPLATE_BITS + GAP_BITS * (len(template) - 1) + TOKEN_BITS * sum(map(length, template))


@lru_cache(maxsize=10_000)
def _word_bits(word: str) -> float:
    """A long word costs more than its tokens, since it is more likely a clause than a name."""
    size = length(word)
    return WORD_BITS + TOKEN_BITS * (size + 0.25 * max(0.0, size - 3) ** 2)


def _ambiguity(templates: Iterable[Template], words: set[str]) -> float:
    """Count the tokens that are both literal and in a word, and the words that hold another."""
    literal = {token for t in templates if len(t) > 1 for token in tokens(' '.join(t))}
    both = literal.intersection(token for word in words for token in tokens(word))
    nested = sum(
        any(word[:end] in words for _, end in spans(word)[:-1])
        or any(word[start:] in words for start, _ in spans(word)[1:])
        for word in words
    )
    return sum(map(length, both)) + nested


def gap_words(readings: Iterable[Reading]) -> dict[tuple[Template, int], list[str]]:
    """The words seen in each gap of each template, with repeats."""
    rows: dict[Template, list[tuple[str, ...]]] = {}
    for template, words in readings:
        rows.setdefault(template, []).append(words)
    return {
        (template, i): list(column)
        for template, table in rows.items()
        for i, column in enumerate(zip(*table, strict=True))
    }


class Description:
    """The length in bits of a set of readings, and each sentence's share of it."""

    def __init__(self, readings: Readings) -> None:
        self.readings = readings
        uses = Counter(reading.template for reading in readings.values())
        self.templates = len(uses)
        self._template_cost = {
            template: _template_bits(template) / n + math.log2(len(readings) / n)
            for template, n in uses.items()
        }
        self.bits = sum(self._template_cost[template] * n for template, n in uses.items())
        self._word_cost: dict[tuple[Template, int], dict[str, float]] = {}
        gaps, columns = list(seen := gap_words(readings.values())), list(seen.values())
        for members in cluster(columns):
            counts = Counter(word for i in members for word in columns[i])
            total = counts.total()
            cost = {w: _word_bits(w) / n + math.log2(total / n) for w, n in counts.items()}
            self.bits += sum(cost[word] * n for word, n in counts.items())
            self._word_cost.update((gaps[i], cost) for i in members)
        self.ambiguity = _ambiguity(uses, {word for column in columns for word in column})
        self.bits += AMBIGUITY_BITS * self.ambiguity

    def cost(self, sentence: str) -> float:
        """The bits of one sentence, with its part of the spelling that it shares with others."""
        template, words = self.readings[sentence]
        chosen = (self._word_cost[template, i][word] for i, word in enumerate(words))
        return self._template_cost[template] + sum(chosen)


class Search:
    """A greedy search. A step moves sentences to a proposed template, if that saves bits."""

    def __init__(self, sentences: Sequence[str], fixed: Mapping[str, Reading]) -> None:
        self.matcher = Matcher(sentences, (word for r in fixed.values() for word in r.words))
        self._sentences = sentences
        self._fixed = fixed
        self._fixed_words = gap_words(fixed.values())
        self._fits: dict[Template, Readings] = {}
        self._aligned = _aligned(sentences)

    def run(self, allowed: Callable[[Template], bool]) -> Description:
        """Find short readings among the templates that are `allowed`."""
        return self._improve(allowed, allowed)

    def rerun(self, allowed: Callable[[Template], bool], best: Description) -> Description:
        """Try to beat `best` from other starts: with single gaps, or some proposals at random.

        Few sentences get more starts, since they mislead a greedy search more easily.
        """
        rng = random.Random(0)
        starts: list[Callable[[Template], bool]] = [lambda template: len(template) == 2]
        starts += [lambda _: rng.random() < 1 / 3] * min(6, 150 // len(self._sentences))
        return min(best, *(self._improve(first, allowed) for first in starts), key=_BITS)

    def _improve(
        self, first: Callable[[Template], bool], allowed: Callable[[Template], bool]
    ) -> Description:
        best = Description({**{text: Reading((text,)) for text in self._sentences}, **self._fixed})
        fixed = [(template,) for template in dict.fromkeys(t for t, _ in self._fixed_words)]
        for number in range(ROUNDS):
            before = best.bits
            proposed = dict.fromkeys([*self._aligned, *_abstracted(best.readings)])
            usable = [t for t in proposed if 1 < len(t) <= MAX_GAPS + 1 and allowed(t)]
            usable = usable if number else list(filter(first, usable))
            promise = self._promise(best)
            steps: list[tuple[Template, ...]]
            steps = [(template,) for template in heapq.nlargest(PROPOSALS, usable, key=promise)]
            best = self._descend(best, fixed + steps)
            edits = (step for step in _edits(best.readings) if all(map(allowed, step)))
            best = self._descend(best, list(dict.fromkeys(edits)))
            if number and best.bits > before - 1e-6:
                break
        return best

    def _descend(self, best: Description, steps: list[tuple[Template, ...]]) -> Description:
        """Take the steps that save bits, best first, rechecking each saving as it comes up."""
        queue = [(self._try(step, best).bits - best.bits, step) for step in steps]
        heapq.heapify(queue)
        while queue and queue[0][0] < -1e-6:
            step = heapq.heappop(queue)[1]
            trial = self._try(step, best)
            change = trial.bits - best.bits
            if queue and change > queue[0][0]:
                heapq.heappush(queue, (change, step))
            elif change < -1e-6:
                best = trial
                splits = (self._try(split, best) for split in _splits(best.readings))
                best = min([best, *splits], key=_BITS)
        return best

    def _try(self, step: Sequence[Template], now: Description) -> Description:
        """Move every sentence that fits a template, or only those that gain by it."""
        moved: Readings = {}
        for template in sorted(step, key=_template_bits):
            moved |= self._fit(template)
        moved = {text: new for text, new in moved.items() if new != now.readings[text]}
        if any(touching(template) for template in step):
            free = independent(p for r in (now.readings | moved).values() for p in r.neighbours())
            moved = {
                text: new
                for text, new in moved.items()
                if (new.template, 0) in self._fixed_words or free.issuperset(new.neighbours())
            }
        if not moved:
            return now
        whole = Description(now.readings | moved)
        gaining = {text: new for text, new in moved.items() if whole.cost(text) < now.cost(text)}
        if len(gaining) in (0, len(moved)):
            return whole
        return min(whole, Description(now.readings | gaining), key=_BITS)

    def _promise(self, now: Description) -> Callable[[Template], float]:
        """Give a quick guess at what a template saves."""
        known = {word for reading in now.readings.values() for word in reading.words}
        costs = {text: now.cost(text) for text in self._sentences}

        def saving(template: Template) -> float:
            fits = [
                item for item in self._fit(template).items() if item[1] != now.readings[item[0]]
            ]
            uses = Counter(word for _, reading in fits for word in reading.words)
            bits = {w: GAP_BITS + (w not in known) * _word_bits(w) / n for w, n in uses.items()}
            savings = (costs[text] - sum(bits[w] for w in new.words) for text, new in fits)
            return sum(max(0.0, saved) for saved in savings) - _template_bits(template)

        return saving

    def _fit(self, template: Template) -> Readings:
        if template not in self._fits:
            read = ((text, self.matcher.read(template, text)) for text in self._sentences)
            fits = {text: reading for text, reading in read if reading}
            if (template, 0) in self._fixed_words and touching(template):
                fits = {text: r for text, r in fits.items() if self._new_words(r) <= 1}
            self._fits[template] = fits
        return self._fits[template]

    def _new_words(self, reading: Reading) -> int:
        template, words = reading
        return sum(word not in self._fixed_words[template, i] for i, word in enumerate(words))


def _aligned(sentences: Sequence[str]) -> list[Template]:
    """Templates from pairs of sentences that have a token in common."""
    having: dict[str, list[str]] = {}
    for text in sentences:
        for token in dict.fromkeys(tokens(text)):
            having.setdefault(token, []).append(text)
    rng = random.Random(0)
    found: dict[Template, None] = {}
    for text in sentences:
        own = tokens(text)
        for token in [*own[:1], *own[-1:]] * (PARTNERS // 3) + rng.choices(own or [''], k=2):
            found[align(text, rng.choice(having.get(token, [text])))] = None
    return list(found)


def _abstracted(readings: Readings) -> Iterator[Template]:
    """Templates with gaps where sentences have words that are known already."""
    known = {word for reading in readings.values() for word in reading.words}
    for text, reading in readings.items():
        yield reading.template
        gaps = known_gaps(text, known)
        yield cut(text, gaps).template
        for gap in gaps:
            yield cut(text, [gap]).template


def _split(template: Template, gaps: Iterable[int], parts: int, space: str) -> Template:
    for i in sorted(gaps, reverse=True):
        template = (*template[: i + 1], *[space] * (parts - 1), *template[i + 1 :])
    return template


def _splits(readings: Readings) -> Iterator[tuple[Template, ...]]:
    """Steps that divide all the gaps of one category, as "red cube" is a colour and a shape."""
    gaps, columns = list(seen := gap_words(readings.values())), list(seen.values())
    for members in cluster(columns):
        words = [word for i in members for word in columns[i]]
        long = [word for word in words if len(spans(word)) > 1]
        if len(set(long)) < 3 or len(long) < len(words) / 2:
            continue
        space = Counter(word[spans(word)[0][1] : spans(word)[1][0]] for word in long)
        chosen: dict[Template, list[int]] = {}
        for template, i in (gaps[member] for member in members):
            chosen.setdefault(template, []).append(i)
        for parts in (2, 3):
            yield tuple(_split(t, i, parts, space.most_common(1)[0][0]) for t, i in chosen.items())


def _edits(readings: Readings) -> Iterator[tuple[Template, ...]]:
    """Steps that divide the gaps of the templates in use, or widen one over nearby tokens."""
    yield from _splits(readings)
    for text, reading in {r.template: (text, r) for text, r in readings.items()}.values():
        gaps = reading.gaps()
        for start, end in gaps:
            earlier = [(edge, end) for edge, _ in spans(text) if edge < start][-WIDEN:]
            later = [(start, edge) for _, edge in spans(text) if edge > end][:WIDEN]
            for wider in earlier + later:
                others = [gap for gap in gaps if gap[1] <= wider[0] or gap[0] >= wider[1]]
                yield (cut(text, [*others, wider]).template,)
