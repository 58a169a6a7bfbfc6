"""Listens to truth and captions for `compgen-ros demo`, and pairs them up."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import String

from compgen_ros.core.action import SUCCEEDED, Action
from compgen_ros.core.matching import overlap
from compgen_ros.sources.messages import read_label_info
from compgen_ros.sources.ros_images import decode


@dataclass(frozen=True)
class Verdict:
    """None stands for an action that was not detected, or that never happened."""

    truth: str | None
    caption: str | None
    confidence: float | None
    truly_attempted: str = ''
    """What the arm tried, if it failed."""
    attempted: str = ''
    """What the model says that it tried."""

    @classmethod
    def of(cls, label: Action | None, said: Action | None, chance: float | None) -> Verdict:
        """From the truth and the caption, either of which may be missing."""
        truth, caption = (each.sentence if each else None for each in (label, said))
        tried = (each.attempted if each else '' for each in (label, said))
        return cls(truth, caption, chance, *tried)


class DemoMonitor(Node):
    """Counts labels and captions, and passes `caption_image` to `show`."""

    def __init__(self, show: Callable[[np.ndarray], None] | None) -> None:
        super().__init__('demo')
        self.captions = 0
        self.actions = 0
        self._labels: list[Action] = []
        self._said: list[tuple[Action, float]] = []
        self.create_subscription(DiagnosticArray, 'label_info', self._on_label, 100)
        self.create_subscription(DiagnosticArray, 'caption_info', self._on_info, 100)
        self.create_subscription(String, 'caption', self._on_caption, 100)
        if show:
            self.create_subscription(Image, 'caption_image', lambda m: show(decode(m)), 1)

    @property
    def waiting(self) -> bool:
        """Whether a label has had no verdict yet."""
        return bool(self._labels)

    def _on_label(self, message: DiagnosticArray) -> None:
        [label] = read_label_info(message)
        self._labels.append(label)
        self.actions += label.outcome == SUCCEEDED

    def _on_info(self, message: DiagnosticArray) -> None:
        values = {pair.key: pair.value for pair in message.status[0].values}
        self._said.append((read_label_info(message)[0], float(values['confidence'])))

    def _on_caption(self, _message: String) -> None:
        self.captions += 1

    def verdicts(self, final: bool = False) -> Iterator[Verdict]:
        """Pair what has come. Both come in order, so the earlier of two that differ is alone."""
        while self._labels and self._said:
            label, (said, _) = self._labels[0], self._said[0]
            if 2 * overlap(label, said) > min(label.end - label.start, said.end - said.start):
                yield Verdict.of(self._labels.pop(0), *self._said.pop(0))
            elif label.end < said.end:
                yield Verdict.of(self._labels.pop(0), None, None)
            else:
                yield Verdict.of(None, *self._said.pop(0))
        if final:
            yield from (Verdict.of(label, None, None) for label in self._labels)
            yield from (Verdict.of(None, *said) for said in self._said)
            self._labels, self._said = [], []
