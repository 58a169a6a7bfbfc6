"""head.npz and examples.npz: NumPy archives, without pickles, of a model learned from a few labels.

The entry `index` of each is JSON with a `format` and a `value`, whose layout is given here.
"""

from __future__ import annotations

import numpy as np

from compgen_ros.formats.schema import Schema

VERSION = 2
HEAD_FILE = 'head.npz'
EXAMPLES_FILE = 'examples.npz'

Array = str
"""The name of another entry in the archive."""


class CameraFeatures(Schema):
    """One camera's view of an action."""

    ends: Array
    middle: Array
    colours: Array
    early: Array


class ActionFeatures(Schema):
    """All that is kept of an action."""

    cameras: list[CameraFeatures]
    joints: Array


class Example(Schema):
    """The `value` of examples.npz is a list of these."""

    features: ActionFeatures
    sentence: str
    failed: bool
    continues: bool


class Pca(Schema):
    """Principal components."""

    mean: Array
    axes: Array
    variances: Array


class PatchSpace(Schema):
    """One camera's coordinates and clusters of patches."""

    features: Pca
    colours: Pca
    clusters: Array
    change_rates: Array


class Embedder(Schema):
    """What needs no labels."""

    spaces: list[PatchSpace]


class JointSpace(Schema):
    """Statistics of each joint."""

    mean: Array
    deviation: Array
    low: Array
    high: Array


class GaussianProcess(Schema):
    """A regression on descriptors."""

    examples: Array
    targets: Array
    relevance: dict[str, float]
    coefficients: Array


class Choice(Schema):
    """A classifier."""

    experts: list[GaussianProcess]
    counts: Array
    weights: Array


class Detector(Schema):
    """Linear classifiers of patches."""

    thing: Array
    words: Array


class Category(Schema):
    """What is known of one category's words."""

    detectors: list[Detector]
    handled: Array
    roles: list[Choice]


class Goal(Schema):
    """What the successes of one form end with."""

    words: list[list[str]]
    scenes: Array
    amounts: Array
    patches: Array
    similarities: Array


class Naming(Schema):
    """The test for an untaught thing."""

    category: str
    typical: list[float]


class Head(Schema):
    """What was learned from the labels."""

    descriptors: dict[str, Array]
    forms: Choice
    categories: dict[str, Category]
    ranks: dict[str, list[int]]
    failure: Choice | None
    goals: dict[str, Goal]
    namings: dict[str, Naming]


class Novelty(Schema):
    """The patches that changed in the examples, and those of some first frames."""

    changes: list[Array]
    starts: list[Array]
    limits: tuple[float, float]
    whitened: bool


class Calibration(Schema):
    """Platt scaling."""

    slope: float
    offset: float
    errors: float


class Model(Schema):
    """The `value` of head.npz."""

    embedder: Embedder
    joints: JointSpace
    descriptors: dict[str, Array]
    head: Head
    novelty: Novelty
    calibration: Calibration


COLOUR_PIXELS = 4
"""Along each side of a patch, in the pictures from which its colours are taken."""
# RandomState's numbers are the same in every version of NumPy.
_WAVES = (np.random.RandomState(0).normal(size=(3, 24)) * [[1.5], [5], [5]]).astype(np.float32)


def patch_colours(pictures: np.ndarray) -> np.ndarray:
    """What `colours` holds of uint8 (frames, height, width, 3): float16 (frames, patches, 48).

    These are random Fourier features of brightness and two colour ratios, whose mean over a patch
    is a smooth histogram. They are relative to the first frame's median, which removes the light.
    """
    red, green, blue = np.moveaxis(np.log(pictures.astype(np.float32) + 12), -1, 0)
    pixels = np.stack([(red + green + blue) / 3, red - green, blue - (red + green) / 2], -1)
    phases = (pixels - np.median(pixels[0], (0, 1))) @ _WAVES
    waves = np.concatenate([np.cos(phases), np.sin(phases)], -1) / _WAVES.shape[1] ** 0.5
    frames, height, width, channels = waves.shape
    side = COLOUR_PIXELS
    patches = waves.reshape(frames, height // side, side, width // side, side, channels)
    return patches.mean(2).mean(3).reshape(frames, -1, channels).astype(np.float16)
