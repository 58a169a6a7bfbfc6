"""Sets up, loads and runs `paper` models. Torch is imported only where it is needed."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from compgen_ros.core.frames import Frame
from compgen_ros.families.base import Family, Predictor
from compgen_ros.families.encoder_decoder import EncoderDecoder
from compgen_ros.families.paper.settings import PaperSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.training.job import Job

if TYPE_CHECKING:
    from compgen_ros.families.paper.network import PaperNetwork
    from compgen_ros.training.run import TrainingRun


class PaperFamily(Family):
    """The published model. It has no word for `nothing`, so it captions every motion."""

    settings = PaperSettings
    scores_on_gpu = True

    def __init__(self, name: str = 'paper', **defaults: object) -> None:
        """A variant has its own name, and other defaults for some settings."""
        self.name, self._defaults = name, defaults

    def configure(self, config: ModelConfig, job: Job) -> ModelConfig:
        config = dataclasses.replace(
            config, network={**self._defaults, **config.network, 'pad': False}
        )
        return config.with_settings(config.settings(PaperSettings))

    def train(self, run: TrainingRun) -> None:
        from compgen_ros.families.paper.recipe import train

        train(run)

    def load(self, folder: Path, config: ModelConfig, runtime: str, threads: int) -> Predictor:
        return PaperPredictor(folder, config, runtime, threads)

    def untrained(self, like: ModelConfig) -> PaperNetwork:
        """A network of the published size for another model's words and stream, to be timed."""
        from compgen_ros.families.paper.network import PaperNetwork

        config = dataclasses.replace(like, architecture=self.name).with_settings(PaperSettings())
        return PaperNetwork(config).eval()

    def import_checkpoint(self, path: Path, out: Path, pad: bool, pretrained: bool) -> None:
        """Turn a checkpoint from the authors' code into a model folder."""
        from compgen_ros.families.paper.checkpoint import import_checkpoint

        import_checkpoint(path, out, self.name, pad, pretrained)


class PaperPredictor(EncoderDecoder):
    """Whole frames are slow to encode, so the last ones are encoded while the arm still moves."""

    def __init__(self, folder: Path, config: ModelConfig, runtime: str, threads: int) -> None:
        self._settings = config.settings(PaperSettings)
        self.encodes_at_once = not self._settings.spread
        super().__init__(folder, config, runtime, threads)

    def load_network(self) -> PaperNetwork:
        from compgen_ros.families.paper.network import PaperNetwork

        return PaperNetwork.load(self.folder, self.config)

    def prepare(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        return self._settings.pixels(frame), frame.state

    def choose(self, motion: np.ndarray) -> list[int]:
        return self._settings.choose(len(motion))
