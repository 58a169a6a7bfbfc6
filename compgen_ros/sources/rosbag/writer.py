"""Writes rosbag2 folders in MCAP that stay readable however the writing ends."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import CompressionType, Writer

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.messages import typestore

METADATA_VERSION = 8  # the last whose QoS is a string, which Humble needs
_RESERVE = 32 << 20


class DiskFullError(CompgenError):
    """No more messages fit. The bag can still be closed."""


class _ReservingFile(io.FileIO):
    """A file that holds some disk space back, and spends it on finishing when the disk fills."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, 'xb')
        self.full = False
        self._reserve = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        if hasattr(os, 'posix_fallocate'):
            try:
                os.posix_fallocate(self._reserve.fileno(), 0, _RESERVE)
            except OSError as error:
                self._spend_reserve(error)

    def _spend_reserve(self, error: OSError) -> None:
        if self.full or error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise error
        self.full = True
        self._reserve.close()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self.fileno(), rest) :]
            except OSError as error:
                self._spend_reserve(error)
        return len(data)

    def close(self) -> None:
        if reserve := getattr(self, '_reserve', None):  # There is none if the file did not open.
            reserve.close()
        super().close()


class BagWriter(contextlib.AbstractContextManager['BagWriter']):
    """Leaving the `with` block finishes the bag, also on an exception."""

    def __init__(self, path: Path, name: str = '') -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        self._name = f'{name or path.name}_0.mcap'
        try:
            if path.exists() and (not path.is_dir() or any(path.iterdir())):
                raise CompgenError(f'{path} exists, and a bag is never overwritten. Name another.')
            path.mkdir(parents=True, exist_ok=True)
            self._file = _ReservingFile(path / self._name)
        except OSError as error:
            raise CompgenError(f'Cannot write a bag at {path}: {error.strerror}.') from error
        self._writer = Writer(self._file, compression=CompressionType.ZSTD)
        self._writer.start(profile='ros2')
        self._channels: dict[str, tuple[int, str]] = {}
        self._span: tuple[int, int] | None = None

    def write(self, topic: str, kind: str, seconds: float, data: bytes) -> None:
        """Add a CDR message of type `kind`, logged at `seconds`."""
        if self._file.full:
            raise DiskFullError(f'The disk is full. {self.path} holds all that came before.')
        if topic not in self._channels:
            definition = typestore().generate_msgdef(kind, ros_version=2)[0]
            schema = self._writer.register_schema(kind, 'ros2msg', definition.encode())
            qos = {'offered_qos_profiles': ''}
            self._channels[topic] = self._writer.register_channel(topic, 'cdr', schema, qos), kind
        time = round(seconds * 1e9)
        self._writer.add_message(self._channels[topic][0], time, data, time)
        first, last = self._span or (time, time)
        self._span = min(first, time), max(last, time)
        self.counts[topic] += 1

    def flush(self) -> None:
        """Hand everything so far to the operating system, where it survives this process."""
        self._writer.flush()

    def close(self) -> None:
        if self._file.closed:
            return
        try:
            self._writer.finish()
            self._writer.flush()
        finally:
            self._file.close()
        metadata = {'rosbag2_bagfile_information': self._metadata()}
        (self.path / 'metadata.yaml').write_text(yaml.safe_dump(metadata, sort_keys=False))

    def __exit__(self, *_: object) -> None:
        self.close()

    def _metadata(self) -> dict[str, Any]:
        first, last = self._span or (0, 0)

        def extent() -> dict[str, Any]:
            return {
                'starting_time': {'nanoseconds_since_epoch': first},
                'duration': {'nanoseconds': last - first},
                'message_count': self.counts.total(),
            }

        topics = [
            {
                'topic_metadata': {
                    'name': topic,
                    'type': kind,
                    'serialization_format': 'cdr',
                    'offered_qos_profiles': '',
                    'type_description_hash': typestore().hash_rihs01(kind),
                },
                'message_count': self.counts[topic],
            }
            for topic, (_, kind) in self._channels.items()
        ]
        return {
            'version': METADATA_VERSION,
            'storage_identifier': 'mcap',
            **extent(),
            'topics_with_message_count': topics,
            'compression_format': '',
            'compression_mode': '',
            'relative_file_paths': [self._name],
            'files': [{'path': self._name, **extent()}],
            'custom_data': None,
            'ros_distro': os.environ.get('ROS_DISTRO', ''),
        }
