"""An evaluation as one self-contained HTML page."""

from __future__ import annotations

import base64
import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

import cv2

from compgen_ros.language.vocabulary import NOTHING
from compgen_ros.model.config import TRAINING_FILE
from compgen_ros.stream.settings import StreamSettings
from compgen_ros.training.evaluation import Evaluation, Outcome, Share
from compgen_ros.training.pictures import strips

_MOST_MISTAKES = 60
_CONFIDENCE_BINS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
_MEANINGS = {
    'missed': 'labelled actions that were not detected',
    'vetoed': 'labelled actions that the model called nothing',
    'spurious': 'captions where there is no label',
}
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 0 2rem 1rem 0; display: inline-table;
  vertical-align: top }
caption { font-weight: 600; text-align: left }
td, th { padding: .2rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child { text-align: left; font-weight: 400 }
figure { margin: 0 0 1rem } img { width: 100% } small { color: #555 }
"""


def write_report(folder: Path, result: Evaluation, model: Path, settings: StreamSettings) -> Path:
    bags = len({outcome.recording for outcome in result.outcomes})
    counts = ([f'{name}: {_MEANINGS[name]}', n] for name, n in result.counts().items())
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Caption evaluation</title>',
        f'<style>{_STYLE}</style><h1>{result.sentences.value:.1%} of sentences are right</h1>',
        f'<p>Model {escape(str(model))} on {len(result.episodes)} actions in {bags} bag(s). '
        'Intervals are 95% (Wilson).</p><h2>Accuracy</h2>',
        _shares('Sentences and words', {'sentence': result.sentences, **result.slots}),
        _shares('By training', _by_training(result, model)),
        _shares('No caption for "nothing"', result.silence),
        _table('Detection', ['', 'count'], counts),
        '<h2>Confusions</h2><p>Rows are true, columns are said.</p>',
        *(_confusions(result, slot) for slot in range(len(result.vocabulary.slots))),
        '<h2>Calibration</h2>',
        _calibration(result),
        *_mistakes([outcome for outcome in result.outcomes if not outcome.right], settings),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / 'index.html').write_text('\n'.join(parts), encoding='utf-8')
    return path


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A cell is a value, or a pair of a value and its background colour."""

    def cell(content: object) -> str:
        value, colour = content if isinstance(content, tuple) else (content, 'none')
        return f'<td style="background:{colour}">{escape(str(value))}</td>'

    head = ''.join(f'<th>{escape(name)}</th>' for name in header)
    body = ''.join(
        f'<tr><th>{escape(str(r[0]))}</th>{"".join(map(cell, r[1:]))}</tr>' for r in rows
    )
    return f'<table><caption>{escape(title)}</caption><tr>{head}</tr>{body}</table>' if body else ''


def _share_cells(share: Share) -> list[object]:
    return [f'{share.value:.1%}', '{:.1%} to {:.1%}'.format(*share.interval()), share.total]


def _shares(title: str, shares: dict[str, Share]) -> str:
    rows = ([name, *_share_cells(share)] for name, share in shares.items() if share.total)
    return _table(title, ['', 'right', 'interval', 'count'], rows)


def _by_training(result: Evaluation, model: Path) -> dict[str, Share]:
    if not (model / TRAINING_FILE).exists():  # as for an imported checkpoint
        return {}
    seen = json.loads((model / TRAINING_FILE).read_bytes())['sentences']
    return {
        'seen sentences': Share.of([o.right for o in result.episodes if o.truth in seen]),
        'unseen sentences': Share.of([o.right for o in result.episodes if o.truth not in seen]),
    }


def _confusions(result: Evaluation, index: int) -> str:
    slot, counts = result.vocabulary.slots[index], Counter(result.word_pairs(index))
    columns = [*slot.words, NOTHING]
    rows = []
    for true in slot.words:
        if total := sum(counts[true, said] for said in columns):
            row: list[object] = [true]
            for said in columns:
                count, hue = counts[true, said], 210 if said == true else 20
                strength = 0.15 + 0.4 * count / total
                row.append((count, f'hsl({hue} 90% 50% / {strength:.2f})') if count else '')
            rows.append(row)
    return _table(slot.name, ['', *columns], rows)


def _calibration(result: Evaluation) -> str:
    said = [(o.caption.confidence, o.right) for o in result.outcomes if o.caption and o.label]
    rows, error = [], 0.0
    for low, high in itertools.pairwise(_CONFIDENCE_BINS):
        if inside := [
            (confidence, right) for confidence, right in said if low < confidence <= high
        ]:
            confidences, flags = zip(*inside, strict=True)
            mean, share = sum(confidences) / len(inside), Share.of(flags)
            error += abs(mean - share.value) * len(inside) / len(said)
            rows.append([f'{low:.0%} to {high:.0%}', f'{mean:.1%}', *_share_cells(share)])
    header = ['confidence', 'mean', 'right', 'interval', 'count']
    return _table(
        f'Confidence and accuracy differ by {100 * error:.1f} points on average', header, rows
    )


def _mistakes(mistakes: Sequence[Outcome], settings: StreamSettings) -> Iterator[str]:
    shown = f', the first {_MOST_MISTAKES}' if len(mistakes) > _MOST_MISTAKES else ''
    yield f'<h2>Mistakes ({len(mistakes)}{shown})</h2>'
    for recording, group in itertools.groupby(mistakes[:_MOST_MISTAKES], lambda o: o.recording):
        placed = [(span, o) for o in group if (span := o.label or o.caption)]
        placed.sort(key=lambda pair: pair[0].start)
        pictures = strips(recording, settings, [span for span, _ in placed])
        for (span, outcome), strip in zip(placed, pictures, strict=False):
            jpeg = base64.b64encode(cv2.imencode('.jpg', strip[..., ::-1])[1].tobytes()).decode()
            sureness = f'{outcome.caption.confidence:.2f}' if outcome.caption else 'not detected'
            yield (
                f'<figure><figcaption><b>{escape(outcome.truth)}</b>, said '
                f'<b>{escape(outcome.said)}</b> ({sureness}) <small>'
                f'{escape(str(recording.bag.path))}, {span.start:.1f} s</small></figcaption>'
                f'<img alt="frames of the action" src="data:image/jpeg;base64,{jpeg}"></figure>'
            )
