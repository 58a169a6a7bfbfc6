"""model.yaml: everything about a model but its weights."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from compgen_ros.errors import CompgenError
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.resources import shared_path
from compgen_ros.stream.settings import StreamSettings

FORMAT_VERSION = 1
CONFIG_FILE = 'model.yaml'
WEIGHTS_FILE = 'weights.safetensors'
TRAINING_FILE = 'training.json'
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class FocusSettings:
    crop: int = 48
    """Side in pixels of the square around the hand that ResNet18 sees."""
    enlarged: int = 64
    """The side to which that is scaled first, since ResNet18's strides are coarse for it."""
    hidden: int = 64
    frames: int = 6
    """How many frames of an action ResNet18 sees, the most telling first; 0 for all."""


@dataclass(frozen=True)
class PaperSettings:
    """The defaults are the publication's; the authors' code and checkpoints differ."""

    image_features: int = 256
    hidden: int = 512
    frames: int = 16
    feed_back_logits: bool = False
    pad: bool = False
    """Whether a short action is filled up with zeros."""
    stretch: bool = False
    """Whether each frame's darkest value becomes 0 and its brightest 255."""
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD


ARCHITECTURES: dict[str, Any] = {'focus': FocusSettings, 'paper': PaperSettings}


@dataclass(frozen=True)
class ModelConfig:
    vocabulary: Vocabulary
    stream: StreamSettings
    network: FocusSettings | PaperSettings
    temperature: float = 1.0
    """Divides the logits, so that confidence matches accuracy on validation data."""
    joint_ranges: list[list[float]] = field(default_factory=list)
    """Lowest and highest value of each joint in training."""
    least_likeness: float | None = None
    """A frame less like view.png than this is from another viewpoint."""

    @property
    def architecture(self) -> str:
        return 'focus' if isinstance(self.network, FocusSettings) else 'paper'

    def to_dict(self) -> dict[str, Any]:
        head = {'format': FORMAT_VERSION, 'architecture': self.architecture}
        return {**head, **dataclasses.asdict(self), 'vocabulary': self.vocabulary.to_dict()}

    def save(self, folder: Path) -> None:
        text = yaml.safe_dump(self.to_dict(), sort_keys=False, default_flow_style=None, width=100)
        (folder / CONFIG_FILE).write_text(text, encoding='utf-8')

    @classmethod
    def load(cls, folder: Path) -> ModelConfig:
        path = folder / CONFIG_FILE
        if not path.is_file():
            raise CompgenError(
                f'{folder} is no model folder: it lacks {CONFIG_FILE}. Give the --out folder of a '
                'finished `compgen-ros train`.'
            )
        try:
            data = dict(yaml.safe_load(path.read_bytes()))
            if (version := data.pop('format')) != FORMAT_VERSION:
                raise CompgenError(f'format {version} is unknown; update compgen_ros')
            return cls(
                Vocabulary.from_dict(data.pop('vocabulary')),
                StreamSettings.from_dict(data.pop('stream')),
                ARCHITECTURES[data.pop('architecture')](**data.pop('network')),
                **data,
            )
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError, CompgenError) as error:
            raise CompgenError(f'Cannot read {path}: {type(error).__name__}: {error}') from error


def model_folder(given: Path | str | None) -> Path:
    """The given folder, or else the shipped model."""
    return Path(given).expanduser() if given else shared_path('models/tabletop')
