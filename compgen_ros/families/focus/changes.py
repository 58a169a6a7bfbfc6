"""Finds where and when an action changed the scene for good: that is where the hand was."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from compgen_ros.core.frames import CHANGED, Frame, difference
from compgen_ros.families.focus import inputs

_MOST = 48
_TIP = 8  # thumbnail pixels
_EARLY, _LATE = 0.2, 0.92  # fractions of an action's motion
_MIDWAY_FRACTION = 0.7


def lasting_changes(frames: Sequence[Frame]) -> np.ndarray:
    """Rows of (frame index, x, y), with x and y in half widths from the image's centre.

    The places that the arm leaves at the start and takes at the end differ for good as well. They
    change first and last, so only patches that changed mostly in mid-action are kept. To those is
    added the tip of the arm at its last place: the part that is nearest to them is the hand.
    """
    thumbnails = [
        inputs.thumbnails(frames[0])[2],
        *(inputs.thumbnails(frame)[0] for frame in frames),
    ]
    changed = difference(thumbnails[0], thumbnails[-1]) > 1.5 * CHANGED
    rows, columns = np.nonzero(changed)
    values = np.array([thumbnail[rows, columns] for thumbnail in thumbnails], np.int16)
    as_at_start = np.abs(values - values[0]).max(-1) <= CHANGED
    as_at_end = np.abs(values - values[-1]).max(-1) <= CHANGED
    last_old = len(values) - 1 - as_at_start[::-1].argmax(0)
    first_new = as_at_end.argmax(0)

    steps = itertools.pairwise(thumbnails)
    progress = np.cumsum([0, *(np.count_nonzero(difference(a, b) > CHANGED) for a, b in steps)])
    progress = progress / max(progress[-1], 1)
    midway = (progress[last_old] > _EARLY) & (progress[first_new] < _LATE)
    patch = cv2.connectedComponents(changed.astype(np.uint8))[1][rows, columns].astype(int)
    fraction = np.bincount(patch, midway) / np.maximum(np.bincount(patch), 1)
    keep = np.flatnonzero(midway & (fraction[patch] > _MIDWAY_FRACTION))
    keep = keep[np.linspace(0, len(keep) - 1, min(len(keep), _MOST)).astype(int)]

    frame = np.maximum((last_old + first_new + 1) // 2 - 1, 0)  # the reference is no frame
    if len(keep) and len(arm := np.flatnonzero(progress[first_new] >= _LATE)):
        distance = np.hypot(rows[arm] - rows[keep].mean(), columns[arm] - columns[keep].mean())
        keep = np.append(keep, np.resize(arm[distance.argsort()[:_TIP]], len(keep) // 2))
        frame[arm] = len(frames) - 1

    height, width = thumbnails[0].shape[:2]
    x, y = (columns + 0.5) / (width / 2) - 1, (rows + 0.5 - height / 2) / (width / 2)
    return np.stack([frame, x, y], axis=1)[keep].astype(np.float32)
