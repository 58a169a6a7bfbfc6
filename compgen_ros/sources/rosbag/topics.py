"""Finds the camera, the joints and the labels among all that a robot's recorder has kept."""

from __future__ import annotations

import contextlib
import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from compgen_ros.core.errors import BadImageError, CompgenError
from compgen_ros.sources import messages
from compgen_ros.sources.base import Selection
from compgen_ros.sources.ros_images import DEPTH, decode, description, is_grey
from compgen_ros.sources.ros_observations import joint_prefix
from compgen_ros.sources.ros_video import decoder_name
from compgen_ros.sources.rosbag.reader import Bag, Record

_OWN_OUTPUT = re.compile(r'(^|/)(caption(_[a-z]+)?|diagnostics|command|instruction)$')
_TRANSPORT = re.compile(r'/(compressed|ffmpeg|foxglove|h26[45]|zstd)$')
_NO_COLOUR = re.compile(r'/(depth|infra\d*|ir|disparity|confidence)(/|$)')
_COMMANDS = re.compile(r'command|cmd|target|goal|desired')
_LABELS = re.compile(r'label|annotat|sentence')
_NO_LABELS = re.compile(
    r'description|urdf|srdf|stat(us|e)|log|debug|chatter|mode|event|command|cmd|task|instruction'
)
_SENTENCE = re.compile(r"nothing|[^\W\d_]+([ ,'-]+[^\W\d_]+){1,20}\.?")
_SAMPLE = 100
_SLOWEST_JOINTS = 0.5  # seconds between the messages of a topic that measures
_COLOUR, _GREY, _DEPTH, _UNREADABLE = range(4)


def camera_of(topic: str) -> str:
    """The name that a camera's raw and compressed topics share."""
    return _TRANSPORT.sub('', '/' + topic.lstrip('/'))


