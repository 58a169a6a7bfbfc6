"""Captions the same simulated episodes through clean and degraded streams, and compares accuracy.

Run: python -m benchmarks.robustness [--episodes 200] [--model DIR]
"""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from compgen_ros.api import Caption, CaptionStream, Model
from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.matching import match
from compgen_ros.language.conditions import curriculum
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.director import Director
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Tick
from compgen_ros.sources import messages

SCENE = Scene.load()
RNG = np.random.default_rng(0)
Messages = Iterator[Any]


def image(time: float, pixels: np.ndarray, encoding: str = 'rgb8') -> Any:
    """An Image message."""
    height, width = pixels.shape[:2]
    layout = {'width': width, 'height': height, 'step': 3 * width, 'encoding': encoding}
    return SimpleNamespace(header=messages.camera_header(time), data=pixels.ravel(), **layout)


def state(time: float, joints: np.ndarray, order: Sequence[int] = range(6)) -> Any:
    """A JointState message with some of the joints, in a given order."""
    names, positions = [SCENE.arm.names[i] for i in order], joints[list(order)]
    return SimpleNamespace(header=messages.camera_header(time), name=names, position=positions)


def clean_joints(tick: Tick) -> Messages:
    """As simulated."""
    yield state(tick.time, tick.joints)


def partial_joints(tick: Tick) -> Messages:
    """Shuffled, and split over two messages."""
    order = RNG.permutation(6).tolist()
    yield state(tick.time, tick.joints, order[:4])
    yield state(tick.time - 0.005, tick.joints, order[4:])


def noisy_joints(tick: Tick) -> Messages:
    """With encoder noise, rounded to a milliradian."""
    yield state(tick.time, (tick.joints + RNG.normal(0, 0.002, 6)).round(3))


def clean_image(time: float, rgb: np.ndarray) -> Messages:
    """As simulated."""
    yield image(time, rgb)


def bgr_image(time: float, rgb: np.ndarray) -> Messages:
    """In OpenCV's order of colours."""
    yield image(time, rgb[..., ::-1], 'bgr8')


def jpeg_image(time: float, rgb: np.ndarray) -> Messages:
    """Compressed at quality 75."""
    data = messages.jpeg(messages.camera_header(time), rgb, quality=75)
    yield messages.deserialise(data, messages.COMPRESSED_IMAGE)


def large_images(time: float, rgb: np.ndarray) -> Messages:
    """Each frame is enlarged and sent six times, so a picture is up to 0.1 s off its stamp."""
    large = cv2.resize(rgb, (1280, 720), interpolation=cv2.INTER_CUBIC)
    return (image(time + step / 30, large) for step in range(-2, 4))


def lossy_image(time: float, rgb: np.ndarray) -> Messages:
    """Lost one time in ten."""
    if RNG.random() >= 0.1:
        yield image(time, rgb)


def bumped_image(time: float, rgb: np.ndarray) -> Messages:
    """Shifted by 25 pixels, in another of eight directions every minute."""
    angle = time // 60 * 3 * np.pi / 4
    matrix = np.array([[1, 0, 25 * np.cos(angle)], [0, 1, 25 * np.sin(angle)]]).round()
    yield image(time, cv2.warpAffine(rgb, matrix, rgb.shape[1::-1]))


STREAMS: dict[str, tuple[Callable[..., Messages], Callable[..., Messages]]] = {
    'rgb8, as simulated': (clean_joints, clean_image),
    'bgr8': (clean_joints, bgr_image),
    'JPEG, quality 75': (clean_joints, jpeg_image),
    '1280x720 at 30 Hz': (clean_joints, large_images),
    'shuffled, partial joints': (partial_joints, clean_image),
    'encoder noise, 0.002 rad': (noisy_joints, clean_image),
    '10% of frames dropped': (clean_joints, lossy_image),
    'camera bumped by 25 pixels': (clean_joints, bumped_image),
}


def accuracy(captions: Sequence[Caption], labels: Sequence[Action]) -> float:
    """The share of true actions that got the right caption."""
    pairs = [(captions[i].sentence, labels[j].sentence) for i, j in match(captions, labels).items()]
    actions = sum(label.sentence != NOTHING for label in labels)
    return sum(said == true != NOTHING for said, true in pairs) / actions


def main() -> None:
    """Print each stream's accuracy."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--episodes', type=int, default=200)
    parser.add_argument('--model')
    options = parser.parse_args()
    model = Model(options.model)
    streams = {name: CaptionStream(model) for name in STREAMS}
    captions: dict[str, list[Caption]] = {name: [] for name in STREAMS}
    labels: list[Caption] = []
    with contextlib.closing(Backend().open_world(SCENE)) as world:
        director = Director(SCENE, world, curriculum('V6-C6-O9', 'validation'), seed=500)
        for tick in tqdm(director.run(options.episodes), unit='step'):
            labels += filter(None, [tick.label])
            for name, (joints, images) in STREAMS.items():
                for message in joints(tick):
                    captions[name] += streams[name].add_joints(message, tick.time)
                for message in () if tick.image is None else images(tick.time, tick.image):
                    captions[name] += streams[name].add_image(message, tick.time)
    for name, stream in streams.items():
        print(f'{name:28}{accuracy(captions[name] + stream.close(), labels):.1%}')


if __name__ == '__main__':
    main()
