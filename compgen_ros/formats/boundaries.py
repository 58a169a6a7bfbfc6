"""The file of learned boundaries: a NumPy archive of a scorer's arrays, and a JSON `header`."""

from __future__ import annotations

from typing import Literal

from compgen_ros.formats.schema import Schema

VERSION = 2


class _Features(Schema):
    scales: tuple[float, ...]
    pictures: bool
    ahead: int
    still: float


class _Timing(Schema):
    shortest: int
    least_motion: int
    longest_wait: int
    longest_pause: int
    threshold: float


class Header(Schema):
    """Lengths of time are in ticks of 0.1 s."""

    format: int = VERSION
    scorer: Literal['forest', 'perceptron'] = 'forest'
    features: _Features
    timing: _Timing
