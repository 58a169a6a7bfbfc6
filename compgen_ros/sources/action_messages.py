"""An `Action` as a message on `label_info` or `caption_info`, and back."""

from __future__ import annotations

import math
from typing import Any

from compgen_ros.core.action import FAILED, MODEL_LABELLED, OUTCOMES, SUCCEEDED, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.vocabulary import normalise
from compgen_ros.sources import messages

_SLOT = 'confidence.'


def action_info(action: Action, level: int = messages.OK, **extra: object) -> bytes:
    """A DiagnosticArray: a caption if the action is a model's, and otherwise a label."""
    name, digits = ('caption', 3) if action.source == MODEL_LABELLED else ('label', 6)
    values: dict[str, object] = {
        'start': f'{action.start:.{digits}f}',
        'end': f'{action.end:.{digits}f}',
        'outcome': action.outcome,
        'attempted': action.attempted,
    }
    if name == 'label':
        values['note'] = action.note
    else:
        probabilities = {
            'confidence': action.confidence,
            **{_SLOT + slot: p for slot, p in action.slot_confidences.items()},
            'success_probability': action.success_probability,
        }
        values |= {key: f'{p:.4f}' for key, p in probabilities.items() if p is not None}
        values |= {k: getattr(action, k) for k in ('guess', 'instruction', 'reason', 'frames')}
    return messages.diagnostics(action.end, [(name, level, action.sentence, values | extra)])


def read_actions(message: Any) -> list[Action]:
    """Undo `action_info`. Only `start` and `end` are required, as users publish labels too."""
    return [_read(status) for status in message.status]


def key_values(status: Any) -> dict[str, str]:
    """The values of a DiagnosticStatus."""
    return {pair.key: pair.value for pair in status.values}


def _read(status: Any) -> Action:
    values = key_values(status)

    def number(key: str) -> float:
        try:
            if math.isfinite(value := float(values[key])):
                return value
        except (KeyError, ValueError):
            pass
        raise CompgenError(f'"{status.message}" lacks a number for its {key}')

    note = values.get('note', '')
    outcome = FAILED if note == FAILED else normalise(values.get('outcome', '')) or SUCCEEDED
    if outcome not in OUTCOMES:
        choices = ', '.join(OUTCOMES)
        raise CompgenError(f'"{status.message}" has the outcome "{outcome}", not one of {choices}')
    return Action(
        number('start'),
        number('end'),
        normalise(values.get('guess', values.get('attempted') or status.message)),
        outcome,
        MODEL_LABELLED if status.name == 'caption' else '',
        number('confidence') if 'confidence' in values else None,
        number('success_probability') if 'success_probability' in values else None,
        reason=values.get('reason', ''),
        note=note,
        instruction=values.get('instruction', ''),
        slot_confidences={k.removeprefix(_SLOT): number(k) for k in values if k.startswith(_SLOT)},
        frames=int(number('frames')) if 'frames' in values else 0,
    )
