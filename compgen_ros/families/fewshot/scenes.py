"""What can be told of a camera's view without labels: what changed, and what of that is the arm."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from compgen_ros.families.fewshot.features import CameraFeatures
from compgen_ros.families.fewshot.linear import Pca, flattened, ramp, softmax, unit

_COMPONENTS = 192
_COARSE = 64
_CLUSTERS = 256


@dataclass(frozen=True)
class Scene:
    """One action from one camera. Arrays begin with (2, patches): the first frame and the last."""

    grid: tuple[int, int]
    appearance: np.ndarray
    """Whitened features and colours, as unit vectors."""
    arm: np.ndarray
    """From 0 to 1: how much the patch looks like something that moves in every action."""
    moved: np.ndarray
    """From 0 to 1: how much it looks like part of a thing that was moved."""
    changes: np.ndarray
    """Measures of how the patch changed; see `_changes`."""
    descriptors: dict[str, np.ndarray]
    """Vectors that describe the whole action."""
    early: np.ndarray
    """The `appearance` of the frame a third of the way in, if that was encoded."""

    @property
    def stages(self) -> np.ndarray:
        """The `appearance` of the first frame, the early one or else the first, and the last."""
        first, last = self.appearance
        return np.stack([first, self.early[0] if len(self.early) else first, last])

    @property
    def change(self) -> np.ndarray:
        """How unlike its surroundings in the other frame a patch is, in features and in colour."""
        recoloured, unlike_nearby = self.changes[..., 2], self.changes[..., 3]
        return recoloured * unlike_nearby


@functools.cache
def positions(grid: tuple[int, int]) -> np.ndarray:
    """The row and column of each patch."""
    return np.indices(grid, np.float32).reshape(2, -1).T


@functools.cache
def separations(grid: tuple[int, int]) -> np.ndarray:
    """The distance between every two patches, in patches."""
    return np.linalg.norm(positions(grid)[:, None] - positions(grid), axis=-1)


@functools.cache
def blur(grid: tuple[int, int]) -> np.ndarray:
    """A matrix that smooths a map over each patch's surroundings, from the right."""
    return softmax(-(separations(grid) ** 2) / 4.5, axis=0)


@dataclass(frozen=True)
class PatchSpace:
    """Fitted to one camera's actions: the coordinates of patches, and clusters of them."""

    features: Pca
    colours: Pca
    clusters: np.ndarray
    change_rates: np.ndarray
    """How often the patches of each cluster differ between an action's first frame and its last."""

    @classmethod
    def fit(cls, views: Sequence[CameraFeatures], rng: np.random.Generator) -> PatchSpace:
        """Needs no labels."""
        from sklearn.cluster import KMeans

        patches = [unit(_flat(view.ends)) for view in views]
        colours = [view.colours[:2].astype(np.float32) for view in views]
        features = Pca.fit(np.vstack([each for pair in patches for each in pair]), _COMPONENTS)
        palette = Pca.fit(np.vstack([each for pair in colours for each in pair]), 24)
        looks: list[np.ndarray] = []
        changes: list[np.ndarray] = []
        for view, patch, colour in zip(views, patches, colours, strict=True):
            coordinates = features.project(patch)
            looks.extend(_appearance(features, palette, coordinates, colour))
            changes.extend(_changes(coordinates, colour, view.ends.shape[1:3])[..., 0])
        points, change = np.vstack(looks), np.concatenate(changes)
        odds = change.astype(float) + 0.05
        sample = points[rng.choice(len(points), 20_000, p=odds / odds.sum())]
        with warnings.catch_warnings():  # a plain scene has fewer looks than there are clusters
            warnings.filterwarnings('ignore', 'Number of distinct clusters')
            means = KMeans(_CLUSTERS, init=sample[:_CLUSTERS], n_init=1, max_iter=15).fit(sample)
        clusters = unit(means.cluster_centers_)
        similarity = points @ clusters.T
        memberships = softmax(similarity / 0.05)
        peaks = similarity.reshape(len(views), -1, _CLUSTERS).max(1)
        common = ramp(np.median(peaks, 0) / (peaks.max(0) + 1e-6), 0.4, 0.6)
        return cls(
            features, palette, clusters, common * (change @ memberships) / memberships.sum(0)
        )

    def scene(self, view: CameraFeatures) -> Scene:
        """Compare an action's frames with one another."""
        grid = view.ends.shape[1], view.ends.shape[2]
        coordinates = self.features.project(unit(_flat(np.concatenate([view.ends, view.early]))))
        colours = view.colours.astype(np.float32)
        appearance, early = np.split(
            _appearance(self.features, self.colours, coordinates, colours), [2]
        )
        coordinates, colours = coordinates[:2], colours[:2]
        changes = _changes(coordinates, colours, grid)
        similarity = appearance @ self.clusters.T
        arm = ramp(softmax(similarity / 0.05) @ self.change_rates, 0.35, 0.65)
        moved = _moved(appearance, changes[..., 0], arm)
        ends, middle = (
            self.coarse(coordinates),
            self.coarse(self.features.project(unit(view.middle))),
        )
        first, last = ends.reshape(2, *grid, -1)
        motion = 1 - (unit(middle) * unit(middle.mean(0))).sum(-1)
        weights = motion**2 / ((motion**2).sum((1, 2), keepdims=True) + 1e-6)
        described = {
            'first': shrink(first, 4, 4),
            'last': shrink(last, 4, 4),
            'motion': motion,
            'moving': np.einsum('trc,trcd->td', weights, middle),
            'passed': np.einsum('trc,rcd->td', weights, shrink(first, *motion.shape[1:])),
            'changed': pooled((changes[..., 1] * changes[..., 2]) ** 2, ends),
            'moved': pooled(moved**4, appearance),
            'where': shrink(changes[0, :, 1].reshape(grid), *motion.shape[1:]),
            'present': similarity.max((0, 1)),
            'came and went': similarity[1].max(0) - similarity[0].max(0),
        }
        return Scene(grid, appearance, arm, moved, changes, flattened(described), early)

    def coarse(self, coordinates: np.ndarray) -> np.ndarray:
        """The strongest components, half whitened."""
        return coordinates[..., :_COARSE] * self.features.variances[:_COARSE] ** -0.25


