"""The features of spans of recordings, each encoded once and kept on disk."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from compgen_ros.core.files import replace_file
from compgen_ros.core.frames import Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.families.fewshot import storage
from compgen_ros.families.fewshot.encoder import ENCODER_FILE, Collector, Encoder
from compgen_ros.families.fewshot.features import ActionFeatures
from compgen_ros.families.fewshot.settings import FewshotSettings
from compgen_ros.segmenters.coverage import Coverage
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.base import Source

_VERSION = 1


def default_folder() -> Path:
    """The user's cache of features."""
    return Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache', 'compgen_ros/features')


class FeatureCache:
    """One encoder's features. Several processes may share the folder."""

    def __init__(
        self,
        folder: Path,
        encoder: bytes,
        settings: FewshotSettings,
        stream: StreamSettings,
        threads: int,
    ) -> None:
        self.folder = folder / hashlib.sha256(encoder).hexdigest()[:16]
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / ENCODER_FILE).exists():
            replace_file(self.folder / ENCODER_FILE, encoder)
        self._settings, self._stream, self._threads = settings, stream, threads

    def path(self, source: Source, span: Span) -> Path:
        """Where a span's features are, or would be. How actions are found makes no difference."""
        stream = self._stream
        sizes = stream.inputs.size, [camera.size for camera in stream.inputs.cameras[1:]]
        seen = (
            stream.inputs.joints,
            sizes,
            stream.inputs.rate,
            stream.mounting.flip,
            stream.mounting.rotate,
            self._settings,
        )
        key = _VERSION, source.fingerprint(), f'{span.start:.3f} {span.end:.3f}', seen
        return self.folder / f'{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npz'

    def get(self, source: Source, span: Span) -> ActionFeatures | None:
        """A span's features, unless it is not encoded yet or could not be."""
        path = self.path(source, span)
        return storage.load(path, ActionFeatures) if path.exists() else None

    def encode(self, source: Source, spans: Sequence[Span]) -> Iterator[Span]:
        """Yield each span when it is done. One that the cameras did not show gets a warning."""
        missing = []
        for span in sorted(spans, key=lambda span: span.start):
            if self.path(source, span).exists():
                yield span
            else:
                missing.append(span)
        events = replay(source, self._stream, missing)
        for span in missing:
            collector = Collector(self._encoder, self._settings, self._stream)
            coverage = Coverage(self._stream)
            while isinstance(frame := next(events, None), Frame):
                coverage.add(frame)
                if frame.usable:
                    collector.add(frame)
            if fault := coverage.fault(span):
                source.warnings.add(
                    f'{source.name}: leaving out the action at {span.start:.2f} s. {fault}'
                )
            else:
                storage.save(self.path(source, span), collector.features())
            yield span

    def copy_encoder(self, folder: Path) -> None:
        """Give a model folder its own encoder."""
        shutil.copyfile(self.folder / ENCODER_FILE, folder / ENCODER_FILE)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.folder, self._threads)
