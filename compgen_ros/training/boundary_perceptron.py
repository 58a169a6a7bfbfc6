"""With thousands of labels, a perceptron finds the boundaries that a forest does, and sooner."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from compgen_ros.core.spans import Span
from compgen_ros.segmenters.boundary_model import BoundaryModel
from compgen_ros.segmenters.scorers import Perceptron
from compgen_ros.segmenters.tracks import Track
from compgen_ros.training import boundary_targets as taught
from compgen_ros.training.boundaries import (
    WORTH_IT,
    choose_threshold,
    labelled_pieces,
    training_rows,
)
from compgen_ros.training.boundary_targets import Piece
from compgen_ros.training.one_cycle import one_cycle

_log = logging.getLogger(__name__)
_HIDDEN, _BATCH, _EPOCHS = 128, 256, 15
_HELD_OUT = 8  # one recording in so many
_HALTED = 0.25  # of the actions
_LONGEST_HALT, _CLEAR = 32, 4  # ticks: of a halt, and between it and its action's ends


def replace_forest(
    model: BoundaryModel, examples: Sequence[tuple[Track, Sequence[Span]]]
) -> BoundaryModel:
    """Learn from recordings that the forest has not seen. It stays if it does clearly better."""
    pieces, rng = labelled_pieces(examples), np.random.default_rng(0)
    checks = pieces[::_HELD_OUT]
    del pieces[::_HELD_OUT]
    if not pieces:
        return model

    def tested(model: BoundaryModel) -> tuple[BoundaryModel, float]:
        scores = [model.scores(piece.track) for piece in checks]
        timing, agreement = choose_threshold(checks, model.features, model.timing, scores)
        return dataclasses.replace(model, timing=timing), agreement.score

    _, to_beat = tested(model)
    still = taught.still_level(pieces, model.features)
    halted = [_halted(piece, rng) for piece in pieces]
    for ahead in 0, model.features.ahead:
        features = dataclasses.replace(model.features, ahead=ahead, still=still)
        timing = taught.measure_timing(pieces, features)
        timing = dataclasses.replace(
            timing, longest_pause=max(timing.longest_pause, _LONGEST_HALT + 8)
        )
        _, rows, targets, _ = training_rows(halted, features, timing, rng)
        known = ~np.isnan(targets[:, 0])
        new, score = tested(BoundaryModel(features, _fit(rows[known], targets[known]), timing))
        _log.info('Boundaries score %.3f by a perceptron, and %.3f by the forest.', score, to_beat)
        if score > to_beat - WORTH_IT:
            return new
    return model


def _halted(piece: Piece, rng: np.random.Generator) -> Piece:
    """With a halt in some of its actions, as at a safety stop."""
    track, waits = piece.track, np.zeros(len(piece.track.ticks))
    for first, last in piece.labels:
        if rng.random() < _HALTED and last - first > 2 * _CLEAR:
            waits[rng.integers(first + _CLEAR, last - _CLEAR)] = rng.uniform(1, _LONGEST_HALT)
    rows = np.arange(len(waits))
    left = rows + np.cumsum(waits)
    reached, ticks = left - waits, np.arange(int(left[-1]) + 1)
    places = np.interp(ticks, np.stack([reached, left], 1).ravel(), rows.repeat(2))
    before, share = places.astype(int), (places % 1)[:, None]
    after = np.minimum(before + 1, rows[-1])
    joints = (1 - share) * track.joints[before] + share * track.joints[after]
    pictures = track.pictures[before] * np.diff(places, prepend=-1)[:, None]
    labels = [
        (round(reached[first]), min(round(reached[last]), ticks[-1]))
        for first, last in piece.labels
    ]
    return Piece(Track(track.ticks[0] + ticks, joints, pictures), labels)


def _fit(rows: np.ndarray, targets: np.ndarray) -> Perceptron:
    torch.manual_seed(0)
    mean, spread = rows.mean(0), rows.std(0)
    spread[spread < 1e-6] = 1
    x, y = torch.from_numpy((rows - mean) / spread), torch.from_numpy(targets).float()
    layers = [nn.Linear(x.shape[1], _HIDDEN), nn.Linear(_HIDDEN, _HIDDEN), nn.Linear(_HIDDEN, 2)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    steps = _EPOCHS * len(x) // _BATCH + 100
    descend = one_cycle(network, steps, 5e-3, decay=0.1)
    for _ in range(steps):
        drawn = torch.randint(len(x), (_BATCH,))
        descend(nn.functional.binary_cross_entropy_with_logits(network(x[drawn]), y[drawn]))
    first, *rest = (torch.vstack([each.weight.T, each.bias]).detach().numpy() for each in layers)
    first[:-1] /= spread[:, None]
    first[-1] -= mean @ first[:-1]
    return Perceptron(first, *rest)
