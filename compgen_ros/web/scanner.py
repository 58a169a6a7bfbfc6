"""Reads the recordings in the background, for their actions, joint traces and own labels."""

from __future__ import annotations

import dataclasses
import functools
import heapq
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from compgen_ros.annotations.base import AnnotationStore
from compgen_ros.annotations.registry import open_store
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.core.settings import Mounting
from compgen_ros.core.spans import Segment
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.base import Source
from compgen_ros.web.background import Mailbox
from compgen_ros.web.boundaries import learn_boundaries
from compgen_ros.web.playback import read_clocks, timebase
from compgen_ros.web.project import Project

TRACE_RATE = 10
_LONGEST = 48 * 3600
_AHEAD = 60.0  # seconds of a recording by which the traces lead the actions
_REPORT_EVERY = 0.5

OwnLabels = Callable[[Sequence[str]], AnnotationStore]


@dataclass
class Progress:
    """What has been read of one recording since the last report."""

    recording: int
    origin: float | None = None
    duration: float = 0.0
    joints: tuple[str, ...] = ()
    positions: bytes = b''
    """As float32, a row for each tenth of a second."""
    segments: list[Segment] = field(default_factory=list)
    recorded: list[Action] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problem: str = ''
    done: bool = False


def scan(mailbox: Mailbox, project: Project) -> None:
    """Read every recording, the one in view first. Then keep their boundaries up to date."""
    found: list[list[Segment]] = [[] for _ in project.sources]
    own_labels = functools.cache(functools.partial(open_store, None, project.sources))
    unread = {n: _reports(Progress(n), project, own_labels) for n in range(len(found))}
    while unread:
        view = next(iter(mailbox.latest.unlabelled)) if mailbox.latest else 0
        number = view if view in unread else next(iter(unread))
        mailbox.send(progress := next(unread[number]))
        found[number] += progress.segments
        if progress.done:
            del unread[number]
    if not (project.job.overrides.completion or project.job.overrides.whole):
        learn_boundaries(mailbox, project, found)


def _reports(progress: Progress, project: Project, own_labels: OwnLabels) -> Iterator[Progress]:
    """Two readers fill `progress` in. Each yields how far it is, and the one behind goes on."""
    source, mounting, due = project.sources[progress.recording], project.job.overrides.mounting, 0.0
    try:
        progress.origin = origin = read_clocks(source, mounting).origin
        progress.duration = source.duration or 0.0
        progress.joints = source.joint_names() if source.has_joints else ()
        traces = (reached - _AHEAD for reached in _trace(progress, source, mounting, origin))
        for _ in heapq.merge(traces, _find(progress, source, project, own_labels)):
            if time.monotonic() >= due:
                yield dataclasses.replace(progress, warnings=list(source.warnings))
                progress.positions, progress.segments = b'', []
                due = time.monotonic() + _REPORT_EVERY
    except (CompgenError, OSError) as error:
        progress.problem = str(error)
    yield dataclasses.replace(progress, warnings=list(source.warnings), done=True)


def _find(
    progress: Progress, source: Source, project: Project, own_labels: OwnLabels
) -> Iterator[float]:
    """Find the actions, and then the recording's own labels of them."""
    yield progress.origin or 0.0
    joints, segments = progress.joints, []
    try:
        joints = (settings := project.stream(source)).inputs.joints
        for event in replay(source, settings, images=False):
            if isinstance(event, Segment) and not event.dropped:
                segments.append(event)
                progress.segments.append(event)
                yield event.end
    except CompgenError as error:
        source.warnings.add(f'Cannot look for actions, but you can add them. {error}')
        joints = progress.joints
    try:
        progress.recorded = own_labels(joints).annotations(source, segments)
    except CompgenError as error:
        source.warnings.add(f'Cannot read its own labels. {error}')


def _trace(
    progress: Progress, source: Source, mounting: Mounting, origin: float
) -> Iterator[float]:
    """Sample the joints, and follow the recording's length. Yield the time after each second."""
    if not progress.joints and source.duration is not None:
        return
    clock, rows = timebase(source, mounting), 0
    places = {name: place for place, name in enumerate(progress.joints)}
    row = np.full(len(places), np.nan, np.float32)
    for each in source.observations([JointObservation if places else ImageObservation]):
        if isinstance(each, JointObservation):
            for name, position in zip(each.names, each.positions, strict=False):
                if name in places:
                    row[places[name]] = position
        if clock.place(each) is None or (now := clock.now) is None:
            continue
        if now - origin > _LONGEST:
            raise CompgenError(
                f'{source.name} runs for more than the limit, {_LONGEST // 3600} hours. Has a '
                'clock jumped?'
            )
        progress.duration = source.duration or max(progress.duration, now - origin)
        if (due := int((now - origin) * TRACE_RATE + 1e-3) + 1) > rows:
            progress.positions += row.tobytes() * (due - rows)
            rows, before = due, rows
            if not before or rows // TRACE_RATE > before // TRACE_RATE:
                yield now
