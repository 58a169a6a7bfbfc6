"""A study's config file, and the result.json of each of its cells."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, StrictBool, StrictInt

from compgen_ros.core.proportions import Proportion
from compgen_ros.formats.schema import Schema

FORMAT_VERSION = 1
Count = Annotated[StrictInt, Field(gt=0)]


class CellSettings(Schema):
    """One model, and how it is tested. docs/study.md explains the keys."""

    vocabulary: str
    visible: StrictInt | str
    architecture: str
    joints: StrictBool = True
    seed: StrictInt = 0
    train: Count = 5000
    validation: Count = 2500
    constant: Count = 2000
    heldout: Count = 2000
    also_tested_on: tuple[Count, ...] = ()
    also_heldout: Count | None = None
    preset: str = 'best'
    epochs: Count | None = None
    batch_size: Count | None = None
    width: Count | None = None
    pretrained: StrictBool = True
    network: dict[str, Any] = Field(default_factory=dict)
    cluttered: StrictBool = False
    shipped: StrictBool = False
    tag: str = ''


class StudyFile(Schema):
    format: int = FORMAT_VERSION
    defaults: dict[str, Any] = Field(default_factory=dict)
    grids: list[dict[str, Any]] = Field(min_length=1)
    slurm: dict[str, Any] = Field(default_factory=dict)


class ResultFile(Schema):
    format: int = FORMAT_VERSION
    settings: dict[str, Any]
    scores: dict[str, Proportion]
