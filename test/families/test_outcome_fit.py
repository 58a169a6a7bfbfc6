"""`focus` learns outcomes that only the order of the frames shows."""

import pytest

pytest.importorskip('torch')

import torch

from compgen_ros.api import Model
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.outcome_fit import fit_outcomes
from compgen_ros.families.focus.settings import FocusSettings

SETTINGS = FocusSettings(crop=16, enlarged=16, hidden=16, failures=True)


class Flashes:
    """Every other action is a failure, whose frames get darker instead of brighter."""

    def __init__(self, count, mislabelled=False):
        self.darker = torch.arange(count) % 2
        failed = 1 - self.darker if mislabelled else self.darker
        self.outcomes = torch.stack([failed, 2 * failed - 1], 1)

    def __len__(self):
        return len(self.outcomes)

    def __getitem__(self, index):
        return index

    def inputs(self, samples, network, device):
        [i] = samples
        levels = torch.tensor([255, 255, 0, 0] if self.darker[i] else [0, 0, 255, 255])
        crops, every = levels.view(4, 1, 1, 1).expand(4, 16, 16, 4), torch.ones(1, 4)
        words = torch.zeros(1, 3, dtype=torch.long)
        return crops, torch.zeros(1, 4, 14), every, every, words, self.outcomes[i, None], None


@pytest.fixture
def network():
    torch.manual_seed(0)
    return FocusNetwork(Model().config.with_settings(SETTINGS))


def test_it_tells_the_same_frames_apart_by_their_order(network):
    fit_outcomes(network, Flashes(240), checks := Flashes(2), seed=0)
    assert network.settings.outcome_lstm
    for i in 0, 1:
        crops, motion, seen, valid, *_ = checks.inputs([i], network, None)
        nothing = network.decode(network.features(crops, seen), motion, seen, valid)[0, -2]
        assert (2 * i - 1) * nothing > 1


def test_it_is_left_out_if_validation_gets_worse(network):
    weights = set(network.state_dict())
    fit_outcomes(network, Flashes(240), Flashes(2, mislabelled=True), seed=0)
    assert not network.settings.outcome_lstm
    assert set(network.state_dict()) == weights
