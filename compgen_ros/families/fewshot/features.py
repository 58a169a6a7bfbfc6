"""What is kept of one action: the features and colours of its patches, and the joints."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, fields

import numpy as np

from compgen_ros.core.action import FAILED, SUCCEEDED, Action


@dataclass(frozen=True)
class CameraFeatures:
    """One camera's view of an action. Only the direction of a patch's vector has meaning."""

    ends: np.ndarray
    """The first and the last frame: int8 (2, rows, columns, channels)."""
    middle: np.ndarray
    """Evenly spaced frames between them, likewise, with half as many rows and columns."""
    colours: np.ndarray
    """Of `ends` and then of `early`, as `formats.fewshot.patch_colours` gives them."""
    early: np.ndarray
    """Like `ends`: the frame a third of the way in, if it is to be learned from, or else none."""


@dataclass(frozen=True)
class ActionFeatures:
    """All that the head gets to see of an action."""

    cameras: tuple[CameraFeatures, ...]
    joints: np.ndarray
    """Positions at evenly spaced times: float32 (times, joints). There may be no joints."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All of it, by name, for the cache."""
        cameras = enumerate(map(vars, self.cameras))
        named = {f'{name}{number}': a for number, parts in cameras for name, a in parts.items()}
        return {**named, 'joints': self.joints}

    @classmethod
    def from_arrays(cls, load: Callable[[str], np.ndarray], cameras: int) -> ActionFeatures:
        """Undo `arrays`."""
        names = [field.name for field in fields(CameraFeatures)]
        views = (CameraFeatures(*(load(f'{name}{i}') for name in names)) for i in range(cameras))
        return cls(tuple(views), load('joints'))

    def digest(self) -> bytes:
        """The same for the same action, from whichever recording or model folder it comes."""
        encoded = b''.join(camera.ends.tobytes() for camera in self.cameras)
        return hashlib.sha256(encoded + self.joints.tobytes()).digest()


@dataclass(frozen=True)
class Example:
    """A labelled action. The sentence is `nothing` if idle, and what was attempted if it failed."""

    features: ActionFeatures
    sentence: str
    failed: bool = False
    continues: bool = False
    """Whether it directly follows the example before it, in the same recording."""

    @property
    def label(self) -> Action:
        """What is said of it, without times."""
        return Action(0, 0, self.sentence, FAILED if self.failed else SUCCEEDED)


def spread(kinds: Mapping[int, Hashable], most: int) -> list[int]:
    """Choose among examples, the latest first, taking from each kind in turn."""
    seen, turns = Counter[Hashable](), {}
    for row in reversed(list(kinds)):
        seen[kinds[row]] += 1
        turns[row] = seen[kinds[row]]
    return sorted(sorted(turns, key=turns.__getitem__)[:most])


def quantise(patches: np.ndarray) -> np.ndarray:
    """Scale each vector to fill int8."""
    peak = np.abs(patches).max(-1, keepdims=True)
    return np.round(patches * (127 / np.maximum(peak, 1e-9))).astype(np.int8)
