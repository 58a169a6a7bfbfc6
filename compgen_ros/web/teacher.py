"""Learns from the labels as they come, and proposes sentences for the other actions."""

from __future__ import annotations

import dataclasses
import importlib.util
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.core.proportions import Proportion
from compgen_ros.language.spelling import near_duplicates
from compgen_ros.web.actions import Proposal
from compgen_ros.web.background import Mailbox
from compgen_ros.web.lesson import Lesson, Times
from compgen_ros.web.model_folder import live_command, save_model
from compgen_ros.web.plan import Plan
from compgen_ros.web.proposers import GivenModel, LearnedModel, Proposer

MOST_TAUGHT = 400
_FEWEST = 2
_ENOUGH = 5  # examples of a word
_REPORT_EVERY = 1.0

Label = tuple[int, Action]


@dataclass(frozen=True)
class Status:
    """The model, as the page describes it."""

    doing: str = 'Starting…'
    problem: str = ''
    taught: int = 0
    """The labels that the latest proposals have learned from."""
    right: int = 0
    scored: int = 0
    interval: tuple[float, float] = (0.0, 1.0)
    proposer: str = ''
    needs: Sequence[tuple[str, int]] = ()
    spellings: Sequence[tuple[str, str]] = ()
    command: str = ''
    idle: bool = False
    """Whether every action has its proposal, and the model is saved."""


@dataclass(frozen=True)
class Proposed:
    """All the proposals of some recordings, in place of those before."""

    proposals: dict[int, list[Proposal]]


def teach(mailbox: Mailbox, plan: Plan) -> None:
    """Work until the server ends, always on the latest lesson."""
    teacher = _Teacher(plan, mailbox.send)
    while True:
        mailbox.wait()
        while teacher.step(mailbox.latest):
            pass


