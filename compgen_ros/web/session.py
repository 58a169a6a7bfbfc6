"""Everything that the review page shows, kept current by edits and by the background work."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import secrets
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from compgen_ros.core.action import MODEL_LABELLED, Action
from compgen_ros.web.background import Background, Stopped
from compgen_ros.web.boundaries import Boundaries
from compgen_ros.web.exports import lerobot_folder
from compgen_ros.web.labels import Labels, clear_of, is_action, overlapping
from compgen_ros.web.project import Place, Project, Snapshot, Times, digest
from compgen_ros.web.proposers import Captioned
from compgen_ros.web.recording import Recording
from compgen_ros.web.scanner import Progress, scan
from compgen_ros.web.trainer import Status, train

_log = logging.getLogger(__name__)
_LAST_SAVE = 5.0  # seconds for which the end waits for the model
_MOST_FAULTS = 5


class Session(contextlib.AbstractContextManager['Session']):
    """Any thread may call its methods. The background work runs within its `with` block."""

    def __init__(self, project: Project) -> None:
        self.project, self.labels = project, Labels(project.labels, project.sources)
        paths = [Path(source.name).resolve() for source in project.sources]
        shared = os.path.commonpath([path.parent for path in paths])
        self.recordings = [
            Recording(source, str(path.relative_to(shared)), project.job.overrides.mounting)
            for source, path in zip(project.sources, paths, strict=True)
        ]
        self.name = digest(project.labels.resolve(), paths)
        """Tells these recordings from those of an earlier server on the same port."""
        self._status, self._boundaries = Status(), Boundaries.load(project)
        self._view, self._asked = 0, Counter[str]()
        self._withdrawn: frozenset[Place] = frozenset()
        self._lock = threading.Condition()
        self._workers: list[Background] = []
        self._rearrange()

    def __enter__(self) -> Session:
        with self._lock:
            self._workers.append(Background(scan, self.project, self.on_scan))
            self._workers.append(Background(train, self.project, self.on_training))
            self._instruct()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if not self._lock.wait_for(self._is_saved, _LAST_SAVE):
                _log.warning(
                    'warning: Your labels are saved, but %s lacks the last changes. Open the page '
                    'again to bring it up to date.',
                    self.project.job.out,
                )
        for worker in self._workers:
            worker.close()

    @property
    def guesses(self) -> int:
        """How many rows of the label file are a model's, and unchecked."""
        return sum(bool(r.description) and r.source == MODEL_LABELLED for r in self.labels.rows)

    def state(self, view: int = 0, known: str = '') -> dict[str, Any]:
        """The parts whose versions are not among the `known`, with the file as it is now."""
        view = view if view in range(len(self.recordings)) else 0
        self.recordings[view].open()
        with self._lock:
            if self.labels.refresh():
                self._rearrange()
            if view != self._view:
                self._view = view
                self._instruct()
            parts: dict[str, object] = {
                'recordings': [recording.to_json() for recording in self.recordings],
                'model': {**vars(self._status), 'boundaries': self._boundaries.account},
            }
            versions = {name: digest(part) for name, part in parts.items()}
            new = {name: part for name, part in parts.items() if versions[name] not in known}
            if self._version not in known:  # these take too long to be compared
                new |= {'actions': list(self._actions_to_json()), 'labels': self._labels_to_json()}
            known = ' '.join([self._version, *versions.values()])
            return {'project': self.name, 'known': known, **new}

    def edit(self, remove: Sequence[Action], add: Sequence[Action]) -> None:
        """Replace rows of the label file."""
        with self._lock:
            try:
                self.labels.refresh()
                before = set(map(self._place, self.labels.rows))
                self.labels.edit(remove, add)
                self._withdrawn |= before - set(map(self._place, self.labels.rows))
            finally:
                self._rearrange()

    def dismiss(self) -> None:
        """Let other programs' changes to the file stand."""
        with self._lock:
            self.labels.dismiss()
            self._changed()

    def ask(self, job: Literal['save', 'audit']) -> None:
        """Have the saved model replaced, whatever it knows, or have the labels checked."""
        with self._lock:
            self._asked[job] += 1
            self._instruct()

    def recorded(self) -> dict[str, Any]:
        """The edit that adds the recordings' own labels, where the file has no row."""
        with self._lock:
            own = [
                label.replace(recording=each.source.name)
                for each in self.recordings
                for label in each.scan.recorded
                if label.is_label
            ]
            new = clear_of(own, self.labels.rows)
            return {'remove': [], 'add': list(map(self.labels.to_json, new))}

    def lost(self) -> dict[str, Any]:
        """The edit that puts back the labels that other programs have changed or removed."""
        with self._lock:
            lost, write = self.labels.lost, self.labels.to_json
            theirs = {row.row: write(row) for _, row in overlapping(lost, self.labels.rows)}
            return {'remove': list(theirs.values()), 'add': list(map(write, lost))}

    def snapshot(self) -> Snapshot:
        """What there is to learn from and to propose for."""
        labels: dict[Place, Action] = {}
        unlabelled: dict[int, list[Times]] = {}
        for number in (*range(self._view, len(self.recordings)), *range(self._view)):
            unlabelled[number] = []
            for each in filter(is_action, self.recordings[number].actions):
                if (each.replace(source='') if self.project.trust_model_labels else each).is_label:
                    labels[self._place(each)] = each
                else:
                    unlabelled[number].append((each.start, each.end))
        labels, detection = dict(sorted(labels.items())), self._boundaries.detection
        counts = self._asked['save'], self._asked['audit'], self.labels.changes
        return Snapshot(labels, unlabelled, detection, self._withdrawn, *counts)

    def on_scan(self, news: Progress | Boundaries | Stopped) -> None:
        """Take a report of the process that reads the recordings."""
        with self._lock:
            if isinstance(news, Progress):
                self.recordings[news.recording].take(news)
                if news.segments or news.done:
                    self._rearrange(news.recording)
            elif isinstance(news, Boundaries):
                self._boundaries = news
                self._rearrange()
            else:
                account = f'They are no longer learned. {news.reason}'
                self._boundaries = dataclasses.replace(self._boundaries, account=account)
                for unread in (each.scan for each in self.recordings if not each.scan.done):
                    unread.problem, unread.done = f'Reading has stopped. {news.reason}', True

    def on_training(self, news: Status | dict[int, list[Captioned]] | Stopped) -> None:
        """Take a report of the process that learns and proposes."""
        with self._lock:
            if isinstance(news, dict):
                for number, proposals in news.items():
                    self.recordings[number].proposals = proposals
                self._changed()
            else:
                self._status = news if isinstance(news, Status) else Status(problem=news.reason)
                self._lock.notify_all()

    def _place(self, row: Action) -> Place:
        return self.labels.numbers[row.recording], row.start, row.end

    def _is_saved(self) -> bool:
        return self._status.changes >= self.labels.changes or bool(self._status.problem)

    def _changed(self) -> None:
        self._version = secrets.token_hex(6)

    def _rearrange(self, *numbers: int) -> None:
        """Work the actions of some recordings out again, or by default of all."""
        rows = defaultdict(list)
        for row in self.labels.rows:
            rows[row.recording].append(row)
        for number in numbers or range(len(self.recordings)):
            recording = self.recordings[number]
            found = self._boundaries.segments.get(number, recording.scan.segments)
            recording.arrange(rows[recording.source.name], found)
        self._changed()
        self._instruct()

    def _instruct(self) -> None:
        snapshot = self.snapshot()
        for worker in self._workers:
            worker.send(snapshot)

    def _actions_to_json(self) -> Iterator[dict[str, Any]]:
        for recording in self.recordings:
            proposed = recording.proposed()
            for place, action in enumerate(recording.actions):
                entry = {'row': self.labels.to_json(action), 'saved': bool(action.row)}
                if place in proposed:
                    said, looked = proposed[place]
                    entry['proposal'] = self.labels.to_json(said) | {'looked': looked}
                yield entry

    def _labels_to_json(self) -> dict[str, Any]:
        labels, folder = self.labels, lerobot_folder(self.project)
        faults = [f'{labels.path.name}, {f}.' for r in self.recordings for f in r.faulty_rows()]
        if len(faults) > _MOST_FAULTS:
            faults[_MOST_FAULTS:] = [f'{len(faults) - _MOST_FAULTS} more rows have such faults.']
        return {
            'name': labels.path.name,
            'problem': labels.problem,
            'notice': labels.notice,
            'warnings': faults,
            'lost': len(labels.lost),
            'recorded': len(self.recorded()['add']),
            'guesses': self.guesses,
            'trusted': self.project.trust_model_labels,
            'lerobot': folder and str(folder),
        }
