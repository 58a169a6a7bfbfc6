"""A study's scores beside the paper's Table 1, as Markdown, CSV and a plot."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from compgen_ros.core.proportions import Proportion
from compgen_ros.study.plan import Cell

Scores = Mapping[str, Proportion]
"""Sentence accuracy, by the names of `Cell.recipes`."""

_SPLITS = ('train', 'constant', 'heldout')
_VOCABULARIES = ('C1-O4-X', 'C6-O4-X', 'C1-O9', 'C6-O9')
# By joints and visible objects; then by vocabulary and split, in percent.
_PUBLISHED: dict[tuple[bool, int | str], tuple[tuple[float, ...], ...]] = {
    (True, 1): ((93.3, 99.9, 1.25), (99.5, 100, 56.7), (99.9, 99.9, 64.4), (99.9, 100, 99.4)),
    (True, 2): ((99.1, 97.3, 7.0), (99.8, 98.8, 44.6), (99.0, 96.7, 38.6), (99.2, 92.6, 87.6)),
    (True, 6): ((100, 98.6, 7.2), (99.7, 96.5, 48.1), (99.8, 95.35, 42.4), (99.2, 87.0, 76.5)),
    (False, 1): ((96.7, 100, 0.0), (99.6, 99.9, 54.0), (99.9, 99.9, 35.1), (100, 100, 99.5)),
    (False, 2): ((98.9, 98.6, 5.5), (99.6, 98.8, 40.1), (99.0, 94.3, 33.9), (99.4, 88.5, 78.4)),
    (False, 6): ((99.9, 97.4, 7.9), (99.8, 96.5, 42.0), (99.9, 95.1, 34.0), (99.4, 80.6, 68.6)),
}
_CAPTION = """\
Sentence accuracy in percent, with 95% Wilson intervals, on the true boundaries of the actions.
Seeds share their test episodes, so theirs is the mean, and the interval that of one test set.
The paper's data came from another simulator: its figures are comparable in kind, not in test.
"""


class _Row(NamedTuple):
    architecture: str
    joints: bool
    visible: int | str
    vocabulary: str
    variant: str

    def __str__(self) -> str:
        joints = 'J' if self.joints else 'no J'
        parts = self.architecture, joints, f'V{self.visible}-{self.vocabulary}', self.variant
        return ', '.join(filter(None, parts))

    def published(self) -> dict[str, float]:
        figures = dict(zip(_VOCABULARIES, _PUBLISHED.get(self[1:3], ()), strict=False))
        return dict(zip(_SPLITS, figures.get(self.vocabulary, ()), strict=False))


def write_tables(out: Path, cells: Mapping[Cell, Scores]) -> None:
    """Write table.md, table.csv and table.png."""
    seeds: dict[_Row, list[Scores]] = defaultdict(list)
    for cell, scores in cells.items():
        seeds[_row(cell)] += [scores] if scores else []
    means = {row: _mean(runs) for row, runs in seeds.items()}
    (out / 'table.md').write_text(_markdown(means, seeds), encoding='utf-8')
    _write_csv(out / 'table.csv', cells)
    _plot(out / 'table.png', means)


def _row(cell: Cell) -> _Row:
    return _Row(cell.model, cell.joints, cell.visible, cell.vocabulary, cell.variant)


def _mean(runs: list[Scores]) -> Scores:
    means = {}
    for split, first in runs[0].items() if runs else ():
        values = [run[split].value for run in runs if split in run]
        means[split] = Proportion(round(first.total * sum(values) / len(values)), first.total)
    return means


def _figure(score: Proportion | None) -> str:
    if score is None:
        return 'not run'
    low, high = score.interval()
    return f'{100 * score.value:.1f} ({100 * low:.1f} to {100 * high:.1f})'


def _table(header: list[str], rows: Iterable[list[object]]) -> str:
    lines: list[Sequence[object]] = [header, ['---'] * len(header), *rows]
    return ''.join(f'| {" | ".join(map(str, line))} |\n' for line in lines)


def _markdown(means: Mapping[_Row, Scores], seeds: Mapping[_Row, list[Scores]]) -> str:
    rows: list[list[object]] = []
    across: list[list[object]] = []
    for row, scores in means.items():
        published = ' / '.join(f'{figure:g}' for figure in row.published().values())
        rows.append([row, len(seeds[row]), *(_figure(scores.get(s)) for s in _SPLITS), published])
        if scores.keys() - set(_SPLITS):
            tests = {**scores, f'heldout V{row.visible}': scores['heldout']}
            across.append([row, *(_figure(tests.get(f'heldout V{v}')) for v in range(1, 7))])
    parts = [_CAPTION, _table(['Cell', 'Seeds', 'Training', 'Constant', 'Held-out', 'Paper'], rows)]
    if across:
        parts.append(_table(['Held-out, tested on', *(f'V{v}' for v in range(1, 7))], across))
    return '\n'.join(parts)


def _write_csv(path: Path, cells: Mapping[Cell, Scores]) -> None:
    with path.open('w', newline='', encoding='utf-8') as file:
        writer = csv.writer(file)
        figures = 'episodes', 'percent', 'low', 'high', 'published'
        writer.writerow([*_Row._fields[:-1], 'seed', 'split', *figures, 'variant'])
        for cell, scores in cells.items():
            for split, score in scores.items():
                percents = (round(100 * value, 2) for value in (score.value, *score.interval()))
                published = _row(cell).published().get(split, '')
                *row, variant = _row(cell)
                values = score.total, *percents, published
                writer.writerow([*row, cell.seed, split, *values, variant])


def _plot(path: Path, means: Mapping[_Row, Scores]) -> None:
    figure = Figure(figsize=(8, 1.3 + 0.3 * len(means)), layout='constrained')
    axes = figure.subplots()
    marks = {}
    for y, (row, scores) in enumerate(means.items()):
        if published := row.published():
            marks['paper'] = axes.plot(published['heldout'], y, 'x', color='C1')[0]
        if score := scores.get('heldout'):
            axes.plot([100 * end for end in score.interval()], [y, y], color='C0')
            marks['measured'] = axes.plot(100 * score.value, y, 'o', color='C0')[0]
    axes.set_yticks(range(len(means)), map(str, means))
    axes.set(xlim=(-2, 102), ylim=(len(means) - 0.5, -0.5), xlabel='held-out sentences right (%)')
    axes.grid(alpha=0.3)
    figure.legend(marks.values(), list(marks), loc='outside upper right', ncols=2)
    figure.savefig(path, dpi=120)
