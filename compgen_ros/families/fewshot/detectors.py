"""Finds the things that words name, having learned only which words go with which action."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compgen_ros.families.fewshot.linear import flattened, ramp, sigmoid, softmax, unit
from compgen_ros.families.fewshot.scenes import Scene, blur, pooled, positions, separations

_CANDIDATES = 20
"""In each of the two frames, the patches that may show the moved thing."""
_SHARPNESS = 0.1


@dataclass(frozen=True)
class Detections:
    """Where each word of a category is seen in one scene."""

    maps: np.ndarray
    """(2, words, patches); each sums to 1."""
    extents: np.ndarray
    """Like `maps`, but even over the whole thing, and near 0 if it is not there."""
    cues: dict[str, np.ndarray]
    """Each (values, words): whether the thing is there, and what happened to it."""
    relations: dict[str, np.ndarray]
    """Each (values, words, words): how near the second is to the first."""
    named: float
    """How well the things that moved match any of the words: near 1 if they do."""

    @property
    def bodies(self) -> np.ndarray:
        """Like `extents`, without the patches that match much less than the best."""
        return self.extents * self.maps**0.25

    @property
    def nearest(self) -> np.ndarray:
        """(words, values): each thing's relations to the other one that is closest."""
        others = self.relations['closeness'][0] - 99 * np.eye(self.maps.shape[1])
        return np.einsum('ab,abc->ac', softmax(4 * others), self.relation_table)

    def weights(self, scene: Scene, probabilities: np.ndarray) -> np.ndarray:
        """(2, patches): where the handled thing is, given each word's probability of being that."""
        bodies = np.einsum('w,twp->tp', probabilities.astype(np.float32), self.bodies)
        return bodies * (scene.moved + 0.1)

    @cached_property
    def cue_table(self) -> np.ndarray:
        """(words, values), in the order of a model's weights."""
        return np.vstack(list(self.cues.values())).T

    @cached_property
    def relation_table(self) -> np.ndarray:
        """(words, words, values), likewise."""
        return np.moveaxis(np.vstack(list(self.relations.values())), 0, -1)


@dataclass(frozen=True)
class Detector:
    """A linear classifier of patches for each word of a category, shared by all of its roles."""

    thing: np.ndarray
    """Scores 1 for a patch of any of the things."""
    words: np.ndarray
    """(words, channels)."""

    def match(self, scene: Scene) -> np.ndarray:
        """(2, words, patches): about 1 on the word's thing."""
        things = ramp(scene.appearance @ self.thing, 0.15, 0.65) * (1 - scene.arm)
        scores = self.words @ scene.appearance.transpose(0, 2, 1) - 0.5 * (1 - things[:, None])
        return 2 * scores - _soft_maximum(scores, _SHARPNESS, 1)[:, None]

    def detect(self, scene: Scene) -> Detections:
        """Find every word, and describe what happened there."""
        scores = self.match(scene)
        maps = softmax(scores / _SHARPNESS)
        presence = np.minimum((maps * scores).sum(-1), 1)
        extents = sigmoid((scores - 0.55 * np.maximum(presence, 0.6)[..., None]) / 0.07)
        moved = _soft_maximum(scores + 0.15 * np.log(scene.moved[:, None] ** 2 + 1e-3), 0.15, -1)
        travel = np.linalg.norm((maps[0] - maps[1]) @ positions(scene.grid), axis=-1)
        uncovered = scene.changes[..., 0] * (1 - scene.arm[::-1])
        cues = {
            'moved at all': moved.max(0, keepdims=True),
            'moved': moved,
            'presence': presence,
            'drop': (maps * np.minimum(scores - scores[::-1], 1.5)).sum(-1),
            'travel': np.minimum(travel / [[3], [8]], 1) * is_seen(presence).prod(0),
            'area gone': np.log1p((extents * (1 - extents[::-1]) * uncovered[:, None]).sum(-1)) / 2,
        }
        things = (scene.appearance @ self.thing).clip(0, 1)
        weights = (scene.moved * things * (1 - scene.arm)) ** 4 + 1e-12
        named = np.average((scene.appearance @ self.words.T).max(-1), weights=weights)
        relations = _relations(scene, maps, extents, presence)
        return Detections(maps, extents, cues, relations, float(named))

    def describe(
        self, scene: Scene, detected: Detections, probabilities: np.ndarray
    ) -> dict[str, np.ndarray]:
        """What became of the handled thing, given each word's probability of being that."""
        weights = detected.weights(scene, probabilities)
        before, after = pooled(weights, positions(scene.grid)[None])
        described = {
            'shift': (after - before) / np.sqrt(np.linalg.norm(after - before) + 1),
            'around': pooled(weights @ blur(scene.grid), scene.appearance),
            'nearest': probabilities @ detected.nearest[:, :5],
        }
        return flattened(described)


def is_seen(presence: np.ndarray) -> np.ndarray:
    """The probability that a thing is in view."""
    return sigmoid((presence - 0.6) / 0.15)


def _soft_maximum(scores: np.ndarray, softness: float, axis: int) -> np.ndarray:
    return softness * np.log(np.exp(np.clip(scores / softness, -60, 60)).sum(axis))


def _relations(
    scene: Scene, maps: np.ndarray, extents: np.ndarray, presence: np.ndarray
) -> dict[str, np.ndarray]:
    near = np.exp(-separations(scene.grid) / 2.5)
    centres = _log(maps[1] @ near @ maps.transpose(0, 2, 1))
    gap = -np.log1p(
        ((maps[1] @ separations(scene.grid))[:, None] + 8 * (1 - extents.max(0))).min(-1)
    )
    edges, aim = edges_and_aim(scene, maps, extents, presence)
    closeness = (centres + edges).mean(0) / 2 + 1.5 * presence.max(0) + gap + aim / 2
    return {
        'closeness': closeness[None] / 2,
        'centres': centres,
        'centres before': _log(maps[:1] @ near @ maps[0].T),
        'gap': gap[None],
        'presence': np.broadcast_to(presence[:, None], centres.shape),
    }


