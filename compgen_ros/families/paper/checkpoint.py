"""Turns a checkpoint from the authors' code, a bare state_dict, into a model folder."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.settings import Detection, Inputs, StreamSettings
from compgen_ros.families.paper.network import PaperNetwork
from compgen_ros.families.paper.settings import PaperSettings
from compgen_ros.language.conditions import AUTHORS_WORDS, PAPER_JOINTS, PAPER_VOCABULARY
from compgen_ros.model.config import IMAGENET_MEAN, IMAGENET_STD, ModelConfig
from compgen_ros.model.export import save_model

_DATA_MEAN, _DATA_STD = (0.7605, 0.7042, 0.6045), (0.1832, 0.2083, 0.2902)
_RENAMED = {
    'vision_model.resnet.fc.': 'fc.',
    'vision_model.resnet.': 'resnet.',
    'encoder.lstm.': 'encoder.',
    'decoder.lstm.': 'decoder.',
    'decoder.linear.': 'words.',
}


def import_checkpoint(path: Path, out: Path, name: str, pad: bool, pretrained: bool) -> None:
    """Write a model folder of the family `name`. The flags say how the checkpoint was trained."""
    weights = _read(path)
    try:
        config = _config_for(weights, name, pad, pretrained)
        network = PaperNetwork(config).eval()
        # Their words come as actions, objects, colours; ours in the order of a sentence.
        order = [AUTHORS_WORDS.index(w) for ws in PAPER_VOCABULARY.roles.values() for w in ws]
        for key in ('words.weight', 'words.bias'):
            weights[key] = weights[key][order]
        weights['decoder.weight_ih_l0'] = weights['decoder.weight_ih_l0'][:, order]
        network.load_state_dict({**dict(network.named_buffers(recurse=False)), **weights})
    except (KeyError, IndexError, ValueError, RuntimeError) as error:
        raise CompgenError(
            f"{path} is not the paper's ResNet18 with one-layer LSTMs and 19 words: {error!r:.300}"
        ) from error
    with torch.no_grad():
        zeros = network.mean.expand(1, *config.stream.inputs.size[::-1], 3)
        network.blank[..., : network.settings.image_features] = network.encode(zeros)
    save_model(out, config, network, "It was imported from a checkpoint of the authors' code.")


def _read(path: Path) -> dict[str, Tensor]:
    try:
        state = dict(torch.load(path, map_location='cpu', weights_only=True))
    except Exception as error:  # unpickling fails in many ways
        raise CompgenError(
            f'{path} is not a state_dict of plain tensors, and nothing else is loaded, for safety.'
        ) from error
    if 'vision_model.fc.weight' in state:
        raise CompgenError(f'{path} was trained on precomputed features, and holds no ResNet.')
    weights = {}
    for key, tensor in state.items():
        name = str(key).removeprefix('module.')
        old = next((old for old in _RENAMED if name.startswith(old)), '')
        weights[_RENAMED.get(old, '') + name.removeprefix(old)] = tensor
    return weights


def _config_for(weights: dict[str, Tensor], name: str, pad: bool, pretrained: bool) -> ModelConfig:
    features = weights['fc.weight'].shape[0]
    joints = weights['encoder.weight_ih_l0'].shape[1] - features
    if joints not in (0, len(PAPER_JOINTS)):
        raise ValueError(f'the encoder takes {joints} joints')
    settings = PaperSettings(
        image_features=features,
        hidden=weights['encoder.weight_hh_l0'].shape[1],
        feed_back_logits=True,
        pad=pad,
        stretch=True,
        mean=IMAGENET_MEAN if pretrained else _DATA_MEAN,
        std=IMAGENET_STD if pretrained else _DATA_STD,
    )
    stream = StreamSettings(inputs := Inputs(PAPER_JOINTS[:joints]), Detection(inputs.stillness))
    return ModelConfig(name, PAPER_VOCABULARY, stream, {}).with_settings(settings)