def pooled(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each frame's weighted mean of (frames, patches, channels)."""
    return (weights[:, None] @ vectors)[:, 0] / (weights.sum(1, keepdims=True) + 1e-6)


def _flat(frames: np.ndarray) -> np.ndarray:
    return frames.reshape(len(frames), -1, frames.shape[-1])


def shrink(frame: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Average a grid of any number of channels down to a smaller one."""
    down, across = (
        cv2.resize(np.eye(old, dtype=np.float32), (old, new), interpolation=cv2.INTER_AREA)
        for old, new in zip(frame.shape, (rows, columns), strict=False)
    )
    return np.tensordot(down, np.tensordot(across, frame, (1, 1)), (1, 1))


def _appearance(
    features: Pca, palette: Pca, coordinates: np.ndarray, colours: np.ndarray
) -> np.ndarray:
    parts = features.whiten(coordinates), 0.5 * palette.whiten(palette.project(colours))
    return unit(np.concatenate(parts, -1))


def _changes(coordinates: np.ndarray, colours: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """(2, patches, 4): the change, from 0 to 1, and three distances to the other frame.

    Those are of the features at the same place, of the colours there, and of the likest features
    nearby. The change is the product of the last two, relative to the action's largest.
    """
    first, last = unit(coordinates[..., :96])
    unlike = np.maximum(1 - first @ last.T, 0)
    nearby = np.where(separations(grid) < 1.5, unlike, 2)
    recoloured = np.linalg.norm(colours[0] - colours[1], axis=-1)
    frames = []
    for unlike_nearby in nearby.min(1), nearby.min(0):
        change = unlike_nearby * recoloured
        change = np.minimum(2 * change / (np.sort(change)[-20:].mean() + 1e-2), 1)
        frames.append([change, unlike.diagonal(), recoloured, unlike_nearby])
    return np.array(frames, np.float32).transpose(0, 2, 1)


def _moved(appearance: np.ndarray, change: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """A thing has moved if all that looks like it has changed, unlike the table under it."""
    points = appearance.reshape(-1, appearance.shape[-1])
    alike = np.exp(np.minimum(points @ points.T, 0.7) / 0.1)
    visible = 1 - 0.8 * arm[::-1].ravel()
    fraction = alike @ (change.ravel() * visible) / (alike @ visible + 0.3 * alike.diagonal())
    return fraction.reshape(change.shape) * np.sqrt(change) * (1 - arm)
