"""Sentences and outcomes of a `fewshot` model from few labels, with given boundaries.

Run: python -m benchmarks.few_labels VERB RECORDINGS

Recordings are labelled by the labels.csv in their folder. Each action is "captioned" without an
instruction, and where some failed, it is also "judged" against the sentence of its label.
"""

from __future__ import annotations

import argparse
import csv
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.few_labels_trials import Bench, Labels, draw
from compgen_ros.api import audit as audit_labels
from compgen_ros.core.action import SUCCEEDED, UNKNOWN
from compgen_ros.core.cache import cache_folder
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.segmenters.replay import frames_of

_FOLDS = 4
_FAKES = 'still', 'reversed', 'first third'


def _splits(bench: Bench, options: argparse.Namespace) -> Iterator[tuple[Labels, Labels]]:
    """The first draw takes the row number modulo four, and later draws shuffle the rows first."""
    keys = [a.columns[options.by] if options.by else row for row, (_, a) in enumerate(bench.labels)]
    for seed in options.seeds:
        order = list(dict.fromkeys(keys))
        order = list(np.random.default_rng(seed).permutation(order)) if seed else order
        pairs = [
            (order.index(k) % _FOLDS, each) for k, each in zip(keys, bench.labels, strict=True)
        ]
        for fold in options.folds:
            yield [e for at, e in pairs if at != fold], [e for at, e in pairs if at == fold]


def folds(bench: Bench, options: argparse.Namespace) -> None:
    """Four folds. With --instructions, each action is also judged by a wrong instruction."""
    rng = np.random.default_rng(0)
    for size in options.sizes:
        for number, (rest, held_out) in enumerate(_splits(bench, options)):
            order = np.random.default_rng(number).permutation(len(rest))
            chosen, others = (
                [rest[r] for r in sorted(p)] for p in np.split(order, [size or len(rest)])
            )
            bench.fit(chosen, () if options.labels_alone else others)
            bench.score(held_out, name := f'{size or "all"} labels')
            for source, label in held_out if options.instructions else ():
                wrong = _with_a_word_changed(bench.learner.config.vocabulary, label.sentence, rng)
                for kind, told, done in (
                    ('its own', label.sentence, True),
                    ('another', wrong, False),
                ):
                    said = bench.caption(source, label, told)
                    if told:
                        bench.count(f'{name}, told {kind}: succeeded', said.outcome == SUCCEEDED)
                    if told and said.outcome != UNKNOWN and (said.confidence or 0) >= 0.9:
                        right = (said.outcome == SUCCEEDED) == done
                        bench.count(f'{name}, told: right at a confidence of 0.9 or more', right)
        bench.report()


def _with_a_word_changed(vocabulary: Vocabulary, sentence: str, rng: np.random.Generator) -> str:
    """Another sentence that the model knows, or none."""
    if (found := vocabulary.find(sentence)) is None:
        return ''
    words = set(found[1])
    others = [
        form.fill(other)
        for form in [vocabulary.forms[found[0]]]
        for other in form.fillings()
        if sum(map(str.__ne__, other, found[1])) == 1
    ]
    return str(rng.choice(others)) if words and others else ''


def draws(bench: Bench, options: argparse.Namespace) -> None:
    """So many labels of each sentence, scored on the rest or on other recordings."""
    tests = {folder.name: bench.read(folder) for folder in options.test}
    for seed in options.seeds:
        rows = draw(bench.labels, options.successes, options.failures, seed)
        bench.fit([bench.labels[row] for row in rows])
        rest = [each for row, each in enumerate(bench.labels) if row not in rows]
        for name, labels in (tests or {'the rest': rest}).items():
            bench.score(labels, name)
    bench.report()


def fakes(bench: Bench, options: argparse.Namespace) -> None:
    """Stills, reversals and first thirds of held-out successes, for a model of successes only."""
    folder = cache_folder('fakes') / options.recordings.resolve().name
    if not (folder / 'labels.csv').exists():
        _write_fakes(bench, folder)
    made = bench.read(folder)
    for number, (rest, held_out) in enumerate(_splits(bench, options)):
        bench.fit([rest[row] for row in draw(rest, options.successes, 0, number)])
        names = {source.path.stem for source, _ in held_out}
        for source, label in made:
            kind, _, name = source.path.stem.partition('-')
            for way, told in (('captioned', ''), ('judged', label.sentence)) * (name in names):
                passed = bench.caption(source, label, told).sentence == label.sentence
                bench.count(f'{way}: {kind} taken for the success', passed)
                bench.count(f'{way}: any taken for the success', passed)
    bench.report()


