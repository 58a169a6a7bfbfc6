"""A network's first weights: ImageNet's, or those of the model that it starts from."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
import torch

from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.downloads import RESNET18, download
from compgen_ros.model.network import SlotNetwork
from compgen_ros.training.job import Job

_RANGE_MARGIN, _IN_RANGE = 0.05, 0.9


def initialise(network: SlotNetwork, job: Job, positions: np.ndarray | None = None) -> bool:
    """Load the weights that the job asks for. Return whether they are for the same arm.

    `positions` (N, joints) are positions that the arm takes in the new recordings.
    """
    if job.start_from:
        base = ModelConfig.load(job.start_from)
        same_arm = positions is not None and is_same_arm(
            base, network.config.stream.inputs.joints, positions
        )
        _inherit(network, type(network).load(job.start_from, base), same_arm)
        return same_arm
    if job.pretrained:
        load_imagenet(network)
    return False


def is_same_arm(base: ModelConfig, joints: Sequence[str], positions: np.ndarray) -> bool:
    """Whether the joints have a model's names and also its ranges. Many arms have a `joint1`."""
    if base.stream.inputs.joints != tuple(joints):
        return False
    if not base.joint_ranges:
        return True
    low, high = np.array(base.joint_ranges).T
    margin = _RANGE_MARGIN * (1 + high - low)
    return bool(
        ((positions > low - margin) & (positions < high + margin)).all(1).mean() >= _IN_RANGE
    )


def load_imagenet(network: SlotNetwork) -> None:
    """Give its ResNet18 the ImageNet weights, which are downloaded once."""
    arrays = download(RESNET18, ', or from noise with --no-pretrained')
    weights = {name: torch.tensor(array) for name, array in arrays.items()}
    with torch.no_grad():
        for name, tensor in network.resnet.state_dict().items():
            if name == 'conv1.weight':  # a fourth input channel starts out silent
                tensor.zero_()[:, :3] = weights[name]
            else:
                tensor.copy_(weights[name])


def _inherit(network: SlotNetwork, base: SlotNetwork, same_arm: bool) -> None:
    old, rows = base.state_dict(), matching_rows(network.vocabulary, base.vocabulary)
    rows[sum(network.vocabulary.sizes) + 1] = sum(base.vocabulary.sizes) + 1
    new_slots, old_slots = _slots_of_rows(network.vocabulary), _slots_of_rows(base.vocabulary)
    slots = {new_slots[row]: old_slots[old_row] for row, old_row in rows.items()}
    with torch.no_grad():
        for name, tensor in network.state_dict().items():
            if name in network.derived or (name.startswith(network.arm_layers) and not same_arm):
                continue
            by_word = name.startswith(network.word_layers)
            if by_word or name.startswith(network.slot_layers):
                for row, old_row in (rows if by_word else slots).items():
                    # Not every network has rows for `nothing` and `failed`.
                    if row < len(tensor) and old_row < len(old[name]):
                        tensor[row] = old[name][old_row]
            elif name in old and old[name].shape == tensor.shape:
                tensor.copy_(old[name])


def _slots_of_rows(vocabulary: Vocabulary) -> list[int]:
    """The slot of each logit, where `nothing` and `failed` count as two more slots."""
    return [slot for slot, size in enumerate([*vocabulary.sizes, 1, 1]) for _ in range(size)]


def matching_rows(new: Vocabulary, old: Vocabulary) -> dict[int, int]:
    """For each new word's logit, that of the same word in the same slot; last, `nothing`'s.

    A slot that has been renamed is known by its words, so "orange" the fruit is no colour.
    """
    starts = dict(zip(old.slots, itertools.accumulate([0, *old.sizes]), strict=False))
    kept = {slot.name: slot for slot in old.slots if slot.name in new.roles}
    renamed = [slot for slot in old.slots if slot.name not in kept]
    rows = {sum(new.sizes): sum(old.sizes)}
    for slot, start in zip(new.slots, itertools.accumulate([0, *new.sizes]), strict=False):
        shared = {other: len({*other.words} & {*slot.words}) for other in renamed}
        if twin := kept.get(slot.name) or max(shared, key=shared.__getitem__, default=None):
            common = (word for word in slot.words if word in twin.words)
            rows |= {
                start + slot.words.index(w): starts[twin] + twin.words.index(w) for w in common
            }
    return rows
