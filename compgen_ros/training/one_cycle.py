"""How the small networks beside the image network are optimised."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def one_cycle(module: nn.Module, steps: int, rate: float, decay: float) -> Callable[[Tensor], None]:
    """A function that takes each step's loss: AdamW, whose rate rises to `rate` and falls again."""
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)

    def descend(loss: Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimiser.step()
        schedule.step()

    return descend
