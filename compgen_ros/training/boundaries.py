"""Fits learned boundaries to labelled spans, in seconds, from each recording's `Track`."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.core.spans import Span
from compgen_ros.segmenters.base import TrackedSegment
from compgen_ros.segmenters.boundary_model import BoundaryModel, Features, Timing
from compgen_ros.segmenters.decoder import Decoder
from compgen_ros.segmenters.scorers import Forest
from compgen_ros.segmenters.tracks import TICK, Track
from compgen_ros.training import boundary_targets as taught
from compgen_ros.training.agreement import Agreement
from compgen_ros.training.boundary_targets import Piece

_FOLDS = 5
_TREES = 20  # for each fold
_MOST_ROWS = 25_000  # for each fold
_AHEAD = (1, 3, 10)
_THRESHOLDS = (0.4, 0.3, 0.5, 0.2, 0.6)  # the likeliest first
WORTH_IT = 0.015  # the gain for which a model may decode pictures, or wait longer
_LEAF = 5  # rows, at the least
_MOST_LEAVES = 3000  # of a tree, which keeps the file small
_SHARE = 0.3  # of the features, tried at each split
_JITTERY = 0.3  # the fraction of rows that are learned with noise on the joints
_JITTER = 0.002, 0.03  # the least and the most of that noise, as a fraction of a joint's spread
_CONTEXT = 50  # unlabelled ticks on each side of a label that the test runs over
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class BoundaryFit:
    """A model, and how well its trees found the labels that they had not been shown."""

    model: BoundaryModel
    held_out: Agreement


def fit_boundaries(examples: Sequence[tuple[Track, Sequence[Span]]], seed: int = 0) -> BoundaryFit:
    """Learn from recordings that are labelled wholly or in part.

    It tries joints alone before joints with pictures, and a short look ahead before a long one.
    """
    pieces = labelled_pieces(examples)
    if sum(last - first for piece in pieces for first, last in piece.labels) < _FEWEST_ROWS:
        raise CompgenError(
            'The labels cover under a second of their recordings. Check their start and end '
            'against the times that `compgen-ros inspect` lists.'
        )
    best: BoundaryFit | None = None
    for features in tqdm(list(_candidates(pieces)), 'boundaries', leave=False, delay=5):
        fit = _fit(pieces, features, np.random.default_rng(seed))
        if best is None or fit.held_out.score > best.held_out.score + WORTH_IT:
            best = fit
        if best.held_out.score >= 1 - WORTH_IT:
            break
    assert best
    return best


def find_spans(model: BoundaryModel, track: Track) -> list[TrackedSegment]:
    """The actions in a track, as `completion:=learned` finds them in an episode."""
    pieces = ((piece, model.scores(piece)) for piece in track.pieces())
    return [s for p, scores in pieces for s in _decode(p, model.features, model.timing, scores)]


def labelled_pieces(examples: Sequence[tuple[Track, Sequence[Span]]]) -> list[Piece]:
    """The unbroken stretches of the recordings that have any label."""
    pieces = (Piece.of(part, spans) for track, spans in examples for part in track.pieces())
    return [piece for piece in pieces if piece.labels]


def training_rows(
    pieces: Sequence[Piece], features: Features, timing: Timing, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[np.ndarray]]:
    """The features of the ticks near labels, the same with jitter on some, and their targets.

    Last come those ticks' places in each piece.
    """
    rests, parts, places = taught.leaves_rests_out(pieces, features), [], []
    for piece in pieces:
        track, wanted = piece.track, taught.targets(piece, features, timing, rests)
        places.append(at := _with_context(~np.isnan(wanted[:, 0])))
        both = track.joints, _jitter(track.joints, features, rng)
        plain, jittery = (features.rows(joints, track.pictures, at) for joints in both)
        mixed = np.where(rng.random((len(at), 1)) < _JITTERY, jittery, plain)
        parts.append((plain, mixed, wanted[at]))
    plain, mixed, targets = map(np.vstack, zip(*parts, strict=True))
    return plain, mixed, targets, places


def _candidates(pieces: Sequence[Piece]) -> Iterator[Features]:
    scales = taught.joint_scales(pieces)
    has_pictures = any(piece.track.pictures.any() for piece in pieces)
    still = taught.still_level(pieces, Features(scales, not scales, 0, 0.0))
    for ahead in _AHEAD:
        if scales:
            yield Features(scales, False, ahead, still)
        if has_pictures or not scales:
            yield Features(scales, True, ahead, still)


def _fit(pieces: Sequence[Piece], features: Features, rng: np.random.Generator) -> BoundaryFit:
    """Each fold's trees are tested on the rows that they lack. Together they are the forest."""
    with needs_extra('train'):
        from sklearn.ensemble import ExtraTreesRegressor

    timing = taught.measure_timing(pieces, features)
    x, mixed, y, tested = training_rows(pieces, features, timing, rng)
    known = ~np.isnan(y[:, 0])
    folds = np.cumsum(known) * _FOLDS // (known.sum() + 1)
    trees, held_out = [], np.zeros_like(y)
    for fold in np.unique(folds):
        rows = np.flatnonzero(known & (folds != fold))
        if len(rows) > _MOST_ROWS:
            rows = rng.choice(rows, _MOST_ROWS, replace=False)
        leaf = max(_LEAF, len(rows) // _MOST_LEAVES)
        forest = ExtraTreesRegressor(
            _TREES,
            min_samples_leaf=leaf,
            max_features=_SHARE,
            n_jobs=-1,
            random_state=rng.integers(2**31),
        ).fit(mixed[rows], y[rows])
        held_out[folds == fold] = forest.predict(x[folds == fold])
        trees += [tree.tree_ for tree in forest.estimators_]
    scores = [np.tile([0.0, 1.0], (len(piece.track.ticks), 1)) for piece in pieces]
    ends = np.cumsum([len(at) for at in tested])
    for rows, at, part in zip(scores, tested, np.split(held_out, ends[:-1]), strict=True):
        rows[at] = part
    timing, agreement = choose_threshold(pieces, features, timing, scores)
    return BoundaryFit(BoundaryModel(features, _as_arrays(trees), timing), agreement)


def _jitter(joints: np.ndarray, features: Features, rng: np.random.Generator) -> np.ndarray:
    """Readings as from servos that flicker and hunt, by an amount that keeps changing."""
    if not features.scales:
        return joints
    least, most = np.log(_JITTER)
    spreads = np.exp(rng.uniform(least, most, (len(joints) // 50 + 1, joints.shape[1])))
    spreads = np.repeat(spreads, 50, axis=0)[: len(joints)] * features.scales
    return np.asarray(joints + spreads * rng.standard_t(3, joints.shape))


def _with_context(known: np.ndarray) -> np.ndarray:
    counts = np.convolve(known, np.ones(2 * _CONTEXT + 1))
    return np.flatnonzero(counts[_CONTEXT:-_CONTEXT])


def choose_threshold(
    pieces: Sequence[Piece], features: Features, timing: Timing, scores: Sequence[np.ndarray]
) -> tuple[Timing, Agreement]:
    """The likeliest one under which the pieces' scores give nearly their best agreement."""

    def agreement(timing: Timing) -> Agreement:
        total = Agreement()
        for piece, rows in zip(pieces, scores, strict=True):
            times = piece.track.ticks * TICK
            labels = [TrackedSegment(times[first], times[last]) for first, last in piece.labels]
            total += Agreement.of(_decode(piece.track, features, timing, rows), labels)
        return total

    timings = [dataclasses.replace(timing, threshold=threshold) for threshold in _THRESHOLDS]
    results = [(each, agreement(each)) for each in timings]
    best = max(result.score for _, result in results)
    chance = min(WORTH_IT / 2, 2 / max(results[0][1].labels, 1))
    return next(pair for pair in results if pair[1].score >= best - chance)


def _decode(
    track: Track, features: Features, timing: Timing, scores: np.ndarray
) -> list[TrackedSegment]:
    segments: deque[TrackedSegment] = deque()
    decoder = Decoder(timing, segments)
    moving = features.activity(track.joints, track.pictures) > features.still
    for row in zip(track.ticks.tolist(), *scores.T.tolist(), moving.tolist(), strict=True):
        decoder.add(*row)
    decoder.close(int(track.ticks[-1]))
    return [segment for segment in segments if not segment.dropped]


def _as_arrays(trees: Sequence[Any]) -> Forest:
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.stack([tree.children_left, tree.children_right], axis=1)
        children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
    return Forest(
        np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.int32),
        np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
        np.vstack(children).astype(np.int32),
        np.vstack([tree.value[..., 0] for tree in trees]).astype(np.float16),
        roots.astype(np.int32),
    )
