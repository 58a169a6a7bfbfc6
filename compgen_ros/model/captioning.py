"""Runs a model over a stream's events: frames as they come, the sentence when the action ends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from compgen_ros.errors import CompgenError
from compgen_ros.model.config import FocusSettings, ModelConfig, model_folder
from compgen_ros.model.inputs import Inputs
from compgen_ros.model.reading import read_logits
from compgen_ros.model.runtime import open_runtime
from compgen_ros.model.setup_check import SetupCheck
from compgen_ros.model.viewpoint import load_view
from compgen_ros.stream.actions import End, Event, Frame
from compgen_ros.stream.notices import Notices
from compgen_ros.stream.picture import Picture

MIN_FRAMES = 2


@dataclass(frozen=True)
class Caption:
    """What the model says of one action; `sentence` may be `nothing`. Times are in seconds."""

    start: float
    end: float
    sentence: str
    confidence: float
    slot_confidences: dict[str, float]
    frames: int


class Model:
    """A model folder, ready to run. With no folder, it is the shipped model."""

    def __init__(
        self, folder: Path | str | None = None, runtime: str = 'onnx', threads: int = 1
    ) -> None:
        self.folder = model_folder(folder)
        self.config = ModelConfig.load(self.folder)
        self.view = load_view(self.folder)
        self._runtime = open_runtime(runtime, self.folder, self.config, threads)
        self._try_out()

    def _try_out(self) -> None:
        """Run a blank frame through, which warms the runtime up and exposes a broken folder."""
        stream = self.config.stream
        pixel = SimpleNamespace(encoding='mono8', width=1, height=1, step=1, data=b'\0')
        picture = Picture(0, pixel, stream, Notices())
        still = np.zeros(len(stream.joints), np.float32)
        captioner = Captioner(self, Notices())
        try:
            for _ in range(MIN_FRAMES):
                captioner.take(Frame(picture, picture, picture, still, still))
            captioner.take(End(0, 0, MIN_FRAMES, dropped=False, shift=0))
        except Exception as error:  # each runtime has its own types
            raise CompgenError(
                f'The files in {self.folder} do not fit together: {error}'
            ) from error

    def gaze(self, inputs: Inputs) -> np.ndarray:
        """Where it looks, as `Inputs.crop` takes it; empty for a model that sees whole frames."""
        if not isinstance(self.config.network, FocusSettings):
            return np.empty(0, np.float32)
        cue = inputs.state() if self.config.stream.joints else inputs.glance()
        return self._runtime.run('gaze', cue[None])[0]

    def prepare(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The pixels that ResNet18 gets of a frame, and its motion."""
        settings, gaze = self.config.network, self.gaze(inputs)
        if isinstance(settings, FocusSettings):
            image = inputs.crop(gaze, settings.crop)
        else:
            image = inputs.whole(settings.stretch)
        return image, np.append(inputs.state(), gaze)

    def encode(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """One frame's features and motion."""
        image, motion = self.prepare(inputs)
        return self._runtime.run('encode', image[None])[0], motion

    def decode(self, features: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """Calibrated logits for one action's frames."""
        logits = self._runtime.run('decode', features[None], motion[None])[0]
        expected = sum(len(slot.words) for slot in self.config.vocabulary.slots) + 1
        if len(logits) != expected or not np.isfinite(logits).all():
            raise CompgenError('the weights are damaged, or for other words')
        return logits / self.config.temperature


class Captioner:
    def __init__(self, model: Model, notices: Notices) -> None:
        self.model = model
        self.setup = SetupCheck(model.config, model.view, notices)
        self._notices = notices
        self._encoded: list[tuple[np.ndarray, np.ndarray]] = []

    def captions(self, events: Iterable[Event]) -> Iterator[Caption]:
        return filter(None, map(self.take, events))

    def take(self, event: Event) -> Caption | None:
        if isinstance(event, Frame):
            if not self._encoded:
                self.setup.check(event)
            if inputs := Inputs.of(event):
                self._encoded.append(self.model.encode(inputs))
            return None
        encoded, self._encoded = self._encoded, []
        if event.dropped or not self._enough_frames(event, len(encoded)):
            return None
        features, motion = map(np.array, zip(*encoded, strict=True))
        said = read_logits(self.model.config.vocabulary, self.model.decode(features, motion))
        sureness = said.confidence, said.slot_confidences
        return Caption(event.start, event.end, said.sentence, *sureness, len(encoded))

    def _enough_frames(self, action: End, frames: int) -> bool:
        rate = self.model.config.stream.rate
        expected = round((action.end - action.start) * rate)
        if frames < max(MIN_FRAMES, expected / 3):
            outcome = 'gets no caption' if frames < MIN_FRAMES else 'may be captioned wrongly'
            self._notices.report(
                'few frames',
                f'Too few frames: the action at {action.start - action.shift:.2f} s has {frames} '
                f"of the {expected} expected at {rate:g} Hz, and {outcome}. Check the camera's "
                'rate, and send large images reliably or compressed.',
            )
        return frames >= MIN_FRAMES
