"""The model folder: its files, and what model.yaml holds."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt

from compgen_ros.formats.schema import Schema

VERSION = 2
CONFIG_FILE = 'model.yaml'
WEIGHTS_FILE = 'weights.safetensors'
TRAINING_FILE = 'training.json'
VOCABULARY_FILE = 'vocabulary.yaml'
VIEW_FILE = 'view.png'
CARD_FILE = 'README.md'

CONTENTS = {
    CONFIG_FILE: 'the words, the settings, the names of joints and cameras, and the joint ranges',
    VOCABULARY_FILE: 'the sentences that it can say, to correct and pass to `train --vocabulary`',
    WEIGHTS_FILE: "the network's weights",
    **dict.fromkeys(
        ('encode.onnx', 'decode.onnx', 'gaze.onnx', 'rank.onnx'), 'graphs of that network'
    ),
    'encoder.onnx': 'the pretrained image encoder, which has learned nothing from the recordings',
    'head.npz': 'what was fitted to the labels, with features that describe each taught action',
    'examples.npz': 'for `train --from`, the sentence and the joint positions of each taught '
    'action, and the features of the patches of some of its frames. They are not pictures, though '
    'a network that was trained for it could draw a rough one from them',
    'boundaries.npz': 'a small model that finds where actions begin and end',
    VIEW_FILE: 'the mean edges in the view, 24 pixels wide, to tell a moved camera',
    TRAINING_FILE: 'the options and scores of training, the sentences, and the times of the taught '
    'actions under a checksum of their recording',
}
"""Every file that a model may have beside its README, with what that says of it."""

Size = tuple[PositiveInt, PositiveInt]
"""Width and height in pixels."""


class Camera(Schema):
    """One of several cameras."""

    name: str
    size: Size


class Stream(Schema):
    """What the model takes in, and how it finds actions."""

    joints: tuple[str, ...]
    size: Size
    rate: PositiveFloat
    cameras: tuple[Camera, ...] = ()
    detection: dict[str, float]
    completion: str
    whole_up_to: float = 0.0


class View(Schema):
    """What is known of a fixed camera's view, beside view.png."""

    least_similarity: float
    red_minus_blue: Annotated[list[float], Field(min_length=12, max_length=12)] | None
    """The mean in each of three rows of four cells, from -255 to 255."""


class ModelYaml(Schema):
    """model.yaml, after its `format`."""

    architecture: str
    vocabulary: dict[str, Any]
    """As in a vocabulary file."""
    stream: Stream
    network: dict[str, Any]
    """The family's own settings."""
    temperature: PositiveFloat = 1.0
    joint_ranges: tuple[tuple[float, float], ...] = ()
    view: View | None = None
