"""The `network` section of a `paper` model.yaml, and what that makes of an action's frames."""

from dataclasses import dataclass

import numpy as np

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Frame
from compgen_ros.model.config import IMAGENET_MEAN, IMAGENET_STD

STAGES = 4
"""Of ResNet18."""

PREDECESSOR = {'image_features': 32, 'frozen_stages': STAGES, 'decoder': False}
"""The paper credits a wide image code, a trained ResNet18 and a decoder for its gain over
Eisermann et al. (IJCNN 2021). Without them it resembles that model, and is not their code."""


@dataclass(frozen=True)
class PaperSettings:
    """The defaults are the publication's; the authors' code and checkpoints differ."""

    frames: int = 16
    spread: bool = False
    """Whether the frames are spread evenly over the action, and are not its last ones."""
    image_features: int = 256
    hidden: int = 512
    frozen_stages: int = 0
    """How many of ResNet18's four stages stay as they are. Training caches their output."""
    decoder: bool = True
    """Without one, all words are read at once from the encoder's last state."""
    short_run: bool = False
    """Whether the first weights and the learning rate are set for a run of few steps."""
    feed_back_logits: bool = False
    pad: bool = False
    """Whether a short action is filled up with zeros."""
    stretch: bool = False
    """Whether each frame's darkest value becomes 0 and its brightest 255."""
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD

    def __post_init__(self) -> None:
        if self.frames < 1:
            raise CompgenError(f'frames is {self.frames}, but must be at least 1')
        if self.frozen_stages not in range(STAGES + 1):
            raise CompgenError(f'frozen_stages is {self.frozen_stages}, but must be 0 to {STAGES}')

    def choose(self, count: int) -> list[int]:
        """The numbers of the frames that count, among an action's `count`."""
        if self.spread and count > self.frames:
            return [(2 * i + 1) * count // (2 * self.frames) for i in range(self.frames)]
        return list(range(count))[-self.frames :]

    def pixels(self, frame: Frame) -> np.ndarray:
        """What ResNet18 gets, in training and in use alike."""
        if not self.stretch:
            return frame.rgb
        low, high = float(frame.rgb.min()), float(frame.rgb.max())
        return ((frame.rgb - low) * (255 / max(high - low, 1))).astype(np.uint8)
