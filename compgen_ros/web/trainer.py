"""Learns from the labels as they come, and proposes sentences for the other actions."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.proportions import Proportion
from compgen_ros.families.base import Learner
from compgen_ros.language.spelling import near_duplicates
from compgen_ros.sources.base import Source
from compgen_ros.web.background import Mailbox
from compgen_ros.web.model_folder import ModelFolder
from compgen_ros.web.project import Place, Project, Snapshot, Times
from compgen_ros.web.proposers import Captioned, GivenModel, LearnedModel, Proposer
from compgen_ros.workflows.audit import cross_validate

_FEWEST = 2
_ENOUGH = 5  # examples of a word
_REPORT_EVERY = 1.0
_DOUBTFUL = 0.5


@dataclass(frozen=True)
class Status:
    """The models, as the page describes them."""

    doing: str = 'Starting…'
    problem: str = ''
    taught: int = 0
    """The labels that the latest proposals have learned from."""
    score: Mapping[str, Any] | None = None
    given: str = ''
    """The name of the model that was given."""
    given_score: Mapping[str, Any] | None = None
    proposer: str = ''
    """`given` or `learned`; `continued` if the one goes on from the other."""
    needs: Sequence[tuple[str, int]] = ()
    spellings: Sequence[tuple[str, str]] = ()
    unsaved: str = ''
    """Why the model in the folder is not the latest."""
    command: str = ''
    audit: str = ''
    """What has become of the last request to check the labels."""
    doubts: Sequence[Mapping[str, Any]] = ()
    changes: int = 0
    """How many changes of the label file it has learned from and saved."""
    idle: bool = False
    """Whether every action has its proposal too."""


class _OvertakenError(Exception):
    """The labels have changed again, which is more urgent than the work in hand."""


def train(mailbox: Mailbox, project: Project) -> None:
    """Work until the server ends, always on the latest snapshot."""
    trainer = Trainer(project, mailbox.send, lambda: mailbox.latest)
    while True:
        mailbox.wait()
        while trainer.step(mailbox.latest):
            pass


class Trainer:
    """It sends a `Status`, or by recordings' numbers all their proposals. No failure is final."""

    def __init__(
        self,
        project: Project,
        send: Callable[[object], None],
        latest: Callable[[], Snapshot | None] = lambda: None,
    ) -> None:
        self._project, self._send, self._latest = project, send, latest
        self._validated = True
        self._unchanged: Snapshot | None = None
        self._status = Status(given=project.model.resolve().name if project.model else '')
        self._given = GivenModel(project) if project.model else None
        self._learned: LearnedModel | None = None
        self._proposer: Proposer | None = None
        self._folder = ModelFolder(project)
        self._taught: object = None
        self._saved: object = None
        self._proposals: dict[tuple[int, Times], Captioned] = {}
        self._unsent, self._sent = False, 0.0
        self._pass: tuple[int, set[Times], Iterator[None]] = -1, set(), iter(())
        self._audits = 0
        self._auditing: Iterator[None] = iter(())

    def step(self, snapshot: Snapshot) -> bool:
        """Do the most urgent piece of work. Return False if there is none."""
        said = _said(snapshot)
        to_save = snapshot.changes, snapshot.saves, snapshot.detection
        if snapshot.audits > self._audits:
            self._audits, self._auditing = snapshot.audits, self._audit(snapshot.labels)
        if said != self._taught:
            self._taught, self._saved, self._unchanged = said, None, snapshot
            self._validated = not self._update(snapshot)
            if self._validated:
                self._learn(snapshot)
        elif not self._validated:
            with contextlib.suppress(_OvertakenError):
                self._learn(snapshot, self._check_labels)
                self._validated = True
        elif to_save != self._saved:
            self._saved = to_save
            self._save(snapshot)
        elif not (_advance(self._auditing) or self._propose_more(snapshot)):
            self._flush(snapshot)
            self._report(doing=self._next_step(snapshot), idle=True)
            return False
        return True

    def _report(self, **changes: Any) -> None:
        status = dataclasses.replace(self._status, **{'idle': False, **changes})
        if status != self._status:
            self._status = status
            self._send(status)

    def _next_step(self, snapshot: Snapshot) -> str:
        if not any(snapshot.unlabelled.values()):
            return 'Every action has a label.' if snapshot.labels else 'There is no action yet.'
        return (
            'Up to date.'
            if self._proposer
            else f'Label {_FEWEST} or more actions, and a model proposes the rest.'
        )

    def _check_labels(self) -> None:
        if (latest := self._latest()) and latest is not self._unchanged:
            if _said(latest) != self._taught:
                raise _OvertakenError
            self._unchanged = latest

    def _update(self, snapshot: Snapshot) -> bool:
        """Propose anew before the cross-validation, if the learned model is proposing already."""
        if not (self._learned and self._proposer is self._learned):
            return False
        try:
            self._learned.learner.update(labels := self._examples(self._learned, snapshot.labels))
        except (CompgenError, OSError):  # `_learn` says why
            return False
        self._propose_anew(snapshot)
        self._report(taught=len(labels))
        return True

    def _propose_anew(self, snapshot: Snapshot, between: Callable[[], None] = lambda: None) -> None:
        self._proposals, self._unsent = {}, True
        self._collect(snapshot, between)
        self._flush(snapshot)

    def _learn(self, snapshot: Snapshot, between: Callable[[], None] = lambda: None) -> None:
        labels, problem = snapshot.labels, ''
        sentences = [each.description for each in labels.values() if each.description != NOTHING]
        try:
            ours = self._fit(labels, between) if sentences else None
        except (CompgenError, OSError) as error:
            ours, problem = None, f'{error} Labelling still works.'
        learner = self._learned.learner if self._learned and ours else None
        continued = bool(learner and learner.continues)
        theirs = self._score(self._given, labels) if self._given and not continued else None
        # The given model proposes until the new one does better on the labels.
        given = not ours or bool(theirs and theirs.hits and theirs.value >= ours.value)
        if (proposer := self._given if given else self._learned) is not self._proposer:
            self._proposer, self._pass = proposer, (-1, set(), iter(()))
        self._propose_anew(snapshot, between)
        self._report(
            problem=problem,
            taught=min(len(labels), learner.most_examples) if learner else 0,
            score=ours and {**vars(ours), 'interval': ours.interval()},
            given_score=theirs and {**vars(theirs), 'interval': theirs.interval()},
            proposer='continued' if continued else 'given' if given and self._given else 'learned',
            needs=_rare_words(learner) if learner else (),
            spellings=near_duplicates(sentences)[:20],
        )

    def _fit(
        self, labels: Mapping[Place, Action], between: Callable[[], None]
    ) -> Proportion | None:
        if not self._learned:
            self._report(doing='Loading the encoder. The first time, it is downloaded…')
            self._learned = LearnedModel(self._project)
        learner, examples = self._learned.learner, self._examples(self._learned, labels)
        if len(examples) < _FEWEST and not learner.continues:
            return None
        return learner.fit(examples, between)

    def _examples(
        self, model: LearnedModel, labels: Mapping[Place, Action]
    ) -> list[tuple[Source, Action]]:
        self._read(model, labels := _balanced(labels, model.learner.most_examples))
        self._report(doing=f'Learning from {len(labels)} labels…')
        return [(self._project.sources[n], label) for (n, *_), label in labels.items()]

    def _score(self, model: GivenModel, labels: Mapping[Place, Action]) -> Proportion:
        self._read(model, labels)
        pairs = [(model.propose(n, (a.start, a.end))[0], a) for (n, *_), a in labels.items()]
        meaning = model.vocabulary.meaning
        return Proportion.of([said.guess == meaning(label.description) for said, label in pairs])

    def _read(self, model: Proposer, labels: Mapping[Place, Action]) -> None:
        for number, places in itertools.groupby(labels, lambda place: place[0]):
            for _ in model.read(number, (place[1:] for place in places)):
                left = sum(not model.knows(place[0], place[1:]) for place in labels)
                self._report(doing=f'Looking at the labelled actions, {left} to go…')

    def _audit(self, labels: Mapping[Place, Action]) -> Iterator[None]:
        """As `audit`, a label at a time. The given model has no part, as it may know them."""
        self._report(audit=(doing := 'Checking the labels…'), doing=doing, doubts=())
        doubts, numbers = [], {source: n for n, source in enumerate(self._project.sources)}
        try:
            model = LearnedModel(dataclasses.replace(self._project, model=None))
            pairs = self._examples(model, labels)
            for source, label, said, doubt in cross_validate(model.learner, pairs):
                self._report(doing=doing)
                if doubt > _DOUBTFUL:
                    place = {'recording': numbers[source], 'start': label.start}
                    stated = {'text': label.description, 'outcome': label.outcome}
                    doubts.append({**place, **stated, 'guess': said.guess, 'doubt': doubt})
                yield
        except (CompgenError, OSError) as error:
            self._report(audit=f'The labels cannot be checked. {error}')
        else:
            self._report(
                audit=f'{len(doubts)} of the {len(pairs)} labels that were checked are doubtful.',
                doubts=doubts,
            )

    def _collect(
        self, snapshot: Snapshot, between: Callable[[], None] = lambda: None
    ) -> dict[int, set[Times]]:
        """Propose for the actions that need no more reading, and give the others."""
        waiting = defaultdict(set)
        for number, spans in snapshot.unlabelled.items():
            for span in spans:
                if self._proposer and not self._proposer.knows(number, span):
                    waiting[number].add(span)
                elif self._proposer and (number, span) not in self._proposals:
                    between()
                    self._proposals[number, span] = self._proposer.propose(number, span)
                    self._unsent = True
        return waiting

    def _propose_more(self, snapshot: Snapshot) -> bool:
        """Read one more action. A pass goes on while it is of use, since a new one starts over."""
        if not ((waiting := self._collect(snapshot)) and self._proposer):
            return False
        if time.monotonic() > self._sent + _REPORT_EVERY:
            self._flush(snapshot)
        self._report(doing=f'Proposing; {sum(map(len, waiting.values()))} actions to go…')
        number, spans = next(iter(waiting.items()))
        if self._pass[0] != number or not self._pass[1] & spans:
            self._pass = number, spans, self._proposer.read(number, spans)
        _advance(self._pass[2])
        return True

    def _flush(self, snapshot: Snapshot) -> None:
        if self._unsent:
            made, wanted = self._proposals, snapshot.unlabelled
            self._send({n: [made[n, s] for s in wanted[n] if (n, s) in made] for n in wanted})
            self._unsent, self._sent = False, time.monotonic()

    def _save(self, snapshot: Snapshot) -> None:
        learner = self._learned.learner if self._learned and self._status.taught else None
        self._report(doing='Saving the model…' if learner else self._status.doing)
        try:
            unsaved = '' if self._status.problem else self._folder.update(learner, snapshot)
        except (CompgenError, OSError) as error:
            unsaved = f'The model is not saved, which is tried again at the next change. {error}'
        self._report(unsaved=unsaved, command=self._folder.command(), changes=snapshot.changes)


def _said(snapshot: Snapshot) -> list[tuple[Place, str, str]]:
    return [(place, label.description, label.outcome) for place, label in snapshot.labels.items()]


def _advance(work: Iterator[None]) -> bool:
    """Do its next piece. Return False if there is none."""
    return next(work, False) is None


def _balanced(labels: Mapping[Place, Action], most: int) -> dict[Place, Action]:
    """In their order. Of more than `most`, each sentence and outcome gets an equal share."""
    turns: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    ranked = sorted((next(turns[label.text]), place) for place, label in labels.items())
    return {place: labels[place] for place in sorted(place for _, place in ranked[:most])}


def _rare_words(learner: Learner) -> list[tuple[str, int]]:
    """The words, and the forms' own wordings, that have too few examples."""
    vocabulary, counts = learner.config.vocabulary, Counter[str]()
    for sentence in learner.sentences:
        if sentence != NOTHING:
            index, words = vocabulary.parse(sentence)
            wording = ' '.join(vocabulary.forms[index].fill([''] * len(words)).split())
            counts.update(filter(None, [wording, *words]))
    return sorted(((w, n) for w, n in counts.items() if n < _ENOUGH), key=lambda p: p[::-1])[:30]
