"""A study's config file, and the cells and data sets that it asks for."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.resources import shared_path
from compgen_ros.core.text_files import read_yaml
from compgen_ros.families.registry import DEFAULT, FAMILIES
from compgen_ros.formats.schema import check_version, validate
from compgen_ros.formats.study import FORMAT_VERSION, CellSettings, StudyFile
from compgen_ros.language.conditions import curriculum
from compgen_ros.sim.generate import Recipe
from compgen_ros.training.job import PRESETS

_AXES = ('architecture', 'joints', 'vocabulary', 'visible', 'seed')
_SEEDS = {'train': 1, 'validation': 2, 'constant': 200, 'heldout': 200}
_TESTS = ('constant', 'heldout')


class Cell(CellSettings):
    """One model, and how it is tested."""

    architecture: str = DEFAULT.name

    def __hash__(self) -> int:
        return hash(self.name)

    def model_post_init(self, _: object) -> None:
        if self.architecture not in FAMILIES or self.preset not in PRESETS:
            raise CompgenError(
                f'architecture is one of {", ".join(FAMILIES)}, and preset one of '
                f'{", ".join(PRESETS)}, unlike {self.architecture} and {self.preset}'
            )
        if not re.fullmatch(r'[\w ]*', self.tag):
            raise CompgenError('a tag is text, of letters, digits and spaces')
        kind = FAMILIES[self.architecture].settings
        known = {key: value for key, value in vars(kind()).items() if isinstance(value, int)}
        for key, value in self.network.items():
            if key not in known:
                raise CompgenError(f'network has {key}; its keys are {", ".join(known)}')
            if type(value) is not type(known[key]) or value < 0:
                raise CompgenError(f'{key} is {value!r}, but takes a value like {known[key]}')
        kind(**self.network)
        self.recipes()

    @property
    def name(self) -> str:
        """That of its folder."""
        joints = 'J' if self.joints else 'noJ'
        parts = [self.model, joints, f'V{self.visible}', self.vocabulary, *self.variant.split()]
        return '-'.join([*parts, f'seed{self.seed}'])

    @property
    def model(self) -> str:
        """Its architecture, or `shipped`."""
        return 'shipped' if self.shipped else self.architecture

    @property
    def variant(self) -> str:
        """What sets it apart from the paper's cell of the same name, if anything."""
        return f'{"cluttered" * self.cluttered} {self.tag}'.strip()

    def recipes(self) -> dict[str, Recipe]:
        """Its data, by split; `heldout V3` is the held-out split with three visible objects."""

        def recipe(split: str, visible: int | str, episodes: int | None = None) -> Recipe:
            tasks = curriculum(f'V{visible}-{self.vocabulary}', split, distractors='paper')
            scene = shared_path('config/cluttered_scene.yaml') if self.cluttered else None
            return Recipe(tasks, split, episodes or getattr(self, split), _SEEDS[split], scene)

        others = {
            f'heldout V{v}': recipe('heldout', v, self.also_heldout)
            for v in self.also_tested_on
            if v != self.visible
        }
        splits = _TESTS if self.shipped else _SEEDS
        return {split: recipe(split, self.visible) for split in splits} | others


def data_folder(out: Path, recipe: Recipe) -> Path:
    """Named by its contents, so that cells which need the same data share it."""
    digest = hashlib.sha256(repr(recipe.summary()).encode()).hexdigest()[:8]
    return out / 'data' / f'{recipe.split}-V{recipe.curriculum.visible[0]}-{digest}'


@dataclass(frozen=True)
class Study:
    """The cells of a config file."""

    cells: tuple[Cell, ...]
    slurm: dict[str, Any]
    """Arguments for submitit's `update_parameters`."""

    @classmethod
    def load(cls, path: Path) -> Study:
        """Read and check a config file."""
        try:
            file = validate(StudyFile, check_version(read_yaml(path), FORMAT_VERSION))
            cells = tuple(cell for grid in file.grids for cell in _expand(file.defaults | grid))
        except (OSError, CompgenError) as error:
            raise CompgenError(f'Cannot read the study {path}: {error}') from error
        names = [cell.name for cell in cells]
        if twice := {name for name in names if names.count(name) > 1}:
            raise CompgenError(f'{path} has the cell {min(twice)} twice.')
        return cls(cells, file.slurm)


def _expand(grid: dict[str, Any]) -> Iterator[Cell]:
    axes = {key: grid[key] for key in _AXES if isinstance(grid.get(key), list)}
    for values in itertools.product(*axes.values()):
        yield validate(Cell, grid | dict(zip(axes, values, strict=True)))
