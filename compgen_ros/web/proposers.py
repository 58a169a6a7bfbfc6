"""The two models that can propose: the one that was given, and the one that is being taught."""

from __future__ import annotations

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence

from compgen_ros.core.action import NOTHING, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Box, Frame
from compgen_ros.core.notices import Notices
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.spans import Segment
from compgen_ros.families.registry import FEWSHOT
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.forms import as_forms
from compgen_ros.model.config import ModelConfig
from compgen_ros.pipeline import Model, Pipeline
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.base import each_usable
from compgen_ros.web.actions import Look, Proposal
from compgen_ros.web.lesson import Times
from compgen_ros.web.plan import Plan

_UNSEEN = 'The camera does not show this action well enough.'
_UNTAUGHT = 'It is unlike anything taught, so this is only a guess.'


class Proposer(ABC):
    """Looking at an action is slow, and is done once. Proposing for it is then quick."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._seen: dict[tuple[int, Times], str] = {}
        """With the reason, if it could not be seen."""
        self._passes: dict[bool, tuple[int, set[Times], Iterator[Times]]] = {}

    def knows(self, number: int, span: Times) -> bool:
        """Whether a span of a recording has been looked at."""
        return (number, span) in self._seen

    def look(self, number: int, spans: Sequence[Times], urgent: bool = False) -> None:
        """Look at one more span. An `urgent` one does not disturb the pass over the others."""
        wanted = {span for span in spans if not self.knows(number, span)}
        recording, left, reading = self._passes.get(urgent, (-1, set(), iter(())))
        if recording != number or not wanted & left:
            left, reading = wanted, self._read(number, sorted(wanted))
            self._passes[urgent] = number, left, reading
        try:
            span, fault = next(reading, None), _UNSEEN
        except CompgenError as error:
            span, fault = None, str(error)
        if span:
            left.discard(span)
            self._seen[number, span] = ''
        else:
            self._seen.update({(number, span): fault for span in left})
            left.clear()

    def propose(self, number: int, span: Times) -> Proposal:
        """For a span that it knows."""
        fault = self._seen[number, span]
        answer = None if fault else self._answer(number, span)
        return answer or Proposal(*span, '', UNKNOWN, 0.0, fault or _UNSEEN)

    @abstractmethod
    def _read(self, number: int, spans: Sequence[Times]) -> Iterator[Times]:
        """Go through a recording, and yield each span when it has been looked at."""

    @abstractmethod
    def _answer(self, number: int, span: Times) -> Proposal | None:
        """None if the cameras did not show the span."""


def _look(time: float, box: Box, size: tuple[int, int]) -> Look:
    left, top, right, bottom = (round(v / size[i % 2], 3) for i, v in enumerate(box))
    return time, (left, top, right, bottom)


class GivenModel(Proposer):
    """Any model folder, run as `caption` runs it."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._model = Model(plan.model)
        self._answers: dict[tuple[int, Times], Proposal] = {}

    def _read(self, number: int, spans: Sequence[Times]) -> Iterator[Times]:
        source, pipeline = self._plan.sources[number], Pipeline(self._model, Notices())
        settings, times = self._plan.stream(source), []
        for event in replay(source, settings, [Segment(*span, 0) for span in spans], quiet=True):
            if isinstance(event, Frame):
                times += [event.image.time] * event.usable
                pipeline.take(event)
                continue
            pipeline.anticipate()
            regions = sorted(pipeline.regions().items())
            looked = tuple(_look(times[i], box, settings.inputs.size) for i, box in regions)
            span, times = (event.start, event.end), []
            if said := pipeline.take(event):
                sentence = '' if said.outcome == UNKNOWN else said.attempted or said.sentence
                self._answers[number, span] = Proposal(
                    *span, sentence, said.outcome, said.confidence, said.reason, looked
                )
            yield span

    def _answer(self, number: int, span: Times) -> Proposal | None:
        return self._answers.get((number, span))


class LearnedModel(Proposer):
    """It `continues` a given model of its own family, whose sentences it then keeps."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        given = ModelConfig.load(plan.model) if plan.model else None
        base = plan.model if given and given.architecture == FEWSHOT.name else None
        self.continues = base is not None
        stream = next(each_usable(plan.sources, plan.stream if base else plan.own_stream))
        network = given.network if given and base else {}
        config = ModelConfig(FEWSHOT.name, PAPER_VOCABULARY, stream, network)  # `fit` finds words
        config = FEWSHOT.configure(config, dataclasses.replace(plan.job, start_from=base))
        self.learner = FEWSHOT.learner(config, plan.cache, base)

    def fit(self, labels: Sequence[tuple[int, Action]]) -> Proportion | None:
        """Give the cross-validated score, or None if too few of the labels could be seen."""
        with contextlib.suppress(CompgenError):
            trials = self.learner.fit((self._plan.sources[n], label) for n, label in labels)
            return Proportion.of([trial.right for trial in trials])
        return None

    def words(self) -> Counter[str]:
        """How many examples each word has, and each form's own wording."""
        forms, counts = as_forms(self.learner.config.vocabulary), Counter[str]()
        for example in self.learner.examples:
            if example.sentence != NOTHING:
                index, words = forms.parse(example.sentence)
                wording = ' '.join(forms.forms[index].fill([''] * len(words)).split())
                counts.update(filter(None, [wording, *words]))
        return counts

    def _read(self, number: int, spans: Sequence[Times]) -> Iterator[Times]:
        segments = [Segment(*span, 0) for span in spans]
        return ((s.start, s.end) for s in self.learner.encode(self._plan.sources[number], segments))

    def _answer(self, number: int, span: Times) -> Proposal | None:
        answer = self.learner.answer(self._plan.sources[number], Segment(*span, 0))
        if answer is None:
            return None
        said, size = answer.prediction, self.learner.config.stream.inputs.size
        looked = tuple(map(_look, span, answer.boxes(*size), [size] * 2))
        reason = _UNTAUGHT if said.outcome == UNKNOWN else ''
        return Proposal(*span, said.guess, said.outcome, said.confidence, reason, looked)
