"""From labelled bags to a finished model folder."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import logging
import shutil
from collections import Counter
from pathlib import Path

import cv2

from compgen_ros.errors import CompgenError
from compgen_ros.model.config import CONFIG_FILE, TRAINING_FILE
from compgen_ros.model.focus import FocusNetwork
from compgen_ros.model.viewpoint import VIEW_FILE
from compgen_ros.model.weights import save_model
from compgen_ros.training.job import Job
from compgen_ros.training.loop import Loop
from compgen_ros.training.prepare import Prepared, prepare
from compgen_ros.training.team import Team
from compgen_ros.training.validation import Validation, fit_for_use, validate

_log = logging.getLogger(__name__)


def train(job: Job, command: str, resume: bool = False, cache: Path | None = None) -> None:
    """Work files stay in OUT/work until the model is complete; a `cache` elsewhere is kept."""
    work = job.out / 'work'
    with contextlib.closing(Team()) as team:
        if job.batch_size and job.batch_size < team.size:
            raise CompgenError(f'--batch-size must be at least {team.size}, one for each process.')
        with team.leader_first():
            if team.leads:
                _claim(job, work, resume)
            try:
                prepared = prepare(job, work, cache or work / 'cache')
            except CompgenError:
                if not resume:  # nothing is worth resuming, so let the mended command start anew
                    shutil.rmtree(work)
                raise
            loop = Loop(job, prepared, team, work / 'checkpoint.pt')
        loop.run(job.out / 'logs')
    if not team.leads:
        return
    network, checks = prepared.network, (prepared.validation, prepared.config.vocabulary)
    if isinstance(network, FocusNetwork):
        result = fit_for_use(network, *checks, team.device)
    else:
        result = validate(network, *checks, team.device)
    _write_card(job, command, prepared, loop, result)
    if prepared.view is not None:
        cv2.imwrite(str(job.out / VIEW_FILE), prepared.view)
    upright = dataclasses.replace(prepared.config.stream, flip=False)  # that describes the source
    config = dataclasses.replace(
        prepared.config, stream=upright, network=network.settings, temperature=result.temperature()
    )
    save_model(job.out, config, network)
    shutil.rmtree(work)
    _log.info('Saved %s: %.1f%% of validation sentences.', job.out, 100 * result.sentence_accuracy)
    if unlearned := result.unlearned_slots():
        _log.warning(
            'warning: this model is close to chance on the %s. Check the labels with `compgen-ros '
            'inspect --sheet`, add episodes, or train for longer.',
            ' and the '.join(unlearned),
        )


def _claim(job: Job, work: Path, resume: bool) -> None:
    marker, settings = work / 'job.txt', repr(job)
    if (job.out / CONFIG_FILE).exists():
        raise CompgenError(f'{job.out} holds a finished model, which is never overwritten.')
    if marker.exists():
        if not resume:
            raise CompgenError(f'{job.out} holds an unfinished run. Add --resume, or delete it.')
        if marker.read_text() != settings:
            raise CompgenError(
                f'--resume needs the arguments of the first run: {marker.read_text()}'
            )
        return
    if job.out.exists() and any(job.out.iterdir()):
        raise CompgenError(f'{job.out} holds other files. Name a new folder with --out.')
    work.mkdir(parents=True)
    marker.write_text(settings)


def _write_card(job: Job, command: str, prepared: Prepared, loop: Loop, result: Validation) -> None:
    clips = [*prepared.training.clips, *prepared.validation.clips]
    record = {
        'command': command,
        'seed': job.seed,
        'epochs': loop.history,
        'sentences': dict(sorted(Counter(clip.label.sentence for clip in clips).items())),
    }
    (job.out / TRAINING_FILE).write_text(json.dumps(record, indent=1) + '\n')
    (job.out / 'README.md').write_text(
        f'# {job.out.name}\n\n'
        f'A `{prepared.config.architecture}` model for compgen_ros, made with:\n\n'
        f'```bash\n{command}\n```\n\n'
        f'It was trained for {loop.epochs} epochs on {len(prepared.training)} labelled motions, '
        f'with seed {job.seed}.\nOn {len(prepared.validation)} others, which also chose the epoch, '
        f'it gets {result.word_accuracy:.1%} of the words and {result.sentence_accuracy:.1%} of '
        f'the sentences right.\n`{TRAINING_FILE}` lists the sentences, and the scores by epoch.\n',
        encoding='utf-8',
    )
