"""Source, segmenter, captioner: the one path to a caption, for the node and every command."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compgen_ros.core.action import FAILED, IDLE, MODEL_LABELLED, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.defaults import WITHHOLD_BELOW
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import MIN_FRAMES, Box, CameraImage, Frame
from compgen_ros.core.matching import overlap
from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.families.base import Captioner, Learner, Look
from compgen_ros.families.registry import family_named
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.model.orientation import change_map
from compgen_ros.model.setup_check import STATIC, Setup, SetupCheck, is_static
from compgen_ros.model.view import moved_back
from compgen_ros.segmenters.coverage import Coverage
from compgen_ros.segmenters.replay import replay
from compgen_ros.segmenters.stream import Event
from compgen_ros.sources.base import Source

_DOUBT = 0.5  # scales the probabilities in conditions for which they were not calibrated
NO_PARTIALS = (
    'This model gives no partial captions. Only focus models do, and none from before version 0.3.'
)


class PartialCaption(NamedTuple):
    """A sentence, with the time of the frame that brought it, and the time when it was said."""

    sentence: str
    seen: float
    said: float


class Model:
    """A model folder, ready to run. With no folder, it is the shipped model."""

    def __init__(
        self, folder: Path | str | None = None, runtime: str = 'onnx', threads: int = 1
    ) -> None:
        self.folder = model_folder(folder)
        self.config = ModelConfig.load(self.folder)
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
    frames: list[tuple[float, np.ndarray]] = dataclasses.field(default_factory=list)
    """The time and the change map of each usable frame."""
    last: Frame | None = None
    static: bool = False
    """Whether a frame was left out because it showed only noise."""
    answers: dict[str, Action] = dataclasses.field(default_factory=dict)
    """Since the last frame, by instruction."""
    partial: str = ''
    partial_frames: int = MIN_FRAMES - 1
    """How many frames there were when `partial` was last reconsidered."""

    def predict(self, instruction: str) -> Action:
        if instruction not in self.answers:
            self.answers[instruction] = self.captioner.predict(instruction)
        return self.answers[instruction]


class Pipeline:
    """Runs a model over a stream's events, doing as much as it can before an action has ended.

    `settings` are those of the stream, where they differ from the model's.
    """

    def __init__(
        self,
        model: Model,
        notices: Notices,
        settings: StreamSettings | None = None,
        withhold_below: float = WITHHOLD_BELOW,
    ) -> None:
        self.model, self.withhold_below = model, withhold_below
        self.instruction = ''
        """What the next action that is not idle is judged against. That action clears it."""
        self.looked: list[Look] = []
        """Where the model looked in the action that was last captioned."""
        self._settings, self._notices = settings or model.config.stream, notices
        self.setup = SetupCheck(model.config, self._settings, notices)
        self._action = self._new_action()

    def captions(self, events: Iterable[Event]) -> Iterator[Action]:
        """The captions that these events complete."""
        return filter(None, map(self.take, events))

    def take(self, event: Event) -> Action | None:
        """Take one event. A segment gives its caption, unless it is dropped."""
        if isinstance(event, Frame):
            self._add(event)
            return None
        if event.instruction is not None:
            self.instruction = event.instruction
        caption = None if event.dropped else self._caption(event)
        overlong = event.end - event.start >= self._settings.detection.max_duration
        if caption.outcome != IDLE if caption else overlong:
            self.instruction = ''
        self._action = self._new_action()
        return caption

    def anticipate(self) -> Action | None:
        """The model's unchecked answer so far, which is then ready if no further frame comes."""
        action = self._action
        return action.predict(self.instruction) if len(action.frames) >= MIN_FRAMES else None

    def partial(self) -> str:
        """What the model was last sure is being attempted in the open action, if anything."""
        action = self._action
        if not self.model.predictor.gives_partials:
            raise CompgenError(NO_PARTIALS)
        if len(action.frames) > action.partial_frames and not action.setup.fault:
            action.partial_frames = len(action.frames)
            if not self.setup.mirrored and (sentence := action.captioner.attempt()):
                action.partial = self.model.config.vocabulary.spell(sentence)
        return action.partial

    def regions(self) -> dict[int, Box]:
        """Where the model looks in the open action, by the number of each usable frame."""
        action = self._action
        regions = action.captioner.regions() if len(action.frames) >= MIN_FRAMES else {}
        x, y = action.setup.shift
        return {i: Box(a + x, b + y, c + x, d + y) for i, (a, b, c, d) in regions.items()}

    def latest_region(self) -> Box | None:
        """Where it looks in the latest frame, if that counts for more than an earlier one."""
        regions, frames = self.regions(), len(self._action.frames)
        return regions.get(frames - 1) if len(regions) < frames else None

    def _new_action(self) -> _Progress:
        return _Progress(self.model.predictor.captioner(), Coverage(self._settings))

    def _add(self, frame: Frame) -> None:
        action = self._action
        if is_static(frame):
            action.static = True
            return
        action.coverage.add(frame)
        action.answers.clear()
        if not frame.usable:
            return
        if not action.frames:
            action.setup = self.setup.check(frame)
        action.last = frame
        if any(action.setup.shift):
            frame = moved_back(frame, action.setup.shift)
        action.captioner.add(frame)
        action.frames.append((frame.image.time, change_map(frame)))

    def _caption(self, segment: Segment) -> Action:
        action, self.looked = self._action, []
        if (fault := action.coverage.fault(segment)) or action.last is None:
            fault = STATIC if action.static else fault
            when = segment.start - segment.shift
            self._notices.report(fault[:14], f'The action at {when:.2f} s is unknown. {fault}')
            said = Action(0, 0, outcome=UNKNOWN, confidence=0.0, success_probability=0.0)
            fault = segment.fault or fault
        else:
            said, changes = action.predict(self.instruction), [each for _, each in action.frames]
            self.looked = [(action.frames[i][0], box) for i, box in sorted(self.regions().items())]
            hand = action.captioner.regions() if self.model.predictor.looks_by_joints else {}
            fault = self.setup.conclude(action.setup, action.last, changes, hand) or segment.fault
        spell = self.model.config.vocabulary.spell
        said = said.replace(frames=len(action.frames), description=spell(said.description))
        return conclude(said, segment, self.withhold_below, spell(self.instruction), fault)


