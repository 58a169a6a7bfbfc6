"""The main training loop. A step depends on the seed and its number alone, so resuming is exact."""

from __future__ import annotations

import copy
import logging
import math
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from compgen_ros.errors import CompgenError
from compgen_ros.model.focus import FocusNetwork
from compgen_ros.training.checkpoint import load_checkpoint, save_checkpoint
from compgen_ros.training.job import Job
from compgen_ros.training.prepare import Prepared
from compgen_ros.training.team import Team
from compgen_ros.training.validation import validate

_log = logging.getLogger(__name__)
_CHECKPOINT_SECONDS = 60
_PAPER_RATE, _FOCUS_RATE = 1e-3, 1.5e-3
# The share of the run for which the first layers of `focus` learn. Afterwards no gradient has to
# reach them, which saves a third of the time.
_HORIZONS = {('resnet.conv1', 'resnet.bn1', 'resnet.layer1'): 0.3, ('resnet.layer2',): 0.75}


class Loop:
    def __init__(self, job: Job, prepared: Prepared, team: Team, checkpoint: Path) -> None:
        self._job, self._prepared, self._team, self._checkpoint = job, prepared, team, checkpoint
        self._network = network = prepared.network.to(team.device)
        network.resnet.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._focus = isinstance(network, FocusNetwork)
        self._batch_size = max(job.batch_size_for(prepared.config.architecture), team.size)
        self._per_epoch = math.ceil(len(prepared.training) / self._batch_size)
        self.epochs = job.epochs_for(prepared.config.architecture, self._per_epoch)
        self._steps = self.epochs * self._per_epoch
        # Without decay, as for `paper`, AdamW is Adam.
        self._optimiser = torch.optim.AdamW(
            self._groups(), weight_decay=0.05 * self._focus, fused=True
        )
        self._scaler = torch.amp.GradScaler(enabled=team.device.type == 'cuda')
        self._step = 0
        self._losses: list[float] = []
        self.history: list[dict[str, float]] = []
        self._best: dict[str, Any] = {}
        if state := load_checkpoint(checkpoint):
            self._restore(state)

    def run(self, logs: Path) -> None:
        """Train, and leave the network as it was after its best epoch."""
        self._team.copy_leader(self._network)
        leads = self._team.leads
        board = SummaryWriter(str(logs), purge_step=self._step + 1) if leads else None
        saved = time.monotonic()
        steps = range(self._step, self._steps)
        with logging_redirect_tqdm():
            for _ in tqdm(
                steps, 'train', self._steps, initial=self._step, disable=not leads, mininterval=1
            ):
                self._train_step()
                if board is None:
                    continue
                board.add_scalar('training/loss', self._losses[-1], self._step)
                if epoch_ends := self._step % self._per_epoch == 0:
                    self._end_epoch(board)
                if time.monotonic() - saved > (5 if epoch_ends else _CHECKPOINT_SECONDS) or (
                    self._step == self._per_epoch
                ):
                    save_checkpoint(self._checkpoint, self._state())
                    saved = time.monotonic()
        if board:
            board.close()
            self._network.load_state_dict(self._best)

    def _groups(self) -> list[dict[str, Any]]:
        groups = defaultdict(list)
        for name, parameter in self._network.named_parameters():
            if parameter.requires_grad:
                ends = (end for names, end in _HORIZONS.items() if name.startswith(names))
                groups[next(ends, 1.0) if self._focus else 1.0].append(parameter)
        return [{'params': parameters, 'horizon': end} for end, parameters in groups.items()]

    def _schedule(self) -> None:
        """`focus` warms up, and then each layer's rate falls to zero at its horizon."""
        done = (self._step + 1) / (self._steps + 1)
        for group in self._optimiser.param_groups:
            share = min(done / 0.05, (group['horizon'] - done) / (group['horizon'] - 0.05))
            group['lr'] = _FOCUS_RATE * max(share, 0) if self._focus else _PAPER_RATE
            for parameter in group['params']:
                parameter.requires_grad_(group['lr'] > 0)

    def _train_step(self) -> None:
        job, team, data = self._job, self._team, self._prepared.training
        epoch, place = divmod(self._step, self._per_epoch)
        order = np.random.default_rng([job.seed, epoch]).permutation(len(data))
        indices = order.take(place * self._batch_size + np.arange(self._batch_size), mode='wrap')
        torch.manual_seed(hash((job.seed, self._step, team.rank)) % 2**63)
        self._network.train()
        self._schedule()
        batch = data.batch(indices[team.rank :: team.size].tolist(), self._network, team.device)
        with torch.autocast(team.device.type, enabled=self._scaler.is_enabled()):
            loss, _ = self._network(*batch)
        if not (loss.isfinite() or self._scaler.is_enabled()):
            raise CompgenError(f'The loss is {loss} at step {self._step}. Try another --seed.')
        self._network.zero_grad()
        self._scaler.scale(loss).backward()
        team.average_gradients(self._network)
        if self._focus:
            self._scaler.unscale_(self._optimiser)
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 5)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._losses.append(loss.item())
        self._step += 1

    def _end_epoch(self, board: SummaryWriter) -> None:
        data, vocabulary = self._prepared.validation, self._prepared.config.vocabulary
        result = validate(self._network, data, vocabulary, self._team.device)
        scores = {'words': result.word_accuracy, 'sentences': result.sentence_accuracy}
        if all(scores['words'] >= earlier['words'] for earlier in self.history):
            self._best = copy.deepcopy(self._network.state_dict())
        self.history.append({'loss': float(np.mean(self._losses)), **scores})
        self._losses = []
        for name, value in scores.items():
            board.add_scalar(f'validation/{name}', value, self._step)
        _log.info(
            f'epoch {len(self.history)}/{self.epochs}: loss {self.history[-1]["loss"]:.3f}, '
            f'validation words {scores["words"]:.1%}, sentences {scores["sentences"]:.1%}'
        )

    def _state(self) -> dict[str, Any]:
        return {
            'network': self._network.state_dict(),
            'optimiser': self._optimiser.state_dict(),
            'scaler': self._scaler.state_dict(),
            'progress': (self._step, self._losses, self.history, self._best),
            'steps': self._steps,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        if state['steps'] != self._steps:
            raise CompgenError('The bags or labels have changed since this run began. Start anew.')
        self._network.load_state_dict(state['network'])
        self._optimiser.load_state_dict(state['optimiser'])
        self._scaler.load_state_dict(state['scaler'])
        self._step, self._losses, self.history, self._best = state['progress']
        _log.info('Resuming at step %d of %d.', self._step, self._steps)
