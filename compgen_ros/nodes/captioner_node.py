"""The captioner node: camera and joints in, one sentence per action out."""

from __future__ import annotations

import functools
import math
import time
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from compgen_ros.core.action import SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import MIN_FRAMES, Box, Frame
from compgen_ros.core.observations import DoneSignal, Observation
from compgen_ros.evaluation.overlay import draw
from compgen_ros.nodes.base import BaseNode, Health
from compgen_ros.nodes.inputs import Input
from compgen_ros.nodes.parameters import declare
from compgen_ros.nodes.reports import CAPTIONER, DISABLED, RUNNING
from compgen_ros.nodes.sensors import Joints, action_names, camera, camera_health, camera_topics
from compgen_ros.nodes.settings import CaptionerParameters
from compgen_ros.nodes.start_gate import CAPTION_TOPICS
from compgen_ros.nodes.worker import Worker
from compgen_ros.pipeline import NO_PARTIALS, Model, Pipeline
from compgen_ros.segmenters.stream import Event, SegmentStream
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import action_info
from compgen_ros.sources.ros_goals import goal_status, status_topic
from compgen_ros.sources.ros_observations import (
    CameraReader,
    done_signal,
    instruction,
    joint_observation,
    singly,
)

BACKLOG = 100  # jobs that may wait for the model
_BEHIND = 3  # and those from which it leaves out pictures and partial captions
_LONGEST_REST = 0.2
_BATCHES = 2  # between turns of the executor, which services and timers wait for
_CHECK_PERIOD = 5.0  # seconds between checks of the set-up outside actions, while all seems well

Convert = Callable[[Any, float], Iterable[Observation]]


