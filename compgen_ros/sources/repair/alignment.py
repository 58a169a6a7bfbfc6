"""Decides whether a camera's stamps are wrong, or its images merely late or early.

Times cannot tell the two apart. But the image changes when the arm moves.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from compgen_ros.core.frames import CameraImage, JointState

_FEWEST = 6
_CLEAR = 0.1  # lead in correlation


def stamps_are_off(
    images: Sequence[CameraImage], states: Sequence[JointState], offset: float
) -> bool | None:
    """Whether the images fit the states better `offset` seconds earlier; None if it is unclear."""
    if not states:
        return None
    known, joints = [state.time for state in states], np.array([state.joints for state in states])
    latest = known[-1] + min(offset, 0)
    seen = [(p.time, p.thumbnail) for p in images if p.time <= latest and p.thumbnail is not None]
    if len(seen) < _FEWEST:
        return None
    times, thumbnails = np.array([time for time, _ in seen]), [small for _, small in seen]
    change = np.sqrt([cv2.norm(a, b) for a, b in itertools.pairwise(thumbnails)])

    def fit(moments: np.ndarray) -> float:
        places = np.array([np.interp(moments, known, joint) for joint in joints.T])
        travel = np.sqrt(np.linalg.norm(np.diff(places), axis=0))
        return float(np.corrcoef(change, travel)[0, 1]) if change.std() * travel.std() > 1e-9 else 0

    lead = fit(times - offset) - fit(times)
    return lead > 0 if abs(lead) > _CLEAR else None
