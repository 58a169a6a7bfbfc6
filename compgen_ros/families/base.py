"""The interface that every model family implements. Importing it needs no torch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Box, Frame
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.spans import Span
from compgen_ros.model.config import ModelConfig
from compgen_ros.sources.base import Source
from compgen_ros.training.job import Job

if TYPE_CHECKING:
    from torch import Tensor

    from compgen_ros.training.run import TrainingRun

Look = tuple[float, Box]
"""Where a model looked in the first camera's frame of some time, in pixels of the model's size."""


@dataclass(frozen=True)
class WordScores:
    """The score of each word in a caption as a differentiable function of pixels."""

    frames: Sequence[Frame]
    """Those whose pixels the model used."""
    images: Tensor
    """What it took from them, (1, frames, height, width, channels)."""
    baseline: Tensor
    """Images that show nothing."""
    scores: Sequence[tuple[str, Callable[[Tensor], Tensor]]]
    to_frame: Callable[[np.ndarray, Frame], np.ndarray]
    """Puts a map of one image's pixels where they lie in its frame."""


class Captioner(ABC):
    """Captions one segment. It gets the frames as they come, so little is left for the end."""

    @abstractmethod
    def add(self, frame: Frame) -> None:
        """Take the segment's next usable frame."""

    @abstractmethod
    def predict(self, instruction: str = '') -> Action:
        """The answer if the segment ended now, without times. It is asked again if frames follow.

        An `instruction` bears on the outcome, and never on the description. `confidence` is the
        probability that the outcome is right, together with the description if there is no
        instruction. The pipeline decides whether that is enough.
        """

    def attempt(self) -> str:
        """What is being attempted, once it is sure, if its predictor `gives_partials`."""
        return ''

    def regions(self) -> dict[int, Box]:
        """Where it looks in each frame that counts so far, by the frame's number from 0."""
        return {}


class Predictor(ABC):
    """A model folder, loaded on a runtime."""

    looks_by_joints = False
    """Whether its captioners' regions follow from the joints alone, and so show a mirrored view."""
    gives_partials = False
    """Whether it was trained to tell what is being attempted from the beginning of a segment."""

    @abstractmethod
    def captioner(self) -> Captioner:
        """One for the next segment."""

    def word_scores(self, frames: Sequence[Frame]) -> WordScores:
        """What `explain` needs to attribute a segment's caption to pixels."""
        raise CompgenError('This kind of model cannot be explained by its gradients.')


class Learner(ABC):
    """A model that is fitted again after each new label, from frames that it encodes only once."""

    config: ModelConfig
    """Its vocabulary is that of the latest fit."""
    continues: bool
    """Whether it goes on from the examples of an earlier model."""
    most_examples: int

    @property
    @abstractmethod
    def sentences(self) -> list[str]:
        """Of each example in the latest fit, with those of the earlier model."""

    @abstractmethod
    def encode(self, source: Source, spans: Sequence[Span]) -> Iterator[Span]:
        """Put spans that do not overlap into the cache, and yield each when it is done."""

    @abstractmethod
    def fit(
        self, labels: Iterable[tuple[Source, Action]], between: Callable[[], None] = lambda: None
    ) -> Proportion:
        """Learn from the labels that are encoded, and score its guesses in cross-validation.

        It calls `between` every few seconds. If that raises an error, the last fit still holds.
        """

    @abstractmethod
    def update(self, labels: Iterable[tuple[Source, Action]]) -> None:
        """A quicker `fit` after a first one, whose calibration and score it keeps."""

    @abstractmethod
    def predict(
        self, source: Source, span: Span, instruction: str = ''
    ) -> tuple[Action, list[Look]]:
        """As `Captioner.predict`, from the cache. A span that was not seen is `unknown`."""

    @abstractmethod
    def save(self, folder: Path, record: Mapping[str, object] | None = None) -> None:
        """Write the latest fit as a model folder. The `record` goes into its training.json."""


class Family(ABC):
    """One kind of model: how it is set up, trained, saved and loaded."""

    name: str
    """As `--arch` and model.yaml have it."""
    settings: type
    """The dataclass of model.yaml's `network`."""
    learns_forms = False
    """Whether it can say any sentence forms, and keeps its old sentences when taught new ones."""
    several_cameras = False
    scores_on_gpu = False
    """Whether it is so slow on a CPU that a study should score it on a GPU, if there is one."""

    @abstractmethod
    def configure(self, config: ModelConfig, job: Job) -> ModelConfig:
        """Complete a new model's `network`, and change or refuse whatever else does not suit it.

        `network` comes with what the job and the model to start from say of it.
        """

    @abstractmethod
    def train(self, run: TrainingRun) -> None:
        """Learn from the run's examples, and write the model folder through `model.folder`."""

    @abstractmethod
    def load(self, folder: Path, config: ModelConfig, runtime: str, threads: int) -> Predictor:
        """Open a model folder. With the runtime `onnx`, that must not import torch."""

    def learner(
        self, config: ModelConfig, cache: Path | None = None, base: Path | None = None
    ) -> Learner:
        """One for a `config` from `configure`, which goes on from the model folder `base`."""
        raise CompgenError(f'A {self.name} model cannot be fitted again after each label.')
