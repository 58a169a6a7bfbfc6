"""Turns a checkpoint from the authors' code, a bare state_dict, into a model folder."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor

from compgen_ros.errors import CompgenError
from compgen_ros.language.conditions import AUTHORS_WORDS, PAPER_JOINTS, PAPER_VOCABULARY
from compgen_ros.model.config import IMAGENET_MEAN, IMAGENET_STD, ModelConfig, PaperSettings
from compgen_ros.model.paper import PaperNetwork
from compgen_ros.model.weights import save_model
from compgen_ros.stream.settings import StreamSettings

_DATA_MEAN, _DATA_STD = (0.7605, 0.7042, 0.6045), (0.1832, 0.2083, 0.2902)
_RENAMED = {
    'vision_model.resnet.fc.': 'fc.',
    'vision_model.resnet.': 'resnet.',
    'encoder.lstm.': 'encoder.',
    'decoder.lstm.': 'decoder.',
    'decoder.linear.': 'words.',
}


def import_checkpoint(path: Path, out: Path, pad: bool, pretrained: bool) -> None:
    weights = _read(path)
    try:
        config = _config_for(weights, pad, pretrained)
        assert isinstance(config.network, PaperSettings)
        network = PaperNetwork(config, config.network).eval()
        # Their words come as actions, objects, colours; ours in the order of a sentence.
        order = [AUTHORS_WORDS.index(w) for slot in PAPER_VOCABULARY.slots for w in slot.words]
        for name in ('words.weight', 'words.bias'):
            weights[name] = weights[name][order]
        weights['decoder.weight_ih_l0'] = weights['decoder.weight_ih_l0'][:, order]
        network.load_state_dict({**dict(network.named_buffers(recurse=False)), **weights})
    except (KeyError, IndexError, ValueError, RuntimeError) as error:
        raise CompgenError(
            f"{path} is not the paper's ResNet18 with one-layer LSTMs and 19 words: {error!r:.300}"
        ) from error
    with torch.no_grad():
        zeros = network.mean.expand(1, *config.stream.size[::-1], 3)
        network.blank[..., : config.network.image_features] = network.encode(zeros)
    save_model(out, config, network)
    (out / 'README.md').write_text(f'# {out.name}\n\nImported from the checkpoint `{path.name}`.\n')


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


def _config_for(weights: dict[str, Tensor], pad: bool, pretrained: bool) -> ModelConfig:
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
    stream = StreamSettings(PAPER_JOINTS[:joints], completion='motion' if joints else 'image')
    return ModelConfig(PAPER_VOCABULARY, stream, settings)
