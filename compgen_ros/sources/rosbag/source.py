"""A bag seen as cameras, an arm and a controller."""

from __future__ import annotations

import contextlib
import functools
import heapq
import itertools
import math
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import (
    DoneSignal,
    GoalStatus,
    ImageObservation,
    Instruction,
    JointObservation,
    Observation,
)
from compgen_ros.sources import messages
from compgen_ros.sources.base import Selection, Source, file_fingerprint
from compgen_ros.sources.ros_goals import goal_status, status_topic
from compgen_ros.sources.ros_images import description
from compgen_ros.sources.ros_observations import (
    CameraReader,
    done_signal,
    instruction,
    joint_observation,
    singly,
    stamp_of,
)
from compgen_ros.sources.ros_video import decoder_name
from compgen_ros.sources.rosbag.reader import Bag, Record, find_bags
from compgen_ros.sources.rosbag.topics import TopicFinder

Converters = dict[str, Callable[[Any, float], Iterable[Observation]]]
"""For each topic, what makes observations of a message and its arrival time."""

_DISORDER = 1.0  # seconds by which the order of arrival may differ from that of the stamps
_KEY_FRAME_PERIOD = 60.0  # the longest that a video is followed back
_HEAD = 60  # messages among which every sensor is usually heard


class BagSource(Source):
    """A topic that the user has not chosen is found by its type and its contents."""

    def __init__(self, bag: Bag, selection: Selection) -> None:
        super().__init__(bag.path, bag.warnings)
        self.bag = bag
        self.selection = selection
        self._topics = TopicFinder(bag, selection)

    @functools.cached_property
    def cameras(self) -> tuple[str, ...]:
        return self._topics.cameras()

    @functools.cached_property
    def joint_topics(self) -> tuple[str, ...]:
        """The chosen JointState topics, the arm's first."""
        return self._topics.joints()

    @property
    def has_joints(self) -> bool:
        return bool(self.joint_topics)

    def label_topics(self) -> list[str]:
        """The topics that carry the true sentences."""
        return self._topics.labels()

    def check(self) -> None:
        _ = self.bag.topics

    def joint_names(self) -> tuple[str, ...]:
        """The joints of each topic in turn, so that a gripper's follow the arm's."""
        if len(self._need(self.joint_topics, 'joint states')) > 1 and not self.selection.joints:
            self.warnings.add(
                f'{self.name}: the joints on {" and ".join(self.joint_topics)} are taken together. '
                'To leave some out, use --joint-topic or --joints.'
            )
        return self._joint_names

    def observations(
        self, kinds: Collection[type], start: float = -math.inf, end: float = math.inf
    ) -> Generator[Observation, None, None]:
        for observation in self._read(kinds, self._log_time_before(start, kinds)):
            time = observation.stamp or observation.received
            if time > end + _DISORDER:
                return
            if start <= time <= end:
                yield observation

    def converters(self, kinds: Collection[type]) -> Converters:
        """The topics that give observations of these classes."""
        return self._converters(kinds, self._readers(kinds, Notices()))

    def describe(self) -> dict[str, dict[str, Any]]:
        topics: dict[str, dict[str, Any]] = {
            name: {'type': topic.type, 'count': topic.count}
            for name, topic in sorted(self.bag.topics.items())
        }
        sensors = self._sensors
        last: dict[str, float] = {}
        gaps = dict.fromkeys(sensors, (0, 0.0, 0.0))  # count, sum, longest
        for topic, logged, message in self.bag.read(sensors):
            time = stamp_of(message) or logged
            if 0 <= (gap := time - last.get(topic, math.inf)) < 1e6:
                count, total, longest = gaps[topic]
                gaps[topic] = count + 1, total + gap, max(longest, gap)
            last[topic] = time
        for topic, (count, total, longest) in gaps.items():
            if total:
                topics[topic].update(rate=round(count / total, 2), longest_gap=round(longest, 3))
        return topics

    def fingerprint(self) -> object:
        cameras = self.selection.cameras or self.selection.usual_cameras
        return file_fingerprint(self.bag.files), cameras, self.selection.joints

    @functools.cached_property
    def _joint_names(self) -> tuple[str, ...]:
        return self._topics.joint_names(self.joint_topics)

    @property
    def _sensors(self) -> list[str]:
        return self._topics.of_type([*messages.PICTURE_TYPES, messages.JOINT_STATE])

    def _readers(self, kinds: Collection[type], notices: Notices) -> dict[str, CameraReader]:
        topics = self._need(self.cameras, 'images') if ImageObservation in kinds else ()
        return {topic: CameraReader(notices, number) for number, topic in enumerate(topics)}

    def _converters(self, kinds: Collection[type], readers: dict[str, CameraReader]) -> Converters:
        converters: Converters = {topic: reader.read for topic, reader in readers.items()}
        if JointObservation in kinds:
            topics = self._need(self.joint_topics, 'joint states')
            known = frozenset(self._joint_names if len(topics) > 1 else ())
            for topic in topics:
                read = functools.partial(joint_observation, topic=topic, known=known)
                converters[topic] = singly(read)
        if Instruction in kinds:
            converters |= dict.fromkeys(self._topics.instructions(), singly(instruction))
        if DoneSignal in kinds:
            done = self._topics.choose(None, [messages.HEADER], 'a bag with one such topic')
            for topic in self._need((done,) if done else (), 'action_done messages'):
                converters[topic] = singly(done_signal)
        if GoalStatus in kinds:
            given = self.selection.action and status_topic(self.selection.action)
            status = self._topics.choose(given, [messages.GOAL_STATUS], '--action-name')
            what = (
                "action's status, which `ros2 bag record` keeps with --include-hidden-topics or, "
                'from Kilted on, with --actions or --all-actions'
            )
            for topic in self._need((status,) if status else (), what):
                converters[topic] = singly(goal_status)
        return converters

    def _read(
        self, kinds: Collection[type], logged_from: float | None
    ) -> Generator[Observation, None, None]:
        def warn(text: str) -> None:
            if logged_from is None:  # otherwise it is we who begin between key frames
                self.warnings.add(f'{self.name}: {text}')

        readers = self._readers(kinds, Notices(warn))
        converters = self._converters(kinds, readers)
        for topic, received, message in self._records(list(converters), logged_from):
            yield from converters[topic](message, received)
        for reader in readers.values():
            yield from reader.close()

    def _records(self, topics: list[str], logged_from: float | None) -> Iterator[Record]:
        """In order of log time, unless a converter has logged one whole topic after another."""
        records = self.bag.read(topics, logged_from)
        head = list(itertools.islice(records, _HEAD if len(topics) > 1 else 0))
        lone = len(head) == _HEAD and len({record.topic for record in head}) == 1
        sensors = set(topics) <= set(self._sensors)
        if not (lone and sensors and self._logged_apart):
            return itertools.chain(head, records)

        def stamped(topic: str) -> Iterator[Record]:
            for record in self.bag.read([topic]):
                yield record._replace(time=stamp_of(record.message) or record.time)

        return heapq.merge(*map(stamped, topics), key=lambda record: record.time)

    @functools.cached_property
    def _logged_apart(self) -> bool:
        """Whether camera and joints begin at the same stamp, but one ends before the other."""
        try:
            firsts = [self._first([ours[0]]) for ours in (self.cameras, self.joint_topics) if ours]
        except CompgenError:
            return False
        if len(found := sorted(filter(None, firsts), key=lambda record: record.time)) < 2:
            return False
        early, late = found
        together = abs(stamp_of(early.message) - stamp_of(late.message)) < 2 * _DISORDER
        return together and self._first([early.topic], late.time + 1e-6) is None

    def _first(self, topics: Collection[str], logged_from: float = 0) -> Record | None:
        with contextlib.closing(self.bag.read(topics, logged_from)) as records:
            return next(records, None)

    def _log_time_before(self, start: float, kinds: Collection[type]) -> float | None:
        """Where to begin reading so as to miss no stamp from `start` on; None for the beginning.

        Storage is indexed by log time, whose clock may differ from the stamps' in origin and pace.
        """
        if start == -math.inf or set(kinds) - {ImageObservation, JointObservation}:
            return None
        topics = list(self.converters(kinds))
        if (first := self._first(topics)) is None:
            return None
        if ImageObservation in kinds and self._has_video:
            start -= _KEY_FRAME_PERIOD
        ahead, margin = start - (stamp_of(first.message) or first.time), 2 * _DISORDER
        while ahead > margin:
            found = self._first(topics, guess := first.time + ahead - margin)
            if found and (stamp_of(found.message) or found.time) < start - _DISORDER:
                return guess
            margin *= 2
        return None

    @functools.cached_property
    def _has_video(self) -> bool:
        firsts = filter(None, (self._first([topic]) for topic in self.cameras))
        return any(decoder_name(description(record.message)) for record in firsts)

    def _need(self, topics: tuple[str, ...], what: str) -> tuple[str, ...]:
        if not topics:
            held = ', '.join(f'{name} ({t.type})' for name, t in self.bag.topics.items() if t.count)
            raise CompgenError(f'{self.name} has no {what}. It holds: {held or "nothing"}.')
        return topics


def find_bag_sources(path: Path, selection: Selection) -> Iterator[BagSource]:
    """The bags in a file or in one folder."""
    return (BagSource(bag, selection) for bag in find_bags(path))
