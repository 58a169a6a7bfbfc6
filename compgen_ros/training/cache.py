"""Arrays made of each action's frames, kept on disk, so that memory does not grow with the data."""

from __future__ import annotations

import hashlib
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from compgen_ros.core.action import Action
from compgen_ros.core.frames import Frame
from compgen_ros.core.parallel import in_parallel
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.segmenters.coverage import Coverage
from compgen_ros.segmenters.replay import replay
from compgen_ros.segmenters.stream import Event
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.training.examples import AnnotatedSource

Extract = Callable[[Iterable[Frame]], Mapping[str, np.ndarray]]
"""Takes all the usable frames of an action. They come one by one, since they may be many."""
_VERSION = 4
_FAULT_FILE = 'fault.txt'


@dataclass(frozen=True)
class Clip:
    """One labelled action in the cache."""

    label: Action
    folder: Path
    """The clips of one recording lie side by side."""

    def path(self, name: str) -> Path:
        """The file of one of its arrays."""
        return self.folder / f'{name}.npy'

    def load(self, name: str, rows: np.ndarray | None = None) -> np.ndarray:
        """One of its arrays, or some rows of it."""
        path = self.path(name)
        return np.load(path) if rows is None else np.array(np.load(path, mmap_mode='r')[rows])


class _UnseenError(Exception):
    """The cameras did not show an action well enough."""


@dataclass(frozen=True)
class ClipCache:
    """What `extract` makes of spans of recordings. Several processes may share the folder."""

    folder: Path
    stream: StreamSettings
    key: object
    """Its repr changes whenever `extract` does."""
    extract: Extract

    def get(self, source: Source, label: Action) -> Clip | None:
        """An action's clip, unless it has not been added or could not be seen."""
        place = self._place(source) / _name(label)
        return Clip(label, place) if place.exists() and not _fault(place) else None

    def fault(self, source: Source, span: Span) -> str:
        """Why a span that was added has no clip."""
        return _fault(self._place(source) / _name(span))

    def add(self, source: Source, spans: Iterable[Span]) -> Iterator[Span]:
        """Yield each of some spans, which do not overlap, when it is in the cache."""
        place, missing = self._place(source), []
        for span in sorted(spans, key=lambda span: span.start):
            if (place / _name(span)).exists():
                yield span
            else:
                missing.append(span)
        events = replay(source, self.stream, missing)
        for span in missing:
            self._write(place / _name(span), self._usable(events, span))
            yield span

    def clips(self, sources: Sequence[AnnotatedSource], name: str, jobs: int = 1) -> list[Clip]:
        """Add all the labels. Those that the cameras did not show are left out, with a warning."""
        labels = {each.source: each.annotations for each in sources}
        bar = tqdm(desc=name, total=sum(map(len, labels.values())), unit='action')
        advance = bar.update if min(jobs, len(labels)) < 2 else None

        def add(source: Source) -> None:
            for _ in self.add(source, labels[source]):
                if advance:
                    advance()

        def collect(source: Source) -> list[Clip]:
            results[source]()
            bar.update(0 if advance else len(labels[source]))
            clips = [clip for label in labels[source] if (clip := self.get(source, label))]
            if lost := len(labels[source]) - len(clips):
                fault = next(filter(None, (self.fault(source, label) for label in labels[source])))
                source.warnings.add(
                    f'{source.name}: leaving out {lost} labelled actions. {fault} Check also that '
                    'their times are those of this recording.'
                )
            return clips

        with bar, in_parallel(add, list(labels), jobs) as pending:
            results = dict(zip(labels, pending, strict=True))
            return [clip for clips in each_usable(list(labels), collect) for clip in clips]

    def _place(self, source: Source) -> Path:
        """How the actions were found makes no difference, but what counts as motion does."""
        stream = self.stream
        seen = stream.inputs, stream.mounting, stream.detection.joint_threshold
        identity = repr((_VERSION, source.fingerprint(), seen, self.key))
        return self.folder / hashlib.sha256(identity.encode()).hexdigest()[:24]

    def _usable(self, events: Iterator[Event], span: Span) -> Iterator[Frame]:
        coverage = Coverage(self.stream)
        while isinstance(frame := next(events, None), Frame):
            coverage.add(frame)
            if frame.usable:
                yield frame
        if fault := coverage.fault(span):
            raise _UnseenError(fault)

    def _write(self, place: Path, frames: Iterator[Frame]) -> None:
        partial = place.with_name(f'{secrets.token_hex(8)}.partial')
        partial.mkdir(parents=True)
        try:
            try:
                for name, array in self.extract(frames).items():
                    np.save(partial / f'{name}.npy', array)
            except _UnseenError as error:
                (partial / _FAULT_FILE).write_text(str(error), encoding='utf-8')
            partial.rename(place)
        except OSError:
            if not place.exists():  # or else another process was quicker
                raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _name(span: Span) -> str:
    return f'{span.start:.3f}-{span.end:.3f}'


def _fault(place: Path) -> str:
    path = place / _FAULT_FILE
    return path.read_text(encoding='utf-8') if path.exists() else ''
