"""The interface that every place for labels implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence

from compgen_ros.core.action import MODEL_LABELLED, NOTHING, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.sources.base import Source


class AnnotationStore(ABC):
    """Knows which spans of a recording have which sentence and outcome, and who said so."""

    @abstractmethod
    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        """A recording's annotations, in order of time.

        A sentence that has no times of its own takes those of one of the `segments` that were
        found. So with no segments, only those come back that have their own.
        """


def checked_only(
    labels: Sequence[Action], place: str, warn: Callable[[str], None], more: bool = False
) -> list[Action]:
    """Leave out what nobody checked, and refuse if that is all and there are no `more`."""
    kept = [label for label in labels if label.source != MODEL_LABELLED]
    count = len(labels) - len(kept)
    remedy = (
        'Check them with `compgen-ros review`, or empty the source cell of each row that you have '
        'checked. --trust-model-labels takes them as they are.'
    )
    if count and not (kept or more):
        raise CompgenError(f'All {count} labels in {place} are {MODEL_LABELLED}. {remedy}')
    if count:
        warn(f'Leaving out {count} labels in {place} that are {MODEL_LABELLED}. {remedy}')
    return kept


def unknown_words(labels: Iterable[Action], vocabulary: Vocabulary) -> Iterator[tuple[Action, str]]:
    """Each label that the vocabulary cannot say, and why."""
    for label in labels:
        try:
            if label.description != NOTHING:
                vocabulary.words(label.description)
        except CompgenError as error:
            yield label, str(error)


def check_words(source: Source, labels: Sequence[Action], vocabulary: Vocabulary) -> None:
    """Refuse a sentence that the vocabulary cannot say."""
    for label, why in unknown_words(labels, vocabulary):
        raise CompgenError(
            f'{source.name}, label at {label.start:.2f} s: {why}. Mend the label in a label '
            'file (`compgen-ros inspect` writes one), or add its words to the vocabulary.'
        )
