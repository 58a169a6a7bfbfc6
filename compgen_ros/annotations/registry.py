"""Chooses where a command takes its labels from."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.annotations.lerobot.store import DatasetLabels
from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.core.action import Action
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.sources.base import Source


class OwnLabels(AnnotationStore):
    """What each recording says of itself. Each store knows only its own kind of recording."""

    def __init__(self, sources: Sequence[Source], joints: Sequence[str]) -> None:
        self._stores = TopicLabels(joints), DatasetLabels(sources)

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        return [label for store in self._stores for label in store.annotations(source, segments)]


def open_store(
    labels: Path | None,
    sources: Sequence[Source],
    joints: Sequence[str],
    vocabulary: Vocabulary | None = None,
    strict: bool = True,
) -> AnnotationStore:
    """The label file if one is given, and otherwise the recordings' own labels.

    If `strict`, a file with a sentence outside the vocabulary is refused.
    """
    return LabelFile(labels, sources, vocabulary, strict) if labels else OwnLabels(sources, joints)
