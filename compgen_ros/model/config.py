"""model.yaml: everything about a model but its weights."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.resources import shared_path
from compgen_ros.core.settings import Camera, Detection, Inputs, StreamSettings
from compgen_ros.core.text_files import read_yaml
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.language.vocabulary_file import vocabulary_from_dict
from compgen_ros.segmenters.boundary_model import BOUNDARIES_FILE, read_boundaries

FORMAT_VERSION = 1
CONFIG_FILE = 'model.yaml'
WEIGHTS_FILE = 'weights.safetensors'
TRAINING_FILE = 'training.json'
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


Settings = TypeVar('Settings')


@dataclass(frozen=True)
class ModelConfig:
    """What every family's model.yaml holds."""

    architecture: str
    """The family's name."""
    vocabulary: Vocabulary
    stream: StreamSettings
    network: dict[str, Any]
    """The family's own settings."""
    temperature: float = 1.0
    """Divides the logits, so that confidence matches accuracy on validation data."""
    joint_ranges: list[list[float]] = field(default_factory=list)
    """Lowest and highest value of each joint in training."""
    least_likeness: float | None = None
    """A frame less like view.png than this is from another viewpoint."""

    def settings(self, kind: type[Settings]) -> Settings:
        """`network` as the family's dataclass."""
        try:
            return kind(**self.network)
        except TypeError as error:
            raise CompgenError(
                f'The network in {CONFIG_FILE} is not understood: {error}'
            ) from error

    def with_settings(self, settings: Any) -> ModelConfig:
        """A copy whose `network` holds a dataclass's fields."""
        return dataclasses.replace(self, network=dataclasses.asdict(settings))

    def to_dict(self) -> dict[str, Any]:
        """What model.yaml holds."""
        detection = self.stream.detection
        stream = {
            **dataclasses.asdict(self.stream.inputs),
            'detection': detection.thresholds,
            'completion': detection.completion,
            'whole_up_to': detection.whole_up_to,
        }
        parts = {'vocabulary': self.vocabulary.to_dict(), 'stream': stream}
        return {'format': FORMAT_VERSION, **vars(self), **parts}

    def save(self, folder: Path) -> None:
        """Write any learned boundaries, and then model.yaml, which marks the folder as complete."""
        if self.stream.detection.boundaries:
            replace_file(folder / BOUNDARIES_FILE, self.stream.detection.boundaries)
        text = yaml.safe_dump(self.to_dict(), sort_keys=False, default_flow_style=None, width=100)
        replace_file(folder / CONFIG_FILE, text.encode())

    @classmethod
    def load(cls, folder: Path) -> ModelConfig:
        """Read a folder's model.yaml."""
        path = folder / CONFIG_FILE
        if not path.is_file():
            raise CompgenError(
                f'{folder} is no model folder: it lacks {CONFIG_FILE}. Give the --out folder of a '
                'finished `compgen-ros train`.'
            )
        try:
            data = dict(read_yaml(path))
            if (version := data.pop('format')) != FORMAT_VERSION:
                raise CompgenError(f'format {version} is unknown; update compgen_ros')
            if (learned := folder / BOUNDARIES_FILE).exists():
                data['stream']['boundaries'] = learned.read_bytes()
                read_boundaries(data['stream']['boundaries'])
            return cls(
                str(data.pop('architecture')),
                vocabulary_from_dict(data.pop('vocabulary')),
                _stream(data.pop('stream')),
                dict(data.pop('network')),
                **data,
            )
        except (OSError, KeyError, TypeError, ValueError, CompgenError) as error:
            raise CompgenError(f'Cannot read {path}: {type(error).__name__}: {error}') from error


def _stream(data: dict[str, Any]) -> StreamSettings:
    cameras = tuple(Camera(c['name'], tuple(c['size'])) for c in data.get('cameras', ()))
    finding = {key: data[key] for key in ('completion', 'whole_up_to', 'boundaries') if key in data}
    return StreamSettings(
        Inputs(tuple(data['joints']), tuple(data['size']), data['rate'], cameras),
        Detection(**finding, **data['detection']),
    )


def model_folder(given: Path | str | None) -> Path:
    """The given folder. With none, or with the name `shipped`, it is the shipped model."""
    if not given or str(given) == 'shipped':
        return shared_path('models/tabletop')
    return Path(given).expanduser()
