"""`focus` learns outcomes that only the order of the frames shows."""

import pytest

pytest.importorskip('torch')

import numpy as np
import torch

from compgen_ros.api import Model
from compgen_ros.families.focus.batches import Sample
from compgen_ros.families.focus.encoded import decode, encode
from compgen_ros.families.focus.network import FEATURES, FocusNetwork
from compgen_ros.families.focus.outcome_fit import fit_outcomes
from compgen_ros.families.focus.settings import FocusSettings

SETTINGS = FocusSettings(crop=16, enlarged=16, hidden=16, failures=True)


class Flash:
    """A clip that gets brighter, or darker."""

    def __init__(self, darker):
        self.levels = np.array([255, 255, 0, 0] if darker else [0, 0, 255, 255], np.uint8)

    def load(self, name, rows):
        return np.tile(self.levels[rows, None, None, None], (1, 64, 64, 4))


class Flashes(list):
    """Every other action is a failure, whose frames get darker instead of brighter."""

    def __init__(self, count, mislabelled=False):
        self.failed = torch.arange(count) % 2 != mislabelled
        motion, words = torch.zeros(4, 14), torch.zeros(3, dtype=torch.long)
        super().__init__(
            Sample(Flash(i % 2), motion, words, torch.tensor([failed, 2 * failed - 1]), None)
            for i, failed in enumerate(self.failed.int().tolist())
        )


def brightness(crops):
    dark, bright = np.random.default_rng(0).random((2, FEATURES), np.float32)
    return np.where(crops[:, 0, 0, :1] > 0, bright, dark)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return FocusNetwork(Model().config.with_settings(SETTINGS)).eval().requires_grad_(False)


def test_it_tells_the_same_frames_apart_by_their_order(network):
    checks = encode(network, brightness, Flashes(2))
    fit_outcomes(network, brightness, Flashes(240), checks)
    assert network.settings.outcome_lstm
    success, failure = decode(network, checks, [4, 4])[:, -2]
    assert success < -1 and failure > 1


def test_it_is_left_out_if_validation_gets_worse(network):
    weights = set(network.state_dict())
    checks = encode(network, brightness, Flashes(2, mislabelled=True))
    fit_outcomes(network, brightness, Flashes(240), checks)
    assert not network.settings.outcome_lstm
    assert set(network.state_dict()) == weights
