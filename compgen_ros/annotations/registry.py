"""Chooses where a command takes its labels from."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from compgen_ros.annotations.base import AnnotationStore, checked_only
from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.annotations.lerobot.store import PROVENANCE, DatasetLabels
from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.core.action import MODEL_LABELLED, Action
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.sources.base import Source, each_usable


class OwnLabels(AnnotationStore):
    """What each recording says of itself. Each store knows only its own kind of recording."""

    def __init__(
        self, sources: Sequence[Source], joints: Sequence[str], model_labels: bool = True
    ) -> None:
        self._stores = TopicLabels(joints), DatasetLabels(sources)
        self._model_labels = model_labels

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        return [
            label.replace(recording=source.name, episode=source.episode)
            for store in self._stores
            for label in store.annotations(source, segments)
            if self._model_labels or label.source != MODEL_LABELLED
        ]


def open_store(
    labels: Path | None,
    sources: Sequence[Source],
    joints: Sequence[str],
    vocabulary: Vocabulary | None = None,
    strict: bool = True,
    trust_model_labels: bool = False,
) -> AnnotationStore:
    """The truth: the label file if one is given, and otherwise the recordings' own labels.

    If `strict`, a file with a sentence outside the vocabulary is refused.
    """
    if labels:
        return LabelFile(labels, sources, vocabulary, strict, trust_model_labels)
    copies = [source for source in sources if (source.path / PROVENANCE).exists()]
    if copies and not trust_model_labels:  # Only our own copies of datasets hold a model's labels.
        store = DatasetLabels(copies)
        own = [a for some in each_usable(copies, lambda s: store.annotations(s, ())) for a in some]
        more = len(copies) < len(sources)
        checked_only(own, str(copies[0].path), copies[0].warnings.add, more)
    return OwnLabels(sources, joints, trust_model_labels)
