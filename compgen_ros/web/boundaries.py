"""Finds the actions again when labels show that they begin and end elsewhere."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from compgen_ros.core.cache import cache_folder
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.matching import match
from compgen_ros.core.settings import Detection
from compgen_ros.core.spans import Segment, Span
from compgen_ros.segmenters.replay import find_segments
from compgen_ros.sources.base import each_usable
from compgen_ros.training.completion import CompletionFitter
from compgen_ros.web.background import Mailbox
from compgen_ros.web.project import Place, Project, digest

_SAME_BOUNDARY = 0.25


@dataclass(frozen=True)
class Boundaries:
    """How actions are found by now. It is cached, so that a restart goes on with the same cuts."""

    account: str = ''
    detection: Detection | None = None
    basis: frozenset[Place] = frozenset()
    """The labels that it was fitted to."""
    segments: Mapping[int, list[Segment]] = field(default_factory=dict)
    """By the recordings' numbers, in place of those that the scan found."""

    @classmethod
    def load(cls, project: Project) -> Boundaries:
        """The cached ones, if there are any."""
        with contextlib.suppress(OSError, ValueError, TypeError, CompgenError):
            account, detection, forest, basis, cuts = json.loads(_file(project).read_bytes())
            segments = {n: [Segment(a, b, 0) for a, b in spans] for n, spans in cuts}
            detection = Detection(**detection, boundaries=bytes.fromhex(forest))
            return cls(account, detection, frozenset(map(tuple, basis)), segments)
        return cls()

    def save(self, project: Project) -> None:
        """Without the cache, they are fitted again at the next start."""
        detection = dict(vars(self.detection))
        forest = detection.pop('boundaries').hex()
        cuts = [(n, [(s.start, s.end) for s in some]) for n, some in self.segments.items()]
        text = json.dumps([self.account, detection, forest, sorted(self.basis), cuts])
        with contextlib.suppress(OSError):
            (path := _file(project)).parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, text.encode())


def _file(project: Project) -> Path:
    recordings = [source.fingerprint() for source in project.sources]
    name = digest(project.labels.resolve(), recordings, project.job.overrides, project.model)
    return (project.cache or cache_folder('boundaries')) / f'{name}.json'


def learn_boundaries(mailbox: Mailbox, project: Project, scanned: list[list[Segment]]) -> None:
    """Fit again when a label lies where no segment is, or one that they were fitted to has gone."""
    fitter, now = None, Boundaries.load(project)
    while True:
        mailbox.wait()
        snapshot = mailbox.latest
        labels: list[list[Span]] = [[] for _ in scanned]
        for (number, *_), label in snapshot.labels.items():
            labels[number].append(label)
        found = [now.segments.get(number, some) for number, some in enumerate(scanned)]
        whole = sum(
            project.sources[n].is_whole(label) for (n, *_), label in snapshot.labels.items()
        )
        wanted = _disputed(labels, scanned) and 2 * whole <= len(snapshot.labels)
        basis = frozenset(snapshot.labels if wanted else ())
        if now.basis <= basis and not (wanted and _disputed(labels, found) - now.basis):
            continue
        try:
            settings = start = next(each_usable(project.sources, project.stream))
            if wanted:
                still = {'completion': start.inputs.stillness, 'boundaries': b'', 'whole_up_to': 0}
                fitter = fitter or CompletionFitter(start.with_detection(**still))
                mailbox.send(dataclasses.replace(now, account='Learning from your boundaries…'))
                settings = fitter.fit(list(zip(project.sources, labels, strict=True)))
        except CompgenError as error:
            now = dataclasses.replace(now, account=f'They cannot be learned. {error}', basis=basis)
            mailbox.send(now)
            continue
        segments = dict(now.segments) if settings != start else {}
        for number in (
            snapshot.unlabelled
            if settings.detection not in (start.detection, now.detection)
            else ()
        ):
            with contextlib.suppress(CompgenError):  # the scan has said why
                cut = find_segments(project.sources[number], settings, quiet=True)
                segments[number] = _steadied(cut, found[number])
        now = Boundaries(_account(settings.detection), settings.detection, basis, segments)
        now.save(project)
        mailbox.send(now)


def _disputed(labels: Sequence[Sequence[Span]], found: Sequence[Sequence[Span]]) -> set[Place]:
    return {
        (number, some[i].start, some[i].end)
        for number, some in enumerate(labels)
        for i in set(range(len(some))) - set(_same(some, found[number]))
    }


def _account(detection: Detection) -> str:
    if detection.completion == 'learned':
        return 'They are learned from your labels, and learned again when you move one.'
    return (
        f'An action ends after {detection.settle:g} s of stillness. If that does not find '
        'the ones that you label, their boundaries are learned.'
    )


def _same(new: Sequence[Span], old: Sequence[Span]) -> dict[int, int]:
    """The pairs whose starts and ends nearly agree."""
    return {
        i: j
        for i, j in match(new, old).items()
        if max(abs(new[i].start - old[j].start), abs(new[i].end - old[j].end)) <= _SAME_BOUNDARY
    }


def _steadied(new: Sequence[Segment], old: Sequence[Segment]) -> list[Segment]:
    """A segment that has hardly moved stays where it was, and so keeps its cached features."""
    same = _same(new, old)
    segments = [old[same[i]] if i in same else segment for i, segment in enumerate(new)]
    for i in range(1, len(segments)):
        if segments[i].start < segments[i - 1].end:
            segments[i] = Segment(segments[i - 1].end, segments[i].end, 0)
    return segments
