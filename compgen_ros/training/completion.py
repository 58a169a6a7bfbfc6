"""Chooses how a new model finds its actions: by stillness if that finds the labelled ones."""

from __future__ import annotations

import logging
import random
from collections.abc import Iterable, Sequence

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.settings import Detection, StreamSettings
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.boundary_model import read_boundaries
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.segmenters.survey import Survey, survey
from compgen_ros.segmenters.tracks import Track
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.training.agreement import Agreement
from compgen_ros.training.boundaries import BoundaryFit, fit_boundaries

_log = logging.getLogger(__name__)
_SETTLE_CHOICES = (0.75, 1.0, 1.5, 2.0, 3.0)
_FEWEST_LABELS, _MOST_LABELS = 3, 1000
_FURTHER_LABELS = 2000, 12_000  # the fewest and the most for a perceptron
_GOOD = 0.95  # the F1 from which stillness is kept without a contest
_POOR = 0.7  # and that below which the user is warned
_MARGIN = 0.05  # by which learned boundaries must beat it

Labelled = tuple[Source, Sequence[Span]]


class CompletionFitter:
    """Reads each recording at most twice, so that `fit` takes seconds when labels are added."""

    def __init__(self, settings: StreamSettings) -> None:
        """`settings` find actions by stillness."""
        longer = (settle for settle in _SETTLE_CHOICES if settle > settings.detection.settle)
        self._choices = [settings, *(settings.with_detection(settle=settle) for settle in longer)]
        self._plain: dict[Source, list[Segment]] = {}
        self._surveys: dict[Source, Survey] = {}

    def fit(self, examples: Sequence[Labelled], learn: bool | None = None) -> StreamSettings:
        """The settings as they were, with a longer `settle`, or with learned boundaries.

        Recordings may be labelled in part. `learn` forces learned boundaries, or rules them out.
        """
        examples = [(source, labels) for source, labels in examples if _cuts(source, labels)]
        labels = [spans for _, spans in examples]
        if learn and not labels:
            raise CompgenError('Boundaries are learned from labels with a start and an end.')
        if not labels:
            return self._choices[0]
        if not learn:
            found = [self.found_by_stillness(source) for source, _ in examples]
            if not _faults(found, labels) and _agreement(found, labels).f1 >= _GOOD:
                return self._choices[0]
        list(each_usable([s for s, _ in examples if s not in self._surveys], self.survey, 'motion'))
        labels = [spans for source, spans in examples if source in self._surveys]
        surveys = [self._surveys[source] for source, _ in examples if source in self._surveys]
        choice = self._best_settle(surveys, labels)
        stillness = _agreement([each.found[choice] for each in surveys], labels)
        wanting = stillness.f1 < _GOOD and stillness.labels >= _FEWEST_LABELS
        if wanting if learn is None else learn:
            tracks = [each.track for each in surveys]
            fit = fit_boundaries(list(zip(tracks, labels, strict=True)))
            if learn or fit.held_out.f1 > stillness.f1 + _MARGIN:
                return self._learned(fit, stillness, labels)
        if choice:
            settle = self._choices[choice].detection.settle
            _log.info('The actions have pauses in them: %g s of stillness will end one.', settle)
        _warn_if_poor(stillness)
        return self._choices[choice]

    def survey(self, source: Source) -> Survey:
        """A recording's track, which `boundaries.find_spans` cuts without reading it again."""
        if source not in self._surveys:
            self._surveys[source] = survey(source, self._choices[0], self._choices)
        return self._surveys[source]

    def found_by_stillness(self, source: Source) -> Sequence[Span]:
        """The actions that the given settings find."""
        if source in self._surveys or not self._choices[0].inputs.joints:
            return self.survey(source).found[0]
        if source not in self._plain:  # joints alone are much quicker to read
            self._plain[source] = find_segments(source, self._choices[0], quiet=True)
        return self._plain[source]

    def _best_settle(self, surveys: Sequence[Survey], labels: Sequence[Sequence[Span]]) -> int:
        choices = range(len(self._choices))
        faults = [_faults([each.found[i] for each in surveys], labels) for i in choices]
        best = [i for i in choices if faults[i] == min(faults)]
        # The second of the best leaves a margin for pauses longer than any seen.
        return best[:2][-1] if best[0] else 0

    def _learned(
        self, fit: BoundaryFit, stillness: Agreement, labels: Sequence[Sequence[Span]]
    ) -> StreamSettings:
        _log.info(
            'Learned where actions begin and end: segment F1 %.2f on held-out labels, and %.2f '
            'by stillness.',
            fit.held_out.f1,
            stillness.f1,
        )
        _warn_if_poor(fit.held_out)
        settings = self._choices[0]
        longest = max(label.end - label.start for spans in labels for label in spans)
        if settings.detection.max_duration == Detection().max_duration < 2 * longest:
            settings = settings.with_detection(max_duration=min(round(2 * longest), 600))
        return settings.with_detection(completion='learned', boundaries=fit.model.to_bytes())


