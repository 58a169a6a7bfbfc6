"""Listens to truth and captions for `compgen-ros demo`, and pairs them up."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import String

from compgen_ros.core.action import SUCCEEDED, Action
from compgen_ros.core.matching import overlap
from compgen_ros.sources.action_messages import read_actions
from compgen_ros.sources.ros_images import decode


class DemoMonitor(Node):
    """Counts labels and captions, and passes `caption_image` to `show`."""

    def __init__(self, show: Callable[[np.ndarray], None] | None) -> None:
        super().__init__('demo')
        self.captions = 0
        self.actions = 0
        self._labels: list[Action] = []
        self._said: list[Action] = []
        self.create_subscription(DiagnosticArray, 'label_info', self._on_label, 100)
        self.create_subscription(String, 'caption', self._on_caption, 100)
        self.create_subscription(DiagnosticArray, 'caption_info', self._on_info, 100)
        if show:
            self.create_subscription(Image, 'caption_image', lambda m: show(decode(m)), 1)

    @property
    def waiting(self) -> bool:
        """Whether a label has not been paired yet."""
        return bool(self._labels)

    def _on_label(self, message: DiagnosticArray) -> None:
        [label] = read_actions(message)
        self._labels.append(label)
        self.actions += label.outcome == SUCCEEDED

    def _on_info(self, message: DiagnosticArray) -> None:
        self._said += read_actions(message)

    def _on_caption(self, _message: String) -> None:
        self.captions += 1

    def pairs(self, final: bool = False) -> Iterator[tuple[Action | None, Action | None]]:
        """Each label with its caption. None stands for an action that was missed, or never was.

        Both come in order, so the earlier of two that differ is alone.
        """
        labels, captions = self._labels, self._said
        while labels and captions:
            label, said = labels[0], captions[0]
            if 2 * overlap(label, said) > min(label.end - label.start, said.end - said.start):
                yield labels.pop(0), captions.pop(0)
            elif label.end < said.end:
                yield labels.pop(0), None
            else:
                yield None, captions.pop(0)
        while final and (labels or captions):
            yield (labels.pop(0), None) if labels else (None, captions.pop(0))
