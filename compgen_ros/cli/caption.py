"""compgen-ros caption"""

from __future__ import annotations

import argparse
import json
import logging
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from compgen_ros.annotations.label_table import Row, write_new_table
from compgen_ros.cli import options as shared
from compgen_ros.core.action import FAILED, IDLE, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import MIN_FRAMES
from compgen_ros.sources.base import Source, each_usable

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the verb's options."""
    shared.add_bags(parser)
    shared.add_model(parser)
    add = parser.add_argument
    add('--video', type=Path, metavar='FILE', help='write a subtitled .mp4 or .avi')
    add('--all', action='store_true', help='also list failed, unknown and idle motions')
    add('--labels-out', type=Path, metavar='CSV', help='write the captions as a label file')
    shared.add_whole(parser)
    shared.add_batch(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    """Print each recording's captions, in order."""
    model = shared.model(options)
    settings = shared.overrides(options).apply(model.config.stream)
    sources = shared.sources(options, settings)
    if options.video and len(sources) > 1:
        raise CompgenError(f'--video takes one recording, and there are {len(sources)}. Name one.')
    shared.refuse_to_overwrite(options.video)
    shared.refuse_to_overwrite(options.labels_out)
    if options.labels_out:
        options.labels_out.parent.mkdir(parents=True, exist_ok=True)
    outcomes: Counter[str] = Counter()
    rows: list[Row] = []

    def caption_one(source: Source) -> None:
        captions = _print(captions_of(source), source, options, len(sources) > 1)
        outcomes.update(caption.outcome for caption in captions)
        if options.labels_out:
            rows.extend(Row.of(source, caption) for caption in captions)
        if options.video:
            from compgen_ros.evaluation.video import write_video

            shown = [caption for caption in captions if options.all or caption.outcome != IDLE]
            write_video(options.video, source, settings, shown)
            _log.info('Wrote %s.', options.video)

    with shared.captioning(options, model, settings, sources) as captions_of:
        # On a terminal, the captions themselves show the progress.
        list(each_usable(sources, caption_one, '' if sys.stdout.isatty() else 'caption'))
    if not options.all and (outcomes[FAILED] or outcomes[UNKNOWN]):
        counts = (f'{outcomes[kind]} {kind}' for kind in (FAILED, UNKNOWN) if outcomes[kind])
        _log.info('Not listed: %s. Add --all to see them.', ' and '.join(counts))
    if options.labels_out:
        write_new_table(options.labels_out, sources, rows)
        _log.info('Wrote %s, with %d actions.', options.labels_out, len(rows))


def _print(
    captions: Iterable[Action], source: Source, options: argparse.Namespace, named: bool
) -> Sequence[Action]:
    """Print them as they come, and return them all."""
    every = []
    for caption in captions:
        every.append(caption)
        if options.all or caption.outcome == SUCCEEDED:
            line = _json(caption, source) if options.json else _text(caption, source, named)
            print(line, flush=True)
    if every and all(caption.frames < MIN_FRAMES for caption in every):
        raise CompgenError(f'No action in {source.name} has frames that can be used.')
    if all(caption.outcome == IDLE for caption in every) and not (every and options.all):
        _log.warning('warning: %s has no action to caption.', source.name)
    return every


def _json(caption: Action, source: Source) -> str:
    line = {
        'start': round(caption.start, 3),
        'end': round(caption.end, 3),
        'caption': caption.sentence,
        'confidence': round(caption.confidence or 0, 4),
        'bag': source.name,
        'outcome': caption.outcome,
        'attempted': caption.attempted,
        'reason': caption.reason,
    }
    return json.dumps(line if source.episode is None else {**line, 'episode': source.episode})


def _text(caption: Action, source: Source, named: bool) -> str:
    line = f'{caption.start:9.2f} {caption.end:9.2f}  {caption.text:32} {caption.confidence:.2f}'
    return '  '.join(filter(None, [line, source.name if named else '', caption.reason]))
