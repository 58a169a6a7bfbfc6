"""The training loop. A step depends on the seed and its number alone, so resuming is exact."""

from __future__ import annotations

import copy
import dataclasses
import io
import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.formats.model_folder import TRAINING_FILE
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.export import save_model
from compgen_ros.model.folder import count_sentences
from compgen_ros.model.network import SlotNetwork
from compgen_ros.training.clips import ClipDataset
from compgen_ros.training.run import TrainingRun
from compgen_ros.training.taught import taught_actions
from compgen_ros.training.validation import Validation

_log = logging.getLogger(__name__)
_CHECKPOINT_SECONDS = 60
_VALIDATION_BATCH = 4


class Trainer(ABC):
    """Trains a network, from the run's checkpoint if it has one. A family adds its recipe."""

    batch_size: int
    """Actions in a step, unless the job says otherwise."""
    max_gradient_norm: float | None = None
    gpu_workers = 0
    """Processes that load batches for a GPU. With any, loading must draw no random numbers."""

    def __init__(
        self, run: TrainingRun, network: SlotNetwork, training: ClipDataset, validation: ClipDataset
    ) -> None:
        job, group = run.job, run.group
        if job.batch_size and job.batch_size < group.size:
            raise CompgenError(f'--batch-size must be at least {group.size}, one for each process.')
        self._run, self._group = run, group
        self.training, self.validation = training, validation
        self.network = network.to(group.device)
        self.network.resnet.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._parallel: torch.nn.Module | None = None
        self._batch_size = max(job.batch_size or self.batch_size, group.size)
        self._per_epoch = math.ceil(len(training) / self._batch_size)
        self._epochs = job.epochs or self.epochs(job.preset, self._per_epoch)
        self._steps = self._epochs * self._per_epoch
        self._optimiser = self.optimiser()
        self._scaler = torch.amp.GradScaler(enabled=group.device.type == 'cuda')
        self._step = 0
        self._losses: list[float] = []
        self._history: list[dict[str, float]] = []
        self._best: dict[str, Any] = {}
        if run.checkpoint.exists():
            self._restore(torch.load(run.checkpoint, map_location='cpu', weights_only=True))

    @abstractmethod
    def epochs(self, preset: str, steps_per_epoch: int) -> int:
        """How long to train, unless the job says otherwise."""

    @abstractmethod
    def optimiser(self) -> torch.optim.Optimizer:
        """A new optimiser for the network."""

    @abstractmethod
    def learning_rate(self, group: dict[str, Any], done: float) -> float:
        """For a parameter group, when a fraction of the run is done. At 0 the group is frozen."""

    def inputs(self, batch: Any, device: torch.device) -> Sequence[torch.Tensor]:
        """The arguments of the network's `forward`, from a collated batch."""
        return [tensor.to(device, non_blocking=True) for tensor in batch]

    def fit(self) -> None:
        """Train, and leave the leader's network as it was after its best epoch."""
        _log.info('Training on %s.', self._group)
        logs, leads = self._run.job.out / 'logs', self._group.is_leader
        board = SummaryWriter(str(logs), purge_step=self._step + 1) if leads else None
        saved = time.monotonic()
        batches = self._loader(self.training, self._indices(self._step))
        with logging_redirect_tqdm():
            for batch in tqdm(
                batches, 'train', self._steps, initial=self._step, disable=not leads, mininterval=1
            ):
                self._train_step(batch)
                if board is None:
                    continue
                board.add_scalar('training/loss', self._losses[-1], self._step)
                if epoch_ends := self._step % self._per_epoch == 0:
                    self._end_epoch(board)
                if time.monotonic() - saved > (5 if epoch_ends else _CHECKPOINT_SECONDS) or (
                    self._step == self._per_epoch
                ):
                    self._save_checkpoint()
                    saved = time.monotonic()
        if board:
            board.close()
            for number, file in enumerate(sorted(logs.glob('events.out.tfevents.*'))):
                file.rename(logs / f'events.out.tfevents.{number:04}')  # it was named for the host
            self.network.load_state_dict(self._best)

    @torch.no_grad()
    def validate(self) -> Validation:
        """The network's logits for the validation clips."""
        network, data = self.network.eval(), self.validation
        groups = [group.tolist() for group in torch.arange(len(data)).split(_VALIDATION_BATCH)]
        inputs = (self.inputs(b, self._group.device) for b in self._loader(data, groups))
        logits = torch.cat([network(*each)[1].cpu() for each in inputs])
        return Validation(
            network.vocabulary, logits.numpy(), data.words.numpy(), data.failed.numpy()
        )

    def save(self, config: ModelConfig, result: Validation, encoder: bytes | None = None) -> None:
        """Write the model folder, with its confidence calibrated on a validation."""
        job, training, validation = self._run.job, self.training, self.validation
        recordings = self._run.training + self._run.validation
        labels = ((each.source, label) for each in recordings for label in each.annotations)
        record = {
            **job.record(),
            'epochs': self._history,
            'sentences': count_sentences(training.sentences + validation.sentences),
            'taught': taught_actions(labels, job.start_from),
        }
        summary = (
            f'It was trained for {self._epochs} epochs on {len(training)} labelled motions, with '
            f'seed {job.seed}.\nOn {len(validation)} others, which also chose the epoch, and '
            f'before any answer is withheld:\n{result}'
        )
        files = f'`{TRAINING_FILE}` has the scores by epoch, and so has `logs`, for TensorBoard.'
        calibrated = dataclasses.replace(config, temperature=result.temperature())
        save_model(job.out, calibrated, self.network, f'{summary}\n\n{files}', record, encoder)
        _log.info('%s\nThe model is in %s.', summary, job.out)
        if unlearned := result.unlearned_slots():
            _log.warning(
                'warning: this model is close to chance on the %s. Check the labels with '
                '`compgen-ros inspect --sheet`, add episodes, or train for longer.',
                ' and the '.join(unlearned),
            )

    def _loader(self, data: ClipDataset, indices: Iterable[list[int]]) -> DataLoader[Any]:
        workers = self.gpu_workers if self._group.device.type == 'cuda' else 0
        return DataLoader(
            data,
            batch_sampler=indices,
            collate_fn=data.collate,
            num_workers=workers,
            pin_memory=workers > 0,
        )

    def _indices(self, first: int) -> Iterator[list[int]]:
        """This process's share of each step's batch."""
        size, group = self._batch_size, self._group
        for step in range(first, self._steps):
            epoch, place = divmod(step, self._per_epoch)
            rng = np.random.default_rng([self._run.job.seed, epoch])
            order = rng.permutation(len(self.training))
            indices = order.take(place * size + np.arange(size), mode='wrap')
            yield indices[group.rank :: group.size].tolist()

    def _schedule(self) -> torch.nn.Module:
        """Set the learning rates, and return the network that takes this step."""
        done = (self._step + 1) / (self._steps + 1)
        for group in self._optimiser.param_groups:
            group['lr'] = self.learning_rate(group, done)
            for parameter in group['params']:
                if parameter.requires_grad != (group['lr'] > 0):
                    self._parallel = None
                    parameter.requires_grad_(group['lr'] > 0)
        if self._parallel is None:
            self._parallel = self._group.parallel(self.network)
        return self._parallel.train()

    def _train_step(self, batch: Any) -> None:
        group, network = self._group, self._schedule()
        torch.manual_seed(hash((self._run.job.seed, self._step, group.rank)) % 2**63)
        inputs = self.inputs(batch, group.device)
        with torch.autocast(group.device.type, enabled=self._scaler.is_enabled()):
            loss, _ = network(*inputs)
        if not group.all_finite(loss):
            raise CompgenError(f'The loss is not finite at step {self._step}. Try another --seed.')
        network.zero_grad()
        self._scaler.scale(loss).backward()
        if self.max_gradient_norm:
            self._scaler.unscale_(self._optimiser)
            torch.nn.utils.clip_grad_norm_(network.parameters(), self.max_gradient_norm)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._losses.append(loss.item())
        self._step += 1

    def _end_epoch(self, board: SummaryWriter) -> None:
        result = self.validate()
        scores = {'words': result.word_accuracy, 'sentences': result.sentence_accuracy}
        if all(scores['words'] >= earlier['words'] for earlier in self._history):
            self._best = copy.deepcopy(self.network.state_dict())
        self._history.append({'loss': float(np.mean(self._losses)), **scores})
        self._losses = []
        for name, value in scores.items():
            board.add_scalar(f'validation/{name}', value, self._step)
        _log.info(
            f'epoch {len(self._history)}/{self._epochs}: loss {self._history[-1]["loss"]:.3f}, '
            f'validation words {scores["words"]:.1%}, sentences {scores["sentences"]:.1%}'
        )

    def _save_checkpoint(self) -> None:
        state = {
            'network': self.network.state_dict(),
            'optimiser': self._optimiser.state_dict(),
            'scaler': self._scaler.state_dict(),
            'progress': (self._step, self._losses, self._history, self._best),
            'steps': self._steps,
        }
        torch.save(state, buffer := io.BytesIO())
        replace_file(self._run.checkpoint, buffer.getvalue())

    def _restore(self, state: dict[str, Any]) -> None:
        if state['steps'] != self._steps:
            raise CompgenError('The bags or labels have changed since this run began. Start anew.')
        self.network.load_state_dict(state['network'])
        self._optimiser.load_state_dict(state['optimiser'])
        self._scaler.load_state_dict(state['scaler'])
        self._step, self._losses, self._history, self._best = state['progress']
        _log.info('Resuming at step %d of %d.', self._step, self._steps)
