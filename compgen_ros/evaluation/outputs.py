"""Reports and pictures, which may replace earlier ones, but never a file that a person made.

Each ends in a checksum of itself, which browsers and image readers pass over.
"""

import hashlib
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file


def _mark(data: bytes) -> bytes:
    return f'\n<!-- compgen_ros {hashlib.sha256(data).hexdigest()} -->\n'.encode()


def check_replaceable(path: Path) -> None:
    """Raise unless the file is absent, or is just as `write_output` left it."""
    if path.exists():
        data, size = path.read_bytes() if path.is_file() else b'', len(_mark(b''))
        if data[-size:] != _mark(data[:-size]):
            raise CompgenError(
                f'{path} exists, and compgen_ros did not make it as it is, so it is never '
                'overwritten. Name another.'
            )
    elif file := next((above for above in path.parents if above.is_file()), None):
        raise CompgenError(f'{file} is a file, so {path.name} cannot be written in it.')


def write_output(path: Path, data: bytes) -> None:
    """Write an HTML, PNG or JPEG file, and its folder if need be."""
    check_replaceable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, data + _mark(data))


def refuse_to_overwrite(path: Path | None) -> None:
    """For every other output: raise if it exists, before any work is done."""
    if path and path.exists():
        raise CompgenError(f'{path} exists, and is never overwritten. Name another.')
