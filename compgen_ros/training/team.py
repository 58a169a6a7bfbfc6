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

    def copy_leader(self, network: nn.Module) -> None:
        if self.size > 1:
            for tensor in network.state_dict().values():
                shared = tensor.contiguous()
                distributed.broadcast(shared, 0)
                tensor.copy_(shared)

    def average_gradients(self, network: nn.Module) -> None:
        """In place of DistributedDataParallel, which does not let layers freeze on the way."""
        if self.size > 1:
            gradients = [p.grad for p in network.parameters() if p.grad is not None]
            flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.size
            distributed.all_reduce(flat)
            means = flat.split([gradient.numel() for gradient in gradients])
            for gradient, mean in zip(gradients, means, strict=True):
                gradient.copy_(mean.view(gradient.shape))

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
