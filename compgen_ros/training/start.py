"""What training starts from: the settings that suit the bags, and the first weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import huggingface_hub
import safetensors.torch
import torch
from torch import Tensor

from compgen_ros.bags.recording import Recording, each_usable
from compgen_ros.errors import CompgenError
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.model.config import ARCHITECTURES, ModelConfig, PaperSettings
from compgen_ros.model.weights import Network, load_network
from compgen_ros.stream.settings import Detection, StreamSettings
from compgen_ros.training.job import Job

IMAGENET_MODEL = 'timm/resnet18.a1_in1k'


def initial_config(job: Job, recordings: Sequence[Recording]) -> ModelConfig:
    base = ModelConfig.load(job.start_from) if job.start_from else None
    architecture = job.architecture or (base.architecture if base else 'focus')
    if base and base.architecture != architecture:
        raise CompgenError(
            f'{job.start_from} is a {base.architecture} model, and cannot become {architecture}.'
        )
    network = base.network if base else ARCHITECTURES[architecture]()
    if isinstance(network, PaperSettings):
        network = dataclasses.replace(network, pad=False)
    inherited = base.vocabulary if base else PAPER_VOCABULARY
    vocabulary = Vocabulary.load(job.vocabulary) if job.vocabulary else inherited

    joints = job.joints
    if joints is None and base and not base.stream.joints:
        joints = ()
    if joints is None:
        joints = next(each_usable(recordings, Recording.joint_names))
        if base and set(base.stream.joints) <= set(joints):
            joints = base.stream.joints
    camera = next(each_usable(recordings, Recording.image_size))
    width = job.width or (base.stream.size[0] if base else None)
    detection = Detection() if job.settle is None else Detection(settle=job.settle)
    stream = StreamSettings.for_camera(joints, camera, detection, width)
    return ModelConfig(vocabulary, dataclasses.replace(stream, flip=job.flip), network)


def load_imagenet(network: Network) -> None:
    try:
        path = huggingface_hub.hf_hub_download(IMAGENET_MODEL, 'model.safetensors')
    except Exception as error:  # network, cache and HTTP errors have no common base
        raise CompgenError(
            f'Cannot get the ImageNet weights {IMAGENET_MODEL} from huggingface.co ({error}). '
            'Offline, start from another model with --from, or from noise with --no-pretrained.'
        ) from error
    weights = safetensors.torch.load_file(path)
    with torch.no_grad():
        for name, tensor in network.resnet.state_dict().items():
            if name == 'conv1.weight':  # a fourth input channel starts out silent
                tensor.zero_()[:, :3] = weights[name]
            else:
                tensor.copy_(weights[name])


def inherit(network: Network, config: ModelConfig, folder: Path) -> bool:
    """Copy what carries over from another model. Return whether that was for the same joints."""
    base = ModelConfig.load(folder)
    old = load_network(folder, base).state_dict()
    same_arm = base.stream.joints == config.stream.joints
    old_words, new_words = _words(base.vocabulary), _words(config.vocabulary)
    with torch.no_grad():
        for name, tensor in network.state_dict().items():
            if name.startswith(('words.', 'motion.head.')):
                if same_arm or name.startswith('words.'):
                    _copy_rows(tensor, old[name], new_words, old_words)
            elif name.startswith(('gaze.', 'motion.', 'timing.')) and not same_arm:
                continue
            elif name in old and old[name].shape == tensor.shape and not _is_derived(name):
                tensor.copy_(old[name])
    return same_arm


def _is_derived(name: str) -> bool:
    """Buffers that follow from the configuration."""
    return name in ('from_motion', 'gaze.places')


def _words(vocabulary: Vocabulary) -> list[str]:
    return [word for slot in vocabulary.slots for word in slot.words] + ['']  # last: `nothing`


def _copy_rows(new: Tensor, old: Tensor, new_words: list[str], old_words: list[str]) -> None:
    for row, word in enumerate(new_words[: len(new)]):
        if word in old_words:
            new[row] = old[old_words.index(word)]
