"""Teaches the locator to point at lasting changes. It needs no words and no calibration."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from compgen_ros.core.errors import CompgenError
from compgen_ros.training.cache import Clip
from compgen_ros.training.one_cycle import one_cycle

_log = logging.getLogger(__name__)
_WIDE, _NARROW = 0.4, 0.05  # spread around the hand, in half widths, at the start and at the end
_TRIES = 3
_LEAST_HITS = 0.35
_PER_CLIP = 2


class _Changes:
    """Every clip's changes, with how common each place is among all of them."""

    def __init__(self, clips: Sequence[Clip], by_joints: bool) -> None:
        loaded = [(clip, clip.load('changes')) for clip in clips]
        self._clips = [(clip, rows) for clip, rows in loaded if len(rows)]
        if len(self._clips) < len(clips) / 4:
            raise CompgenError(
                f'The hand cannot be found: only {len(self._clips)} of {len(clips)} actions '
                'leave a visible change. The camera must be fixed and see the objects move; '
                'otherwise choose another --arch.'
            )
        self._states = [clip.load('input') for clip, _ in self._clips] if by_joints else None
        places = np.concatenate([rows[:, 1:] for _, rows in self._clips])
        counts = np.histogram2d(places[:, 0], places[:, 1], 64, [(-2, 2)] * 2)[0]
        self._density = cv2.GaussianBlur(counts, (0, 0), 1) / len(places) * 16**2 + 1e-3

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """The locator's input at each change, its place, and the density of changes there."""
        inputs, places = [], []
        for i in rng.integers(len(self._clips), size=count):
            clip, rows = self._clips[i]
            rows = rows[rng.integers(len(rows), size=_PER_CLIP)]
            frames = rows[:, 0].astype(int)
            inputs.append(self._states[i][frames] if self._states else clip.load('input', frames))
            places.append(rows[:, 1:])
        given, place = np.concatenate(inputs), np.concatenate(places)
        if self._states:  # the pose says where the hand is, so velocities are made to say nothing
            velocities = given[:, given.shape[1] // 2 :]
            velocities[:] = rng.permutation(velocities)
        x, y = np.clip((place.T + 2) * 16, 0, 63).astype(int)
        density = self._density[x, y].astype(np.float32)
        return torch.from_numpy(given), torch.tensor(place), torch.tensor(density)


def fit_locator(
    locator: nn.Module, clips: Sequence[Clip], by_joints: bool, reach: float, seed: int
) -> float:
    """Fit to the clips' `input` arrays. Return the fraction of changes within its `reach`."""
    changes = _Changes(clips, by_joints)
    steps, batch = min(1500, 20 * len(clips)), 64 if by_joints else 12
    for attempt in range(_TRIES):
        rng = np.random.default_rng([seed, attempt])
        _descend(locator, changes, rng, steps, batch)
        with torch.no_grad():
            inputs, places, _ = changes.draw(rng, 200)
            hits = float(((locator(inputs) - places).abs().amax(1) < reach).float().mean())
        _log.info('The locator covers %.0f%% of what the actions changed.', 100 * hits)
        if hits >= _LEAST_HITS:
            return hits
        for layer in locator.modules():
            getattr(layer, 'reset_parameters', lambda: None)()
    raise CompgenError(
        f'The locator did not find the hand in {_TRIES} tries. The camera must stand in one place '
        'in all bags, and the joints must be those of the arm that it sees; otherwise use '
        '--no-joints or another --arch.'
    )


def _descend(
    locator: nn.Module, changes: _Changes, rng: np.random.Generator, steps: int, batch: int
) -> None:
    """A change is either near the hand, or wherever changes are common, such as a slow shoulder."""
    descend = one_cycle(locator, steps, 5e-3, decay=0.05)
    for step in range(steps):
        spread = _WIDE * (_NARROW / _WIDE) ** min(1, 2 * step / steps)
        inputs, places, density = changes.draw(rng, batch)
        distance = (locator(inputs) - places).square().sum(1)
        near = -distance / (2 * spread**2) - math.log(2 * math.pi * spread**2)
        descend(-torch.logaddexp(near, (0.1 * density).log()).mean())