def edges_and_aim(
    scene: Scene, maps: np.ndarray, extents: np.ndarray, presence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each two things: how much they touch, and whether the first moved toward the second."""
    bodies = extents / (np.sqrt(extents.sum(-1, keepdims=True)) + 1)
    edges = bodies[1] @ np.exp(-separations(scene.grid) / 1.2) @ bodies.transpose(0, 2, 1)
    before, after = maps @ positions(scene.grid)
    path = (after - before) / (np.linalg.norm(after - before, axis=-1, keepdims=True) + 1)
    aim = np.einsum('ac,abc->ab', path, unit(before - before[:, None]))
    return _log(edges), aim * is_seen(presence).max(0)


def _log(nearness: np.ndarray) -> np.ndarray:
    return np.log(nearness + 0.02) / 2


class Candidates:
    """The patches of each scene that may show the moved thing, and how well they match others."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes = scenes
        order = np.array([np.argsort(-scene.moved)[:, :_CANDIDATES] for scene in scenes])
        frames = np.arange(2)[:, None]
        pairs = list(zip(scenes, order, strict=True))
        self.vectors = np.array([np.vstack(s.appearance[frames, best]) for s, best in pairs])
        self.moved = np.array([s.moved[frames, best].ravel() for s, best in pairs])
        flat = self.vectors.reshape(-1, self.vectors.shape[-1])
        weighted = self.vectors * np.sqrt(self.moved)[..., None]
        matches = np.array([(each @ flat.T).max(0) for each in weighted])
        self.matches = matches.T.reshape(*self.moved.shape, len(scenes))
        sample = np.vstack([s.appearance[i % 2] for i, s in enumerate(scenes[:200])])
        self.precision = _precision(sample, 10)

    def support(self, scenes: np.ndarray, words: np.ndarray) -> np.ndarray:
        """For each candidate: is it seen to move when its scene's word is said, and only then?"""
        scores = 0.3 * self.moved[scenes]
        for row, (scene, word) in enumerate(zip(scenes, words, strict=True)):
            same, others = scenes[(words == word) & (scenes != scene)], scenes[words != word]
            scores[row] += self.matches[scene][:, same].mean(1) if len(same) else 0.3
            if len(others):
                rivals = np.sort(self.matches[scene][:, others])[:, -len(others) // 4 :]
                scores[row] -= rivals.mean(1)
        return scores


def fit_detector(
    candidates: Candidates, mentions: Sequence[tuple[int, int, bool]], count: int
) -> tuple[Detector, dict[int, Detector]]:
    """Learn `count` words from (scene, word, whether that is the thing that was handled).

    A word's first examples are the moved patches that recur where it is said. The detector that
    they give then finds it in every scene that mentions it, and is fitted again. Also give, for
    each scene, the detector that has not learned from it.
    """
    scenes, words = np.array([mention[:2] for mention in mentions if mention[2]]).T
    vectors, support = candidates.vectors[scenes], candidates.support(scenes, words)
    things = np.ones_like(support)
    for _ in range(2):
        mean = pooled(softmax((support + 0.3 * things) / 0.06), vectors).mean(0)
        thing = candidates.precision @ mean
        thing /= thing @ mean + 1e-9
        things = ramp(vectors @ thing, 0.15, 0.65)
    examples = pooled(softmax((support + 0.3 * things) / 0.06), vectors)
    shown = [candidates.scenes[scene] for scene in scenes[:200]]
    sample = [s.appearance[(s.appearance @ thing > 0.4) & (s.arm < 0.5)] for s in shown]
    precision = _precision(np.vstack([examples, *sample]), 1)

    def solve(rows: np.ndarray, labels: np.ndarray, seen: np.ndarray) -> tuple[Detector, dict]:
        indicators = np.eye(count, dtype=np.float32)[labels]
        seen = seen @ precision
        total = indicators.T @ seen
        apart = {
            int(row): unit(total - indicators[rows == row].T @ seen[rows == row])
            for row in np.unique(rows)
        }
        peaks = [
            (candidates.scenes[scene].appearance @ apart[scene][word]).max(1).mean()
            for scene, word in zip(scenes, words, strict=True)
            if (labels[rows != scene] == word).any()
        ]
        level = max(float(np.mean(peaks)), 0.2) if peaks else 0.5
        others = {row: Detector(thing, each / level) for row, each in apart.items()}
        return Detector(thing, unit(total) / level), others

    detector, apart = solve(scenes, words, examples)
    refined = []
    for index, word, handled in mentions:
        scene = candidates.scenes[index]
        scores = apart.get(index, detector).match(scene)[:, word]
        weights = softmax((scores + 0.3 * handled * scene.moved) / 0.15)
        presence = np.clip((softmax(scores / _SHARPNESS) * scores).sum(1), 0.1, 1)
        refined.append(presence @ pooled(weights, scene.appearance))
    rows, labels = np.array([mention[:2] for mention in mentions]).T
    return solve(rows, labels, np.array(refined))


def _precision(vectors: np.ndarray, strength: float) -> np.ndarray:
    """The inverse of the vectors' second moment, shrunk towards the identity."""
    moment = vectors.T @ vectors
    moment *= strength * len(moment) / (moment.trace() + 1e-9)
    return np.linalg.inv(moment + np.eye(len(moment))).astype(np.float32)
