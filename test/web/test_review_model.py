"""When the review page replaces its model, and what that model then holds."""

import dataclasses
import json

import pytest
from block_bags import ORIGIN, SENTENCES, write_bag

from compgen_ros.core.action import Action
from compgen_ros.model.config import ModelConfig
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.job import Job
from compgen_ros.web.project import Project, Snapshot
from compgen_ros.web.trainer import Status, Trainer, _balanced

pytest.importorskip('onnx')


def labels(*numbers):
    times = {n: (ORIGIN + 4 * n + 1, ORIGIN + 4 * n + 3) for n in numbers}
    return {(0, *span): Action(*span, SENTENCES[n % 2]) for n, span in times.items()}


@pytest.fixture(scope='module')
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp('days')
    return folder, open_sources(
        [
            write_bag(folder / day, 8, ('/front',), camera_ahead=ahead)
            for day, ahead in (('mon', 0), ('tue', 0.01))
        ]
    )


@pytest.fixture
def out(tmp_path):
    return tmp_path / 'model'


@pytest.fixture
def start(days, out):
    """Starts on one day's recording. Gives a function from a snapshot to the last status."""

    def started(day=0):
        folder, sent = days[0], []
        project = Project(Job((), out), [days[1][day]], folder / 'labels.csv', cache=folder)
        trainer = Trainer(project, sent.append)

        def work(labels, unlabelled=(), **more):
            while trainer.step(Snapshot(labels, {0: unlabelled}, **more)):
                pass
            status = [each for each in sent if isinstance(each, Status)][-1]
            assert not status.problem
            work.proposals = [each for each in sent if isinstance(each, dict)][-1:]
            return status

        return work

    return started


def contents(folder):
    return {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in folder.iterdir()}


def examples(folder):
    return json.loads((folder / 'training.json').read_text())['examples']


def test_a_model_is_replaced_only_after_a_change_and_never_silently_by_a_lesser(start, out, days):
    start()(labels(0, 1, 2))
    before = contents(out)
    for private in (out.parent, days[0].name, 'labels.csv'):
        assert not any(str(private).encode() in data for _, data in before.values())
    assert not start()(labels(0, 1, 2)).unsaved
    assert 'older than these labels' in start()(labels(0, 1, 2, 3)).unsaved
    tuesday = start(day=1)
    assert 'learned from 3 labels' in tuesday(labels(0, 1, 2, 3), changes=4).unsaved
    assert contents(out) == before
    assert not tuesday(labels(0, 1, 2, 3), changes=4, saves=1).unsaved
    assert examples(out) == 4


def test_a_model_keeps_its_boundaries_and_holds_no_undone_label(start, out):
    work = start()
    work(labels(0, 1))
    detection = dataclasses.replace(ModelConfig.load(out).stream.detection, settle=1.5)
    work(labels(0, 1, 2), detection=detection, changes=1)
    work = start()
    work(labels(0, 1), withdrawn=frozenset(labels(2)), changes=1)
    assert (examples(out), ModelConfig.load(out).stream.detection) == (2, detection)
    assert not work(labels(0), withdrawn=frozenset(labels(1, 2)), changes=2).command
    assert not (out / 'model.yaml').exists()


def test_the_same_labels_give_the_same_proposals_after_a_restart(start):
    rest = [place[1:] for place in labels(3)]
    running, restarted = start(), start()
    running(labels(0, 1), rest)
    running(labels(0, 1, 2), rest, changes=1)
    restarted(labels(0, 1, 2), rest)
    assert running.proposals == restarted.proposals != []


def test_proposals_come_before_the_cross_validation_which_yields_to_a_newer_label(days, out):
    folder, sent, rest = days[0], [], {0: [place[1:] for place in labels(7)]}
    project = Project(Job((), out), days[1][:1], folder / 'labels.csv', cache=folder)
    latest = Snapshot(labels(0, 1, 2), rest)
    trainer = Trainer(project, sent.append, lambda: latest)

    def state():
        status = [each for each in sent if isinstance(each, Status)][-1]
        return status.taught, status.score['total']

    while trainer.step(latest):
        pass
    trainer.step(latest := Snapshot(labels(0, 1, 2, 3), rest))
    assert state() == (4, 3)
    overtaken, latest = latest, Snapshot(labels(0, 1, 2, 3, 4), rest)
    trainer.step(overtaken)
    assert state() == (4, 3)
    while trainer.step(latest):
        pass
    assert state() == (5, 5)


def test_learning_goes_on_after_a_failed_save(start, out):
    work = start()
    out.touch()
    assert 'is not saved' in work(labels(0, 1), changes=1).unsaved
    out.unlink()
    assert work(labels(0, 1, 2), changes=2).taught == examples(out) == 3


def test_a_check_doubts_a_wrong_label_most_and_changes_no_proposal(start):
    work, some, rest = start(), labels(*range(7)), [place[1:] for place in labels(7)]
    [wrong] = labels(2)
    some[wrong] = some[wrong].replace(description=SENTENCES[1])
    assert not work(some, rest).doubts
    before = work.proposals
    worst = max(work(some, rest, audits=1).doubts, key=lambda each: each['doubt'])
    assert (worst['start'], worst['guess']) == (wrong[1], SENTENCES[0])
    assert work.proposals == before
    assert 'cannot be checked' in work(labels(0), audits=2).audit


def test_beyond_the_familys_limit_rare_sentences_are_kept():
    assert _balanced(labels(0, 2, 4, 6, 7), 3) == labels(0, 2, 7)
