"""Notices when camera or arm are not those that a model was trained on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from compgen_ros.core.frames import Box, Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.orientation import OrientationCheck

STATIC = (
    'The camera sends static, in which nothing can be seen. Check its cable and its driver, and '
    'that the encoding and the size in its messages are those of their data.'
)
_SWAPPED = (
    'Red and blue seem to be swapped since training. Make the camera driver name the right '
    'encoding: rgb8 in place of bgr8, or the other way round. If the scene itself has changed '
    'colour, train on it with `compgen-ros train`.'
)
_GREY = (
    'The camera sends grey pictures, but the model was trained on colours. Choose its colour '
    'topic, or train on grey recordings with `compgen-ros train`.'
)
_FINE_TUNE = 'Put it back, or record anew and fine-tune with `compgen-ros train --from`.'
_IN_A_ROW = 3  # so that someone walking past raises no alarm
_JOINT_MARGIN = 0.5
_SENSOR_NOISE = 9  # the variance in a thumbnail that a plain surface stays under


class Setup(NamedTuple):
    """How one frame differs from those of training."""

    shift: tuple[int, int] = (0, 0)
    """Pixels by which the scene has moved, to the right and down, and should be moved back."""
    fault: str = ''
    """A difference that cannot be made good, and its remedy."""
    upside_down: bool = False
    perhaps_covered: bool = False
    """Whether the fault may be no more than something in front of the camera."""


def is_static(frame: Frame) -> bool:
    """Whether a camera's pixels differ from their neighbours nearly as much as from any others."""
    for picture in filter(None, (frame.image, *frame.image.others)):
        if (small := picture.thumbnail) is not None and min(small.shape[:2]) >= 8:
            variance = float((cv2.meanStdDev(small)[1] ** 2).mean())
            steps = (small[1:], small[:-1]), (small[:, 1:], small[:, :-1])
            least = min(cv2.norm(a, b, cv2.NORM_L2SQR) / a.size for a, b in steps)
            if least > variance > _SENSOR_NOISE:  # white noise has twice the variance
                return True
    return False


class SetupCheck:
    """Compares frames with the view and the joint ranges that training noted."""

    def __init__(self, config: ModelConfig, settings: StreamSettings, notices: Notices) -> None:
        self._config, self._notices = config, notices
        self._orientation = OrientationCheck(settings)
        self._streaks: Counter[str] = Counter()

    @property
    def suspects(self) -> bool:
        """Whether a difference has been seen, but not yet often enough to report it."""
        return any(0 < streak < _IN_A_ROW for streak in tuple(self._streaks.values()))

    @property
    def mirrored(self) -> bool:
        """Whether the actions so far have shown that left and right are swapped."""
        return bool(self._orientation.fault(upside_down=False))

    def check(self, frame: Frame) -> Setup:
        """Judge a usable frame. A difference is also reported, once several in a row show it."""
        arm = self._arm_fault(frame.joints)
        shift, camera, upside_down, covered = self._camera(frame)
        # An arm in a new posture changes the view too, and the camera is not to blame for that.
        camera = '' if arm and not upside_down else camera
        followed = (
            f'The camera seems to have moved since training, by {shift[0]} pixels in x and '
            f'{shift[1]} in y. That is made good, but the edge of the view is lost. {_FINE_TUNE}'
        )
        self._note('other robot', arm)
        self._note('camera changed', camera or (followed if any(shift) else ''))
        return Setup(shift, camera or arm, upside_down, covered and not arm)

    def conclude(
        self, setup: Setup, last: Frame, changes: Sequence[np.ndarray], hand: Mapping[int, Box]
    ) -> str:
        """The fault of a whole action, from the set-up of its first frame, and its last frame.

        Where the joints say that the `hand` is in each frame also shows a mirrored view.
        """
        if setup.fault and not setup.upside_down:
            return '' if setup.perhaps_covered and self._camera(last) == Setup() else setup.fault
        self._orientation.add(changes, hand, setup.upside_down)
        if (fault := self._orientation.fault(setup.upside_down)) and not setup.upside_down:
            self._notices.report('camera mirrored', fault)
        return fault

    def _note(self, kind: str, fault: str) -> None:
        self._streaks[kind] = self._streaks[kind] + 1 if fault else 0
        if self._streaks[kind] >= _IN_A_ROW:
            self._notices.report(kind, fault)

    def _camera(self, frame: Frame) -> Setup:
        view, thumbnail = self._config.view, frame.image.thumbnail
        if is_static(frame):
            return Setup(fault=STATIC)
        if thumbnail is None or view is None:
            return Setup()
        if view.is_grey(thumbnail):
            return Setup(fault=_GREY)
        shift, similarity = view.register(thumbnail)
        if similarity < view.threshold or any(shift):  # a turned picture may pass for a shifted one
            turned = max(view.register(cv2.flip(thumbnail, axes))[1] for axes in (0, -1))
            if turned >= max(view.threshold, similarity):
                return Setup(fault=self._orientation.fault(upside_down=True), upside_down=True)
        if similarity >= view.threshold:
            return Setup(shift, _SWAPPED if view.has_red_and_blue_swapped(thumbnail) else '')
        return Setup(
            fault='The camera seems to have moved since training, further than can be followed: '
            f'the similarity of its view is {similarity:.2f}, and should be over '
            f'{view.threshold:.2f}. {_FINE_TUNE}',
            perhaps_covered=True,
        )

    def _arm_fault(self, joints: np.ndarray) -> str:
        ranges = zip(
            self._config.stream.inputs.joints, joints, self._config.joint_ranges, strict=False
        )
        for name, value, (low, high) in ranges:
            off_centre = (value - (low + high) / 2 + np.pi) % (2 * np.pi) - np.pi
            if abs(off_centre) > (high - low) / 2 + _JOINT_MARGIN:
                return (
                    f'The joint {name} is at {value:.2f}, but stayed from {low:.2f} to {high:.2f} '
                    'in training. The arm is in a new posture, or the model was made for another '
                    'robot or task: train on this one with `compgen-ros train`.'
                )
        return ''
