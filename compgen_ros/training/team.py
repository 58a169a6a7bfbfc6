"""The processes that train together: one, or several under torchrun."""

from __future__ import annotations

import contextlib
import datetime
import os
from collections.abc import Iterator

import torch
from torch import distributed, nn


class Team:
    def __init__(self) -> None:
        self.rank = int(os.environ.get('RANK', 0))
        self.size = int(os.environ.get('WORLD_SIZE', 1))
        self.device = torch.device('cpu')
        if torch.cuda.is_available():
            self.device = torch.device('cuda', int(os.environ.get('LOCAL_RANK', 0)))
            torch.cuda.set_device(self.device)
        if self.size > 1:
            backend = 'nccl' if self.device.type == 'cuda' else 'gloo'
            # The others wait while the leader fills the cache.
            distributed.init_process_group(backend, timeout=datetime.timedelta(hours=12))

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @contextlib.contextmanager
    def leader_first(self) -> Iterator[None]:
        if self.size > 1 and not self.leads:
            distributed.barrier()
        yield
        if self.size > 1 and self.leads:
            distributed.barrier()

    def share(self, network: nn.Module) -> nn.Module:
        """The network, with its gradients averaged over the team."""
        if self.size == 1:
            return network
        return nn.parallel.DistributedDataParallel(network, broadcast_buffers=False)

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
