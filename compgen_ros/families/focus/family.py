"""Sets up, loads and runs `focus` models. Torch is imported only where it is needed."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from compgen_ros.core.frames import Box, Frame
from compgen_ros.families.base import Family, Predictor
from compgen_ros.families.encoder_decoder import EncoderDecoder
from compgen_ros.families.focus import inputs
from compgen_ros.families.focus.ranking import best_first
from compgen_ros.families.focus.settings import FocusSettings
from compgen_ros.model.config import ModelConfig
from compgen_ros.training.job import Job

if TYPE_CHECKING:
    from compgen_ros.model.network import SlotNetwork
    from compgen_ros.training.run import TrainingRun

_LONGEST_PAUSE = 3  # frames; more would crowd out those in which something happens


class FocusFamily(Family):
    """Looks only at the hand, and needs a fixed camera."""

    name = 'focus'
    settings = FocusSettings

    def configure(self, config: ModelConfig, job: Job) -> ModelConfig:
        settings = config.settings(FocusSettings)
        if job.preset == 'best':  # a wider crop shows more of an object that was just missed
            settings = dataclasses.replace(settings, crop=72, enlarged=80)
        return config.with_settings(settings)

    def train(self, run: TrainingRun) -> None:
        from compgen_ros.families.focus.recipe import train

        train(run)

    def load(self, folder: Path, config: ModelConfig, runtime: str, threads: int) -> Predictor:
        return FocusPredictor(folder, config, runtime, threads)


class FocusPredictor(EncoderDecoder):
    """Crops wait until the frames have been ranked, so that only the best are encoded."""

    graphs = ('encode', 'decode', 'gaze', 'rank')
    encodes_at_once = False

    def __init__(self, folder: Path, config: ModelConfig, runtime: str, threads: int) -> None:
        self._settings = config.settings(FocusSettings)
        self.looks_by_joints = bool(config.stream.inputs.joints)
        self.sure_from, self.gives_partials = self._settings.sure_from, self._settings.partials
        if self._settings.partials:
            self.longest_pause = _LONGEST_PAUSE
        super().__init__(folder, config, runtime, threads)

    def load_network(self) -> SlotNetwork:
        from compgen_ros.families.focus.network import FocusNetwork

        return FocusNetwork.load(self.folder, self.config)

    def prepare(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        hand = self._locate(frame)
        return inputs.crop(frame, hand, self._settings.crop), np.append(frame.state, hand)

    def choose(self, motion: np.ndarray) -> list[int]:
        order = best_first(self._attention(motion), ends=self._settings.partials)
        return list(itertools.islice(order, self._settings.frames or None))

    def regions(self, motion: np.ndarray) -> dict[int, Box]:
        relevance, half = self._attention(motion).mean(1), self._settings.crop // 2
        regions, least = {}, min(relevance.mean(), relevance.max())  # a mean may round up
        for i in relevance.argsort(kind='stable')[-self._settings.frames :].tolist():
            if relevance[i] >= least:
                x, y = inputs.hand_to_pixel(motion[i, -2:], *self.config.stream.inputs.size)
                regions[i] = Box(x - half, y - half, x + half, y + half)
        return regions

    def to_frame(self, values: np.ndarray, frame: Frame) -> np.ndarray:
        """Past the frame's border, a crop repeats the border."""
        height, width = frame.rgb.shape[:2]
        x, y = inputs.hand_to_pixel(self._locate(frame), width, height)
        offsets = np.arange(len(values)) - len(values) // 2
        places = np.ix_((y + offsets).clip(0, height - 1), (x + offsets).clip(0, width - 1))
        whole = np.zeros((height, width), np.float32)
        np.add.at(whole, places, values)
        return whole

    def _attention(self, motion: np.ndarray) -> np.ndarray:
        return self.runtime.run('rank', motion[None]).reshape(len(motion), -1)

    def _locate(self, frame: Frame) -> np.ndarray:
        return self.runtime.run('gaze', inputs.locator_input(frame)[None])[0]
