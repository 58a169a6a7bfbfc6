"""The pretrained weights that training starts from, each pinned to a revision and a checksum."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compgen_ros.core.errors import CompgenError, needs_extra


class Pretrained(NamedTuple):
    """A file of a repository on huggingface.co."""

    name: str
    revision: str
    sha256: str
    file: str = 'model.safetensors'


RESNET18 = Pretrained(
    'timm/resnet18.a1_in1k',
    '491b427b45c94c7fb0e78b5474cc919aff584bbf',
    '80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612',
)
DINOV2 = Pretrained(
    'facebook/dinov2-small',
    'ed25f3a31f01632728cabb09d1542f84ab7b0056',
    'ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1',
)
MINILM = Pretrained(
    'Xenova/all-MiniLM-L6-v2',
    '751bff37182d3f1213fa05d7196b954e230abad9',
    '759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e',
    'onnx/model.onnx',
)
MINILM_WORDS = MINILM._replace(
    sha256='07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3', file='vocab.txt'
)
SIGLIP2 = Pretrained(
    'google/siglip2-base-patch16-224',
    '75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2',
    '612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b',
)
SIGLIP2_TOKENIZER = SIGLIP2._replace(
    sha256='61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2',
    file='tokenizer.model',
)


def download(model: Pretrained, or_else: str = '') -> dict[str, np.ndarray]:
    """The weights by name. `or_else` is a further way to do without them."""
    with needs_extra('train'):
        import safetensors.numpy
    path = fetch(model, f'start from another model with --from{or_else}')
    return safetensors.numpy.load_file(path)


def fetch(model: Pretrained, or_else: str) -> Path:
    """The checked file. Once it is in huggingface_hub's cache, no network is needed."""
    with needs_extra('train'):
        import huggingface_hub
    try:
        found = huggingface_hub.hf_hub_download(model.name, model.file, revision=model.revision)
    except Exception as error:  # network, cache and HTTP errors have no common base
        raise CompgenError(
            f'Cannot get the weights {model.name} from huggingface.co ({error}). Offline, copy '
            f'~/.cache/huggingface from a machine that has them, or {or_else}.'
        ) from error
    path, checksum = Path(found).resolve(), hashlib.sha256()
    with path.open('rb') as file:
        while block := file.read(1 << 24):
            checksum.update(block)
    if checksum.hexdigest() != model.sha256:
        raise CompgenError(
            f'The download of {model.name} is damaged: its checksum is wrong. Delete {path}, and '
            'it is downloaded again.'
        )
    return path
