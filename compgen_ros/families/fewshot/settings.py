"""The `network` section of a `fewshot` model's model.yaml."""

from __future__ import annotations

from dataclasses import dataclass

from compgen_ros.model.downloads import DINOV2

PATCH = 14
"""Pixels along each side of a patch."""


@dataclass(frozen=True)
class FewshotSettings:
    """Which encoder sees how much of an action."""

    encoder: str = DINOV2.name
    """Where it came from on huggingface.co. The model folder holds its own copy."""
    patches: int = 320
    """About this many in the first frame and in the last. The others have a quarter as many."""
    middle_frames: int = 4

    def grid(self, size: tuple[int, int]) -> tuple[int, int]:
        """The rows and columns of patches for frames of a width and height. Both are even."""
        rows = max(2, round((self.patches * size[1] / size[0]) ** 0.5 / 2))
        return 2 * rows, 2 * max(2, round(self.patches / rows / 4))
