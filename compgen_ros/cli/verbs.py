"""The table of verbs. Each module has `add_arguments` and `run`."""

from __future__ import annotations

import argparse
from typing import Protocol

from compgen_ros.cli import (
    annotate,
    audit,
    bench,
    caption,
    check_sim,
    demo,
    eval,
    explain,
    generate,
    import_,
    inspect,
    judge,
    record,
    review,
    study,
    train,
    watch,
)


class Verb(Protocol):
    """A verb's module. What is optional or slow to import, it imports in `run`."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Declare the verb's options."""

    def run(self, options: argparse.Namespace) -> int | None:
        """Do the work, and return the exit status if that is not 0."""


VERBS: dict[str, tuple[Verb, str]] = {
    'demo': (demo, 'run the simulator and the captioner, and print each caption beside the truth'),
    'watch': (watch, 'show the live camera and captions in a browser'),
    'generate': (generate, 'write labelled bags from the simulator'),
    'record': (record, 'record camera, joints, labels and captions to a bag'),
    'review': (review, 'label, teach and search recordings in a browser'),
    'inspect': (
        inspect,
        "list a recording's streams and actions, and write a label file to fill in",
    ),
    'caption': (caption, 'caption the actions in bags, videos or LeRobot datasets'),
    'train': (train, 'train a model on labelled recordings'),
    'eval': (eval, 'score a model on labelled recordings'),
    'judge': (judge, 'judge attempts against their instructions, and give success rates'),
    'audit': (audit, 'rank labels by how much a model that has not seen them disagrees'),
    'annotate': (annotate, 'write a copy of a LeRobot dataset with subtasks'),
    'explain': (explain, 'draw which pixels spoke for each word of a caption'),
    'study': (study, "generate, train and score a grid of conditions, as in the paper's Table 1"),
    'bench': (bench, "measure the live captioner's speed beside that of the paper's model"),
    'import': (import_, "turn the paper's data folders into bags, or its checkpoints into models"),
    'check-sim': (check_sim, 'try everything that we rely on in your CoppeliaSim'),
}
