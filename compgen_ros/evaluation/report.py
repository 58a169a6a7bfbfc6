"""An evaluation as one self-contained HTML page."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from compgen_ros.core.action import FAILED, NOTHING, UNKNOWN
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import StreamSettings
from compgen_ros.evaluation.pages import jpeg_address, write_page
from compgen_ros.evaluation.pictures import model_strips
from compgen_ros.evaluation.scores import Evaluation, Pair
from compgen_ros.language.vocabulary import normalise
from compgen_ros.model.folder import read_record
from compgen_ros.pipeline import Model

_MOST_MISTAKES = 60
_CONFIDENCE_BINS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1)


class _Bin(NamedTuple):
    low: float
    high: float
    mean: float
    right: Proportion


def write_report(page: Path, result: Evaluation, model: Model, settings: StreamSettings) -> None:
    """Write the page."""
    bins, mistakes = (
        list(_calibration(result)),
        [pair for pair in result.pairs if _is_mistake(pair)],
    )
    gaps = sum(abs(each.mean - each.right.value) * each.right.total for each in bins)
    write_page(
        page,
        'report.html.j2',
        result=result,
        model=model.folder.resolve().name,
        sentences=_by_sentence(result),
        sources=len({pair.source for pair in result.pairs}),
        by_training=_by_training(result, model.folder),
        confusions={role: _confusions(result, role) for role in result.roles},
        calibration=bins,
        calibration_error=gaps / max(sum(each.right.total for each in bins), 1),
        mistakes=len(mistakes),
        most_shown=_MOST_MISTAKES,
        pictures=_pictures(mistakes[:_MOST_MISTAKES], model, settings),
    )


def _is_mistake(pair: Pair) -> bool:
    """Also a failure that was noticed, but given another sentence than the attempted one."""
    return not pair.right or (pair.outcome == FAILED and not pair.named)


def _by_sentence(result: Evaluation) -> dict[str, tuple[Proportion, Proportion]]:
    """For each sentence, its successes that were captioned and its failures that were named."""
    flags: dict[str, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
    for pair in result.pairs:
        if pair.label and pair.label.description != NOTHING:
            flags[pair.label.description][pair.label.failed].append(pair.named)
    rows = {
        sentence: (Proportion.of(done), Proportion.of(failed))
        for sentence, (done, failed) in flags.items()
    }
    return dict(
        sorted(rows.items(), key=lambda row: (sum(s.hits - s.total for s in row[1]), row[0]))
    )


def _by_training(result: Evaluation, model: Path) -> dict[str, Proportion]:
    if not (seen := read_record(model).get('sentences')):  # as for an imported checkpoint
        return {}
    rights = [(normalise(pair.truth) in seen, pair.right) for pair in result.episodes]
    return {
        'seen sentences': Proportion.of([right for taught, right in rights if taught]),
        'unseen sentences': Proportion.of([right for taught, right in rights if not taught]),
    }


def _confusions(result: Evaluation, role: str) -> tuple[list[str], dict[str, list[int]]]:
    """The words that can be said, and for each true word how often each of them was."""
    words, counts = result.vocabulary.roles[role], Counter(result.word_pairs(role))
    columns = [*words, NOTHING]
    rows = {true: [counts[true, said] for said in columns] for true in words}
    return columns, {true: row for true, row in rows.items() if any(row)}


def _calibration(result: Evaluation) -> Iterator[_Bin]:
    answered = (p for p in result.pairs if p.label and p.outcome != UNKNOWN)
    said = [(p.caption.confidence or 0, p.right) for p in answered if p.caption]
    for low, high in itertools.pairwise(_CONFIDENCE_BINS):
        if inside := [each for each in said if low < each[0] <= high]:
            confidences, flags = zip(*inside, strict=True)
            yield _Bin(low, high, sum(confidences) / len(inside), Proportion.of(flags))


def _pictures(
    mistakes: Sequence[Pair], model: Model, settings: StreamSettings
) -> Iterator[tuple[Pair, str]]:
    """Each mistake with a strip of its frames, as the address of a picture."""
    for source, group in itertools.groupby(mistakes, lambda pair: pair.source):
        pairs = sorted(group, key=lambda pair: pair.span.start)
        pictures = model_strips(model, source, settings, [pair.span for pair in pairs])
        for pair, strip in zip(pairs, pictures, strict=False):
            yield pair, jpeg_address(strip)
