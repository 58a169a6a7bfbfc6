"""Runs the training loop on two linear layers, so that its result can be compared exactly."""

import contextlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import torch

from compgen_ros.language.vocabulary import Slot, Vocabulary
from compgen_ros.training.distributed import ProcessGroup
from compgen_ros.training.job import Job
from compgen_ros.training.trainer import Trainer


class Network(torch.nn.Module):
    vocabulary = Vocabulary.from_slots((Slot('word', 'motion', ('a', 'b')),))

    def __init__(self):
        super().__init__()
        self.resnet, self.words = torch.nn.Linear(4, 4), torch.nn.Linear(4, 3)

    def forward(self, inputs, words):
        logits = self.words(self.resnet(inputs))
        return torch.nn.functional.cross_entropy(logits, words[:, 0]), logits


class Points(torch.utils.data.TensorDataset):
    collate = staticmethod(torch.utils.data.default_collate)
    words = property(lambda self: self.tensors[1])
    failed = property(lambda self: torch.zeros(len(self), dtype=torch.bool))


class FreezingTrainer(Trainer):
    """The first layer freezes halfway."""

    batch_size = 4

    def epochs(self, preset, steps_per_epoch):
        return 1

    def optimiser(self):
        layers = (self.network.resnet, 0.5), (self.network.words, 1)
        return torch.optim.SGD(
            [{'params': layer.parameters(), 'end': end} for layer, end in layers]
        )

    def learning_rate(self, group, done):
        return 0.3 * (done < group['end'])


def train(out, scale=1.0):
    with contextlib.closing(ProcessGroup()) as group:
        torch.manual_seed(0)
        points = Points(scale * torch.randn(32, 4), torch.randint(2, (32, 1)))
        torch.manual_seed(group.rank)  # only the leader's first weights may count
        network = Network()
        run = SimpleNamespace(job=Job((), out), group=group, checkpoint=out / 'checkpoint.pt')
        FreezingTrainer(run, network, points, points).fit()
    weights = torch.nn.utils.parameters_to_vector(network.parameters()).tolist()
    if group.is_leader:
        (out / 'weights.json').write_text(json.dumps(weights))
    return weights


if __name__ == '__main__':
    train(Path(sys.argv[1]))
