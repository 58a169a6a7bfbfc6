"""What the `features` of info.json say of cameras and joints."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

STATES = ('observation.state', 'state')
_JOINTS = {'joint', 'joints', 'qpos'}
_COMMAND = re.compile(r'action.*|target.*|command.*|cmd|goal|desired|leader|master|teleop.*')
_NO_POSITION = re.compile(r'q?vel.*|speed.*|acc.*|effort.*|torque.*|force.*|current.*|temp.*')

Features = Mapping[str, Mapping[str, Any]]


def is_depth(key: str, feature: Mapping[str, Any]) -> bool:
    """By its flag, in any of lerobot's three spellings. Only without one does the name count."""
    places = [
        place for name in ('info', 'video_info') if isinstance(place := feature.get(name), dict)
    ]
    flags = [
        p[name] for p in places for name in ('is_depth_map', 'video.is_depth_map') if name in p
    ]
    words = set(_words(key))
    return any(flags) if flags else 'depth' in words and not words & {'rgb', 'color', 'colour'}


def measurements(features: Features) -> list[str]:
    """The columns that may hold measured positions. Commands would give the answer away."""
    return [
        key
        for key, feature in features.items()
        if str(feature['dtype']).startswith(('float', 'int', 'uint'))
        and not any(map(_COMMAND.fullmatch, _words(key)))
    ]


def state_keys(features: Features) -> tuple[str, ...]:
    """The usual column of joint positions, or else those whose names say that they hold them."""
    if usual := [key for key in STATES if key in features]:
        return (usual[0],)
    return tuple(
        key
        for key in measurements(features)
        if _JOINTS & set(_words(key)) and not any(map(_NO_POSITION.fullmatch, _words(key)))
    )


def joint_names(features: Features, counts: Mapping[str, int]) -> tuple[str, ...]:
    """The declared names if they fit each column's count of values, and otherwise numbered ones."""
    declared = [_flatten(features[key].get('names')) for key in counts]
    names = [name for some in declared for name in some]
    fit = list(map(len, declared)) == list(counts.values()) and len(set(names)) == len(names)
    return tuple(names if fit else (f'joint_{i}' for i in range(sum(counts.values()))))


def _words(key: str) -> list[str]:
    return re.findall('[a-z]+', key.lower())


def _flatten(names: Any) -> list[str]:
    if isinstance(names, dict):
        indexed = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if indexed else list(names.values())
    if isinstance(names, list):
        return [name for entry in names for name in _flatten(entry)]
    return [] if names is None else [str(names)]
