"""Everything that the review page shows, kept current by edits and by the background work."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import secrets
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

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
        self._view = self._insisted = 0
        self._withdrawn: frozenset[Place] = frozenset()
        self._lock = threading.Condition()
        self._versions: dict[str, str] = {}
        self._workers: list[Background] = []
        self._rearrange()
        self._changed('recordings', 'model')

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
                'recordings': lambda: [recording.to_json() for recording in self.recordings],
                'actions': lambda: list(self._actions_to_json()),
                'labels': self._labels_to_json,
                'model': lambda: {**vars(self._status), 'boundaries': self._boundaries.account},
            }
            new = {n: make() for n, make in parts.items() if known.get(n) != self._versions[n]}
            return {'project': self.name, 'versions': dict(self._versions), **new}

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
            self._changed('labels')

    def save_model(self) -> None:
        """Replace the saved model, whatever it knows."""
        with self._lock:
            self._insisted += 1
            self._instruct()

    def recorded(self) -> tuple[list[Action], list[Action]]:
        """The edit that adds the recordings' own labels, where the file has no row."""
        with self._lock:
            own = [
                label.replace(recording=each.source.name)
                for each in self.recordings
                for label in each.recorded
                if label.is_label
            ]
            return [], clear_of(own, self.labels.rows)

    def lost(self) -> tuple[list[Action], list[Action]]:
        """The edit that puts back the labels that other programs have changed or removed."""
        with self._lock:
            pairs = overlapping(self.labels.lost, self.labels.rows)
            return list({row.row: row for _, row in pairs}.values()), self.labels.lost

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
        changes = self.labels.changes
        return Snapshot(labels, unlabelled, detection, self._withdrawn, self._insisted, changes)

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
                for recording in self.recordings:
                    recording.stop(f'Reading has stopped. {news.reason}')
            self._changed('recordings', 'model')

    def on_training(self, news: Status | dict[int, list[Captioned]] | Stopped) -> None:
        """Take a report of the process that learns and proposes."""
        with self._lock:
            if isinstance(news, dict):
                for number, proposals in news.items():
                    self.recordings[number].proposals = proposals
                self._changed('actions')
            else:
                self._status = news if isinstance(news, Status) else Status(problem=news.reason)
                self._changed('model')
                self._lock.notify_all()

    def _place(self, row: Action) -> Place:
        return self.labels.numbers[row.recording], row.start, row.end

    def _is_saved(self) -> bool:
        return self._status.changes >= self.labels.changes or bool(self._status.problem)

    def _changed(self, *parts: str) -> None:
        self._versions.update(dict.fromkeys(parts, secrets.token_hex(6)))

    def _rearrange(self, *numbers: int) -> None:
        """Work the actions of some recordings out again, or by default of all."""
        rows = defaultdict(list)
        for row in self.labels.rows:
            rows[row.recording].append(row)
        for number in numbers or range(len(self.recordings)):
            recording = self.recordings[number]
            found = self._boundaries.segments.get(number, recording.found)
            recording.arrange(rows[recording.source.name], found)
        self._changed('actions', 'labels')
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
            'recorded': len(self.recorded()[1]),
            'guesses': self.guesses,
            'trusted': self.project.trust_model_labels,
            'lerobot': folder and str(folder),
        }