class CaptionerNode(BaseNode):
    """The executor's thread runs the stream; a worker decodes frames and runs the model."""

    def __init__(self) -> None:
        super().__init__(CAPTIONER)
        self._values = values = declare(self, CaptionerParameters, self._apply)
        self._cameras: list[Input] = []
        self._goals: list[Input] = []
        self._start(Model(values.model, values.runtime, values.threads), values)
        self._worker = Worker(self._tell_failure)
        self._frames_queued = self._anticipated = self._caught_up = False
        self._actions, self._attempt = 0, ''
        self._last: Action | None = None

        self._caption = self.create_publisher(String, 'caption', 100)
        self._failed = self.create_publisher(String, 'caption_failed', 100)
        self._partial = self.create_publisher(String, 'caption_partial', 100)
        self._info = self.create_publisher(DiagnosticArray, 'caption_info', 100)
        self._picture = self.create_publisher(Image, 'caption_image', 2)
        self._joints = Joints(self, values, self._on_joints)
        self.every(0.5, self._look_for_joints)
        self._done = Input(self, 'action_done', messages.HEADER, self._on_done)
        on_instruction = functools.partial(self._feed, singly(instruction))
        self._told = Input(self, 'instruction', messages.STRING, on_instruction)
        self.create_service(
            Trigger, '~/caption_now', self._caption_now, callback_group=ReentrantCallbackGroup()
        )

    def _start(self, model: Model, values: CaptionerParameters) -> None:
        """Subscribe anew too, and so be told again of the goals that are running."""
        settings = values.stream(model.config.stream)
        for each in *self._cameras, *self._goals:
            each.close()
        self._cameras, self._goals = [], []
        for number, topic in enumerate(self._camera_topics(model, values)):
            on_image = functools.partial(self._on_image, CameraReader(self.notices, number))
            self._cameras.append(camera(self, values, topic, on_image))
        if values.action_name or settings.detection.completion == 'action':
            on_goals = functools.partial(self._feed, singly(goal_status))
            self._goals = [Input(self, self._goal_topic(values), messages.GOAL_STATUS, on_goals)]
        self._stream = SegmentStream(settings, self.notices)
        self._pipeline = Pipeline(model, self.notices, settings, values.withhold_below)
        self.state = RUNNING if values.enabled else DISABLED
        self._shown, self._checked, self._acting = -math.inf, -math.inf, False
        self._declined = False
        state = 'Ready' if values.enabled else 'Disabled'
        self.get_logger().info(f'{state}, with the model {model.folder} and {settings}')

    def _apply(self, new: CaptionerParameters) -> None:
        old, model = self._values, self._pipeline.model
        if (new.model, new.runtime, new.threads) != (old.model, old.runtime, old.threads):
            model = Model(new.model, new.runtime, new.threads)
        changed = new.stream(model.config.stream) != self._stream.settings
        self._camera_topics(model, new)
        if new.action_name:
            self._goal_topic(new)  # refuse it before anything has changed
        changed |= (new.enabled, new.action_name) != (old.enabled, old.action_name)
        if changed or model is not self._pipeline.model:
            self._submit(self._stream.close('the parameters changed'))
            self._start(model, new)
        self._values, self._pipeline.withhold_below = new, new.withhold_below

    def _camera_topics(self, model: Model, values: CaptionerParameters) -> list[str]:
        trained = model.config.stream.inputs.cameras
        topics = camera_topics(self, values.cameras, trained)
        if len(topics) != (len(trained) or 1):
            raise CompgenError(
                f'{len(topics)} cameras are named, but the model sees {len(trained) or 1}. '
                + ', '.join(camera.name for camera in trained)
            )
        return topics

    def _goal_topic(self, values: CaptionerParameters) -> str:
        try:
            return str(self.resolve_topic_name(status_topic(name := values.action_name)))
        except RuntimeError as error:
            raise CompgenError(f'action_name is "{name}", which is no valid ROS name.') from error

    def _tell_failure(self, _error: Exception) -> None:
        self.notices.report('model', f'The model failed: {traceback.format_exc()}')

    def _look_for_joints(self) -> None:
        """Where only some of the joints come, the others may have a driver of their own."""
        missing = self._stream.merger.missing
        self._joints.add_topics(
            missing, 0 < len(missing) < len(self._stream.settings.inputs.joints)
        )

    def _on_image(self, reader: CameraReader, topic: str, kind: str, data: bytes) -> None:
        for each in self._joints.inputs:  # or joints that only wait their turn would seem silent
            each.drain()
        before = self._stream.latest
        self._feed(reader.read, topic, kind, data)
        # During an action, its own frames are shown as the model takes them, unless that is late.
        segmenter = self._stream.segmenter
        lags = segmenter.undecided_since < math.inf
        between = lags or not segmenter.segments or self._stream.likely_over
        due = between and self._stream.latest is not before and self._watched()
        if due and (frame := self._stream.peek()):
            self._worker.submit(functools.partial(self._show, frame))

    def _on_joints(self, topic: str, kind: str, data: bytes) -> None:
        def convert(message: Any, received: float) -> list[Observation]:
            state = joint_observation(message, received, topic, self._stream.settings.inputs.joints)
            return [state] if self._joints.owns(topic, state.names) else []

        self._feed(convert, topic, kind, data)
        self._caught_up = True

    def _on_done(self, topic: str, kind: str, data: bytes) -> None:
        if DoneSignal in self._stream.segmenter.signals:
            self._feed(singly(done_signal), topic, kind, data)
        else:
            self.notices.report('action_done', 'action_done is ignored unless completion:=topic.')

    def _feed(self, convert: Convert, _topic: str, kind: str, data: bytes) -> None:
        if self._values.enabled:
            arrived = time.perf_counter()
            try:
                for observation in convert(messages.deserialise(data, kind), time.time()):
                    self._submit(self._stream.add(observation), arrived)
            except CompgenError as error:
                self.notices.report('bad message', f'Skipping a message: {error}.')
            if not self._anticipated and self._stream.likely_over:
                self._anticipated = True
                self._worker.submit(self._pipeline.anticipate)

    def _submit(self, events: list[Event], arrived: float | None = None) -> None:
        arrived = arrived or time.perf_counter()
        for event in events:
            is_frame = isinstance(event, Frame)
            if self._worker.backlog() >= BACKLOG and (is_frame or not self._frames_queued):
                self.notices.report(
                    'falling behind',
                    f'The model is falling behind: {BACKLOG} frames wait, and new ones are '
                    'dropped. Free the CPU, raise the threads parameter, or use a faster model.',
                )
                continue
            self._frames_queued, self._anticipated = is_frame, not is_frame
            self._worker.submit(functools.partial(self._take, self._pipeline, event, arrived))

    def _take(self, pipeline: Pipeline, event: Event, arrived: float) -> None:
        caption = pipeline.take(event)
        self._acting = isinstance(event, Frame)
        if isinstance(event, Frame):
            if self._worker.backlog() < _BEHIND and self._partial.get_subscription_count():
                self._publish_partial(pipeline)
            if self._watched():
                self._show(event, pipeline.latest_region())
            return
        self._attempt = ''
        if not event.dropped:
            self._last = caption
            if caption:
                self._publish(caption, event.shift, arrived)

    def _publish_partial(self, pipeline: Pipeline) -> None:
        if pipeline.model.predictor.gives_partials and pipeline.partial() != self._attempt:
            self._attempt = pipeline.partial()
            self._partial.publish(messages.string(self._attempt))

    def _publish(self, caption: Action, shift: float, arrived: float) -> None:
        if caption.outcome == SUCCEEDED:
            self._caption.publish(messages.string(caption.sentence))
        if caption.attempted:
            self._failed.publish(messages.string(caption.attempted))
        self._actions += 1
        stamped = caption.replace(start=caption.start - shift, end=caption.end - shift)
        unsure, latency = self._unsure(caption), 1000 * (time.perf_counter() - arrived)
        level = messages.WARN if unsure else messages.OK
        info = action_info(stamped, level, id=self._actions, latency_ms=f'{latency:.2f}')
        self._info.publish(info)
        remarks = f'{caption.confidence:.2f}{", unsure" * unsure}'
        self.get_logger().info(f'{caption.text} ({remarks}) {caption.reason}'.strip())

    def _watched(self) -> bool:
        return self._worker.backlog() < _BEHIND and bool(self._picture.get_subscription_count())

    def _show(self, frame: Frame, region: Box | None = None) -> None:
        if frame.usable and frame.image.time > self._shown:
            self._shown = frame.image.time
            caption = None if self._acting else self._last
            rgb = draw(frame.rgb, caption, region, bool(caption and self._unsure(caption)))
            stamp = frame.image.time - self._stream.clock.shift
            self._picture.publish(messages.image(stamp, rgb))

    def _unsure(self, caption: Action) -> bool:
        return caption.outcome == UNKNOWN or (caption.confidence or 0) < self._values.unsure_below

    async def _caption_now(self, _request: Any, response: Any) -> Any:
        """End the action in progress. With none, answer with the last action's sentence."""
        self._submit(self._stream.finish_now())
        answer = Future()

        def respond() -> None:
            answer.set_result(self._last)
            if self.executor:
                self.executor.wake()

        self._worker.submit(respond)
        caption = await answer
        response.success = caption is not None and caption.frames >= MIN_FRAMES
        response.message = (
            caption.sentence if response.success else 'No action with frames is buffered.'
        )
        return response

    def rest(self) -> None:
        """Take messages in batches, outside the executor, unless a caption may be about to come.

        Waking for each message costs more than the model does, and seldom gains anything.
        """
        for _ in range(_BATCHES):
            caught_up, self._caught_up = self._caught_up, False
            stream = self._stream
            if not (caught_up and stream.clock.stamps_suffice) or stream.may_end:
                return
            if stream.segmenter.segments and self._partial.get_subscription_count():
                return
            if stream.segmenter.signals:  # they come through the executor, and must keep up
                time.sleep(min(_LONGEST_REST / 2, stream.settings.detection.settle / 5))
                return
            time.sleep(min(_LONGEST_REST, 0.4 * stream.settings.detection.settle))
            for each in self._told, *self._joints.inputs, *self._cameras:
                each.drain()
        self._caught_up = False

    def health(self) -> list[Health]:
        settings = self._stream.settings
        if not self._values.enabled:
            self.notices.report('disabled', 'Captioning is off. Set the parameter enabled to true.')
            return []
        parts = camera_health(self._cameras)
        if settings.inputs.joints:
            part, fault, values = self._joints.health()
            fault = None if self._stream.repair.hold.expects_silence else fault
            parts.append((part, fault or self._stream.merger.explain_missing(), values))
        for each in self._goals:  # between goals, a server is rightly silent
            name, names = each.topic.removesuffix(messages.STATUS_SUFFIX), action_names(self)
            absence = (
                f'No action server is called {name}. Running: {", ".join(names) or "none"}. '
                'Start it, or set action_name.'
            )
            parts.append(('action', None if name in names else absence, {'topic': each.topic}))
        if DoneSignal in self._stream.segmenter.signals and not self.count_publishers(
            self._done.topic
        ):
            parts.append(self._done.health('action_done'))
        wanted = self._partial.get_subscription_count()
        if wanted and not (self._pipeline.model.predictor.gives_partials or self._declined):
            self._declined = True
            self.get_logger().warning(f'Nothing will come on caption_partial. {NO_PARTIALS}')
        working = not any(fault for _, fault, _ in parts)
        due = self._pipeline.setup.suspects or time.monotonic() > self._checked + _CHECK_PERIOD
        if working and due and self._worker.backlog() < 10 and (frame := self._stream.peek()):
            self._checked = time.monotonic()
            self._worker.submit(functools.partial(self._pipeline.setup.check, frame))
        publishers = zip(CAPTION_TOPICS, (self._caption, self._failed, self._info), strict=True)
        reached = {f'listeners.{topic}': p.get_subscription_count() for topic, p in publishers}
        reached['listeners'] = min(reached['listeners.caption'], reached['listeners.caption_info'])
        counts = {'actions': self._actions, 'backlog': self._worker.backlog(), **reached}
        return [*parts, ('model', None, counts)]

    def close(self) -> None:
        self._worker.close()
        super().close()
