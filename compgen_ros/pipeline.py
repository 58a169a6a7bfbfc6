"""Source, segmenter, captioner: the one path to a caption, for the node and every command."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from compgen_ros.core.action import MODEL_LABELLED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import MIN_FRAMES, Box, CameraImage, Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.families.base import Captioner
from compgen_ros.families.registry import family_named
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.model.orientation import change_map
from compgen_ros.model.setup_check import Setup, SetupCheck
from compgen_ros.model.viewpoint import load_view, moved_back
from compgen_ros.segmenters.coverage import Coverage
from compgen_ros.segmenters.replay import replay
from compgen_ros.segmenters.stream import Event
from compgen_ros.sources.base import Source

_DOUBT = 0.5  # scales the confidence in a set-up for which it was not calibrated


class Model:
    """A model folder, ready to run. With no folder, it is the shipped model."""

    def __init__(
        self, folder: Path | str | None = None, runtime: str = 'onnx', threads: int = 1
    ) -> None:
        self.folder = model_folder(folder)
        self.config = ModelConfig.load(self.folder)
        self.view = load_view(self.folder)
        family = family_named(self.config.architecture)
        self.predictor = family.load(self.folder, self.config, runtime, threads)
        self._warm_up()

    def _warm_up(self) -> None:
        """Caption blank frames, which also exposes a broken folder."""
        stream = self.config.stream

        def blank(size: tuple[int, int]) -> CameraImage:
            return CameraImage(0, lambda: np.zeros((*size[::-1], 3), np.uint8), size, Notices())

        picture, still = blank(stream.inputs.size), np.zeros(len(stream.inputs.joints), np.float32)
        picture.others = tuple(blank(camera.size) for camera in stream.inputs.cameras[1:])
        try:
            captioner = self.predictor.captioner()
            for _ in range(MIN_FRAMES):
                captioner.add(Frame(picture, picture, picture, still, still))
            captioner.predict()
        except Exception as error:  # each runtime has its own types
            raise CompgenError(
                f'The files in {self.folder} do not fit together: {error}'
            ) from error


@dataclasses.dataclass
class _Progress:
    """What is known of the action in progress."""

    captioner: Captioner
    coverage: Coverage
    setup: Setup = dataclasses.field(default_factory=Setup)
    changes: list[np.ndarray] = dataclasses.field(default_factory=list)
    """The change map of each usable frame."""
    answer: tuple[Action, dict[int, Box]] | None = None

    def predict(self) -> tuple[Action, dict[int, Box]]:
        self.answer = self.answer or (self.captioner.predict(), self.captioner.regions())
        return self.answer


class Pipeline:
    """Runs a model over a stream's events, doing as much as it can before an action has ended.

    `settings` are those of the stream, where they differ from the model's.
    """

    def __init__(
        self, model: Model, notices: Notices, settings: StreamSettings | None = None
    ) -> None:
        self.model = model
        self._settings, self._notices = settings or model.config.stream, notices
        self.setup = SetupCheck(model.config, model.view, self._settings, notices)
        self._action = self._new_action()

    def captions(self, events: Iterable[Event]) -> Iterator[Action]:
        """The captions that these events complete."""
        return filter(None, map(self.take, events))

    def take(self, event: Event) -> Action | None:
        """Take one event. A segment gives its caption, unless it is dropped."""
        if isinstance(event, Frame):
            self._add(event)
            return None
        action, self._action = self._action, self._new_action()
        return None if event.dropped else self._caption(action, event)

    def anticipate(self) -> None:
        """Work the caption out now, so that it is ready if no further frame comes."""
        if len(self._action.changes) >= MIN_FRAMES:
            self._action.predict()

    def regions(self) -> dict[int, Box]:
        """Where the model looks in the open action, by the number of each usable frame."""
        action = self._action
        regions = action.captioner.regions() if len(action.changes) >= MIN_FRAMES else {}
        x, y = action.setup.shift
        return {i: Box(a + x, b + y, c + x, d + y) for i, (a, b, c, d) in regions.items()}

    def latest_region(self) -> Box | None:
        """Where it looks in the latest frame, if that counts for more than an earlier one."""
        regions, frames = self.regions(), len(self._action.changes)
        return regions.get(frames - 1) if len(regions) < frames else None

    def _new_action(self) -> _Progress:
        return _Progress(self.model.predictor.captioner(), Coverage(self._settings))

    def _add(self, frame: Frame) -> None:
        action = self._action
        action.coverage.add(frame)
        if not frame.usable:
            return
        if not action.changes:
            action.setup = self.setup.check(frame)
        if any(action.setup.shift):
            frame = moved_back(frame, action.setup.shift)
        action.captioner.add(frame)
        action.changes.append(change_map(frame))
        action.answer = None

    def _caption(self, action: _Progress, segment: Segment) -> Action:
        if reason := action.coverage.fault(segment):
            when = segment.start - segment.shift
            self._notices.report(reason[:14], f'The action at {when:.2f} s is unknown. {reason}')
            said = Action(0, 0, outcome=UNKNOWN, confidence=0.0)
        else:
            said, regions = action.predict()
            if reason := self.setup.conclude(action.setup, action.changes, regions):
                said = said.replace(confidence=_DOUBT * (said.confidence or 0))
        seen = {'frames': len(action.changes), 'reason': reason or said.reason}
        return said.replace(start=segment.start, end=segment.end, source=MODEL_LABELLED, **seen)


def caption_source(
    model: Model, source: Source, settings: StreamSettings, spans: Iterable[Span] | None = None
) -> Iterator[Action]:
    """The caption of every action that is found, or of the given `spans`, `nothing` included."""
    notices = Notices()
    events = replay(source, settings, spans, notices=notices)
    for caption in Pipeline(model, notices, settings).captions(events):
        yield caption.replace(recording=source.name, episode=source.episode)
