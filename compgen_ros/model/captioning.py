"""Runs a model over a stream's events, doing as much as it can before an action has ended."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from compgen_ros.errors import CompgenError
from compgen_ros.model.config import FocusSettings, ModelConfig, model_folder
from compgen_ros.model.inputs import Inputs
from compgen_ros.model.reading import Reading, read_logits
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

    def choose(self, motion: np.ndarray) -> list[int]:
        """The frames of an action whose pixels count, in order."""
        ranking = np.arange(len(motion))
        if isinstance(self.config.network, FocusSettings):
            ranking = self._runtime.run('rank', motion[None])[0].argsort(kind='stable')
        return sorted(ranking[-self.config.network.frames :].tolist())

    def encode(self, image: np.ndarray) -> np.ndarray:
        return self._runtime.run('encode', image[None])[0]

    def decode(self, features: Mapping[int, np.ndarray], motion: np.ndarray) -> np.ndarray:
        """Calibrated logits, from the chosen frames' features and the motion of all."""
        chosen, rows = list(features), np.array(list(features.values()))
        every = np.zeros((1, len(motion), rows.shape[1]), np.float32)
        seen = np.zeros(every.shape[:2], np.float32)
        every[0, chosen], seen[0, chosen] = rows, 1
        logits = self._runtime.run('decode', every, motion[None], seen)[0]
        expected = sum(len(slot.words) for slot in self.config.vocabulary.slots) + 1
        if len(logits) != expected or not np.isfinite(logits).all():
            raise CompgenError('the weights are damaged, or for other words')
        return logits / self.config.temperature


class Draft:
    """The frames of the action in progress, and what they would say if it ended now."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._motion: list[np.ndarray] = []
        self._images: dict[int, np.ndarray] = {}
        self._features: dict[int, np.ndarray] = {}
        self._reading: Reading | None = None

    def __len__(self) -> int:
        return len(self._motion)

    def add(self, inputs: Inputs) -> None:
        """A crop waits to be chosen. Whole frames are too slow for that, and are encoded now."""
        index, self._reading = len(self), None
        self._images[index], motion = self._model.prepare(inputs)
        self._motion.append(motion)
        if not isinstance(self._model.config.network, FocusSettings):
            self._encoded(index)

    def read(self) -> Reading:
        if self._reading is None:
            model, motion = self._model, np.array(self._motion)
            logits = model.decode({i: self._encoded(i) for i in model.choose(motion)}, motion)
            self._reading = read_logits(model.config.vocabulary, logits)
        return self._reading

    def _encoded(self, index: int) -> np.ndarray:
        if index not in self._features:
            self._features[index] = self._model.encode(self._images.pop(index))
        return self._features[index]


class Captioner:
    def __init__(self, model: Model, notices: Notices) -> None:
        self.model = model
        self.setup = SetupCheck(model.config, model.view, notices)
        self._notices = notices
        self._draft = Draft(model)

    def captions(self, events: Iterable[Event]) -> Iterator[Caption]:
        return filter(None, map(self.take, events))

    def take(self, event: Event) -> Caption | None:
        if isinstance(event, Frame):
            if not self._draft:
                self.setup.check(event)
            if inputs := Inputs.of(event):
                self._draft.add(inputs)
            return None
        draft, self._draft = self._draft, Draft(self.model)
        if event.dropped or not self._enough_frames(event, len(draft)):
            return None
        said = draft.read()
        sureness = said.confidence, said.slot_confidences
        return Caption(event.start, event.end, said.sentence, *sureness, len(draft))

    def anticipate(self) -> None:
        """Work the caption out now, so that it is ready if no further frame comes."""
        if len(self._draft) >= MIN_FRAMES:
            self._draft.read()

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
