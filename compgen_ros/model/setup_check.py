"""Notices when camera or arm are not those that a model was trained on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from compgen_ros.core.frames import THUMBNAIL_SCALE, Box, Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.model import viewpoint
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.orientation import OrientationCheck

_IN_A_ROW = 3  # so that someone walking past raises no alarm
_LIKENESS_MARGIN = 0.9
_JOINT_MARGIN = 0.5
_PLAY = 2.25  # thumbnail pixels of shift that a model takes in its stride
_FINE_TUNE = 'Put it back, or record anew and fine-tune with `compgen-ros train --from`.'


class Setup(NamedTuple):
    """How one frame differs from those of training."""

    shift: tuple[int, int] = (0, 0)
    """Pixels by which the scene has moved, to the right and down, and should be moved back."""
    fault: str = ''
    """A difference that cannot be made good, and its remedy."""
    upside_down: bool = False


class SetupCheck:
    """Compares frames with the view and the joint ranges that training noted."""

    def __init__(
        self,
        config: ModelConfig,
        view: np.ndarray | None,
        settings: StreamSettings,
        notices: Notices,
    ) -> None:
        self._config, self._view, self._notices = config, view, notices
        self._orientation = OrientationCheck(settings)
        self._streaks: Counter[str] = Counter()

    @property
    def suspects(self) -> bool:
        """Whether a difference has been seen, but not yet often enough to report it."""
        return any(0 < streak < _IN_A_ROW for streak in tuple(self._streaks.values()))

    def check(self, frame: Frame) -> Setup:
        """Judge a usable frame. A difference is also reported, once several in a row show it."""
        arm = self._arm_fault(frame.joints)
        shift, camera, upside_down = self._camera(frame.image.thumbnail)
        # An arm in a new posture changes the view too, and the camera is not to blame for that.
        camera = '' if arm and not upside_down else camera
        followed = (
            f'The camera seems to have moved since training, by {shift[0]} pixels in x and '
            f'{shift[1]} in y. That is made good, but the edge of the view is lost. {_FINE_TUNE}'
        )
        self._note('other robot', arm)
        self._note('camera moved', camera or (followed if any(shift) else ''))
        return Setup(shift, camera or arm, upside_down)

    def conclude(
        self, setup: Setup, changes: Sequence[np.ndarray], regions: Mapping[int, Box]
    ) -> str:
        """The fault of a whole action, whose motion also shows whether the view is mirrored."""
        if setup.fault and not setup.upside_down:
            return setup.fault
        self._orientation.add(changes, regions, setup.upside_down)
        if (fault := self._orientation.fault(setup.upside_down)) and not setup.upside_down:
            self._notices.report('camera mirrored', fault)
        return fault

    def _note(self, kind: str, fault: str) -> None:
        self._streaks[kind] = self._streaks[kind] + 1 if fault else 0
        if self._streaks[kind] >= _IN_A_ROW:
            self._notices.report(kind, fault)

    def _camera(self, thumbnail: np.ndarray | None) -> Setup:
        if thumbnail is None or self._view is None or self._config.least_likeness is None:
            return Setup()
        least = _LIKENESS_MARGIN * self._config.least_likeness
        edges = viewpoint.edges(thumbnail)
        (x, y), likeness = viewpoint.register(self._view, edges)
        if likeness >= least:
            moved = max(abs(x), abs(y)) > _PLAY
            return Setup((round(moved * x * THUMBNAIL_SCALE), round(moved * y * THUMBNAIL_SCALE)))
        turned = (edges[::-1], edges[::-1, ::-1])
        if max(viewpoint.register(self._view, each)[1] for each in turned) >= least:
            return Setup(fault=self._orientation.fault(upside_down=True), upside_down=True)
        return Setup(
            fault='The camera seems to have moved since training, further than can be followed: '
            f'the likeness of its view is {likeness:.2f}, and should be over {least:.2f}. '
            + _FINE_TUNE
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
