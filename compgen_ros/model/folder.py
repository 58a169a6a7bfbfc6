"""Writes a model folder, for every family. People share these, so they hold no path."""

from __future__ import annotations

import contextlib
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from compgen_ros.core.files import replace_file
from compgen_ros.formats.model_folder import (
    CARD_FILE,
    CONFIG_FILE,
    CONTENTS,
    TRAINING_FILE,
    VOCABULARY_FILE,
)
from compgen_ros.language.vocabulary_file import save_forms
from compgen_ros.model.config import ModelConfig


@contextlib.contextmanager
def writing(
    folder: Path, config: ModelConfig, summary: str = '', record: Mapping[str, object] | None = None
) -> Iterator[Path]:
    """Give a place for a family's own files, add the common ones, and then move all into `folder`.

    Until they are complete, an earlier model there stays as it is. While they are moved, the
    folder lacks model.yaml and so is no model, never a mixture of two. Other files are left alone.
    """
    shutil.rmtree(staging := folder / '.saving', ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        config.save(staging)
        save_forms(staging / VOCABULARY_FILE, config.vocabulary)
        if record:
            text = json.dumps(record, indent=1) + '\n'
            replace_file(staging / TRAINING_FILE, text.encode())
        replace_file(staging / CARD_FILE, _card(staging, config, summary).encode())
    except BaseException:
        shutil.rmtree(staging)
        raise
    if (folder / CONFIG_FILE).exists():
        remove(folder)
    for file in sorted(staging.iterdir(), key=lambda file: file.name == CONFIG_FILE):
        file.replace(folder / file.name)
    staging.rmdir()


def remove(folder: Path) -> None:
    """Delete a model's own files, and no others."""
    for name in CONFIG_FILE, *CONTENTS, CARD_FILE:
        (folder / name).unlink(missing_ok=True)


def read_record(folder: Path) -> dict[str, Any]:
    """What training.json holds. An imported checkpoint has none, which gives an empty one."""
    with contextlib.suppress(OSError, TypeError, ValueError):
        return dict(json.loads((folder / TRAINING_FILE).read_bytes()))
    return {}


def count_sentences(sentences: Iterable[str]) -> dict[str, int]:
    """What a record has under `sentences`."""
    return dict(sorted(Counter(sentences).items()))


def _card(folder: Path, config: ModelConfig, summary: str) -> str:
    files: dict[str, list[str]] = {}
    for name, contents in CONTENTS.items():
        if (folder / name).exists():
            files.setdefault(contents, []).append(f'`{name}`')
    rows = ''.join(f'| {", ".join(names)} | {contents} |\n' for contents, names in files.items())
    return (
        f'# A `{config.architecture}` model for compgen_ros\n\n{summary}\n\n'
        'It holds no path, and no picture in which a room or a person can be made out.\n\n'
        f'| File | What it holds |\n|---|---|\n{rows}'
    )
