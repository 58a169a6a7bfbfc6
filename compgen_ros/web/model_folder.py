"""The folder in which `review` keeps its model, and the command that runs that."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.spans import Segment
from compgen_ros.families.base import Learner
from compgen_ros.formats.model_folder import CARD_FILE, CONFIG_FILE, CONTENTS
from compgen_ros.model import folder
from compgen_ros.model.config import ModelConfig
from compgen_ros.training.taught import taught_actions
from compgen_ros.web.project import Place, Project, Snapshot, digest


def own_record(labels: Path, out: Path) -> dict[str, Any] | None:
    """What `review` noted of the model in `out`, if there is one. Any other model is refused."""
    if out.exists() and not out.is_dir():
        raise CompgenError(f'{out} is a file. Name a folder with --out.')
    if not (out / CONFIG_FILE).exists():
        theirs = [name for name in (*CONTENTS, CARD_FILE) if (out / name).exists()]
        if theirs and not (out / '.saving').exists():  # which an interrupted save leaves
            raise CompgenError(f'A model would overwrite {out / theirs[0]}. Name another --out.')
        return None
    record, way = folder.read_record(out), _way(labels, out)
    if record.get('review_of') not in (digest(way), way):  # release 0.2 noted the path itself
        raise CompgenError(
            f'{out} holds a model that was not learned from {labels} on this page, and is never '
            f'overwritten. Name another folder with --out; --model {out} starts from it.'
        )
    return record


def _way(path: Path, origin: Path) -> str:
    return os.path.relpath(path.resolve(), origin.resolve())


class ModelFolder:
    """Follows the labels once they change, unless it would forget what nobody has taken back."""

    def __init__(self, project: Project) -> None:
        self._project, self._out = project, project.job.out
        self._follows, self._saves = not (self._out / CONFIG_FILE).exists(), 0

    def update(self, learner: Learner | None, snapshot: Snapshot) -> str:
        """Save the `learner`, or with none remove the model. Otherwise say why not."""
        record = own_record(self._project.labels, self._out)
        labels = digest([(place[1:], label.text) for place, label in snapshot.labels.items()])
        insists, self._saves = snapshot.saves > self._saves, snapshot.saves
        self._follows |= insists or snapshot.changes > 0
        detection = snapshot.detection
        if record is not None:
            saved = ModelConfig.load(self._out).stream
            detection = detection or self._project.job.overrides.apply(saved).detection
            if not insists and (loss := self._loss(record, learner, snapshot)):
                return f'{self._out} is left as it is: {loss}'
            if not insists and (record.get('labels'), saved.detection) == (labels, detection):
                return ''
            if not self._follows:
                return f'{self._out} is older than these labels, and your next change replaces it.'
        if learner:
            stream = learner.config.stream
            stream = dataclasses.replace(stream, detection=detection or stream.detection)
            learner.config = dataclasses.replace(learner.config, stream=stream)
            mark = digest(_way(self._project.labels, self._out))
            learner.save(self._out, {'review_of': mark, 'labels': labels})
        elif record is not None:
            folder.remove(self._out)
        return ''

    def command(self) -> str:
        """What runs the model, if there is one: live after bags, or else on the recordings."""
        job, source = self._project.job, self._project.sources[0]
        if not (self._out / CONFIG_FILE).exists():
            return ''
        mounting = vars(job.overrides.mounting)
        options = {n: str(v).lower() for n, v in mounting.items() if v and v != 'auto'}
        if source.duration is not None:
            flags = [f'--{n}' if v == 'true' else f'--{n}={v}' for n, v in options.items()]
            paths = [str(path.resolve()) for path in (*job.bags, self._out)]
            return shlex.join(['compgen-ros', 'caption', *paths[:-1], '--model', paths[-1], *flags])
        camera = source.cameras[0].removesuffix('/compressed') if len(source.cameras) == 1 else ''
        topics = {'image_topic': camera, 'joint_topic': getattr(source, 'joint_topic', None)}
        arguments = {'model': self._out.resolve(), **topics, **options, 'web': 'true'}
        pairs = [f'{name}:={value}' for name, value in arguments.items() if value]
        return shlex.join(['ros2', 'launch', 'compgen_ros', 'captioner.launch.py', *pairs])

    def _loss(self, record: dict[str, Any], learner: Learner | None, snapshot: Snapshot) -> str:
        """What the saved model knows and a new one would not, apart from what was taken back."""
        if 'taught' not in record:
            return 'it does not say which labels it has learned from.'
        inherited = taught_actions((), self._project.model)
        gone = set(record['taught']).difference(inherited, self._names(snapshot.labels))
        unseen = record['examples'] - len(gone) - len(learner.sentences) if learner else 0
        if not (fewer := len(gone.difference(self._names(snapshot.withdrawn))) + max(unseen, 0)):
            return ''
        return (
            f'it has learned from {fewer} labels that a new model would not know. Give review '
            'their recordings too, or name another --out.'
        )

    def _names(self, places: Iterable[Place]) -> Iterator[str]:
        for number, start, end in places:
            with contextlib.suppress(CompgenError):  # it cannot be read, and so teaches nothing
                yield from taught_actions(
                    [(self._project.sources[number], Segment(start, end, 0))], None
                )
