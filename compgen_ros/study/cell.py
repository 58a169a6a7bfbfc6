"""Trains and scores one cell, whose data exist, and keeps its result."""

from __future__ import annotations

import functools
import gc
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.settings import Detection, Overrides
from compgen_ros.evaluation.scores import evaluate
from compgen_ros.families.registry import family_named
from compgen_ros.families.train import train
from compgen_ros.model.config import CONFIG_FILE, ModelConfig, model_folder
from compgen_ros.pipeline import Model
from compgen_ros.sim.generate import EPISODES_PER_BAG
from compgen_ros.sources.registry import open_sources
from compgen_ros.study.plan import FORMAT_VERSION, Cell, data_folder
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
        result = json.loads(path.read_bytes())
        if result['format'] != FORMAT_VERSION:
            raise CompgenError(f'{path} has the format {result["format"]}; update compgen_ros.')
        _refuse_other_settings(path, result['settings'], cell)
        return {split: Proportion(**share) for split, share in result['scores'].items()}
    except (ValueError, KeyError, TypeError) as error:
        raise CompgenError(f'{path} is damaged ({error!r}). Delete it to score anew.') from error


def run_cell(cell: Cell, out: Path, command: str, jobs: int) -> None:
    """Go on from wherever it stopped. `jobs` processes read its recordings and score its tests."""
    folder = cell_folder(cell, out)
    folder.mkdir(parents=True, exist_ok=True)
    if (marker := folder / 'settings.json').exists():
        _refuse_other_settings(marker, json.loads(marker.read_bytes()), cell)
    replace_file(marker, json.dumps(cell.settings(), indent=1).encode())
    data = {name: data_folder(out, recipe) for name, recipe in cell.recipes().items()}
    model = None if cell.shipped else _train(cell, data, folder / 'model', command, jobs)
    data.pop('validation', None)
    score = functools.partial(_score, model)
    if jobs == 1:
        shares = list(map(score, data, data.values()))
    else:
        context = multiprocessing.get_context('spawn')
        with ProcessPoolExecutor(min(jobs, len(data)), context) as pool:
            shares = list(pool.map(score, data, data.values()))
    scores = dict(zip(data, shares, strict=True))
    result = {'format': FORMAT_VERSION, 'settings': cell.settings(), 'scores': scores}
    replace_file(folder / 'result.json', json.dumps(result, indent=1).encode())


def _train(cell: Cell, data: dict[str, Path], out: Path, command: str, jobs: int) -> Path:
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
        network=dict(cell.network),
        epochs=cell.epochs,
        batch_size=cell.batch_size,
        seed=cell.seed,
        jobs=jobs,
    )
    if not (out / CONFIG_FILE).exists():
        train(job, command, resume=True)
        gc.collect()
        torch.cuda.empty_cache()  # for the scoring, and for the other cells
    return out


def _score(folder: Path | None, split: str, data: Path) -> dict[str, int]:
    family = family_named(ModelConfig.load(model_folder(folder)).architecture)
    model = Model(folder, 'cuda' if family.scores_on_gpu and torch.cuda.is_available() else 'onnx')
    sources, stream = open_sources([data]), model.config.stream
    if split == 'train':
        sources = sources[: _TRAINING_SCORED // EPISODES_PER_BAG]
    labels = TopicLabels(stream.inputs.joints)
    share = evaluate(model, sources, stream, labels, given_boundaries=True).sentences
    return {'hits': share.hits, 'total': share.total}


def _refuse_other_settings(path: Path, stored: dict[str, object], cell: Cell) -> None:
    wanted = cell.settings()
    if changed := [key for key, value in stored.items() if wanted.get(key) != value]:
        raise CompgenError(
            f'{path.parent} was run with another {", ".join(changed)}. Use a new --out, or delete '
            'that folder.'
        )
