"""Errors in a file name the key and the cause."""

import re

import pytest
from pydantic import PositiveInt

from compgen_ros.core.errors import CompgenError
from compgen_ros.formats.schema import Schema, validate


class Camera(Schema):
    size: tuple[PositiveInt, PositiveInt]


class Rig(Schema):
    camera: Camera


@pytest.mark.parametrize(
    'data, cause',
    [
        ({}, 'camera is missing'),
        ([1], 'it is [1], but should be a mapping'),
        ({'camera': {'sise': 1}}, 'under camera, unknown key sise (is it size?)'),
        ({'camera': {'size': [4, 0]}}, 'camera.size[1] is 0, but should be greater than 0'),
    ],
)
def test_the_error_names_file_key_and_cause(data, cause):
    with pytest.raises(CompgenError, match=re.escape(f'rig.yaml: {cause}')):
        validate(Rig, data, 'rig.yaml')