class TopicFinder:
    """Takes the user's choice, or else the one topic that fits; and refuses to guess."""

    def __init__(self, bag: Bag, selection: Selection) -> None:
        self._bag, self._selection = bag, selection

    def of_type(self, kinds: Sequence[str]) -> list[str]:
        """The topics that have messages of these types."""
        return [name for name, t in self._bag.topics.items() if t.type in kinds and t.count]

    def choose(self, given: str | None, kinds: Sequence[str], option: str) -> str | None:
        """The given topic, or else the only one of these types."""
        if not given:
            return self._only(self._candidates(kinds), option)
        candidates = self.of_type(kinds)
        for name in candidates:
            if name.lstrip('/') == given.lstrip('/'):
                return name
        raise CompgenError(
            f'{self._bag.path} has no {" or ".join(kinds[:2])} messages on {given}. '
            f'Topics that have: {", ".join(candidates) or "none"}.'
        )

    def cameras(self) -> tuple[str, ...]:
        """Colour comes before grey and infra-red, and those before depth or the unreadable."""
        selection, forms = self._selection, defaultdict(list)
        for topic in self._candidates(messages.PICTURE_TYPES):
            if not _OWN_OUTPUT.search(camera_of(topic)):
                forms[camera_of(topic)].append(topic)
        best = {camera: self._best(topics) for camera, topics in forms.items()}
        if selection.cameras:
            topics = self.of_type(messages.PICTURE_TYPES)
            names = ['/' + name.lstrip('/') for name in selection.cameras]
            found = (name if name in topics else best.get(name, name) for name in names)
            return tuple(self.choose(n, messages.PICTURE_TYPES, '') or n for n in found)
        usual = [camera_of(name) for name in selection.usual_cameras]
        if usual and best.keys() >= set(usual):
            return tuple(best[camera] for camera in usual)
        topics = list(best.values())
        if len(topics) > 1:
            ranks = {topic: self._rank(topic) for topic in topics}
            topics = [topic for topic in topics if ranks[topic] == min(ranks.values())]
        if selection.every_camera:
            return tuple(topics)
        return tuple(filter(None, [self._only(topics, '--image-topic or --camera')]))

    def joints(self) -> tuple[str, ...]:
        """The arm's topic, and those that add other joints to it, such as a gripper's."""
        kinds = [messages.JOINT_STATE]
        if given := self._selection.joints:
            return tuple(self.choose(name.strip(), kinds, '') or '' for name in given.split(','))
        topics = self._candidates(kinds)
        if len(topics) < 2:
            return tuple(topics)
        names = {topic: set(self._joints_on(topic)) for topic in topics}
        sparse = {topic: self._is_sparse(topic) for topic in topics}

        def rank(topic: str) -> tuple[bool, bool, bool, int]:
            usual, command = topic.endswith('joint_states'), bool(_COMMANDS.search(topic))
            return command, sparse[topic], not usual, topic.count('/') * usual

        chosen: list[str] = []
        for topic in sorted(topics, key=rank):
            twin = next((other for other in chosen if names[other] & names[topic]), None)
            if twin and rank(twin) == rank(topic):
                self._only(
                    [twin, topic], f'--joint-topic, or both with --joint-topic {twin},{topic}'
                )
            if twin and sparse[topic] > sparse[twin] and topic.endswith('joint_states'):
                self._bag.warnings.add(
                    f'{self._bag.path}: {topic} has too few messages to follow the arm, so {twin} '
                    'is read. To choose, use --joint-topic.'
                )
            if not twin and not (chosen and _COMMANDS.search(topic)):
                chosen.append(topic)
        return tuple(sorted(chosen, key=lambda topic: -len(names[topic])))

    def joint_names(self, topics: Sequence[str]) -> tuple[str, ...]:
        """The joints of each topic in turn. A name that several use gets its topic's prefix."""
        pairs = [(topic, name) for topic in topics for name in self._joints_on(topic)]
        uses = Counter(name for _, name in pairs)
        return tuple(joint_prefix(topic) * (uses[name] > 1) + name for topic, name in pairs)

    def instructions(self) -> list[str]:
        """The topic that says what the robot was told to do, if there is just one."""
        topics = [t for t in self.of_type([messages.STRING]) if t.endswith('/instruction')]
        return topics if len(topics) == 1 else []

    def labels(self) -> list[str]:
        """The topics that carry the true sentences. Other strings, such as a URDF, are none."""
        kinds = [messages.DIAGNOSTICS, messages.STRING]
        if given := self._selection.label:
            return [self.choose(given, kinds, '') or given]
        named = [t for t in self.of_type(kinds) if t.endswith(('/label', '/label_info'))]
        if len({topic.rpartition('/')[0] for topic in named}) == 1:
            return named
        strings = self._candidates([messages.STRING])
        if likely := [topic for topic in strings if _LABELS.search(topic.lower())]:
            return [self._only(likely, '--label-topic') or '']
        if topic := self._only([t for t in strings if self._holds_sentences(t)], '--label-topic'):
            self._bag.warnings.add(
                f'{self._bag.path} has no /label topic, so the sentences on {topic} are taken for '
                'labels. Name the right topic with --label-topic, or use --labels.'
            )
        return [topic] if topic else []

    def _candidates(self, kinds: Sequence[str]) -> list[str]:
        return [name for name in self.of_type(kinds) if not _OWN_OUTPUT.search(name)]

    def _only(self, topics: Sequence[str], option: str) -> str | None:
        if len(topics) > 1:
            raise CompgenError(
                f'{self._bag.path} has {", ".join(topics)}. Choose one with {option}.'
            )
        return topics[0] if topics else None

    def _first(self, topic: str, count: int = _SAMPLE) -> list[Record]:
        with contextlib.closing(self._bag.read([topic], start=0)) as records:
            return list(itertools.islice(records, count))

    def _joints_on(self, topic: str) -> list[str]:
        """The joints that have a position early on a topic. Those of longer messages come first."""
        states = (record.message for record in self._first(topic, 5 * _SAMPLE))
        groups = [state.name[: len(state.position)] for state in states]
        return list(dict.fromkeys(itertools.chain(*sorted(groups, key=len, reverse=True))))

    def _is_sparse(self, topic: str) -> bool:
        """Whether its messages are so rare that they must be goals."""
        gaps = [b.time - a.time for a, b in itertools.pairwise(self._first(topic))]
        return not gaps or statistics.median(gaps) > _SLOWEST_JOINTS

    def _best(self, topics: Sequence[str]) -> str:
        """Of one camera's topics, the least compressed that is readable and nearly complete."""
        if len(topics) > 1:
            topics = [t for t in topics if self._appearance(t) != _UNREADABLE] or topics
        held = self._bag.topics
        most = max(held[topic].count for topic in topics)
        complete = [topic for topic in topics if held[topic].count > 0.9 * most]
        return min(complete, key=lambda topic: messages.PICTURE_TYPES.index(held[topic].type))

    def _appearance(self, topic: str) -> int:
        """What the first usable one of a camera's first few messages shows."""
        for record in self._first(topic, 3):
            kind = description(record.message).lower()
            if DEPTH.search(kind):
                return _DEPTH
            if re.search('mono|8uc1', kind) and 'bayer' not in kind:
                return _GREY
            if decoder_name(kind):
                return _COLOUR
            with contextlib.suppress(BadImageError, AttributeError):  # an unknown codec's packet
                return _GREY if is_grey(decode(record.message)) else _COLOUR
        return _UNREADABLE

    def _rank(self, topic: str) -> tuple[int, bool]:
        kind, name = self._appearance(topic), topic.lower()
        dyed = kind == _COLOUR and _NO_COLOUR.search(name) and not re.search('rgb|colou?r/', name)
        return kind, bool(dyed)

    def _holds_sentences(self, topic: str) -> bool:
        """Whether it has plain sentences that vary, and so is no status or description."""
        if _NO_LABELS.search(topic.lower().rpartition('/')[2]):
            return False
        texts = [record.message.data.strip() for record in self._first(topic)]
        changes = sum(a != b for a, b in itertools.pairwise(texts))
        sentences = sum(bool(_SENTENCE.fullmatch(text)) for text in texts)
        return sentences > 0.8 * len(texts) and changes >= (len(texts) - 1) / 2
