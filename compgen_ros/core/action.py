"""The one record of an action, whether a person, a recording or a model states it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

NOTHING = 'nothing'
"""Stands in place of a sentence for any motion that was no successful action."""
SUCCEEDED, FAILED, IDLE, UNKNOWN = OUTCOMES = ('succeeded', 'failed', 'idle', 'unknown')

MODEL_LABELLED = 'model-labelled'
"""The `source` of what a model said and nobody has checked."""
ACCEPTED = 'accepted'
"""The `source` of a model's proposal that a person has accepted."""
DELETED = 'deleted'
"""The `source` of a record without a description that says: there is no action here."""


@dataclass(frozen=True)
class Action:
    """What happened between two times, in seconds, and who says so."""

    start: float
    end: float
    description: str = ''
    """What was done, attempted or guessed: `nothing` for an idle motion, empty if nobody says."""
    outcome: str = SUCCEEDED
    source: str = ''
    """Empty for what a person typed; else `accepted`, `model-labelled`, `bag` or `dataset`."""
    confidence: float | None = None
    """A model's probability that it is right."""
    success_probability: float | None = None
    """A model's probability that the instruction, or else the description, was carried out."""
    reason: str = ''
    """Why the outcome is `unknown`, or the confidence was lowered."""
    note: str = ''
    """The kind of `nothing`."""
    instruction: str = ''
    """What the robot was told to do, if the outcome was judged against that."""
    slot_confidences: Mapping[str, float] = field(default_factory=dict, hash=False)
    frames: int = 0
    recording: str = ''
    """The name of its source; empty for a live stream."""
    episode: int | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The user's own columns of a label file, by their headings."""
    verbatim: str = field(default='', compare=False)
    """The description letter for letter, as a person wrote it."""
    row: int = field(default=0, compare=False)
    """Its row in the label file that it was read from."""

    def __post_init__(self) -> None:
        if (self.description, self.outcome) == (NOTHING, SUCCEEDED):
            object.__setattr__(self, 'outcome', IDLE)

    @property
    def subject(self) -> str:
        """What the outcome is about: the instruction, if a model judged one."""
        return (
            self.instruction
            if self.instruction and self.source == MODEL_LABELLED
            else self.description
        )

    @property
    def sentence(self) -> str:
        """What is published: the subject of a success, and otherwise `nothing`."""
        return self.subject if self.outcome == SUCCEEDED else NOTHING

    @property
    def failed(self) -> bool:
        """Whether it tried to make its description true, and did not."""
        return self.outcome == FAILED

    @property
    def attempted(self) -> str:
        """The subject of a failure, and otherwise empty."""
        return self.subject if self.failed and self.subject != NOTHING else ''

    @property
    def guess(self) -> str:
        """A model's likeliest sentence, whatever the outcome."""
        return self.description

    @property
    def is_label(self) -> bool:
        """Whether it may be taken as the truth: it says something, and is no unchecked guess."""
        return bool(self.description) and self.source != MODEL_LABELLED and self.outcome != UNKNOWN

    @property
    def text(self) -> str:
        """In a few words for people, such as "failed: picked up red cup"."""
        if self.failed:
            return f'{FAILED}: {self.attempted}' if self.attempted else FAILED
        return UNKNOWN if self.outcome == UNKNOWN else self.sentence

    def replace(self, **changes: Any) -> Action:
        """A copy with other values. A new description drops the old one's spelling."""
        if changes.get('description', self.description) != self.description:
            changes.setdefault('verbatim', '')
        return dataclasses.replace(self, **changes)

    def to_json(self) -> dict[str, Any]:
        """Every field under its name, and beside them what `caption --json` documents."""
        published = {'caption': self.sentence, 'attempted': self.attempted, 'guess': self.guess}
        return {**vars(self), **published, 'bag': self.recording}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Action:
        """Undo `to_json`."""
        return cls(**{f.name: values[f.name] for f in dataclasses.fields(cls) if f.name in values})
