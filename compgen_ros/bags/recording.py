"""A bag seen as a camera, an arm and labels, replayed through the same stream as live messages."""

from __future__ import annotations

import bisect
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from compgen_ros.bags import messages
from compgen_ros.bags.reader import Bag, open_bags
from compgen_ros.errors import CompgenError
from compgen_ros.language.labels import Label, Span
from compgen_ros.language.vocabulary import normalise
from compgen_ros.stream.actions import ActionStream, End, Event
from compgen_ros.stream.images import BadImageError, decode
from compgen_ros.stream.notices import Notices
from compgen_ros.stream.settings import StreamSettings

IMAGE_TYPES = (messages.IMAGE, messages.COMPRESSED_IMAGE)
_OWN_OUTPUT = ('caption', 'caption_info', 'caption_image', 'diagnostics', 'command')
_SAMPLE = 500  # messages that are enough to learn names and sizes from

Source = TypeVar('Source', Bag, 'Recording')
Result = TypeVar('Result')


@dataclass(frozen=True)
class Topics:
    """The user's choice. A topic left out is found by its type, if there is one candidate."""

    image: str | None = None
    joints: str | None = None
    label: str | None = None


class Recording:
    def __init__(self, bag: Bag, choice: Topics) -> None:
        self.bag = bag
        self.image_topic = self._choose(choice.image, IMAGE_TYPES, '--image-topic')
        self.joint_topic = self._choose(choice.joints, [messages.JOINT_STATE], '--joint-topic')
        self._label_choice = choice.label
        self._timed: list[Label] = []
        self._said: list[tuple[float, str]] = []

    def joint_names(self) -> tuple[str, ...]:
        """Every joint that has a position early in the bag, in order of appearance."""
        names: dict[str, None] = {}
        for message in self._sample(self.joint_topic, 'joint states'):
            names.update(dict.fromkeys(message.name[: len(message.position)]))
        return tuple(names)

    def image_size(self) -> tuple[int, int]:
        problem = ''
        for message in self._sample(self.image_topic, 'images'):
            try:
                height, width = decode(message).shape[:2]
                return width, height
            except BadImageError as error:
                problem = str(error)
        raise CompgenError(f'{self.bag.path} has no usable image on {self.image_topic}. {problem}')

    def replay(
        self,
        settings: StreamSettings,
        spans: Iterable[Span] | None = None,
        images: bool = True,
        labels: bool = False,
        notices: Notices | None = None,
        quiet: bool = False,
    ) -> Iterator[Event]:
        """Stream the bag's actions: those detected, or else the given `spans`.

        Without `images`, only the actions' ends come out, which is much faster. With `labels`,
        they are collected on the way for `labels_of`. Faults become the bag's warnings,
        unless `quiet`.
        """
        notices = notices or Notices()
        stream = ActionStream(settings, notices, spans)
        handlers: dict[str, Callable[[Any, float], list[Event]]] = {}
        if images or settings.completion == 'image' or not settings.joints:
            handlers[self._need(self.image_topic, 'images')] = stream.add_image
        if settings.joints:
            handlers[self._need(self.joint_topic, 'joint states')] = stream.add_joints
        if settings.completion == 'topic':
            done = self._choose(None, [messages.HEADER], 'a bag with one such topic')
            handlers[self._need(done, 'action_done messages')] = stream.action_done
        label_topics = self._label_topics() if labels else []
        if labels:
            self._timed, self._said = [], []
        for topic, time, message in self.bag.read([*handlers, *label_topics]):
            if topic in handlers:
                yield from handlers[topic](message, time)
            else:
                self._collect_label(stream, time, message, notices)
        yield from stream.close()
        for text in () if quiet else notices.recent().values():
            self.bag.warn(f'{self.bag.path}: {text}')
        if lack := stream.merger.lack():
            raise CompgenError(
                f'{self.bag.path}: {lack}'.replace('the joints parameter', '--joints')
            )

    def detect(
        self, settings: StreamSettings, labels: bool = False, quiet: bool = False
    ) -> list[End]:
        events = self.replay(settings, images=False, labels=labels, quiet=quiet)
        return [event for event in events if isinstance(event, End) and not event.dropped]

    @property
    def has_timed_labels(self) -> bool:
        return bool(self._timed)

    def labels_of(self, actions: Sequence[Span]) -> list[Label]:
        """The labels that the last replay collected.

        Those on label_info have their own times. One on a plain topic belongs to the action in
        progress, or else to the last that ended; a later one corrects an earlier.
        """
        if self._timed:
            return self._timed
        starts = [action.start for action in actions]
        said = {bisect.bisect(starts, time) - 1: sentence for time, sentence in self._said}
        if said.pop(-1, None):
            self.bag.warn(f'{self.bag.path}: a label came before any action, and is left out.')
        return [Label(actions[i].start, actions[i].end, text) for i, text in said.items() if text]

    def _collect_label(
        self, stream: ActionStream, received: float, message: Any, notices: Notices
    ) -> None:
        if not hasattr(message, 'status'):
            time = stream.clock.place(received)
            self._said.append((-float('inf') if time is None else time, normalise(message.data)))
            return
        shift = stream.clock.shift
        try:
            for label in messages.read_label_info(message):
                moved = dataclasses.replace(label, start=label.start + shift, end=label.end + shift)
                self._timed.append(moved)
        except CompgenError as error:
            notices.report('bad label', f'Skipping a label: {error}.')

    def _label_topics(self) -> list[str]:
        kinds = [messages.DIAGNOSTICS, messages.STRING]
        if self._label_choice:
            return [self._need(self._choose(self._label_choice, kinds, '--label-topic'), 'labels')]
        named = [t for t in self._candidates(kinds) if t.endswith(('/label', '/label_info'))]
        if len({topic.rpartition('/')[0] for topic in named}) == 1:
            return named
        return list(filter(None, [self._choose(None, [messages.STRING], '--label-topic')]))

    def _candidates(self, kinds: Sequence[str]) -> list[str]:
        return [name for name, t in self.bag.topics.items() if t.type in kinds and t.count]

    def _choose(self, given: str | None, kinds: Sequence[str], option: str) -> str | None:
        candidates = self._candidates(kinds)
        if given:
            for name in candidates:
                if name.lstrip('/') == given.lstrip('/'):
                    return name
            raise CompgenError(
                f'{self.bag.path} has no {" or ".join(kinds)} messages on {given}. '
                f'Topics that have: {", ".join(candidates) or "none"}.'
            )
        candidates = [name for name in candidates if name.split('/')[-1] not in _OWN_OUTPUT]
        if len(candidates) > 1:
            raise CompgenError(
                f'{self.bag.path} has {", ".join(candidates)}. Choose one with {option}.'
            )
        return candidates[0] if candidates else None

    def _need(self, topic: str | None, what: str) -> str:
        if topic is None:
            held = ', '.join(f'{name} ({t.type})' for name, t in self.bag.topics.items() if t.count)
            raise CompgenError(f'{self.bag.path} has no {what}. It holds: {held or "nothing"}.')
        return topic

    def _sample(self, topic: str | None, what: str) -> Iterator[Any]:
        for _, record in zip(
            range(_SAMPLE), self.bag.read([self._need(topic, what)]), strict=False
        ):
            yield record.message


def open_recordings(paths: Iterable[Path], choice: Topics) -> list[Recording]:
    return list(each_usable(open_bags(paths), lambda bag: Recording(bag, choice)))


def each_usable(
    sources: Sequence[Source], work: Callable[[Source], Result], progress: str = ''
) -> Iterator[Result]:
    """Do some work on each bag. One that fails among many is named and skipped."""
    problems = []
    for source in tqdm(sources, progress, unit='bag', disable=not progress or len(sources) < 2):
        try:
            yield work(source)
        except CompgenError as error:
            problems.append(error)
            if len(problems) == len(sources):
                raise
            bag = source if isinstance(source, Bag) else source.bag
            bag.warn(f'{error} Skipping that bag.')
