"""Runs `compgen-ros review` as a process, and speaks to it as its page does."""

from __future__ import annotations

import contextlib
import http.client
import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from compgen_ros.annotations.label_file import LabelFile
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match
from compgen_ros.core.spans import Segment
from compgen_ros.sources.base import Selection
from compgen_ros.sources.registry import open_sources

Json = dict[str, Any]


class ReviewClient(contextlib.AbstractContextManager['ReviewClient']):
    """`state` is what the page would know."""

    def __init__(self, bag: Path, folder: Path, options: Sequence[str] = ()) -> None:
        """The label file and the model are in `folder`."""
        command = [sys.executable, '-m', 'compgen_ros', 'review', str(bag), *options]
        command += ['--labels', str(folder / 'labels.csv'), '--port', '0', '--no-browser']
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip() if self.process.stdout else ''
        if not self.address:
            raise CompgenError(f'review ended with status {self.process.wait()}.')
        self.state: Json = {'known': ''}

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()

    def until(self, condition: Callable[[Json], object]) -> None:
        """Follow the state until a condition holds."""
        self._exchange('state')
        while not condition(self.state):
            if problem := self.state['model']['problem']:
                raise CompgenError(problem)
            time.sleep(0.1)
            self._exchange('state')

    def until_read(self) -> None:
        """Wait until every action has been found."""
        self.until(lambda state: all(each['scanned'] for each in state['recordings']))

    def until_taught(self, settled: bool = True) -> None:
        """Wait for proposals that know every label; if `settled`, also for all other work."""
        count = sum(_is_label(action) for action in self.state['actions'])
        self.until(lambda s: s['model']['taught'] == count and (s['model']['idle'] or not settled))

    def label(self, answers: Sequence[tuple[Json, Action]]) -> None:
        """Give actions the sentences and outcomes of annotations, in one edit."""
        add = [
            {
                **action['row'],
                'description': a.description,
                'outcome': a.outcome,
                'verbatim': '',
                'source': '',
            }
            for action, a in answers
        ]
        self.edit([action['row'] for action, _ in answers if action['saved']], add)

    def edit(self, remove: Sequence[Json], add: Sequence[Json]) -> None:
        """Replace rows."""
        self._exchange('edit', {'project': self.state['project'], 'remove': remove, 'add': add})

    def unlabelled(self, truth: Sequence[Action]) -> list[tuple[Json, Action | None]]:
        """The actions without a label, least sure first, each with the true one that it matches."""
        actions = self.state['actions']
        pairs = match([Segment(a['row']['start'], a['row']['end'], 0) for a in actions], truth)
        waiting = [
            (action, truth[pairs[i]] if i in pairs else None)
            for i, action in enumerate(actions)
            if not _is_label(action)
        ]
        return sorted(waiting, key=lambda pair: pair[0].get('proposal', {}).get('confidence', 2))

    def _exchange(self, name: str, body: Json | None = None) -> None:
        path = f'/api/{name}?known={quote(self.state["known"])}&{urlsplit(self.address).query}'
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.address).netloc)) as link:
            method, text = ('POST', json.dumps(body)) if body else ('GET', None)
            link.request(method, path, text, {'Content-Type': 'application/json'})
            answer = json.load(link.getresponse())
        if 'error' in answer:
            raise CompgenError(answer['error'])
        self.state.update(answer)


def _is_label(action: Json) -> bool:
    return Action.from_json(action['row']).is_label


def read_labels(bag: Path, labels: Path) -> list[Action]:
    """A label file's annotations of one recording."""
    sources = open_sources([bag], Selection(every_camera=True))
    return LabelFile(labels, sources).annotations(sources[0], ())
