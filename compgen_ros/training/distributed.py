"""The processes that train together: one, or several under torchrun. One needs no torch."""

from __future__ import annotations

import contextlib
import datetime
import functools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


class ProcessGroup:
    """This process's rank and device. The leader, rank 0, writes all files."""

    def __init__(self) -> None:
        self.rank = int(os.environ.get('RANK', 0))
        self.size = int(os.environ.get('WORLD_SIZE', 1))
        self.is_leader = self.rank == 0
        if self.size > 1:
            from torch import distributed

            backend = 'nccl' if self.device.type == 'cuda' else 'gloo'
            # The others wait while the leader fills the cache.
            distributed.init_process_group(backend, timeout=datetime.timedelta(hours=12))
            self._peers = distributed

    @functools.cached_property
    def device(self) -> torch.device:
        """This process's GPU, if there is one."""
        import torch

        if not torch.cuda.is_available():
            return torch.device('cpu')
        torch.cuda.set_device(device := torch.device('cuda', int(os.environ.get('LOCAL_RANK', 0))))
        return device

    def __str__(self) -> str:
        import torch

        device = f'the CPU, with {torch.get_num_threads()} thread(s)'
        if self.device.type == 'cuda':
            device = f'{self.device} ({torch.cuda.get_device_name(self.device)})'
        return device + (f', as process {self.rank + 1} of {self.size}' if self.size > 1 else '')

    @contextlib.contextmanager
    def leader_first(self) -> Iterator[None]:
        """The others enter only when the leader has left, and so find its files."""
        if self.size > 1 and not self.is_leader:
            self._peers.barrier()
        yield
        if self.size > 1 and self.is_leader:
            self._peers.barrier()

    def parallel(self, network: torch.nn.Module) -> torch.nn.Module:
        """The network with the leader's weights, and gradients averaged over the processes.

        That covers the parameters that learn now, so call it again after freezing some.
        """
        from torch.nn.parallel import DistributedDataParallel

        return DistributedDataParallel(network) if self.size > 1 else network

    def all_finite(self, loss: torch.Tensor) -> bool:
        """Whether every process's loss is a number, so that they all stop together if not."""
        total = loss.detach().clone()
        if self.size > 1:
            self._peers.all_reduce(total)
        return bool(total.isfinite())

    def close(self) -> None:
        """Leave the group."""
        if self.size > 1:
            self._peers.destroy_process_group()
