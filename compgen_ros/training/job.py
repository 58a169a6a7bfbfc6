"""What to train, on which bags, and for how long."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from compgen_ros.bags.recording import Topics

PRESETS = ('quick', 'best')


@dataclass(frozen=True)
class Job:
    bags: tuple[Path, ...]
    out: Path
    architecture: str | None = None
    """By default that of `start_from`, or else focus."""
    preset: str = 'quick'
    topics: Topics = field(default_factory=Topics)
    joints: tuple[str, ...] | None = None
    """By default all in the bags; empty for none."""
    vocabulary: Path | None = None
    labels: Path | None = None
    validation: tuple[Path, ...] = ()
    """By default a tenth of the actions is split off."""
    start_from: Path | None = None
    pretrained: bool = True
    width: int | None = None
    settle: float | None = None
    flip: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    mirror: bool = True
    seed: int = 0

    def batch_size_for(self, architecture: str) -> int:
        return self.batch_size or (16 if architecture == 'paper' else 32)

    def epochs_for(self, architecture: str, steps_per_epoch: int) -> int:
        if self.epochs:
            return self.epochs
        if architecture == 'paper':
            return 20
        if self.preset == 'quick':
            most_epochs, steps = 80, 1000
        else:
            most_epochs, steps = 200, min(max(30 * steps_per_epoch, 1500), 6000)
        return max(2, min(most_epochs, round(steps / steps_per_epoch)))
