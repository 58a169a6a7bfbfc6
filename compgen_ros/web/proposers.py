"""The two models that can propose: the one that was given, and the one that is being trained."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from compgen_ros.core.action import MODEL_LABELLED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.core.spans import Segment
from compgen_ros.families.base import Look
from compgen_ros.families.train import open_learner
from compgen_ros.language.vocabulary import normalise
from compgen_ros.pipeline import Model, Pipeline, caption_cached
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.web.project import Project, Times

Captioned = tuple[Action, list[tuple[float, list[float]]]]
"""With where the model looked: times, and boxes as fractions of the first camera's picture."""


class Proposer(ABC):
    """Reading an action is slow, and is done once. Proposing for it is then quick."""

    def __init__(self, project: Project, size: tuple[int, int]) -> None:
        self._project, self._size = project, size
        self._faults: dict[tuple[int, Times], str] = {}
        """Of each span that has been read, why it could not be; otherwise empty."""

    def knows(self, number: int, span: Times) -> bool:
        """Whether a span of a recording has been read."""
        return (number, span) in self._faults

    def read(self, number: int, spans: Iterable[Times]) -> Iterator[None]:
        """Go once over a recording for the spans that it does not know, and pause after each."""
        left = sorted(span for span in spans if not self.knows(number, span))
        fault, segments = 'The camera does not show this action.', [Segment(*s, 0) for s in left]
        try:
            for span in self._read(self._project.sources[number], segments) if left else ():
                self._faults[number, span] = ''
                yield
        except CompgenError as error:
            fault = str(error)
        for span in left:
            self._faults.setdefault((number, span), fault)

    def propose(self, number: int, span: Times) -> Captioned:
        """For a span that it knows."""
        source, fault = self._project.sources[number], self._faults[number, span]
        unread = Action(*span, '', UNKNOWN, MODEL_LABELLED, 0.0, reason=fault)
        said, looked = (unread, []) if fault else self._caption(source, span)
        boxes = [(t, [round(v / self._size[i % 2], 3) for i, v in enumerate(b)]) for t, b in looked]
        wording = {'description': normalise(said.description), 'verbatim': said.description}
        return said.replace(recording=source.name, **wording), boxes

    @abstractmethod
    def _read(self, source: Source, segments: Sequence[Segment]) -> Iterator[Times]:
        """Go through a recording, and yield each span when it is done."""

    @abstractmethod
    def _caption(self, source: Source, span: Times) -> tuple[Action, list[Look]]: ...


class GivenModel(Proposer):
    """Any model folder, run as `caption` runs it."""

    def __init__(self, project: Project) -> None:
        self._model = Model(project.model)
        super().__init__(project, self._model.config.stream.inputs.size)
        self.vocabulary = self._model.config.vocabulary
        self._captions: dict[tuple[Source, Times], tuple[Action, list[Look]]] = {}

    def _read(self, source: Source, segments: Sequence[Segment]) -> Iterator[Times]:
        settings = self._project.job.overrides.apply(self._model.config.stream)
        pipeline = Pipeline(self._model, Notices(), settings)
        for said in pipeline.captions(replay(source, settings, segments, quiet=True)):
            self._captions[source, (said.start, said.end)] = said, pipeline.looked
            yield said.start, said.end

    def _caption(self, source: Source, span: Times) -> tuple[Action, list[Look]]:
        return self._captions[source, span]


class LearnedModel(Proposer):
    """The model of the labels, whose features are cached."""

    def __init__(self, project: Project) -> None:
        self.learner = open_learner(
            project.job,
            lambda given: next(each_usable(project.sources, lambda s: project.stream(s, given))),
            project.model,
            project.cache,
        )
        super().__init__(project, self.learner.config.stream.inputs.size)

    def _read(self, source: Source, segments: Sequence[Segment]) -> Iterator[Times]:
        return ((span.start, span.end) for span in self.learner.encode(source, segments))

    def _caption(self, source: Source, span: Times) -> tuple[Action, list[Look]]:
        return caption_cached(self.learner, source, Segment(*span, 0))
