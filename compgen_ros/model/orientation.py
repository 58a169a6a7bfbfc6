"""Tells a turned picture from a mirrored one, by where the hand really moves in it.

A scene may look the same in a mirror, but then "left" and "right" come out swapped.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from compgen_ros.core.frames import CHANGED, THUMBNAIL_SCALE, Box, Frame, difference
from compgen_ros.core.settings import StreamSettings

_MEMORY = 0.7  # the fraction of the evidence that lasts from one action to the next
_CLEARLY = 2.5  # times as much motion on one side as on the other
_ENOUGH = 1.0  # of a region's area, summed over frames


class OrientationCheck:
    """Compares the motion where the model looks with that in the mirror image of those places."""

    def __init__(self, settings: StreamSettings) -> None:
        self._mounting = settings.mounting
        self._motion = np.zeros(2)  # as it is, and mirrored

    def add(
        self, changes: Sequence[np.ndarray], regions: Mapping[int, Box], upside_down: bool
    ) -> None:
        """Take an action: the `change_map` of each frame, and where the model looked in some."""
        self._motion *= _MEMORY
        for index, box in regions.items():
            left, top, right, bottom = (max(side, 0) // THUMBNAIL_SCALE for side in box)
            area = max((right - left) * (bottom - top), 1)
            rows = changes[index][:: -1 if upside_down else 1][top:bottom]
            self._motion += [each[:, left:right].sum() / area for each in (rows, rows[:, ::-1])]

    def fault(self, upside_down: bool) -> str:
        """How the pictures are turned, and the remedy; empty if they seem right."""
        clear = self._motion.max() >= max(_ENOUGH, _CLEARLY * self._motion.min())
        mirrored = bool(clear and self._motion.argmax())
        if not upside_down:
            return f'The images are mirrored: {self._remedy(False, True)}.' if mirrored else ''
        turned = f'the camera is mounted so: {self._remedy(True, True)}'
        flipped = f'the camera sends its bottom row first: {self._remedy(True, False)}'
        cause = (turned if mirrored else flipped) if clear else f'{turned}; or {flipped}'
        return f'The images are upside down, because {cause}.'

    def _remedy(self, rows: bool, columns: bool) -> str:
        """The settings that also reverse rows or columns. A mirror is a flip and a half turn."""
        old, switch = self._mounting, rows != columns
        rotate = ((-old.rotate if switch else old.rotate) + 180 * columns) % 360
        changes = []
        if switch:
            changes.append('leave out flip' if old.flip else 'set flip (--flip)')
        if rotate != old.rotate:
            wanted = f'set rotate to {rotate} (--rotate {rotate})'
            changes.append(wanted if rotate else 'leave out rotate')
        return ' and '.join(changes)


def change_map(frame: Frame) -> np.ndarray:
    """Where a usable frame's thumbnail differs from the scene before the action."""
    now, before = frame.image.thumbnail, frame.reference.thumbnail
    assert now is not None
    return difference(now, now if before is None else before) > CHANGED
