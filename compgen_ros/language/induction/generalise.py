"""From the readings of labels to forms: which words may stand where they were never seen."""

from __future__ import annotations

import itertools
import string
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from compgen_ros.language.forms import Form, Variable
from compgen_ros.language.induction.grouping import Categories, Group, regroup
from compgen_ros.language.induction.templates import Reading, Template
from compgen_ros.language.vocabulary import Vocabulary

WELL_SEEN = 3
"""A variable whose words were each labelled this often has probably shown all of them."""


def template_of(form: Form) -> Template:
    """The literal text around a form's variables."""
    literals = ['']
    for part in form.parts:
        if isinstance(part, str):
            literals[-1] += part
        else:
            literals.append('')
    return tuple(literals)


def build(
    readings: Mapping[str, Reading], counts: Mapping[str, int], base: Vocabulary | None
) -> Vocabulary:
    """Make the vocabulary for `readings`, whose sentences were labelled `counts` times."""
    base = base or Vocabulary((), {})
    old = {template_of(form): form for form in reversed(base.forms) if form.variables}
    extending = [reading for reading in readings.values() if reading.template in old]
    base = _extend(base, old, extending)
    others = [reading for reading in readings.values() if reading.template not in old]
    groups = regroup(others, list(base.categories.values()))
    return _name(groups, counts, base)


def _extend(base: Vocabulary, old: Mapping[Template, Form], readings: Group) -> Vocabulary:
    """Add the new words that were read in the old forms."""
    added: dict[tuple[Form, Variable], list[str]] = {}
    categories = dict(base.categories)
    repeating = set()
    for template, words in readings:
        form = old[template]
        for variable, word in zip(form.variables, words, strict=True):
            added.setdefault((form, variable), []).append(word)
            categories[variable.category] = _union(categories[variable.category], [word])
        if _repeats(form.variables, words):
            repeating.add(form)

    def widen(form: Form, part: str | Variable) -> str | Variable:
        if isinstance(part, str):
            return part
        whole = part.words == base.categories[part.category]
        more = categories[part.category] if whole else added.get((form, part), [])
        return replace(part, words=_union(part.words, more))

    forms = tuple(
        Form(tuple(widen(form, part) for part in form.parts), form.repeats or form in repeating)
        for form in base.forms
        if form.variables
    )
    return Vocabulary(forms, categories)


def _union(first: Sequence[str], second: Collection[str]) -> tuple[str, ...]:
    return (*first, *sorted(set(second) - set(first)))


def _repeats(variables: Sequence[Variable], words: Sequence[str]) -> bool:
    return len({(v.category, word) for v, word in zip(variables, words, strict=True)}) < len(words)


def _names(taken: Collection[str]) -> Iterator[str]:
    for size in itertools.count(1):
        names = map(''.join, itertools.product(string.ascii_lowercase, repeat=size))
        yield from (name for name in names if name not in taken)


def _name(groups: list[Group], counts: Mapping[str, int], base: Vocabulary) -> Vocabulary:
    """Name the categories and roles, and decide which words each variable takes."""
    found = Categories(groups, list(base.categories.values()))
    fresh = _names({*base.categories, *base.roles})
    old_names = list(base.categories)
    names = [old_names[gaps[0][1]] if gaps[0][0] < 0 else next(fresh) for gaps in found.members]
    categories = dict(base.categories)
    for gap, words in found.seen.items():
        if gap[0] >= 0:
            name = names[found.of[gap]]
            categories[name] = _union(categories.get(name, ()), words)
    categories |= {name: tuple(sorted(categories[name])) for name in names if name not in old_names}
    forms = [_widen(form, base.categories, categories) for form in base.forms]
    for g, group in enumerate(groups):
        variables: list[Variable] = []
        for i in range(len(group[0].words)):
            name = names[found.of[g, i]]
            uses: Counter[str] = Counter()
            for reading in group:
                uses[reading.words[i]] += counts[reading.text()]
            others = [found.seen[gap] for gap in found.members[found.of[g, i]] if gap != (g, i)]
            earlier = sum(variable.category == name for variable in variables)
            role = f'{name}{earlier + 1}' if earlier else name
            variables.append(Variable(role, name, _allowed(uses, others, categories[name])))
        parts: list[str | Variable] = [group[0].template[0]]
        for variable, literal in zip(variables, group[0].template[1:], strict=True):
            parts += [variable, literal]
        repeats = any(_repeats(variables, reading.words) for reading in group)
        forms.append(Form(tuple(part for part in parts if part), repeats))
    return Vocabulary(tuple(forms), categories)


def _widen(
    form: Form, before: Mapping[str, tuple[str, ...]], after: Mapping[str, tuple[str, ...]]
) -> Form:
    parts = (
        replace(part, words=after[part.category])
        if isinstance(part, Variable) and part.words == before[part.category]
        else part
        for part in form.parts
    )
    return replace(form, parts=tuple(parts))


def _allowed(
    uses: Counter[str], others: Sequence[set[str]], category: Sequence[str]
) -> tuple[str, ...]:
    """A variable takes its whole category, unless it is well seen and has only a weak link to it.

    Then it takes the words of the variables that it closely resembles: after "opened" the door,
    the box and the lid, and "pushed" the door and the ball, the ball still cannot be opened.
    """
    words = set(uses)
    if min(uses.values()) < WELL_SEEN:
        return tuple(category)
    for other in others:
        if 2 * len(other & set(uses)) > min(len(other), len(uses)):
            words |= other
    return tuple(word for word in category if word in words)
