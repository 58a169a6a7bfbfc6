"""Judges attempts against their instructions, and gives success rates."""

from __future__ import annotations

import itertools
import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.annotations.columns import HEADINGS
from compgen_ros.annotations.label_file import by_recording, read_checks, read_instructions
from compgen_ros.annotations.lerobot.store import tasks
from compgen_ros.annotations.spreadsheet import words_of
from compgen_ros.annotations.table import write_new_table
from compgen_ros.core.action import IDLE, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.matching import match, overlap
from compgen_ros.core.observations import ImageObservation
from compgen_ros.evaluation.judgement import Attempt, Judgement
from compgen_ros.evaluation.outputs import refuse_to_overwrite
from compgen_ros.evaluation.pages import report_page, write_page
from compgen_ros.language.vocabulary import check_length, normalise
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.training.taught import was_taught
from compgen_ros.workflows.batch import captioning
from compgen_ros.workflows.caption import json_line
from compgen_ros.workflows.options import BatchOptions, PathLike, Recordings, optional_path

_log = logging.getLogger(__name__)
SAMPLE = 10
_KEYS = 'bag', 'episode', 'start', 'end', 'outcome', 'success_probability', 'guess', 'reason'
_OMITTED = {
    'untold': '{} recording(s) have no instruction in the file, and are left out.',
    'unread': '{} recording(s) could not be read, and are left out.',
    'idle': '{} motion(s) in bags handled nothing, and are no attempts. To count those that are, '
    'give each instruction a start and an end.',
    'unused': '{} check(s) fit no single attempt, and are not used.',
}


def judge(recordings: Recordings, **options: Any) -> dict[str, Any]:
    """What `judge --json` prints: its lines under `attempts`, then `groups` and `notes`.

    The options are those of `assess`.
    """
    result = assess(recordings, **options)
    sample = set(result.sample)
    attempts = [
        {
            **json_line(attempt.action, _KEYS),
            'instruction': attempt.instruction,
            'group': attempt.group,
            'check': attempt.check,
            'taught': attempt.taught,
            'suggested': attempt in sample,
        }
        for attempt in result.attempts
    ]
    groups = [group.to_json() for group in result.groups]
    return {'attempts': attempts, 'groups': groups, 'notes': result.notes}


def assess(
    recordings: Recordings,
    *,
    instruction: str | None = None,
    instructions: PathLike | None = None,
    labels: PathLike | None = None,
    trust_model_labels: bool = False,
    by: str | None = None,
    sample: int = SAMPLE,
    labels_out: PathLike | None = None,
    report: PathLike | None = None,
    **options: Any,
) -> Judgement:
    """A video or an episode is one attempt, and so is each action in a bag.

    `labels` has the attempts that a person checked. More are suggested until each group has
    `sample`, and `labels_out` gets both.
    """
    chosen, page = BatchOptions(**options), report_page(optional_path(report))
    refuse_to_overwrite(table := optional_path(labels_out))
    given = chosen.open(recordings, chosen.loaded)
    told = _instructions(given, instruction, optional_path(instructions))
    checks, rows = read_checks(Path(labels), given, trust_model_labels) if labels else ([], [])
    column = _Column(by or '', [row for some in told.values() for row in some] + rows)
    sources = [source for source in given if told[source.name] or not instructions]
    arguments = dict(each_usable(sources, lambda s: (s, _arguments(s, told[s.name], chosen))))
    matcher = _Matcher(chosen, checks, column)

    def judge_one(source: Source) -> list[Attempt]:
        return list(matcher.attempts(source, list(captions_of(source)), **arguments[source]))

    with captioning(chosen, [*arguments], arguments) as captions_of:
        judged = list(each_usable([*arguments], judge_one, 'judge'))
    if not (attempts := [attempt for some in judged for attempt in some]):
        raise CompgenError(
            'No attempt was found in the recordings. If each is one attempt, add --whole.'
        )
    matcher.omitted.update(untold=len(given) - len(sources), unread=len(sources) - len(judged))
    omitted = [_OMITTED[kind].format(count) for kind, count in matcher.omitted.items() if count]
    result = Judgement(attempts, by or '', sample, omitted)
    if table:
        table.parent.mkdir(parents=True, exist_ok=True)
        write_new_table(table, given, [*checks, *map(column.blank_row, result.sample)])
        _log.info('Wrote %s. Replace each "%s" in it, and pass it as --labels.', table, UNKNOWN)
    if page:
        _write_report(page, result, chosen)
    return result


def _instructions(
    sources: Sequence[Source], text: str | None, file: Path | None
) -> dict[str, list[Action]]:
    """For each recording's name, the spans for which the user gives an instruction."""
    if text is not None and file:
        raise CompgenError('Give --instruction or --instructions, and not both.')
    if text is not None:
        if not (text := check_length(normalise(text))):
            raise CompgenError('--instruction is empty.')
        rows = [Action(-math.inf, math.inf, instruction=text, recording=s.name) for s in sources]
    else:
        rows = read_instructions(file, sources) if file else []
    told = by_recording(rows)
    for some in told.values():
        for first, second in itertools.pairwise(some):
            if second.start < first.end:
                raise CompgenError(
                    f'{file}, row {second.row}: row {first.row} is about the same attempt. Give '
                    'a recording one instruction, or each a start and an end of its own.'
                )
    return told


