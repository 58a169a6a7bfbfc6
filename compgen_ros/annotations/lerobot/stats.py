"""The statistics that lerobot needs for each episode and for the whole, to merge or edit."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from compgen_ros.annotations.lerobot.frames import BOOKKEEPING
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import ImageObservation
from compgen_ros.sources.base import Selection
from compgen_ros.sources.lerobot.dataset import Dataset
from compgen_ros.sources.lerobot.features import is_depth
from compgen_ros.sources.lerobot.source import EpisodeSource
from compgen_ros.sources.lerobot.tables import numbers, reading

_QUANTILES = {'q01': 0.01, 'q10': 0.1, 'q50': 0.5, 'q90': 0.9, 'q99': 0.99}
_BASIC = ('min', 'max', 'mean', 'std', 'count')
_PICTURES = 3  # of an episode, if the original has no statistics of its camera
_PIXELS = 64  # across each of them

Stats = dict[str, np.ndarray]


class Statistics:
    """Those of numbers are computed anew. Those of pictures are copied, if they are there."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._stored = _stored_camera_stats(dataset)
        self._pooled: dict[str, Stats] = {}

    def add(self, source: EpisodeSource, table: pa.Table) -> dict[str, Any]:
        """An episode's cells in the table of episodes."""
        found = {key: self._of_camera(source, key) for key in source.cameras}
        for key in set(table.column_names) - set(source.cameras):
            with contextlib.suppress(ValueError, TypeError, AttributeError):  # It holds no numbers.
                found[key] = _of_column(table[key], self._dataset.features.get(key, {}))
        found = {key: stats for key, stats in sorted(found.items()) if stats}
        self._pooled |= {key: _pool(self._pooled.get(key), stats) for key, stats in found.items()}
        return {
            f'stats/{key}/{name}': v.tolist() for key in found for name, v in found[key].items()
        }

    def whole(self, complete: bool) -> dict[str, dict[str, Any]]:
        """For stats.json. A `complete` copy keeps the original's, which policies were scaled by."""
        old, path = {}, self._dataset.root / 'meta/stats.json'
        with contextlib.suppress(CompgenError), reading(path):
            stored = json.loads(path.read_bytes()) if complete else {}
            old = {key: _arrays(stored[key]) for key in set(stored) - set(BOOKKEEPING)}
        whole = {}
        for key, stats in self._pooled.items():
            same = {
                n: v
                for n, v in old.get(key, {}).items()
                if n in stats and v.shape == stats[n].shape
            }
            whole[key] = {name: values.tolist() for name, values in (stats | same).items()}
        return whole

    def _of_camera(self, source: EpisodeSource, key: str) -> Stats:
        if stored := self._stored.get((source.episode, key)):
            return stored
        if is_depth(key, self._dataset.features[key]):  # Its pictures do not give its unit.
            return {}
        alone, pixels = EpisodeSource(self._dataset, source.episode, Selection((key,))), []
        alone.warnings, times = source.warnings, source.times
        for time in np.unique(times[np.arange(_PICTURES) * len(times) // _PICTURES]):
            for image in alone.observations([ImageObservation], time, time):
                assert isinstance(image, ImageObservation)
                step = max(1, (rgb := image.decode()).shape[1] // _PIXELS)
                pixels.append(rgb[::step, ::step].reshape(-1, 3, 1, 1) / 255)
        if not pixels:
            raise CompgenError(f'{source.name} has no picture of {key} that can be decoded.')
        return _summary(np.concatenate(pixels)) | {'count': np.array([len(pixels)])}


def _of_column(column: pa.ChunkedArray, feature: Mapping[str, Any]) -> Stats:
    if feature.get('dtype') in ('string', 'language') or pa.types.is_string(column.type):
        return {}
    if not (values := numbers(column)).size:
        return {}
    fits = np.prod(shape := feature.get('shape') or [-1]) == values.shape[1]
    return _summary(values.reshape(len(values), *shape) if fits else values)


def _summary(values: np.ndarray) -> Stats:
    basic = values.min(0), values.max(0), values.mean(0), values.std(0), np.array([len(values)])
    quantiles = np.quantile(values, list(_QUANTILES.values()), 0)
    return dict(zip([*_BASIC, *_QUANTILES], [*basic, *quantiles], strict=True))


def _pool(one: Stats | None, other: Stats) -> Stats:
    """Of the frames of both. As in lerobot, a quantile is the further out of the two."""
    if one is None:
        return other
    both = {name: np.stack([one[name], other[name]]) for name in one if name in other}
    counts = both['count'].ravel()
    mean = np.average(both['mean'], 0, counts)
    variance = np.average(both['std'] ** 2 + (both['mean'] - mean) ** 2, 0, counts)
    pooled = {n: v.max(0) if n in ('max', 'q90', 'q99') else v.min(0) for n, v in both.items()}
    return pooled | {'mean': mean, 'std': np.sqrt(variance), 'count': both['count'].sum(0)}


def _arrays(stats: Mapping[str, Any]) -> Stats:
    known = [name for name in (*_BASIC, *_QUANTILES) if stats.get(name) is not None]
    return {name: np.array(stats[name], int if name == 'count' else float) for name in known}


def _stored_camera_stats(dataset: Dataset) -> dict[tuple[int, str], Stats]:
    """By episode and camera: those that are whole and have lerobot's shapes."""
    found = {}

    def take(episode: int, key: str, stored: Mapping[str, Any]) -> None:
        stats = _arrays(stored)
        if set(stats) >= set(_BASIC):
            found[episode, key] = {
                n: v.reshape((1,) if n == 'count' else (-1, 1, 1)) for n, v in stats.items()
            }

    path = dataset.root / 'meta/episodes_stats.jsonl'
    for file in dataset.episode_tables if dataset.shares_files else [path]:
        with contextlib.suppress(CompgenError), reading(file):  # They are then computed.
            for key in dataset.cameras:
                if file.suffix == '.jsonl':
                    for row in dataset.rows(file):
                        take(row['episode_index'], key, row['stats'][key])
                    continue
                names = {name: f'stats/{key}/{name}' for name in (*_BASIC, *_QUANTILES)}
                for row in (
                    pq.ParquetFile(file).read(['episode_index', *names.values()]).to_pylist()
                ):
                    take(row['episode_index'], key, {n: row.get(c) for n, c in names.items()})
    return found
