"""Everything that the review page shows, kept current by edits and by the background work."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import os
import secrets
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.annotations.label_table import Row
from compgen_ros.sources.base import Source
from compgen_ros.web.actions import Entry, actions_of, proposals_for
from compgen_ros.web.background import Background, Stopped
from compgen_ros.web.boundaries import Boundaries, Found
from compgen_ros.web.exports import lerobot_folder
from compgen_ros.web.labels import Labels, is_action, is_label
from compgen_ros.web.lesson import Lesson
from compgen_ros.web.plan import Plan
from compgen_ros.web.recording import Recording
from compgen_ros.web.scanner import Progress, scan
from compgen_ros.web.teacher import Proposed, Status, teach

_PARTS = ('recordings', 'actions', 'labels', 'model')


class Session(contextlib.AbstractContextManager['Session']):
    """Any thread may call its methods. The background work runs within its `with` block."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.labels = Labels(plan.labels, plan.sources)
        names = _short_names(plan.sources)
        self.recordings = [
            Recording(*each, plan.job) for each in zip(plan.sources, names, strict=True)
        ]
        places = [
            path.resolve() for path in (plan.labels, *map(Path, (s.name for s in plan.sources)))
        ]
        self.project = hashlib.sha256(repr(places).encode()).hexdigest()[:12]
        """Tells these recordings from those of an earlier server on the same port."""
        self._status, self._boundaries, self._view = Status(), Boundaries(''), 0
        self._lock = threading.RLock()
        self._versions: dict[str, str] = {}
        self._actions: dict[Source, tuple[object, list[Entry]]] = {}
        self._listed: list[list[Entry]] = []
        self._workers: list[Background] = []
        self._rearrange()
        self._changed(*_PARTS)

    def __enter__(self) -> Session:
        with self._lock:
            self._workers = [
                Background(scan, (self.plan,), self._on_scan),
                Background(teach, (self.plan,), self._on_teaching),
            ]
            self._instruct()
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()

    def state(self, known: Mapping[str, str], view: int) -> dict[str, Any]:
        """The parts whose versions differ from the `known` ones, with the file as it is now."""
        self.recordings[view].open()
        with self._lock:
            if self.labels.refresh():
                self._rearrange()
            if view != self._view:
                self._view = view
                self._instruct()
            if self.recordings[view].take_news():
                self._changed('recordings')
            parts = {
                'recordings': lambda: [recording.as_json() for recording in self.recordings],
                'actions': self._actions_as_json,
                'labels': self._labels_as_json,
                'model': lambda: {**vars(self._status), 'boundaries': self._boundaries.account},
            }
            new = {n: make() for n, make in parts.items() if known.get(n) != self._versions[n]}
            return {'project': self.project, 'versions': dict(self._versions), **new}

    def edit(self, remove: object, add: object) -> None:
        """Replace rows of the label file, which come as the page has them."""
        with self._lock:
            try:
                self.labels.edit(self.labels.from_json(remove), self.labels.from_json(add))
            finally:
                self._rearrange()

    def recorded(self) -> list[Row]:
        """The recordings' own labels, as far as the file has nothing in their place."""
        with self._lock:
            return self._missing(self._own_rows(), self.labels.rows)

    def lost(self) -> list[Row]:
        """The labels that another program removed, as far as nothing has taken their place."""
        with self._lock:
            return self._missing(self.labels.lost, [r for r in self.labels.rows if is_action(r)])

    def _missing(self, offered: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
        # A deletion is in the way too, and would not be as a row without a sentence.
        return self.labels.fitting(
            offered, [Row(r.recording, r.start, r.end) for r in rows if offered]
        )

    def _own_rows(self) -> list[Row]:
        rows = (Row.of(each.source, label) for each in self.recordings for label in each.recorded)
        return [row for row in rows if is_label(row)]

    def _changed(self, *parts: str) -> None:
        self._versions.update(dict.fromkeys(parts, secrets.token_hex(6)))

    def _rearrange(self) -> None:
        """Work the actions out again, for the recordings whose rows or segments have changed."""
        rows = defaultdict(list)
        for row in self.labels.rows:
            rows[row.recording].append(row)
        for recording in self.recordings:
            source = recording.source
            basis = rows[source], recording.found
            if source not in self._actions or self._actions[source][0] != basis:
                self._actions[source] = basis, actions_of(source, *basis)
        self._listed = [self._actions[each.source][1] for each in self.recordings]
        self._changed('actions', 'labels')
        self._instruct()

    def _instruct(self) -> None:
        lesson = Lesson.of(self._listed, self._view, self._boundaries.settings)
        for worker in self._workers:
            worker.send(lesson)

    def _on_scan(self, news: Progress | Found | Boundaries | Stopped) -> None:
        with self._lock:
            if isinstance(news, Progress):
                self.recordings[news.recording].take(news)
            elif isinstance(news, Found):
                self.recordings[news.recording].found = news.segments
            elif isinstance(news, Boundaries):
                self._boundaries = news
            else:
                account = f'They are no longer learned. {news.reason}'
                self._boundaries = dataclasses.replace(self._boundaries, account=account)
                for recording in self.recordings:
                    recording.stop(f'Reading has stopped. {news.reason}')
            self._changed('recordings', 'model')
            if not isinstance(news, Progress) or news.segments or news.done:
                self._rearrange()

    def _on_teaching(self, news: Status | Proposed | Stopped) -> None:
        with self._lock:
            if isinstance(news, Proposed):
                for number, proposals in news.proposals.items():
                    self.recordings[number].proposals = proposals
                self._changed('actions')
            else:
                self._status = news if isinstance(news, Status) else Status(problem=news.reason)
                self._changed('model')

    def _actions_as_json(self) -> list[dict[str, Any]]:
        listed = []
        for recording, actions in zip(self.recordings, self._listed, strict=True):
            proposals = proposals_for(actions, recording.proposals)
            for action, proposal in zip(actions, proposals, strict=True):
                entry = {**self.labels.as_json(action.row), 'saved': action.saved}
                if proposal:
                    looked = [{'time': time, 'box': box} for time, box in proposal.looked]
                    entry['proposal'] = {**vars(proposal), 'looked': looked}
                listed.append(entry)
        return listed

    def _labels_as_json(self) -> dict[str, Any]:
        folder = lerobot_folder(self.plan)
        return {
            'name': self.labels.path.name,
            'problem': self.labels.problem,
            'notice': self.labels.notice,
            'lost': len(self.lost()),
            'recorded': len(self.recorded()),
            'lerobot': folder and str(folder),
        }


def _short_names(sources: Sequence[Source]) -> list[str]:
    """Without the folder that all share."""
    paths = [Path(source.name).resolve() for source in sources]
    shared = os.path.commonpath([path.parent for path in paths])
    return [str(path.relative_to(shared)) for path in paths]
