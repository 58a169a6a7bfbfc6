"""What labels say about each tick of a recording, and what they leave open."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.core.spans import Span
from compgen_ros.segmenters.boundary_model import Features, Timing
from compgen_ros.segmenters.tracks import TICK, Track

EDGE = 5
"""A label's start or end within so many ticks of the recording's own is no boundary to learn."""
_SPREAD = 2.5  # ticks around a boundary that count as near it
_MARGIN = 4  # ticks beyond a label in which no other boundary is expected
_LONGEST_REST = 100
_MANY = 1500  # labels


@dataclass(frozen=True)
class Piece:
    """An unbroken stretch of a recording, with its labels as pairs of first and last rows."""

    track: Track
    labels: list[tuple[int, int]]

    @classmethod
    def of(cls, track: Track, spans: Sequence[Span]) -> Piece:
        """Keep the parts of the spans that lie in the track."""
        times = np.array([(span.start, span.end) for span in spans]).reshape(-1, 2)
        rows = np.clip(np.round(times / TICK) - track.ticks[0], 0, len(track.ticks) - 1)
        return cls(track, sorted((int(a), int(b)) for a, b in rows if b > a))

    def activity(self, features: Features) -> np.ndarray:
        """How much moves at each row."""
        return features.activity(self.track.joints, self.track.pictures)

    def boundaries(self) -> list[int]:
        """The rows at which labels begin or end, other than the piece's own."""
        last = len(self.track.ticks) - 1
        return sorted({row for label in self.labels for row in label if EDGE < row < last - EDGE})


def joint_scales(pieces: Sequence[Piece]) -> tuple[float, ...]:
    """Each joint's spread, or more for a joint that only jitters."""
    joints = [piece.track.joints for piece in pieces]
    bends = np.vstack([np.abs(np.diff(rows, 2, axis=0)) for rows in joints] + [0 * joints[0][:1]])
    scales = np.maximum(np.vstack(joints).std(axis=0), 40 * bends.mean(axis=0))
    return tuple(np.where(scales > 1e-6, scales, 1.0).tolist())


def still_level(pieces: Sequence[Piece], features: Features) -> float:
    """An activity a little above the noise, and well below that of the labelled actions."""
    activities = [piece.activity(features) for piece in pieces]
    inside = [rows[a:b] for p, rows in zip(pieces, activities, strict=True) for a, b in p.labels]
    usual = float(np.percentile(np.concatenate(inside), 80))
    # Where some recordings are noisier than others, it is their noise that counts.
    noise = float(np.percentile([np.percentile(rows, 5) for rows in activities], 90))
    return min(2 * noise + 0.08 * usual, 0.4 * usual)


def measure_timing(pieces: Sequence[Piece], features: Features) -> Timing:
    """Limits that leave a margin around the labelled actions, unless there are thousands."""
    lengths, motions, waits, pauses = [], [], [0], [0]
    for piece in pieces:
        moving = piece.activity(features) > features.still
        for first, last in piece.labels:
            moves = np.flatnonzero(moving[first : last + 1])
            lengths.append(last - first)
            motions.append(len(moves))
            waits.append(moves[0] if len(moves) else last - first)
            pauses.extend(np.diff(moves, append=last - first))
    wait = int(np.percentile(waits, 99, method='higher'))
    return Timing(
        shortest=max(2, int(0.6 * np.percentile(lengths, 5))),
        least_motion=min(5, int(np.percentile(motions, 5) / 2)),
        longest_wait=min(wait if len(waits) > _MANY else int(1.5 * wait) + 3, _LONGEST_REST),
        longest_pause=min(int(1.5 * max(pauses)) + 10, _LONGEST_REST),
    )


def targets(piece: Piece, features: Features, timing: Timing, rests: bool) -> np.ndarray:
    """For each row, its nearness to a boundary and whether it is idle; NaN where none can tell.

    A stretch without labels is idle only if too little moves in it for an action. Of any other,
    the stillness beside a label is idle, provided that the labels leave `rests` out.
    """
    moving = piece.activity(features) > features.still
    count = len(moving)
    idle = np.full(count, np.nan)
    ends = [0, *np.maximum.accumulate([last for _, last in piece.labels])]
    starts = [*(first for first, _ in piece.labels), count]
    for begin, stop in zip(ends, starts, strict=True):
        moves = begin + np.flatnonzero(moving[begin:stop])
        if len(moves) < timing.shortest / 2:
            idle[begin:stop] = stop - begin > (1 if 0 < begin < stop < count else EDGE)
        elif rests:
            inner = moves[(moves > begin + 1) & (moves < stop - 1)]
            if begin and len(inner):
                idle[begin : inner[0] - 1] = 1
            if stop < count and len(inner):
                idle[inner[-1] + 1 : stop] = 1
    for first, last in piece.labels:
        idle[first:last] = 0
    near = np.where(np.isnan(idle), np.nan, idle)
    for row in piece.boundaries():
        rows = np.arange(max(0, row - 4 * _MARGIN), min(count, row + 4 * _MARGIN))
        rows = rows[~np.isnan(idle[rows]) | (np.abs(rows - row) <= _MARGIN)]
        near[rows] = np.fmax(near[rows], np.exp(-0.5 * ((rows - row) / _SPREAD) ** 2))
    unsure = np.isnan(idle) & ~np.isnan(near)
    idle[unsure] = rests & ~moving[unsure]
    return np.stack([near, idle], axis=1)


def leaves_rests_out(pieces: Sequence[Piece], features: Features) -> bool:
    """Whether most labels are followed by stillness that belongs to no label."""
    votes = []
    for piece in pieces:
        moving = piece.activity(features) > features.still
        starts = np.array([first for first, _ in piece.labels])
        for _, last in piece.labels:
            if last < len(moving) - 1 - EDGE:
                touches = (np.abs(starts - last) <= 1).any()
                votes.append(not touches and moving[last + 1 : last + 4].mean() < 0.5)
    return 2 * sum(votes) > len(votes)
