"""The live page's node: it hands the camera, the captions and the nodes' health to a page."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from std_msgs.msg import String

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.notices import Notices
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.nodes.base import BaseNode
from compgen_ros.nodes.page_health import PageHealth
from compgen_ros.nodes.parameters import declare
from compgen_ros.nodes.reports import CAPTIONER, LIVE_PAGE, SIMULATOR, Report, level
from compgen_ros.nodes.sensors import camera, camera_topics
from compgen_ros.nodes.settings import LivePageParameters
from compgen_ros.sim.commands import read_command_info
from compgen_ros.sources import messages, ros_images
from compgen_ros.sources.action_messages import key_values, read_actions
from compgen_ros.sources.ros_observations import CameraReader
from compgen_ros.web.live import USUAL_PORT, Live
from compgen_ros.web.server import listen, serving


class LivePageNode(BaseNode):
    """Callbacks only store what comes. The server's threads decode a frame when a page asks."""

    def __init__(self) -> None:
        super().__init__(LIVE_PAGE)
        values = declare(self, LivePageParameters)
        self._command = self.create_publisher(String, 'command', 10)
        sentences = list(PAPER_VOCABULARY.sentences())
        self.live = Live(lambda text: self._command.publish(String(data=text)), sentences)
        commands = self.resolve_topic_name('command')
        self.nodes = PageHealth(
            {CAPTIONER: self.serves, SIMULATOR: commands, LIVE_PAGE: self.serves}
        )
        self._seen = time.monotonic()
        self._overlay: Any = None
        self._reader = CameraReader(Notices())  # the captioner tells the camera's faults
        camera(self, values, camera_topics(self, values.cameras, ())[0], self._on_image)
        self.create_subscription(DiagnosticArray, 'caption_info', self._on_caption, 1000)
        self.create_subscription(String, 'caption_partial', self._on_partial, 10)
        self.create_subscription(DiagnosticArray, 'command_info', self._on_commands, 1)
        self.create_subscription(DiagnosticArray, '/diagnostics', self._on_health, 100)
        self.every(0.5, self._review)
        self._stack = contextlib.ExitStack()
        listener = listen(None if values.port < 0 else values.port, USUAL_PORT)
        address = self._stack.enter_context(serving(self.live.app(), listener, values.browser))
        print(address, flush=True)

    def _on_image(self, topic: str, kind: str, data: bytes) -> None:
        self._seen, self.live.camera = time.monotonic(), topic
        with contextlib.suppress(CompgenError):
            for image in self._reader.read(messages.deserialise(data, kind), 0):
                self.live.show(image.decode)

    def _on_overlay(self, data: bytes) -> None:
        self.live.camera = self.resolve_topic_name('caption_image')
        self.live.show(lambda: ros_images.decode(messages.deserialise(data, messages.IMAGE)))

    def _on_caption(self, message: DiagnosticArray) -> None:
        try:
            for status, action in zip(message.status, read_actions(message), strict=True):
                number = key_values(status).get('id', '')
                unsure = level(status) != messages.OK
                self.live.add_caption(action, unsure, int(number) if number.isdecimal() else None)
        except CompgenError as error:
            self.notices.report('bad caption', f'Skipping a caption: {error}.')

    def _on_partial(self, message: String) -> None:
        self.live.set_partial(message.data)

    def _on_commands(self, message: DiagnosticArray) -> None:
        self.live.take_commands(read_command_info(message))

    def _on_health(self, message: DiagnosticArray) -> None:
        if silence := self.nodes.take(Report.read(message)):
            self.live.add_gap(f'The captioner was not heard for {silence:.0f} s.')

    def _review(self) -> None:
        self.live.health = self.nodes.health()
        self.live.set_subscribed(bool(self._command.get_subscription_count()))
        # The captioner may have been given a camera that we were not.
        blind = time.monotonic() - self._seen > 1
        if blind and not self._overlay:
            self._overlay = self.create_subscription(
                Image, 'caption_image', self._on_overlay, 1, raw=True
            )
        elif self._overlay and not blind:
            self.destroy_subscription(self._overlay)
            self._overlay = None

    def close(self) -> None:
        self.live.end('The run is over. Its terminal may say more.')
        self.live.wait_for_pages()
        self._stack.close()
        super().close()
