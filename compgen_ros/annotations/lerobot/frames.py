"""An episode's table of frames, with the columns that LeRobot v3.0 needs and with subtasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from compgen_ros.annotations.lerobot.store import PERSISTENT, SUBTASK, persistent_rows
from compgen_ros.annotations.lerobot.subtasks import lay_out
from compgen_ros.core.action import NOTHING, Action
from compgen_ros.sources.lerobot.source import EpisodeSource
from compgen_ros.sources.lerobot.tables import numbers

BOOKKEEPING = ('timestamp', 'frame_index', 'episode_index', 'index', 'task_index')
_EVENTS = 'language_events'
_PLAN, _MEMORY = 'plan', 'memory'
_TEXT = [(name, pa.string()) for name in ('role', 'content', 'style')]
_REST = [('camera', pa.string()), ('tool_calls', pa.list_(pa.string()))]
_LANGUAGE = {
    PERSISTENT: pa.list_(pa.struct([*_TEXT, ('timestamp', pa.float32()), *_REST])),
    _EVENTS: pa.list_(pa.struct([*_TEXT, *_REST])),
}
REWRITTEN = (*BOOKKEEPING, *_LANGUAGE)
"""The columns that are written anew."""


def same_times(some: np.ndarray, others: np.ndarray) -> bool:
    """Whether lerobot, which allows 0.1 ms, would find the same pictures at both."""
    return np.allclose(some, others, 1e-7, 5e-5)


def stored_times(source: EpisodeSource) -> np.ndarray:
    """Its timestamps as they are in the original."""
    frames = source.frames
    return (
        numbers(frames.column('timestamp'))[:, 0] if 'timestamp' in frames.columns else source.times
    )


def frame_table(source: EpisodeSource, labels: Sequence[Action], new: dict[str, Any]) -> pa.Table:
    """The episode's columns, with the `new` ones and the subtasks in place of the old."""
    frames = source.frames
    columns = {name: frames.column(name) for name in frames.columns if name != 'subtask_index'}
    events = columns[_EVENTS].to_pylist() if _EVENTS in columns else [[]] * len(frames)
    language = {
        PERSISTENT: _persistent(source, labels, new['timestamp']),
        _EVENTS: pa.array(events, _LANGUAGE[_EVENTS]),
    }
    return pa.table(columns | new | language)


def declare(table: pa.Table, declared: dict[str, Any]) -> dict[str, Any]:
    """The entry under `features` for each column. lerobot refuses a column that has none."""
    features = {}
    for field in table.schema:
        kind, shape = field.type, [1]
        if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
            kind, shape = kind.value_type, [len(table[field.name][0].as_py() or ())]
        dtype = {'float': 'float32', 'double': 'float64'}.get(str(kind), str(kind))
        found = {'dtype': dtype, 'shape': shape, 'names': None}
        if field.name in _LANGUAGE:
            found |= {'dtype': 'language', 'shape': [1]}
        own = declared.get(field.name, {})
        features[field.name] = own | found if field.name in REWRITTEN else found | own
    return features


def _persistent(source: EpisodeSource, labels: Sequence[Action], stamps: np.ndarray) -> pa.Array:
    """Each frame has all the episode's rows, unless it demonstrates no subtask.

    A subtask cannot end, so such a frame has none, and lerobot's recipes pass over it.
    """
    starts, shown = lay_out(source, labels)
    rows = persistent_rows(source)[0]
    before = {frame: row['content'] for frame, row in rows if row['style'] == SUBTASK}
    if starts != before:
        rows = _rewritten(source, rows, before, starts)
    every = [row | {'timestamp': stamps[at]} for at, row in sorted(rows, key=lambda row: row[0])]
    withheld = [row for row in every if not starts or row['style'] not in (SUBTASK, _PLAN, _MEMORY)]
    return pa.array([withheld, every], _LANGUAGE[PERSISTENT]).take(shown.astype(int))


def _rewritten(
    source: EpisodeSource,
    rows: list[tuple[int, dict[str, Any]]],
    before: dict[int, str],
    starts: dict[int, str],
) -> list[tuple[int, dict[str, Any]]]:
    """A plan lists the subtasks still to come, and a memory sums up those that are past."""
    texts = list(starts.values())
    gone = [frame for frame, text in before.items() if text not in (*texts, NOTHING)]
    stale = [at for at, row in rows if row['style'] == _MEMORY and gone and at > gone[0]]
    if stale:
        source.warnings.add(
            f'{source.name}: leaving out {len(stale)} memories of changed subtasks.'
        )
    same_steps = list(before.values()) == texts
    new = [(frame, SUBTASK, text) for frame, text in starts.items()]
    if not same_steps and any(row['style'] == _PLAN for _, row in rows):
        for place, frame in enumerate(starts):
            steps = (f'{number}. {text.strip()}' for number, text in enumerate(texts[place:], 1))
            new.append((frame, _PLAN, '\n'.join(steps)))
    moved = dict(zip(before, starts, strict=True)) if same_steps else {}
    kept = [
        (moved.get(at, at), row)
        for at, row in rows
        if row['style'] != SUBTASK
        and (row['style'] != _PLAN or same_steps)
        and not (row['style'] == _MEMORY and at in stale)
    ]
    return [
        (at, {'role': 'assistant', 'content': t, 'style': style}) for at, style, t in new
    ] + kept