def conclude(
    said: Action, segment: Segment, withhold_below: float, instruction: str = '', fault: str = ''
) -> Action:
    """What is published of a model's answer. Whatever is overruled keeps its guess."""
    confidence, success = said.confidence or 0.0, said.success_probability or 0.0
    outcome, reason = said.outcome, said.reason
    if segment.aborted:
        success = 0.0
        if outcome == SUCCEEDED:
            outcome, reason = FAILED, 'The controller aborted or cancelled its goal.'
    if fault:
        outcome, reason = UNKNOWN, fault
        confidence, success = _DOUBT * confidence, _DOUBT * success
    elif outcome == SUCCEEDED and success < withhold_below:
        claim = f'"{instruction or said.description}" was done'
        outcome, reason = UNKNOWN, _doubt(claim, success, withhold_below)
    elif outcome != UNKNOWN and confidence < withhold_below:
        outcome, reason = UNKNOWN, _doubt(f'"{said.text}" is right', confidence, withhold_below)
    return said.replace(
        start=segment.start,
        end=segment.end,
        outcome=outcome,
        reason=reason,
        confidence=confidence,
        success_probability=success,
        instruction='' if outcome == IDLE else instruction,
        source=MODEL_LABELLED,
    )


def _doubt(claim: str, probability: float, limit: float) -> str:
    return f'The probability that {claim} is {probability:.2f}, below withhold_below ({limit:g}).'


def caption_cached(
    learner: Learner,
    source: Source,
    span: Span,
    withhold_below: float = WITHHOLD_BELOW,
    instruction: str = '',
) -> tuple[Action, list[Look]]:
    """The caption of a span that a learner has encoded, and where it looked."""
    said, looked = learner.predict(source, span, instruction)
    segment = span if isinstance(span, Segment) else Segment(span.start, span.end, 0)
    spell = learner.config.vocabulary.spell
    said = said.replace(description=spell(said.description))
    caption = conclude(said, segment, withhold_below, spell(instruction), segment.fault)
    return caption.replace(recording=source.name, episode=source.episode), looked


def caption_source(
    model: Model,
    source: Source,
    settings: StreamSettings,
    spans: Iterable[Span] | None = None,
    *,
    withhold_below: float = WITHHOLD_BELOW,
    instructions: Sequence[Action] | None = None,
    partials: list[PartialCaption] | None = None,
) -> Iterator[Action]:
    """The caption of every action that is found, or of the given `spans`, `nothing` included.

    Each is judged against the one of the `instructions` that it overlaps. By default, those are
    the ones that were recorded. What `caption_partial` would carry is added to `partials`.
    """
    notices = Notices()
    pipeline = Pipeline(model, notices, settings, withhold_below)
    said = ''
    for event in replay(source, settings, spans, notices=notices):
        if instructions is not None and isinstance(event, Segment):
            told = (each.instruction for each in instructions if overlap(each, event))
            event = dataclasses.replace(event, instruction=next(told, ''))
        if caption := pipeline.take(event):
            yield caption.replace(recording=source.name, episode=source.episode)
        if partials is not None:
            before, said = said, pipeline.partial()
            if said not in ('', before) and isinstance(event, Frame):
                partials.append(PartialCaption(said, event.image.time, event.known_at))
