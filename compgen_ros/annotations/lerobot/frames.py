"""An episode's table of frames, with the columns that LeRobot v3.0 needs and with subtasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from compgen_ros.annotations.lerobot.store import PERSISTENT, SUBTASK, subtask_starts
from compgen_ros.core.action import Action
from compgen_ros.sources.lerobot.source import EpisodeSource

EVENTS = 'language_events'
_TEXT = [(name, pa.string()) for name in ('role', 'content', 'style')]
_REST = [('camera', pa.string()), ('tool_calls', pa.list_(pa.string()))]
_LANGUAGE = {
    PERSISTENT: pa.list_(pa.struct([*_TEXT, ('timestamp', pa.float32()), *_REST])),
    EVENTS: pa.list_(pa.struct([*_TEXT, *_REST])),
}


def has_measured_times(source: EpisodeSource) -> bool:
    """Whether its timestamps are other than the frame's number divided by the rate."""
    if 'timestamp' not in source.entry.columns():
        return False
    return not np.allclose(
        np.ravel(list(source.entry.column('timestamp'))), source.times, 1e-6, 5e-5
    )


def frame_table(
    source: EpisodeSource,
    labels: Sequence[Action],
    number: int,
    first: int,
    task_number: Callable[[int | None], int],
    measured: bool,
) -> pa.Table:
    """The frames of the copy's episode `number`, whose first has the index `first`.

    Every frame carries all of the episode's subtasks. Language of other styles is kept. lerobot
    finds a picture only at a multiple of the frame period, so `measured` times move to a column
    of their own.
    """
    table = pa.Table.from_batches(list(source.entry.batches())).replace_schema_metadata()
    count, names = len(table), table.column_names

    def old(name: str, default: Sequence[Any]) -> Sequence[Any]:
        return table[name].to_pylist() if name in names else default

    def scalars(name: str, default: Sequence[Any]) -> list[Any]:
        return [value[0] if isinstance(value, list) else value for value in old(name, default)]

    stamps = source.times.tolist()
    rows = [row for row in old(PERSISTENT, [None])[0] or () if row['style'] != SUBTASK]
    rows += [
        {'role': 'assistant', 'content': text, 'style': SUBTASK, 'timestamp': stamps[frame]}
        for frame, text in subtask_starts(source, labels)
    ]
    rows.sort(key=lambda row: row['timestamp'])
    columns = {
        'timestamp': pa.array(stamps, pa.float32()),
        'frame_index': pa.array(np.arange(count)),
        'episode_index': pa.array(np.full(count, number)),
        'index': pa.array(np.arange(first, first + count)),
        'task_index': pa.array(map(task_number, scalars('task_index', [None] * count)), pa.int64()),
        PERSISTENT: pa.array([rows], _LANGUAGE[PERSISTENT]).take(np.zeros(count, int)),
        EVENTS: pa.array(old(EVENTS, [[]] * count), _LANGUAGE[EVENTS]),
    }
    if measured:
        columns['original_timestamp'] = pa.array(scalars('timestamp', stamps), pa.float64())
    return pa.table({name: table[name] for name in names if name != 'subtask_index'} | columns)


def declare(table: pa.Table, declared: dict[str, Any]) -> dict[str, Any]:
    """The entry under `features` for each column. lerobot refuses a column that has none."""
    features = {}
    for field in table.schema:
        kind, shape = field.type, [1]
        if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
            kind, shape = kind.value_type, [len(table[field.name][0].as_py() or ())]
        dtype = {'float': 'float32', 'double': 'float64'}.get(str(kind), str(kind))
        features[field.name] = {'dtype': dtype, 'shape': shape, 'names': None}
        if field.name in _LANGUAGE:
            features[field.name] |= {'dtype': 'language', 'shape': [1]}
        elif field.name not in ('timestamp', 'frame_index', 'episode_index', 'index', 'task_index'):
            features[field.name] = declared.get(field.name, features[field.name])
    return features
