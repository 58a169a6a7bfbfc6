from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip('torch')

import torch

from compgen_ros.families.focus.augment import MARGIN, augment
from compgen_ros.families.focus.cutouts import cut_out, paste

RED = (200, 0, 0)


def table(*boxes):
    rgb = np.full((120, 200, 3), 150, np.uint8)
    for x, y, side in boxes:
        rgb[y : y + side, x : x + side] = RED
    return SimpleNamespace(rgb=rgb)


def test_an_object_is_cut_from_the_frame_that_shows_it():
    cutouts = cut_out([table((20, 40, 12)), table((90, 40, 12))])
    assert len(cutouts) == 2
    for cutout in cutouts:
        assert cutout[cutout[..., 3] > 0].tolist() == [[*RED, 1]] * 144


@pytest.mark.parametrize('box', [(50, 0, 20), (50, 50, 4), (50, 20, 80)], ids=str)
def test_what_is_cut_off_tiny_or_huge_is_no_object(box):
    assert not len(cut_out([table(), table(box)]))


def test_a_bystander_stays_put_and_hides_what_moves_only_from_in_front():
    [cutout] = cut_out([table((20, 40, 12)), table()])
    centres, hid = np.array([[100.0, 50], [95, 50]]), []
    for seed in range(20):
        still, moving = (np.full((2, 96, 96, 4), value, np.uint8) for value in (0, 255))
        for crops in (still, moving):
            paste(cutout, crops, centres, np.random.default_rng(seed))
        first, second = (np.argwhere(crop[..., 0]) for crop in still)
        assert len(first) == 144
        assert (second - first == (0, 5)).all()
        assert not still[..., 3].any()
        hid.append((moving != 255).any())
        if abs(below := first[:, 0].mean() - 47.5) > 1:
            assert hid[-1] == (below > 0)
    assert 0 < sum(hid) < 20


@pytest.mark.parametrize('mirror', [False, True])
def test_crops_are_mirrored_only_if_that_is_allowed(mirror):
    torch.manual_seed(0)
    crops = torch.zeros(40, 48 + 2 * MARGIN, 48 + 2 * MARGIN, 4, dtype=torch.uint8)
    crops[:, :, : 24 + MARGIN] = 255
    images = augment(crops, 64, mirror)
    assert images.shape == (40, 64, 64, 4)
    turned = int((images[:, 32, -1, 0] > images[:, 32, 0, 0]).sum())
    assert 10 < turned < 30 if mirror else turned == 0
