"""The pretrained weights that training starts from, each pinned to a revision and a checksum."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compgen_ros.core.errors import CompgenError, needs_extra


class Pretrained(NamedTuple):
    """The file model.safetensors of a repository on huggingface.co."""

    name: str
    revision: str
    sha256: str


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


def download(model: Pretrained, or_else: str = '') -> dict[str, np.ndarray]:
    """The weights by name. Once they are in huggingface_hub's cache, no network is needed.

    `or_else` is a further way to do without them.
    """
    with needs_extra('train'):
        import huggingface_hub
        import safetensors.numpy
    try:
        found = huggingface_hub.hf_hub_download(
            model.name, 'model.safetensors', revision=model.revision
        )
    except Exception as error:  # network, cache and HTTP errors have no common base
        raise CompgenError(
            f'Cannot get the weights {model.name} from huggingface.co ({error}). Offline, copy '
            '~/.cache/huggingface from a machine that has them, or start from another model with '
            f'--from{or_else}.'
        ) from error
    path = Path(found).resolve()
    if hashlib.sha256(data := path.read_bytes()).hexdigest() != model.sha256:
        raise CompgenError(
            f'The download of {model.name} is damaged: its checksum is wrong. Delete {path}, and '
            'it is downloaded again.'
        )
    return safetensors.numpy.load(data)
