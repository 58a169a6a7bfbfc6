"""Everything about a model but its weights, as model.yaml and the files beside it have it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import yaml

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.resources import shared_path
from compgen_ros.core.settings import Camera, Detection, Inputs, StreamSettings
from compgen_ros.core.text_files import read_yaml
from compgen_ros.formats import migrations
from compgen_ros.formats.model_folder import CONFIG_FILE, VERSION, VIEW_FILE, ModelYaml
from compgen_ros.formats.schema import validate
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.language.vocabulary_file import vocabulary_from_dict
from compgen_ros.model.view import View
from compgen_ros.segmenters.boundary_model import BOUNDARIES_FILE, read_boundaries

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Settings = TypeVar('Settings')


@dataclass(frozen=True)
class ModelConfig:
    """What the models of every family have."""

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
    view: View | None = None
    """That of the first camera, if it stood in one place in training."""

    def settings(self, kind: type[Settings]) -> Settings:
        """`network` as the family's dataclass."""
        problem = f'The network in {CONFIG_FILE} is not understood'
        try:
            return validate(kind, vars(kind(**self.network)), problem)
        except TypeError as error:
            raise CompgenError(f'{problem}: {error}') from error

    def with_settings(self, settings: Any) -> ModelConfig:
        """A copy whose `network` holds a dataclass's fields."""
        return dataclasses.replace(self, network=dataclasses.asdict(settings))

    def save(self, folder: Path) -> None:
        """Write model.yaml, and before it the view and the learned boundaries, if it has those."""
        detection, view = self.stream.detection, self.view
        if detection.boundaries:
            replace_file(folder / BOUNDARIES_FILE, detection.boundaries)
        if view:
            replace_file(folder / VIEW_FILE, cv2.imencode('.png', view.edges)[1].tobytes())
        parts = {
            'vocabulary': self.vocabulary.to_dict(),
            'stream': {
                **dataclasses.asdict(self.stream.inputs),
                'detection': detection.thresholds,
                'completion': detection.completion,
                'whole_up_to': detection.whole_up_to,
            },
            'view': view
            and {'least_similarity': view.least_similarity, 'red_minus_blue': view.red_minus_blue},
        }
        stored = validate(ModelYaml, {**vars(self), **parts}, f'Cannot write {CONFIG_FILE}')
        data = {'format': VERSION, **stored.model_dump(mode='json')}
        text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=100)
        replace_file(folder / CONFIG_FILE, text.encode())

    @classmethod
    def load(cls, folder: Path) -> ModelConfig:
        """Read what `save` wrote, in this release or an earlier one."""
        path = folder / CONFIG_FILE
        if not path.is_file():
            raise CompgenError(
                f'{folder} is no model folder: it lacks {CONFIG_FILE}. Give the --out folder of a '
                'finished `compgen-ros train`.'
            )
        try:
            stored = validate(ModelYaml, migrations.model_yaml(dict(read_yaml(path))))
            return cls(
                stored.architecture,
                vocabulary_from_dict(stored.vocabulary),
                _stream(stored, folder / BOUNDARIES_FILE),
                stored.network,
                stored.temperature,
                [list(limits) for limits in stored.joint_ranges],
                _view(stored, folder / VIEW_FILE),
            )
        except KeyError as error:
            raise CompgenError(f'Cannot read {path}: {error.args[0]} is missing') from error
        except (OSError, AttributeError, TypeError, ValueError, CompgenError) as error:
            raise CompgenError(f'Cannot read {path}: {error}') from error


def _stream(stored: ModelYaml, learned: Path) -> StreamSettings:
    stream, boundaries = stored.stream, b''
    if learned.exists():
        read_boundaries(boundaries := learned.read_bytes())
    cameras = tuple(Camera(camera.name, camera.size) for camera in stream.cameras)
    finding = {**stream.detection, 'whole_up_to': stream.whole_up_to}
    return StreamSettings(
        Inputs(stream.joints, stream.size, stream.rate, cameras),
        Detection(stream.completion, **finding, boundaries=boundaries),
    )


def _view(stored: ModelYaml, path: Path) -> View | None:
    """Whoever deletes the picture does without the check."""
    if not (stored.view and path.exists()):
        return None
    data = np.fromfile(path, np.uint8)
    if not len(data) or (edges := cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)) is None:
        raise CompgenError(f'{path.name} is damaged')
    return View(edges, stored.view.least_similarity, stored.view.red_minus_blue)


def model_folder(given: Path | str | None) -> Path:
    """The given folder. With none, or with the name `shipped`, it is the shipped model."""
    if not given or str(given) == 'shipped':
        return shared_path('models/tabletop')
    return Path(given).expanduser()