def fit_completion(
    sources: Sequence[Source],
    settings: StreamSettings,
    store: AnnotationStore,
    learn: bool | None = None,
) -> StreamSettings:
    """Fit to a sample of the recordings whose labels have times of their own."""
    fitter = CompletionFitter(settings)

    def timed_labels(source: Source) -> Labelled:
        if not _cuts(source, labels := store.annotations(source, ())):
            return source, ()
        fitter.found_by_stillness(source)  # so that one that cannot be read is skipped
        return source, labels

    order = random.Random(0).sample(sources, len(sources))
    sample = _up_to(_MOST_LABELS, each_usable(order, timed_labels))
    settings = fitter.fit(sample, learn)
    if not settings.detection.boundaries:
        return settings
    rest = order[order.index(sample[-1][0]) + 1 :]
    labelled = each_usable(rest, lambda source: (source, store.annotations(source, ())))
    further = dict(_up_to(_FURTHER_LABELS[1], (each for each in labelled if _cuts(*each))))
    if sum(map(len, further.values())) < _FURTHER_LABELS[0]:
        return settings
    from compgen_ros.training.boundary_perceptron import replace_forest  # it needs torch

    model = read_boundaries(settings.detection.boundaries)

    def example(source: Source) -> tuple[Track, Sequence[Span]]:
        return survey(source, settings, pictures=model.features.pictures).track, further[source]

    model = replace_forest(model, list(each_usable(list(further), example, 'boundaries')))
    return settings.with_detection(boundaries=model.to_bytes())


def _up_to(labels: int, examples: Iterable[Labelled]) -> list[Labelled]:
    taken = []
    for each in examples:
        taken.append(each)
        if (labels := labels - len(each[1])) <= 0:
            break
    return taken


def _cuts(source: Source, labels: Sequence[Span]) -> bool:
    """Whether there are labels, other than one for a whole video or episode."""
    return not all(map(source.is_whole, labels))


def _agreement(found: Sequence[Sequence[Span]], labels: Sequence[Sequence[Span]]) -> Agreement:
    return sum(map(Agreement.of, found, labels), Agreement())


def _faults(found: Sequence[Sequence[Span]], labels: Sequence[Sequence[Span]]) -> int:
    """Labels that are not found as exactly one action."""
    count = 0
    for segments, spans in zip(found, labels, strict=True):
        pairs = match(segments, spans)
        rest = [segment for i, segment in enumerate(segments) if i not in pairs]
        count += len(spans) - len(pairs) + len(match(rest, spans))
    return count


def _warn_if_poor(agreement: Agreement) -> None:
    if agreement.f1 < _POOR and agreement.labels >= _FEWEST_LABELS:
        _log.warning(
            'warning: Only %d of %d labelled actions are found with their start and end. Label '
            'more of them, or let the controller end them, with completion:=topic or action.',
            agreement.same,
            agreement.labels,
        )
