"""Trains and scores one cell, whose data exist, and keeps its result."""

from __future__ import annotations

import gc
import json
from pathlib import Path

import torch

from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.parallel import in_parallel
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import Detection, Overrides
from compgen_ros.evaluation.scores import evaluate
from compgen_ros.families.registry import family_named
from compgen_ros.families.train import train
from compgen_ros.formats.model_folder import CONFIG_FILE
from compgen_ros.formats.schema import check_version, validate
from compgen_ros.formats.study import FORMAT_VERSION, ResultFile
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.pipeline import Model
from compgen_ros.sim.generate import EPISODES_PER_BAG
from compgen_ros.sources.registry import open_sources
from compgen_ros.study.plan import Cell, data_folder
from compgen_ros.study.table import Scores
from compgen_ros.training.job import Job

_TRAINING_SCORED = 500  # episodes


def cell_folder(cell: Cell, out: Path) -> Path:
    """Where its model and its result are kept."""
    return out / 'cells' / cell.name


def read_scores(cell: Cell, out: Path) -> Scores:
    """Empty for a cell that has not been run."""
    path = cell_folder(cell, out) / 'result.json'
    if not path.exists():
        return {}
    try:
        result = validate(ResultFile, check_version(json.loads(path.read_bytes()), FORMAT_VERSION))
    except (ValueError, CompgenError) as error:
        raise CompgenError(f'Cannot read {path}: {error}. Delete it to score anew.') from error
    _refuse_other_settings(path, result.settings, cell)
    return result.scores


def run_cell(cell: Cell, out: Path, jobs: int) -> None:
    """Go on from wherever it stopped. `jobs` processes read its recordings and score its tests."""
    folder = cell_folder(cell, out)
    folder.mkdir(parents=True, exist_ok=True)
    if (marker := folder / 'settings.json').exists():
        _refuse_other_settings(marker, json.loads(marker.read_bytes()), cell)
    replace_file(marker, cell.model_dump_json(indent=1).encode())
    data = {name: data_folder(out, recipe) for name, recipe in cell.recipes().items()}
    model = None if cell.shipped else _train(cell, data, folder / 'model', jobs)
    data.pop('validation', None)
    with in_parallel(lambda split: _score(model, split, data[split]), list(data), jobs) as results:
        scores = {split: result() for split, result in zip(data, results, strict=True)}
    file = ResultFile(settings=cell.model_dump(), scores=scores)
    replace_file(folder / 'result.json', file.model_dump_json(indent=1).encode())


def _train(cell: Cell, data: dict[str, Path], out: Path, jobs: int) -> Path:
    job = Job(
        bags=(data['train'],),
        out=out,
        architecture=cell.architecture,
        preset=cell.preset,
        # Tests are given their boundaries, so `settle` is not fitted.
        overrides=Overrides(None if cell.joints else (), thresholds={'settle': Detection.settle}),
        validation=(data['validation'],),
        pretrained=cell.pretrained,
        width=cell.width,
        network=cell.network,
        epochs=cell.epochs,
        batch_size=cell.batch_size,
        seed=cell.seed,
        jobs=jobs,
    )
    if not (out / CONFIG_FILE).exists():
        train(job, resume=True)
        gc.collect()
        torch.cuda.empty_cache()  # for the scoring, and for the other cells
    return out


def _score(folder: Path | None, split: str, data: Path) -> Proportion:
    family = family_named(ModelConfig.load(model_folder(folder)).architecture)
    model = Model(folder, 'cuda' if family.scores_on_gpu and torch.cuda.is_available() else 'onnx')
    sources, stream = open_sources([data]), model.config.stream
    if split == 'train':
        sources = sources[: _TRAINING_SCORED // EPISODES_PER_BAG]
    labels = TopicLabels(stream.inputs.joints)
    return evaluate(
        model, sources, stream, labels, given_boundaries=True, withhold_below=0
    ).sentences


def _refuse_other_settings(path: Path, stored: dict[str, object], cell: Cell) -> None:
    wanted = cell.model_dump(mode='json')
    if changed := [key for key, value in stored.items() if wanted.get(key) != value]:
        raise CompgenError(
            f'{path.parent} was run with another {", ".join(changed)}. Use a new --out, or delete '
            'that folder.'
        )
