"""Decides whether a camera's stamps are wrong, or its pictures merely late or early.

Times cannot tell the two apart. But the picture changes when the arm moves.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from compgen_ros.core.frames import CameraImage, JointState
from compgen_ros.segmenters.base import TrackedSegment
from compgen_ros.segmenters.cameras import PictureQueue
from compgen_ros.sources.timebase import Timebase

_EVIDENCE = 2.5  # seconds of an action that are enough to decide
_AFTER_END = 0.4
_FEWEST = 6
_CLEAR = 0.1  # lead in correlation


def stream_name(camera: int) -> str:
    """What a camera's messages are called, in notices and on the time line."""
    return f'images of camera {camera + 1}' if camera else 'images'


class Alignment:
    """Settles each doubt about a camera's stamps at the start of the next action."""

    def __init__(
        self, clock: Timebase, cameras: Sequence[PictureQueue], poses: Sequence[JointState]
    ) -> None:
        self._clock, self._poses = clock, poses
        self._cameras = {stream_name(number): queue for number, queue in enumerate(cameras)}

    @property
    def lag(self) -> float:
        """Seconds by which the first camera's pictures may be younger than their times say."""
        return max(0.0, -self._clock.doubt(stream_name(0)))

    def settle(self, action: TrackedSegment, now: float, hurry: bool) -> bool:
        """Correct the waiting pictures' times. Return False if more of the action is needed."""
        ended = action.closed and now >= action.end + _AFTER_END
        for name, queue in self._cameras.items():
            if offset := self._clock.doubt(name):
                if not (hurry or ended or now >= action.start + _EVIDENCE):
                    return False
                verdict = _stamps_are_off(queue.pictures, self._poses, offset)
                queue.move_back(self._clock.resolve(name, verdict))
        return True


def _stamps_are_off(
    pictures: Sequence[CameraImage], poses: Sequence[JointState], offset: float
) -> bool | None:
    """Whether the pictures fit the poses better `offset` seconds earlier; None if it is unclear."""
    if not poses:
        return None
    known, joints = [pose.time for pose in poses], np.array([pose.joints for pose in poses])
    latest = known[-1] + min(offset, 0)
    seen = [(p.time, p.thumbnail) for p in pictures if p.time <= latest and p.thumbnail is not None]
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