def _write_fakes(bench: Bench, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    stream, rows = bench.learner.config.stream, [('file', 'sentence')]
    for source, label in (each for each in bench.labels if each[1].outcome == SUCCEEDED):
        [frames] = frames_of(source, stream, [label])
        images = [np.array(frame.rgb[..., ::-1]) for frame in frames]
        third = np.linspace(0, len(images) / 3, max(len(images) // 3, 10)).astype(int)
        shown = images[-1:] * 20, images[::-1], [images[i] for i in third]
        for kind, some in zip(_FAKES, shown, strict=True):
            rows.append((name := f'{kind}-{source.path.stem}.avi', label.sentence))
            codec = cv2.VideoWriter.fourcc(*'MJPG')
            video = cv2.VideoWriter(str(folder / name), codec, 10, stream.inputs.size)
            for image in some:
                video.write(image)
            video.release()
    with (folder / 'labels.csv').open('w', newline='') as file:
        csv.writer(file).writerows(rows)


def untaught(bench: Bench, options: argparse.Namespace) -> None:
    """Leave out every label that has one of some words, and caption those actions."""
    for word in options.words:
        bench.fit([each for each in bench.labels if word not in each[1].description])
        for source, label in (each for each in bench.labels if word in each[1].description):
            unknown = bench.caption(source, label).outcome == UNKNOWN
            bench.count(f'{word}: unknown', unknown)
            bench.count('all: unknown', unknown)
    bench.report()


def audit(bench: Bench, options: argparse.Namespace) -> None:
    """Give a tenth of the videos one another's labels, and look for them with `audit`."""
    truth = {str(source.path.resolve()): label.description for source, label in bench.labels}
    for seed in options.seeds:
        chosen = list(np.random.default_rng(seed).permutation(list(truth))[: len(truth) // 10])
        given = truth | {a: truth[b] for a, b in zip(chosen, np.roll(chosen, 1), strict=True)}
        with tempfile.NamedTemporaryFile('w', suffix='.csv', newline='') as file:
            csv.writer(file).writerows([('file', 'sentence'), *given.items()])
            file.flush()
            lines = audit_labels(options.recordings, labels=file.name)
        doubtful = {str(Path(line['bag']).resolve()) for line in lines[: round(0.15 * len(lines))]}
        for name in (name for name in truth if given[name] != truth[name]):
            bench.count('wrong labels among the most doubtful 15%', name in doubtful)
    bench.report()


def groups(bench: Bench, options: argparse.Namespace) -> None:
    """Four folds of free sentences. A guess is right if it is in the group of the true one."""
    grouped = bench.read(options.recordings, options.groups)
    group_of = {source.name: label.description for source, label in grouped}
    said = {label.description: group_of.get(source.name) for source, label in bench.labels}
    for rest, held_out in _splits(bench, options):
        bench.fit(rest)
        asked = [each for each in held_out if each[0].name in group_of]
        for (source, label), plain in zip(asked, bench.regression(asked), strict=True):
            guess = bench.caption(source, label).guess
            bench.count('in the right group', said.get(guess) == group_of[source.name])
            bench.count('written by a person', guess in said)
            bench.count('baseline: logistic regression', said[plain] == group_of[source.name])
    bench.report()


def main() -> None:
    """Print each figure with its 95% interval and its count."""
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(required=True)
    of = {}
    for run in folds, draws, fakes, untaught, audit, groups:
        of[run] = verb = verbs.add_parser(run.__name__, help=run.__doc__)
        verb.set_defaults(run=run)
        verb.add_argument('recordings', type=Path)
        verb.add_argument('--labels', default='labels.csv', help='a file in that folder')
        verb.add_argument('--camera', action='append', default=[])
        verb.add_argument('--no-joints', action='store_true')
        verb.add_argument('--seeds', type=int, nargs='+', default=[0], help='one for each draw')
        verb.add_argument('--all-words', action='store_true', help='give the whole vocabulary')
        verb.add_argument('--mistakes', action='store_true', help='list each one')
        verb.add_argument('--uncalibrated', action='store_true', help='quicker; the same guesses')
    for verb in of[folds], of[fakes], of[groups]:
        verb.add_argument('--folds', type=int, nargs='+', default=range(_FOLDS))
        verb.add_argument('--by', help='a column whose rows are left out together')
    for verb in of[draws], of[fakes]:
        verb.add_argument('--successes', type=int, default=5, help='of each sentence')
    of[folds].add_argument('--sizes', type=int, nargs='+', default=[0], help='0 is all labels')
    of[folds].add_argument('--labels-alone', action='store_true', help='hide the other actions')
    of[folds].add_argument('--instructions', action='store_true')
    of[draws].add_argument('--failures', type=int, default=0, help='of each sentence')
    of[draws].add_argument('--test', type=Path, nargs='+', default=[])
    of[untaught].add_argument('words', nargs='+')
    of[groups].add_argument('groups', help='a label file in that folder, with a sentence for each')
    options = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    options.run(Bench(options), options)


if __name__ == '__main__':
    main()
