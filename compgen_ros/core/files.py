"""Files that are whole or absent, whenever the process is killed."""

import errno
import os
import secrets
import shutil
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    """Write a file under another name, and then move it into place, with its old permissions."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    partial = path.with_name(f'.{path.name[:100]}.{secrets.token_hex(4)}.partial')
    try:
        with partial.open('xb') as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
