"""Errors that users can mend. Commands and nodes print them as one message, with no traceback."""

import importlib
import sys
from types import ModuleType


class CompgenError(Exception):
    """An expected failure, whose message names the cause and the remedy."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra that provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CompgenError(
            f'{sys.executable} cannot import {module} ({error}). In the compgen_ros folder, run: '
            f"{sys.executable} -m pip install '.[{extra}]'"
        ) from error
