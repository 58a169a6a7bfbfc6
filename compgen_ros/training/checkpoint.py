"""Files that are whole or absent, whenever the process is killed."""

import io
import os
from pathlib import Path
from typing import Any

import torch


def replace_file(path: Path, data: bytes) -> None:
    partial = path.with_suffix('.partial')
    with partial.open('wb') as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    replace_file(path, buffer.getvalue())


def load_checkpoint(path: Path) -> dict[str, Any] | None:
    return torch.load(path, map_location='cpu', weights_only=True) if path.exists() else None
