"""Which actions a model was taught, so that a score can leave them out. It needs no path."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from compgen_ros.core.errors import BadImageError
from compgen_ros.core.observations import ImageObservation
from compgen_ros.core.spans import Span
from compgen_ros.model.folder import read_record
from compgen_ros.sources.base import Source


def taught_actions(labels: Iterable[tuple[Source, Span]], base: Path | None) -> list[str]:
    """What training.json has under `taught`: "CHECKSUM START END", also of the `base` model's."""
    inherited = read_record(base).get('taught', []) if base else []
    own = (f'{_checksum(source)} {span.start:.2f} {span.end:.2f}' for source, span in labels)
    return sorted({*inherited, *own})


def was_taught(folder: Path) -> Callable[[Source, Span], bool]:
    """A test of whether a span overlaps a taught action by over half of the shorter."""
    spans: dict[str, list[tuple[float, float]]] = {}
    for checksum, start, end in map(str.split, read_record(folder).get('taught', [])):
        spans.setdefault(checksum, []).append((float(start), float(end)))

    def test(source: Source, span: Span) -> bool:
        return bool(spans) and any(
            min(end, span.end) - max(start, span.start)
            > min(end - start, span.end - span.start) / 2
            for start, end in spans.get(_checksum(source), ())
        )

    return test


@functools.lru_cache(4096)
def _checksum(source: Source) -> str:
    """Of a recording's first picture, which stays the same when it is moved or renamed."""
    checksum = hashlib.sha256(repr((source.episode, source.duration)).encode())
    with contextlib.closing(source.observations([ImageObservation])) as images:
        for image in images:
            if isinstance(image, ImageObservation) and not image.camera:
                with contextlib.suppress(BadImageError):
                    checksum.update(repr(image.stamp).encode() + image.decode().tobytes())
                    break
    return checksum.hexdigest()[:12]