def _arguments(source: Source, told: list[Action], options: BatchOptions) -> dict[str, Any]:
    """The spans of a recording's attempts, unless they are to be found, and their instructions."""
    told = told or [task.replace(instruction=task.description) for task in tasks(source)]
    spans = [row for row in told if math.isfinite(row.end)]
    if not spans and (source.duration is not None or options.whole):
        clock = None if options.settings.inputs.joints else ImageObservation
        spans = [Action(*source.extent(clock))]
    return {
        'spans': [Action(span.start, span.end) for span in spans] or None,
        'instructions': [Action(r.start, r.end, instruction=r.instruction) for r in told] or None,
    }


class _Column:
    """The column by which attempts are grouped. Its values come from the rows of either file."""

    def __init__(self, heading: str, rows: Sequence[Action]) -> None:
        self._heading, self._name, self._rows = heading, words_of(heading), by_recording(rows)
        known = {'instruction', 'folder', 'file', 'episode'}
        known.update(name for row in rows for name in self._cells(row))
        if heading and self._name not in {*known, *HEADINGS['file']}:
            raise CompgenError(
                f'--by is "{heading}", but --instructions and --labels fill in no such column. '
                f'Choose from: {", ".join(sorted(known))}.'
            )

    @staticmethod
    def _cells(row: Action) -> dict[str, str]:
        cells = {'sentence': row.description, **row.columns}
        return {words_of(heading): text.strip() for heading, text in cells.items() if text.strip()}

    def group(self, action: Action) -> str:
        if not self._heading:
            return 'all'
        values = {
            'instruction': action.instruction or action.guess,
            'folder': str(Path(action.recording).parent),
            'episode': '' if action.episode is None else str(action.episode),
            **dict.fromkeys(HEADINGS['file'], action.recording),
        }
        for row in reversed(self._rows[action.recording]):
            values |= self._cells(row) if overlap(row, action) else {}
        return values.get(self._name) or '(none)'

    def blank_row(self, attempt: Attempt) -> Action:
        """One to fill in. It does not give the model's verdict away."""
        said = attempt.action
        rows = (row for row in self._rows[said.recording] if overlap(row, said))
        return Action(
            round(said.start, 2),
            round(said.end, 2),
            outcome=UNKNOWN,
            instruction=attempt.instruction,
            recording=said.recording,
            columns={heading: text for row in rows for heading, text in row.columns.items()},
        )


class _Matcher:
    """Decides which motions are attempts, and gives each its check."""

    def __init__(self, options: BatchOptions, checks: Sequence[Action], column: _Column) -> None:
        self._vocabulary = options.loaded.config.vocabulary
        self._taught = was_taught(options.loaded.folder)
        self._checks, self._column = by_recording(checks), column
        self.omitted: Counter[str] = Counter()

    def attempts(
        self,
        source: Source,
        captions: list[Action],
        spans: Sequence[Action] | None,
        instructions: Sequence[Action] | None,
    ) -> Iterator[Attempt]:
        def attempt(action: Action, check: Action | None, found: bool = True) -> Attempt:
            told = (row.instruction for row in instructions or () if overlap(row, action))
            action = action.replace(instruction=next(told, action.instruction))
            truth = self._succeeded(check, action.instruction) if check else None
            taught = self._taught(source, action)
            meant = self._vocabulary.spell(self._vocabulary.meaning(action.instruction))
            group = self._column.group(action.replace(instruction=meant))
            return Attempt(source, action, group, truth, taught, found)

        if not captions and spans:
            raise CompgenError(f'{source.name} has nothing at the times of its attempts.')
        actions = captions if spans else [each for each in captions if each.outcome != IDLE]
        self.omitted['idle'] += len(captions) - len(actions)
        given = self._checks[source.name]
        # Neither the checks of an attempt's steps nor one check of many attempts decide any.
        steps = [[check for check in given if overlap(check, action)] for action in spans or ()]
        unclear = [check for some in steps if len(some) > 1 for check in some]
        unclear += [check for check in given if math.isinf(check.end) and len(actions) != 1]
        checks = [check for check in given if check not in unclear]
        pairs = match(actions, checks)
        missed = [check for j, check in enumerate(checks) if j not in pairs.values()]
        self.omitted['unused'] += len(given) - len(checks) + (len(missed) if spans else 0)
        for i, action in enumerate(actions):
            check = checks[pairs[i]] if i in pairs else None
            if spans or not check or check.outcome != IDLE:
                yield attempt(action, check)
        for check in missed:
            if not spans and check.outcome != IDLE:
                unseen = Action(check.start, check.end, outcome=UNKNOWN, recording=source.name)
                yield attempt(unseen.replace(reason='It was not detected.'), check, found=False)

    def _succeeded(self, check: Action, instruction: str) -> bool:
        """A success at something else is none. Words that the model lacks may be a paraphrase."""
        sentences = set(map(self._vocabulary.meaning, (check.description, instruction)))
        other = len(sentences) > 1 and all(map(self._vocabulary.allows, sentences))
        return check.outcome == SUCCEEDED and not other


def _write_report(page: Path, result: Judgement, options: BatchOptions) -> None:
    from compgen_ros.evaluation.clips import clips_of

    sample = set(result.sample)

    def interest(attempt: Attempt) -> tuple[bool, bool, float]:
        sureness = abs((attempt.action.success_probability or 0) - 0.5)
        return attempt not in sample, not attempt.misjudged, sureness

    ranked = sorted(result.attempts, key=interest)
    clips = clips_of([(attempt.source, attempt.action) for attempt in ranked], options.settings)
    shown, model = dict(zip(ranked, clips, strict=False)), options.loaded.folder.resolve().name
    write_page(page, 'judge.html.j2', result=result, clips=shown, sample=sample, model=model)
    _log.info('Wrote %s.', page)
