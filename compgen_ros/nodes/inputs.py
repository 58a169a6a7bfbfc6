"""Subscriptions that adapt to their publishers, and explain their own silence."""

from __future__ import annotations

import difflib
import functools
import importlib
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

from compgen_ros.core.errors import CompgenError
from compgen_ros.nodes import transport
from compgen_ros.nodes.base import GRACE, BaseNode, Health
from compgen_ros.sources import messages

Receive = Callable[[str, str, bytes], None]
"""Takes the topic, the type and the CDR bytes of a message."""

try:
    from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks, UnsupportedEventTypeError

_VIDEO_DEPTH = 300  # since each packet needs those before it
_BATCH = 5000


def message_class(kind: str) -> Any:
    """rclpy's class for a type's name."""
    package, _, name = kind.split('/')
    return getattr(importlib.import_module(f'{package}.msg'), name)


class Input:
    """Listens for one type, or to the first published of `offers`: a name's suffix, and a type.

    It is reliable, which loses no large images, unless a publisher is best-effort. With no
    `depth`, it keeps every message until it is taken. An action server keeps its last status for
    late subscribers, and is asked for it; a bag's player may not.
    """

    def __init__(
        self,
        node: BaseNode,
        name: str,
        offers: str | Sequence[tuple[str, str]],
        receive: Receive,
        reliability: str = 'auto',
        depth: int | None = 1000,
    ) -> None:
        self._node, self._name, self._receive = node, name, receive
        self._reliability, self._depth = reliability, depth
        try:
            self._base = node.resolve_topic_name(name)
        except RuntimeError as error:
            raise CompgenError(f'"{name}" is no valid topic name.') from error
        offers = [('', offers)] if isinstance(offers, str) else offers
        offers = [(self._base + suffix, kind) for suffix, kind in offers]
        self._offers = [(topic, kind) for topic, kind in offers if find_spec(kind.split('/')[0])]
        self._uninstalled = [offer for offer in offers if offer not in self._offers]
        self._heard = self._counted = time.monotonic()
        self._count = self.received = self._lost = 0
        self._subscribe(*self._suited(*self._offers[0]))
        self._stop_adapting = node.every(0.5 if depth else 0.1, self._adapt)

    def health(self, part: str) -> Health:
        """Report the rate since the last call, and the reason if the topic is silent."""
        now = time.monotonic()
        rate = self._count / (now - self._counted)
        self._count, self._counted = 0, now
        silence = now - self._heard
        values = {'topic': self.topic, 'rate': f'{rate:.1f}', 'silence': f'{silence:.1f}'}
        return part, self._explain_silence(silence) if silence > GRACE else None, values

    def loss(self) -> str | None:
        """How many messages the middleware has reported lost, and the remedy."""
        if not self._lost:
            return None
        remedy = (
            'Publish them reliably.'
            if self._best_effort
            else "Deepen the publisher's queue, or free the CPU and the network."
        )
        remedy += self._image_remedy()
        total = self._lost + self.received
        return f'Lost {self._lost} of {total} messages on {self.topic} on their way. {remedy}'

    def drain(self) -> None:
        """Handle what has arrived. The executor would spend a costly turn on each message."""
        with (handle := self._subscription.handle):
            for _ in range(self._depth or _BATCH):
                if not (taken := handle.take_message(self._subscription.msg_type, True)):
                    break
                self._handle(taken[0])

    def close(self) -> None:
        """Stop listening."""
        self._stop_adapting()
        self._node.destroy_subscription(self._subscription)

    def _image_remedy(self) -> str:
        return f' {transport.remedy()}' if self._kind == messages.IMAGE else ''

    def _handle(self, data: bytes) -> None:
        self._heard = time.monotonic()
        self._count += 1
        self.received += 1
        self._receive(self.topic, self._kind, data)

    def _on_message(self, data: bytes) -> None:
        self._handle(data)
        self.drain()

    def _on_lost(self, event: Any) -> None:
        self._lost += event.total_count_change
        if loss := self.loss():
            self._node.notices.report(f'losses on {self.topic}', loss)

    def _suited(self, topic: str, kind: str) -> tuple[str, str, bool, bool]:
        """With whether its publishers call for best effort, and for their last message."""
        offered = [each.qos_profile for each in self._publishers(topic, kind)]
        unreliable = any(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in offered)
        best_effort = {'auto': unreliable, 'best_effort': True}.get(self._reliability, False)
        volatile = any(qos.durability == DurabilityPolicy.VOLATILE for qos in offered)
        return topic, kind, best_effort, kind == messages.GOAL_STATUS and not volatile

    def _subscribe(self, topic: str, kind: str, best_effort: bool, kept: bool) -> None:
        self.topic, self._kind, self._best_effort, self._kept = topic, kind, best_effort, kept
        video = kind in (messages.FFMPEG_PACKET, messages.COMPRESSED_VIDEO)
        qos = QoSProfile(
            history=HistoryPolicy.KEEP_LAST if self._depth else HistoryPolicy.KEEP_ALL,
            depth=_VIDEO_DEPTH if video else self._depth or 0,
            reliability=ReliabilityPolicy.BEST_EFFORT
            if best_effort
            else ReliabilityPolicy.RELIABLE,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE,
        )

        create = functools.partial(
            self._node.create_subscription, message_class(kind), topic, self._on_message, qos
        )
        events = functools.partial(SubscriptionEventCallbacks, use_default_callbacks=False)
        try:
            self._subscription = create(
                event_callbacks=events(message_lost=self._on_lost), raw=True
            )
        except UnsupportedEventTypeError:  # not every middleware counts them
            self._subscription = create(event_callbacks=events(), raw=True)

    def _publishers(self, topic: str, kind: str) -> list[Any]:
        return [p for p in self._node.get_publishers_info_by_topic(topic) if p.topic_type == kind]

    def _adapt(self) -> None:
        published = (self._suited(*offer) for offer in self._offers if self._publishers(*offer))
        current = self.topic, self._kind, self._best_effort, self._kept
        if (wanted := next(published, current)) != current:
            self.drain()
            self._node.destroy_subscription(self._subscription)
            self._subscribe(*wanted)

    def _explain_silence(self, silence: float) -> str:
        remap = f'Remap it with -r {self._name}:=TOPIC.'
        if publishers := self._publishers(self.topic, self._kind):
            offered = {each.qos_profile.reliability for each in publishers}
            if not self._best_effort and offered == {ReliabilityPolicy.BEST_EFFORT}:
                return (
                    f'QoS mismatch on {self.topic}: the publisher is best-effort, and we ask for '
                    'reliable. Set the reliability parameter to auto.'
                )
            qos = 'best-effort' if self._best_effort else 'reliable'
            return (
                f'No message on {self.topic} for {silence:.0f} s, although it has '
                f'{len(publishers)} publisher(s) of {self._kind} ({qos}). Is the source paused or '
                f'dead?{self._image_remedy()}'
            )
        for topic, kind in self._uninstalled:
            if self._publishers(topic, kind):
                package = kind.split('/')[0].replace('_', '-')
                return (
                    f'{topic} carries {kind}, which is not installed here. '
                    f'Run: sudo apt-get install ros-$ROS_DISTRO-{package}'
                )
        kinds = {kind for _, kind in self._offers}
        if others := self._node.get_publishers_info_by_topic(self._base):
            return (
                f'Type mismatch on {self._base}: it carries {others[0].topic_type}, and we need '
                f'{" or ".join(sorted(kinds))}. {remap}'
            )
        similar = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if kinds.intersection(types)
            and self._node.count_publishers(name)
            and not name.endswith('/caption_image')
        ]
        if similar := difflib.get_close_matches(self._base, similar, n=5, cutoff=0):
            return f'No publisher on {self._base}. Similar topics: {", ".join(similar)}. {remap}'
        return (
            f'No publisher on {self._base}, nor on any topic of that type. Start the simulator or '
            'driver, with the same ROS_DOMAIN_ID.'
        )
