"""What to train, on which bags, and for how long."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from compgen_ros.core.settings import Overrides
from compgen_ros.sources.base import Selection

PRESETS = ('quick', 'best')
BOUNDARIES = ('auto', 'learned', 'stillness')


@dataclass(frozen=True)
class Job:
    """The options of `compgen-ros train`."""

    bags: tuple[Path, ...]
    out: Path
    architecture: str | None = None
    """By default that of `start_from`, or else the default family."""
    preset: str = 'quick'
    selection: Selection = field(default_factory=Selection)
    overrides: Overrides = field(default_factory=Overrides)
    """Its joints are by default all in the bags; empty for none."""
    vocabulary: Path | None = None
    labels: Path | None = None
    validation: tuple[Path, ...] = ()
    """By default a tenth of the actions is split off."""
    start_from: Path | None = None
    pretrained: bool = True
    width: int | None = None
    network: dict[str, object] = field(default_factory=dict)
    """Those of the family's settings that a study changes."""
    boundaries: str = 'auto'
    """`auto` learns them if stillness does not find the labelled ones."""
    epochs: int | None = None
    batch_size: int | None = None
    mirror: bool | None = None
    """Whether frames may be mirrored. By default, only if that is known to change no word."""
    trust_model_labels: bool = False
    seed: int = 0
    jobs: int = field(default=1, repr=False)
    """Processes that read the recordings. They change no result, so `--resume` may change them."""

    def record(self) -> dict[str, object]:
        """What a model folder keeps of it, which is no path."""
        names = 'preset', 'epochs', 'batch_size', 'pretrained', 'width', 'boundaries', 'mirror'
        options = {name: getattr(self, name) for name in (*names, 'trust_model_labels')}
        return {'seed': self.seed, 'options': {**options, 'continued': bool(self.start_from)}}
