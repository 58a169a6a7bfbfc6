"""Sets up, loads and runs `fewshot` models. None of this needs torch."""

from __future__ import annotations

import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Box, Frame
from compgen_ros.core.settings import Inputs
from compgen_ros.families.base import Captioner, Family, Predictor
from compgen_ros.families.fewshot import storage
from compgen_ros.families.fewshot.answers import Answer
from compgen_ros.families.fewshot.embedding import Embedding
from compgen_ros.families.fewshot.encoder import Collector, Encoder
from compgen_ros.families.fewshot.settings import FewshotSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.training.job import Job

if TYPE_CHECKING:
    from compgen_ros.families.fewshot.learner import FewshotLearner
    from compgen_ros.training.run import TrainingRun

_log = logging.getLogger(__name__)
_WIDTHS = range(160, 801)
_VIDEO_RATE = 10.0
"""Without joints a clip may be short or sped up, and its very last frame matters."""


class FewshotFamily(Family):
    """Learns a user's own sentences from a few dozen labels, with any cameras."""

    name = 'fewshot'
    settings = FewshotSettings
    learns_forms = True
    several_cameras = True

    def configure(self, config: ModelConfig, job: Job) -> ModelConfig:
        if job.start_from:
            return self._continue(config, job.start_from)
        if not job.pretrained or job.epochs or job.batch_size:
            raise CompgenError(
                'A fewshot model has a frozen pretrained encoder and is fitted in one step, so '
                '--no-pretrained, --epochs and --batch-size do not apply to it.'
            )
        stream = config.stream
        if (width := stream.inputs.size[0]) not in _WIDTHS:
            raise CompgenError(
                f'--width is {width}, but a fewshot model takes {_WIDTHS[0]} to {_WIDTHS[-1]}.'
            )
        patches = round(FewshotSettings.patches * (width / Inputs.size[0]) ** 2)
        stream = stream if stream.inputs.joints else stream.with_inputs(rate=_VIDEO_RATE)
        config = dataclasses.replace(config, stream=stream)
        return config.with_settings(FewshotSettings(patches=patches))

    def _continue(self, config: ModelConfig, base: Path) -> ModelConfig:
        """New examples join the old ones, so they must be seen in the same way."""
        old, new = ModelConfig.load(base).stream.inputs, config.stream.inputs
        if (len(old.joints), len(old.cameras) or 1) != (len(new.joints), len(new.cameras) or 1):
            raise CompgenError(
                f'{base} was taught with {len(old.cameras) or 1} cameras and {len(old.joints)} '
                f'joints, and these recordings give {len(new.cameras) or 1} and {len(new.joints)}. '
                'Choose the same ones with --camera and --joints, or train without --from.'
            )
        stream = config.stream.with_inputs(size=old.size, cameras=old.cameras, rate=old.rate)
        return dataclasses.replace(config, stream=stream)

    def train(self, run: TrainingRun) -> None:
        from compgen_ros.families.fewshot.recipe import train

        train(run)

    def learner(
        self, config: ModelConfig, cache: Path | None = None, base: Path | None = None
    ) -> FewshotLearner:
        from compgen_ros.families.fewshot.learner import QUICK_SAMPLE, FewshotLearner

        return FewshotLearner(config, cache, base, sample=QUICK_SAMPLE)

    def load(self, folder: Path, config: ModelConfig, runtime: str, threads: int) -> Predictor:
        if runtime != 'onnx':
            raise CompgenError(f'A fewshot model runs on the runtime onnx, not on {runtime}.')
        return FewshotPredictor(folder, config, threads)


class FewshotPredictor(Predictor):
    """A model folder's encoder and head."""

    def __init__(self, folder: Path, config: ModelConfig, threads: int) -> None:
        self.stream, self.vocabulary = config.stream, config.vocabulary
        self.settings = config.settings(FewshotSettings)
        self.encoder = Encoder(folder, threads)
        self.model = storage.load_model(folder)
        if not self.model.head.goals:
            _log.warning(
                'warning: %s is from before models learned what "done" looks like, and takes '
                'unfamiliar failures for successes. Train it again, or go on from it with --from.',
                folder,
            )

    def captioner(self) -> Captioner:
        return _FewshotCaptioner(self)


class _FewshotCaptioner(Captioner):
    def __init__(self, predictor: FewshotPredictor) -> None:
        self._predictor = predictor
        self._collector = Collector(predictor.encoder, predictor.settings, predictor.stream)
        self._embedding: Embedding | None = None
        self._answer: Answer | None = None

    def add(self, frame: Frame) -> None:
        self._collector.add(frame)
        self._embedding = self._answer = None

    def predict(self, instruction: str = '') -> Action:
        model = self._predictor.model
        self._embedding = self._embedding or model.embedder.embed(self._collector.features())
        self._answer = model.answer(self._predictor.vocabulary, self._embedding, instruction)
        return self._answer.action(model.calibration)

    def regions(self) -> dict[int, Box]:
        """They are known once there is a prediction."""
        if self._answer is None:
            return {}
        first, last = self._answer.boxes(*self._predictor.stream.inputs.size)
        return {0: first, len(self._collector) - 1: last}
