"""The part of a model that needs no labels: from features to scenes and descriptors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compgen_ros.families.fewshot.features import ActionFeatures
from compgen_ros.families.fewshot.joints import JointSpace
from compgen_ros.families.fewshot.scenes import PatchSpace, Scene


@dataclass(frozen=True)
class Embedding:
    """An action as the head takes it."""

    features: ActionFeatures
    scenes: tuple[Scene, ...]
    """One for each camera."""

    def describe(self, joints: JointSpace) -> dict[str, np.ndarray]:
        """Every descriptor of the whole action, under a name that begins with its origin."""
        groups = {f'camera {number}': s.descriptors for number, s in enumerate(self.scenes)}
        groups['joints'] = joints.describe(self.features.joints)
        return {f'{at}: {name}': v for at, group in groups.items() for name, v in group.items()}


@dataclass(frozen=True)
class Embedder:
    """A patch space for each camera."""

    spaces: tuple[PatchSpace, ...]

    @classmethod
    def fit(cls, actions: Sequence[ActionFeatures], seed: int) -> Embedder:
        """From a sample of the actions."""
        rng = np.random.default_rng(seed)
        cameras = zip(*(action.cameras for action in actions), strict=True)
        return cls(tuple(PatchSpace.fit(views, rng) for views in cameras))

    def embed(self, features: ActionFeatures) -> Embedding:
        """Compare an action's frames with one another."""
        pairs = zip(self.spaces, features.cameras, strict=True)
        return Embedding(features, tuple(space.scene(view) for space, view in pairs))
