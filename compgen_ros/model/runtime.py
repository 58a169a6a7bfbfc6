"""Executes a model folder's graphs on arrays: with ONNX Runtime, or with torch."""

from __future__ import annotations

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from compgen_ros.core.defaults import RUNTIMES
from compgen_ros.core.errors import CompgenError, needs_extra

if TYPE_CHECKING:
    from compgen_ros.model.network import SlotNetwork

_log = logging.getLogger(__name__)


class OnnxRuntime:
    """Runs the files GRAPH.onnx on the CPU."""

    def __init__(self, folder: Path, graphs: Sequence[str], threads: int) -> None:
        with needs_extra('sim'):
            import onnxruntime
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # errors are raised, and need not be logged as well
        options.add_session_config_entry('session.intra_op.allow_spinning', '0')
        self._sessions = {}
        with _without_links(folder) as plain:
            for graph in graphs:
                path = str(plain / f'{graph}.onnx')
                try:
                    session = onnxruntime.InferenceSession(path, options, ['CPUExecutionProvider'])
                except Exception as error:  # its exception types have no common base
                    raise CompgenError(f'Cannot load {folder / graph}.onnx: {error}') from error
                self._sessions[graph] = session, [node.name for node in session.get_inputs()]

    def run(self, graph: str, *inputs: np.ndarray) -> np.ndarray:
        """A graph's first output."""
        session, names = self._sessions[graph]
        return session.run(None, dict(zip(names, inputs, strict=False)))[0]


@contextlib.contextmanager
def _without_links(folder: Path) -> Iterator[Path]:
    """ONNX Runtime refuses weights whose real path lies outside their graph's folder."""
    files = [path for path in folder.iterdir() if path.is_file()]
    if not any(path.is_symlink() for path in files):
        yield folder.resolve()
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy:
        for path in files:
            shutil.copyfile(path, Path(copy, path.name))
        yield Path(copy).resolve()


class TorchRuntime:
    """Runs the network's own methods, on the CPU or a GPU."""

    def __init__(self, load: Callable[[], SlotNetwork], threads: int, device: str) -> None:
        with needs_extra('train'):
            import torch

            if device == 'cuda' and not torch.cuda.is_available():
                raise CompgenError(
                    'The runtime is cuda, but torch finds no GPU. Use onnx or torch.'
                )
            torch.set_num_threads(threads)
            self._network, self._device = load().to(device), device
        if device == 'cuda':
            _log.info('Captioning on %s.', torch.cuda.get_device_name())

    def run(self, graph: str, *inputs: np.ndarray) -> np.ndarray:
        """A graph's first output."""
        import torch

        with torch.inference_mode():
            tensors = [torch.tensor(array, device=self._device) for array in inputs]
            return self._network.run(graph, *tensors).cpu().numpy()


def open_runtime(
    name: str, folder: Path, graphs: Sequence[str], threads: int, load: Callable[[], SlotNetwork]
) -> OnnxRuntime | TorchRuntime:
    """One of RUNTIMES. Only those that use torch call `load`."""
    if name not in RUNTIMES:
        raise CompgenError(f'Unknown runtime "{name}": choose from {", ".join(RUNTIMES)}.')
    if name == 'onnx':
        return OnnxRuntime(folder, graphs, threads)
    return TorchRuntime(load, threads, 'cuda' if name == 'cuda' else 'cpu')
