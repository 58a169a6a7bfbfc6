"""The options that several jobs share. Each is a keyword in Python, and a flag of the same name.

A field's metadata are the arguments with which argparse declares its flag.
"""

# ruff: noqa: RUF009  (`_flag` gives a field)

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from compgen_ros.core.defaults import RUNTIMES, WITHHOLD_BELOW
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.settings import (
    CLOCKS,
    COMPLETIONS,
    ROTATIONS,
    THRESHOLDS,
    UNITS,
    Mounting,
    Overrides,
    StreamSettings,
)
from compgen_ros.pipeline import Model
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.registry import open_sources

PathLike = str | os.PathLike[str]
Recordings = PathLike | Iterable[PathLike]
"""Bags, videos, LeRobot datasets or folders of them: one, or several."""

_MOST_EPISODES = 1_000_000


def paths(recordings: Recordings) -> tuple[Path, ...]:
    """One name or several, as paths."""
    return tuple(
        map(Path, [recordings] if isinstance(recordings, str | os.PathLike) else recordings)
    )


def optional_path(name: PathLike | None) -> Path | None:
    """The path of an option that may be left out."""
    return None if name is None else Path(name)


def _flag(default: Any, purpose: str, **declaration: Any) -> Any:
    return field(default=default, metadata={'help': purpose, **declaration})


def _threshold(name: str) -> Any:
    return _flag(None, THRESHOLDS[name]['help'].lower(), type=float, metavar='X')


@dataclass(frozen=True, kw_only=True)
class BagOptions:
    """How recordings are read, and how their actions are found."""

    camera: str | Sequence[str] | None = _flag(
        None, 'an image topic or a LeRobot key; repeat it for several', action='append'
    )
    image_topic: str | Sequence[str] | None = _flag(None, 'the same as --camera', action='append')
    joint_topic: str | None = _flag(None, 'needed if there are several candidates')
    label_topic: str | None = _flag(None, 'needed if there are several candidates')
    episodes_only: str | Iterable[int] | None = _flag(
        None, "read only these of a dataset's episodes", metavar='3,7-9'
    )
    joints: str | Sequence[str] | None = _flag(None, "names, in the model's order", metavar='A,B,C')
    units: str = _flag('auto', 'of the joint positions; auto judges by their size', choices=UNITS)
    clock: str = _flag('auto', 'what times messages; auto checks their stamps', choices=CLOCKS)
    flip: bool = _flag(False, 'the camera sends its bottom row first', action='store_true')
    rotate: int = _flag(0, 'turn the picture clockwise', type=int, choices=ROTATIONS)
    action_name: str | None = _flag(None, "follow this ROS action's goals", metavar='NAME')
    completion: str | None = _flag(None, 'what ends an action', choices=COMPLETIONS)
    whole: bool = _flag(False, 'each video or episode is one action', action='store_true')
    settle: float | None = _threshold('settle')
    joint_threshold: float | None = _threshold('joint_threshold')
    image_threshold: float | None = _threshold('image_threshold')
    min_duration: float | None = _threshold('min_duration')
    max_duration: float | None = _threshold('max_duration')

    @functools.cached_property
    def selection(self) -> Selection:
        """The streams and episodes that they choose."""
        cameras = [
            name
            for given in (self.camera, self.image_topic)
            for name in ([given] if isinstance(given, str) else given or ())
        ]
        return Selection(
            tuple(dict.fromkeys(filter(None, cameras))),
            self.joint_topic,
            self.label_topic,
            self.action_name,
            episodes=None if self.episodes_only is None else _episodes(self.episodes_only),
        )

    @property
    def overrides(self) -> Overrides:
        """What they change in the settings of a model or a recording."""
        names = self.joints.split(',') if isinstance(self.joints, str) else self.joints
        return Overrides(
            None if names is None else tuple(filter(None, map(str.strip, names))),
            Mounting(self.flip, self.rotate, self.units, self.clock),
            self.completion or ('action' if self.action_name else ''),
            {name: value for name in THRESHOLDS if (value := getattr(self, name)) is not None},
            self.whole,
        )

    def open(
        self, recordings: Recordings, model: Model | None = None, every_camera: bool = False
    ) -> list[Source]:
        """The recordings, by default with the cameras that a model was trained on."""
        selection = replace(self.selection, every_camera=every_camera)
        if not (named := paths(recordings)):
            raise CompgenError('Name at least one recording.')
        return open_sources(named, selection.for_model(model.config.stream) if model else selection)


@dataclass(frozen=True, kw_only=True)
class ModelOptions(BagOptions):
    """Also which model is run over the recordings, and how."""

    model: Model | PathLike | None = _flag(None, 'a model folder, or "shipped"', metavar='DIR')
    runtime: str = _flag('onnx', 'what runs the model', choices=RUNTIMES)
    withhold_below: float = _flag(
        WITHHOLD_BELOW,
        'what is less probable than this is unknown; default: %(default)s',
        type=float,
        metavar='P',
    )

    def __post_init__(self) -> None:
        if not 0 <= self.withhold_below <= 1:
            raise CompgenError(f'--withhold-below is {self.withhold_below}, but must be 0 to 1.')

    @functools.cached_property
    def loaded(self) -> Model:
        """The model, by default the shipped one."""
        if isinstance(self.model, Model):
            return self.model
        return Model(os.fspath(self.model or ''), self.runtime)

    @functools.cached_property
    def settings(self) -> StreamSettings:
        """The model's settings, with these options on top."""
        return self.overrides.apply(self.loaded.config.stream)


@dataclass(frozen=True, kw_only=True)
class BatchOptions(ModelOptions):
    """Also where the work is done. These three change no result."""

    jobs: int | None = _flag(
        None, 'work on N recordings at once, and resume if run again', type=int, metavar='N'
    )
    cluster: str | None = _flag(None, 'run them as submitit jobs', choices=('slurm', 'local'))
    cache: PathLike | None = _flag(None, 'where finished captions are kept', metavar='DIR')

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.jobs is not None and self.jobs < 1:
            raise CompgenError(f'--jobs is {self.jobs}, but must be 1 or more.')


def _episodes(given: str | Iterable[int]) -> frozenset[int]:
    if not isinstance(given, str):
        return frozenset(map(int, given))
    chosen: set[int] = set()
    for part in given.split(','):
        found = re.fullmatch(r'\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?', part)
        numbers = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(numbers) <= _MOST_EPISODES - len(chosen):
            raise CompgenError(
                f'--episodes-only has "{part.strip()}". It takes numbers and rising ranges, such '
                f'as 3,7-9, for up to {_MOST_EPISODES:,} episodes.'
            )
        chosen.update(numbers)
    return frozenset(chosen)
