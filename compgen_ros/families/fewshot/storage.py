"""Reads and writes head.npz and examples.npz, which `formats.fewshot` defines.

Each index is checked against that on the way in and out, so no class changes a file unnoticed.
"""

from __future__ import annotations

import dataclasses
import functools
import io
import json
import types
import typing
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.families.fewshot.features import Example
from compgen_ros.families.fewshot.model import FewshotModel
from compgen_ros.families.fewshot.retired import with_retired_cues
from compgen_ros.formats import fewshot as layout
from compgen_ros.formats import migrations
from compgen_ros.formats.schema import validate

Stored = TypeVar('Stored')
_hints = functools.cache(typing.get_type_hints)


def save(folder: Path, model: FewshotModel, examples: Sequence[Example]) -> None:
    """Write both files."""
    _write(folder / layout.HEAD_FILE, model, layout.Model)
    _write(folder / layout.EXAMPLES_FILE, examples, list[layout.Example])


def load_model(folder: Path) -> FewshotModel:
    """What captioning needs."""
    model = _read(folder / layout.HEAD_FILE, FewshotModel, layout.Model, migrations.fewshot_head)
    return with_retired_cues(model)


def load_examples(folder: Path) -> list[Example]:
    """What teaching more needs."""
    path, schema = folder / layout.EXAMPLES_FILE, list[layout.Example]
    return _read(path, list[Example], schema, migrations.fewshot_examples)


def _write(path: Path, value: Any, schema: type) -> None:
    arrays: dict[str, Any] = {}

    def plain(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            arrays[name := f'array{len(arrays)}'] = part
            return name
        return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}

    index = json.dumps({'format': layout.VERSION, 'value': value}, default=plain)
    validate(schema, json.loads(index)['value'], f'Cannot write {path.name}')
    np.savez(data := io.BytesIO(), index=np.frombuffer(index.encode(), np.uint8), **arrays)
    replace_file(path, data.getvalue())


def _read(path: Path, kind: type[Stored], schema: type, migrate: Callable[..., None]) -> Stored:
    damage = OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, CompgenError
    try:
        with path.open('rb') as file, np.load(file) as archive:
            arrays = dict(archive)
        index = json.loads(arrays['index'].tobytes())
        migrate(index, arrays)
        validate(schema, index['value'])
        return _build(index['value'], kind, arrays)
    except damage as error:
        raise CompgenError(f'Cannot read {path}: {error}') from error


def _build(data: Any, kind: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is np.ndarray:
        return arrays[data]
    if origin is types.UnionType:
        return None if data is None else _build(data, arguments[0], arrays)
    if origin in (tuple, list):
        return origin(_build(each, arguments[0], arrays) for each in data)
    if origin is dict:
        return {key: _build(each, arguments[1], arrays) for key, each in data.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{key: _build(each, _hints(kind)[key], arrays) for key, each in data.items()})
    return data
