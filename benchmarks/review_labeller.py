"""A script that labels one recording through `review`, and counts what it has to type.

    python -m benchmarks.review_labeller BAG TRUTH.csv [options of review]

It takes the actions least sure first, as the page offers them, and accepts each proposal that is
right. After one that is not, it waits for new proposals. The labels that it has accepted reach
the model with the next correction, so the counts do not depend on the machine's speed.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.review_client import Json, ReviewClient, read_labels
from compgen_ros.core.action import FAILED, NOTHING, Action
from compgen_ros.core.matching import match

_IDLE = Action(0, 0, NOTHING)


def effort(action: Json, true: Action) -> str:
    """What it takes to label an action: Enter, the key F or I, or typing."""
    proposal = action.get('proposal', {})
    if proposal.get('description') != true.description:
        return 'marked_idle' if true.description == NOTHING else 'typed'
    return 'accepted' if (proposal['outcome'] == FAILED) == true.failed else 'outcome_corrected'


def play(client: ReviewClient, truth: Sequence[Action]) -> dict[str, int]:
    """Label every action that is found. A motion that the truth lacks is idle."""
    counts = Counter(dict.fromkeys(('typed', 'outcome_corrected', 'marked_idle', 'accepted'), 0))
    last_correction = 0
    client.until_read()
    while waiting := client.unlabelled(truth):
        answers = []
        for action, true in waiting:
            answers.append((action, true or _IDLE))
            counts[kind := effort(*answers[-1])] += 1
            if kind != 'accepted':
                last_correction = counts.total()
                break
        client.label(answers)
        print(dict(counts), file=sys.stderr, flush=True)
        if counts.total() > 1 and counts['typed']:
            client.until_taught()
    return {**counts, 'last_correction_at': last_correction}


def main() -> None:
    """Print the counts as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('bag', type=Path)
    parser.add_argument('truth', type=Path)
    options, others = parser.parse_known_args()
    truth = read_labels(options.bag, options.truth)
    with tempfile.TemporaryDirectory() as folder:
        with ReviewClient(options.bag, Path(folder), others) as client:
            counts = play(client, truth)
        saved = read_labels(options.bag, Path(folder, 'labels.csv'))
    pairs = [(saved[i], truth[j]) for i, j in match(saved, truth).items()]
    right = sum((a.description, a.failed) == (b.description, b.failed) for a, b in pairs)
    failures = sum(label.failed for label in truth)
    print(json.dumps({'actions': len(truth), 'failures': failures, 'right': right, **counts}))


if __name__ == '__main__':
    main()