class _Teacher:
    def __init__(self, plan: Plan, send: Callable[[object], None]) -> None:
        self._plan, self._send, self._status = plan, send, Status()
        self._given = GivenModel(plan) if plan.model else None
        self._learned: LearnedModel | None = None
        self._proposer: Proposer | None = self._given
        self._taught: list[Label] = []
        self._saved: object = None
        self._proposals: dict[int, dict[Times, Proposal]] = defaultdict(dict)
        self._unsent: set[int] = set()
        self._sent = 0.0
        if importlib.util.find_spec('onnx') is None:
            self._attempt(self._check_extra)

    def step(self, lesson: Lesson) -> bool:
        """Do the most urgent piece of work. Return False if there is none."""
        labels = _chosen(lesson)
        if labels != self._taught and not self._status.problem:
            self._attempt(lambda: self._learn(labels, lesson))
        elif (fit := (labels, lesson.boundaries)) != self._saved and self._status.taught:
            self._saved = fit
            self._attempt(lambda: self._save(lesson))
        elif not self._propose_more(lesson):
            self._flush()
            self._report(doing=self._next_step(lesson), idle=True)
            return False
        return True

    def _check_extra(self) -> None:
        with needs_extra('train'):
            import onnx  # noqa: F401

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except (CompgenError, OSError) as error:
            self._report(problem=f'{error} Labelling still works.')

    def _report(self, **changes: object) -> None:
        status = dataclasses.replace(self._status, **{'idle': False, **changes})  # type: ignore[arg-type]
        if status != self._status:
            self._status = status
            self._send(status)

    def _next_step(self, lesson: Lesson) -> str:
        if not self._proposer:
            return f'Label {_FEWEST} or more actions, and a model proposes the rest.'
        return 'Up to date.' if any(lesson.unlabelled) else 'Every action has a label.'

    def _learn(self, labels: list[Label], lesson: Lesson) -> None:
        self._taught = labels
        sentences = [label.description for _, label in labels if label.description != NOTHING]
        spellings = near_duplicates(sentences)[:20]
        if sentences and not self._learned:
            self._report(doing='Loading the encoder. The first time, it is downloaded…')
            self._learned = LearnedModel(self._plan)
        score = None
        if self._learned:
            self._look_at(self._learned, labels)
            self._report(doing=f'Learning from {len(labels)} labels…')
            score = self._learned.fit(labels)
        if not self._learned or score is None:
            self._switch(self._given, lesson)
            self._report(taught=0, right=0, scored=0, needs=(), proposer='', spellings=spellings)
            return
        proposer, remark = self._better(self._learned, score, labels)
        self._switch(proposer, lesson)
        self._report(
            taught=len(labels),
            right=score.hits,
            scored=score.total,
            interval=score.interval(),
            proposer=remark,
            needs=_rare(self._learned.words()),
            spellings=spellings,
        )

    def _look_at(self, model: Proposer, labels: Sequence[Label]) -> None:
        spans = defaultdict(list)
        for number, label in labels:
            spans[number].append((label.start, label.end))
        for done, (number, label) in enumerate(labels):
            while not model.knows(number, (label.start, label.end)):
                self._report(doing=f'Looking at the labelled actions, {done} of {len(labels)}…')
                model.look(number, spans[number], urgent=True)

    def _better(
        self, learned: LearnedModel, score: Proportion, labels: Sequence[Label]
    ) -> tuple[Proposer, str]:
        """The given model proposes until the new one does as well on the labels."""
        if not self._given or learned.continues:
            return learned, ''
        self._look_at(self._given, labels)
        pairs = [(self._given.propose(n, (label.start, label.end)), label) for n, label in labels]
        theirs = Proportion.of(
            [(a.sentence, a.outcome) == (b.description, b.outcome) for a, b in pairs]
        )
        remark = f'The model {self._plan.model} gets {theirs.hits} of {theirs.total} right'
        if theirs.hits and theirs.value >= score.value:
            return self._given, f'{remark}, so it still makes the proposals.'
        return learned, f'{remark}, so the new one makes the proposals.'

    def _switch(self, proposer: Proposer | None, lesson: Lesson) -> None:
        """Propose afresh for every action that needs no more looking at."""
        self._proposer = proposer
        self._unsent |= set(self._proposals)
        self._proposals.clear()
        for number, spans in enumerate(lesson.unlabelled if proposer else ()):
            self._collect(number, spans)
        self._flush()

    def _collect(self, number: int, spans: Sequence[Times]) -> None:
        made = self._proposals[number]
        for span in spans:
            if self._proposer and span not in made and self._proposer.knows(number, span):
                made[span] = self._proposer.propose(number, span)
                self._unsent.add(number)

    def _propose_more(self, lesson: Lesson) -> bool:
        """Look at one more action."""
        waiting = {
            number: spans
            for number in lesson.order
            if (spans := [s for s in lesson.unlabelled[number] if s not in self._proposals[number]])
        }
        if not self._proposer or not waiting:
            return False
        number, spans = next(iter(waiting.items()))
        self._report(doing=f'Proposing; {sum(map(len, waiting.values()))} actions to go…')
        if not any(self._proposer.knows(number, span) for span in spans):
            self._proposer.look(number, spans)
        self._collect(number, spans)
        current = set(lesson.unlabelled[number])
        self._proposals[number] = {s: p for s, p in self._proposals[number].items() if s in current}
        if time.monotonic() > self._sent + _REPORT_EVERY:
            self._flush()
        return True

    def _flush(self) -> None:
        if self._unsent:
            made = {n: list(self._proposals[n].values()) for n in self._unsent}
            self._send(Proposed(made))
            self._unsent, self._sent = set(), time.monotonic()

    def _save(self, lesson: Lesson) -> None:
        if self._learned:
            self._report(doing='Saving the model…')
            score = Proportion(self._status.right, self._status.scored)
            save_model(self._plan, self._learned, lesson.boundaries, score)
            self._report(command=live_command(self._plan))


def _chosen(lesson: Lesson) -> list[Label]:
    """In order of time. Of more than MOST_TAUGHT, each sentence and outcome gets an equal share."""
    labels = [(number, label) for number, some in enumerate(lesson.labels) for label in some]
    turns: defaultdict[tuple[str, bool], Iterator[int]] = defaultdict(itertools.count)
    ranks = [next(turns[label.description, label.failed]) for _, label in labels]
    kept = sorted(sorted(range(len(labels)), key=ranks.__getitem__)[:MOST_TAUGHT])
    return [labels[i] for i in kept]


def _rare(words: Counter[str]) -> list[tuple[str, int]]:
    return sorted(((w, n) for w, n in words.items() if n < _ENOUGH), key=lambda p: p[::-1])[:30]
