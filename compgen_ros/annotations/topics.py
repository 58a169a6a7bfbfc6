"""Labels that were published on a topic, and recorded in a bag."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from compgen_ros.annotations.assignment import LabelLog
from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import JointState
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import Inputs, StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.language.vocabulary import normalise
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import read_actions
from compgen_ros.sources.base import Source
from compgen_ros.sources.repair.chain import StreamRepair
from compgen_ros.sources.rosbag.source import BagSource

_SOURCE = 'bag'


@dataclass
class _Labels:
    timed: list[Action]
    untimed: LabelLog


class TopicLabels(AnnotationStore):
    """Labels on `label_info` have their own times, and win over those on a plain topic.

    Times follow the stamps of `joints`, or else of the camera.
    """

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._read: dict[Source, _Labels] = {}

    def annotations(self, source: Source, segments: Sequence[Span]) -> list[Action]:
        labels = self._labels(source)
        if labels.timed or not segments:
            return sorted(labels.timed, key=lambda annotation: annotation.start)
        said = labels.untimed.assign(
            segments, lambda text: source.warnings.add(f'{source.name}: {text}')
        )
        return [
            Action(segments[i].start, segments[i].end, sentence, source=_SOURCE)
            for i, sentence in said.items()
        ]

    def _labels(self, source: Source) -> _Labels:
        if source not in self._read:
            self._read[source] = (
                self._collect(source) if isinstance(source, BagSource) else _Labels([], LabelLog())
            )
        return self._read[source]

    def _collect(self, source: BagSource) -> _Labels:
        labels = _Labels([], LabelLog())
        if not (topics := source.label_topics()):
            return labels
        untimed = all(source.bag.topics[topic].type == messages.STRING for topic in topics)
        kinds: list[type] = [JointObservation] if self._joints else []
        if not self._joints or (untimed and source.cameras):
            kinds.append(ImageObservation)
        sensors = source.converters(kinds)
        repair = StreamRepair(StreamSettings(Inputs(tuple(self._joints))), Notices())
        for topic, received, message in source.bag.read([*sensors, *topics]):
            if topic in sensors:
                for observation in sensors[topic](message, received):
                    _observe(observation, repair, labels.untimed)
            elif hasattr(message, 'status'):
                labels.timed += _timed(source, message, repair.clock.shift)
            else:
                time = repair.clock.arrival(received)
                labels.untimed.add_sentence(
                    -math.inf if time is None else time, normalise(message.data)
                )
        return labels


def _observe(observation: Any, repair: StreamRepair, log: LabelLog) -> None:
    if isinstance(observation, ImageObservation) and observation.camera == 0:
        log.add_image(observation)
    for item in repair.add(observation):
        if isinstance(item, JointState):
            log.add_joints(item)


def _timed(source: Source, message: Any, shift: float) -> list[Action]:
    try:
        return [
            a.replace(start=a.start + shift, end=a.end + shift, source=a.source or _SOURCE)
            for a in read_actions(message)
        ]
    except CompgenError as error:
        source.warnings.add(f'{source.name}: Skipping a label: {error}.')
        return []
