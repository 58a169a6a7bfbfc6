"""The model folder is whole or absent, its model.yaml is checked, and its view is coarse."""

import dataclasses

import cv2
import numpy as np
import pytest

from compgen_ros.core.errors import CompgenError
from compgen_ros.families.focus.settings import FocusSettings
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.model.folder import read_record, writing
from compgen_ros.model.view import View


@pytest.fixture(scope='module')
def config():
    shipped = ModelConfig.load(model_folder(None))
    stream = shipped.stream.with_detection(completion='motion', boundaries=b'')
    return dataclasses.replace(shipped, stream=stream)


def test_a_model_is_replaced_whole_or_not_at_all(config, tmp_path):
    with writing(tmp_path, config, record={'examples': 39}) as staging:
        (staging / 'head.npz').write_text('old')
    (tmp_path / 'notes.txt').write_text('mine')
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt), writing(tmp_path, config) as staging:
        (staging / 'head.npz').write_text('new')
        raise KeyboardInterrupt
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
    with writing(tmp_path, dataclasses.replace(config, view=None), record={'examples': 40}):
        pass
    left = {file.name for file in tmp_path.iterdir()}
    assert left == {'README.md', 'model.yaml', 'notes.txt', 'training.json', 'vocabulary.yaml'}
    assert read_record(tmp_path) == {'examples': 40}


@pytest.mark.parametrize(
    ('old', 'new', 'cause'),
    [
        ('temperature', 'temprature', 'is it temperature'),
        ('temperature: ', 'temperature: -', 'temperature is -0.707, but should be greater than 0'),
        ('[398, 224]', '[398]', r'stream.size\[1\] is missing'),
        ('format: 2\narch', 'arch', 'format is missing'),
        ('crop: 72', 'crop: wide', "crop is 'wide'"),
    ],
)
def test_a_slip_in_model_yaml_is_named(config, tmp_path, old, new, cause):
    config.save(tmp_path)
    (tmp_path / 'model.yaml').write_text((tmp_path / 'model.yaml').read_text().replace(old, new))
    with pytest.raises(CompgenError, match=cause):
        ModelConfig.load(tmp_path).settings(FocusSettings)


def thumbnail(room, thing, left=0):
    """Of a room with some furniture, and a thing that lies somewhere in it."""
    rgb = np.full((56, 140, 3), 120, np.uint8)
    for seed, count, side in (room, 9, 25), (100 + thing, 1, 6):
        rng = np.random.default_rng(seed)
        for x, y in rng.integers((130, 50), size=(count, 2)):
            cv2.rectangle(rgb, (x, y), (x + side, y + side), rng.integers(256, size=3).tolist(), -1)
    return rgb[:, 20 + left : 119 + left].copy()


def test_a_coarse_view_still_tells_a_moved_camera():
    view = View.fit([thumbnail(0, thing) for thing in range(5)])
    assert view.edges.shape == (14, 24)
    assert view.shows(thumbnail(0, 9))
    shift, similarity = view.register(thumbnail(0, 9, left=6))
    assert shift == pytest.approx((-24, 0), abs=3)
    assert similarity > view.threshold > view.register(thumbnail(1, 9))[1]


@pytest.mark.parametrize(
    ('starts', 'middles', 'fixed'),
    [([0] * 6, [0] * 6, True), (range(6), range(6), False), ([0] * 6, range(1, 7), False)],
    ids=['one room', 'many rooms', 'a wrist camera that starts at home'],
)
def test_only_one_unchanging_view_counts_as_fixed(starts, middles, fixed):
    starts, middles = ([*map(thumbnail, rooms, range(6))] for rooms in (starts, middles))
    assert View.fit(starts).is_fixed_in(starts, middles) == fixed
