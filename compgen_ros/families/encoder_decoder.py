"""Captioning for families that encode some of a segment's frames, and decode a word per slot."""

from __future__ import annotations

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from compgen_ros.core.action import FAILED, NOTHING, SUCCEEDED, UNKNOWN, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.frames import Box, Frame
from compgen_ros.families.base import Captioner, Predictor, WordScores
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.logits import confidence, frame_counts, probabilities
from compgen_ros.model.runtime import open_runtime

if TYPE_CHECKING:
    from torch import Tensor

    from compgen_ros.model.network import SlotNetwork

_PARTIAL_FRAMES = 4
_PARTIAL_FROM = 0.9  # confidence
_STILL = 0.05  # of the action's top speed


class EncoderDecoder(Predictor):
    """Runs a `SlotNetwork`. A family says what the network gets of a frame, and of which frames."""

    graphs: tuple[str, ...] = ('encode', 'decode')
    encodes_at_once = True
    """Whether each frame is encoded as it comes, or only once it has been chosen."""

    sure_from = 1.0
    """The confidence from which it looks at no further frames."""
    longest_pause = math.inf
    """Of a halt within an action, so many frames count."""

    def __init__(self, folder: Path, config: ModelConfig, runtime: str, threads: int) -> None:
        self.folder, self.config = folder, config
        self.vocabulary = config.vocabulary
        self.runtime = open_runtime(runtime, folder, self.graphs, threads, self.load_network)

    @abstractmethod
    def load_network(self) -> SlotNetwork:
        """The torch network, with the folder's weights."""

    @abstractmethod
    def prepare(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The pixels that the encoder gets of a frame, and its motion."""

    @abstractmethod
    def choose(self, motion: np.ndarray) -> list[int]:
        """The frames of a segment whose pixels may count, the most telling first."""

    def regions(self, motion: np.ndarray) -> dict[int, Box]:
        """The part that the encoder gets of each frame that weighs most, unless it gets all."""
        return {}

    def to_frame(self, values: np.ndarray, frame: Frame) -> np.ndarray:
        """Put a map of the encoder's pixels where they lie in the frame."""
        return values

    def captioner(self) -> Captioner:
        return _Captioner(self)

    def decode(self, features: Mapping[int, np.ndarray], motion: np.ndarray) -> list[np.ndarray]:
        """The `probabilities`, from the chosen frames' features and the motion of all."""
        chosen, rows = list(features), np.array(list(features.values()))
        every = np.zeros((1, len(motion), rows.shape[1]), np.float32)
        seen = np.zeros(every.shape[:2], np.float32)
        every[0, chosen], seen[0, chosen] = rows, 1
        [logits] = self.runtime.run('decode', every, motion[None], seen)
        if len(logits) - sum(self.vocabulary.sizes) not in (1, 2) or not np.isfinite(logits).all():
            raise CompgenError('the weights are damaged, or for other words')
        return probabilities(self.vocabulary, logits / self.config.temperature)

    def answer(self, decoded: Sequence[np.ndarray], instruction: str = '') -> Action:
        """What those probabilities say."""
        vocabulary = self.vocabulary
        *slots, (success, nothing), (idle, failed) = (each.tolist() for each in decoded)
        best = {name: max(p) for name, p in zip(vocabulary.roles, slots, strict=True)}
        words = math.prod(best.values())
        sentence = vocabulary.sentence(tuple(p.index(max(p)) for p in slots))
        if nothing > success and idle >= failed:
            return Action(0, 0, NOTHING, confidence=nothing * idle, success_probability=success)
        said = Action(0, 0, sentence, success_probability=success, slot_confidences=best)
        if not instruction:
            if nothing > success:
                return said.replace(outcome=FAILED, confidence=nothing * failed * words)
            return said.replace(confidence=success * words)
        try:
            asked = vocabulary.indices(instruction)
        except CompgenError as error:
            reason = f'The model cannot judge this instruction. {error}'
            return said.replace(outcome=UNKNOWN, success_probability=0.0, reason=reason)
        done = success * math.prod(p[word] for p, word in zip(slots, asked, strict=True))
        outcome = SUCCEEDED if done >= 0.5 else FAILED
        return said.replace(
            outcome=outcome, confidence=max(done, 1 - done), success_probability=done
        )

    def word_scores(self, frames: Sequence[Frame]) -> WordScores:
        """For each slot's best word, its logit above the slot's mean. The joints stay fixed."""
        import torch

        network = self.load_network().requires_grad_(False)
        captioner = _Captioner(self)
        for frame in frames:
            captioner.add(frame)
        frames = [frames[number] for number in captioner.numbers]
        pixels, motion = map(np.array, zip(*map(self.prepare, frames), strict=True))
        chosen = sorted(captioner.look()[0])
        images = torch.tensor(pixels[chosen]).float()[None]
        places = torch.eye(len(motion))[None, :, chosen]
        seen, motions = places.sum(2), torch.tensor(motion)[None]

        def logits(slot: int, images: Tensor) -> Tensor:
            features = places @ network.encode(images[0])
            every = network.decode(features, motions, seen, torch.ones_like(seen))
            sizes = self.vocabulary.sizes
            words = every[:, : sum(sizes)].split(sizes, 1)[slot]
            return words - words.mean(1, keepdim=True)

        def score(slot: int, word: int, images: Tensor) -> Tensor:
            return logits(slot, images)[:, word]

        scores: list[tuple[str, Callable[[Tensor], Tensor]]] = []
        for slot, words in enumerate(self.vocabulary.roles.values()):
            best = int(logits(slot, images).argmax())
            scores.append((words[best], functools.partial(score, slot, best)))
        used, grey = [frames[i] for i in chosen], network.mean.expand_as(images)
        return WordScores(used, images, grey, scores, self.to_frame)


class _Captioner(Captioner):
    def __init__(self, predictor: EncoderDecoder) -> None:
        self._predictor = predictor
        self._motion: list[np.ndarray] = []
        self._images: dict[int, np.ndarray] = {}
        self._features: dict[int, np.ndarray] = {}
        self.numbers: list[int] = []
        """Of the frames that count, among all that were added."""
        self._top_speed, self._still = 0.0, 0

    def add(self, frame: Frame) -> None:
        number, speed = self.numbers[-1] + 1 if self.numbers else 0, np.linalg.norm(frame.velocity)
        self._top_speed = max(self._top_speed, float(speed))
        moving = speed >= _STILL * self._top_speed
        while moving and self._still > self._predictor.longest_pause:
            self._still -= 1
            del self.numbers[-1], self._motion[-1]
            self._features.pop(len(self._motion), None)
        self._still, index = 0 if moving else self._still + 1, len(self._motion)
        self.numbers.append(number)
        self._images[index], motion = self._predictor.prepare(frame)
        self._motion.append(motion)
        if self._predictor.encodes_at_once:
            self._encoded(index)

    def predict(self, instruction: str = '') -> Action:
        return self._predictor.answer(self.look()[1], instruction)

    def look(self) -> tuple[list[int], list[np.ndarray]]:
        """The frames that it takes to be sure, or all that may count, and what they say."""
        predictor, motion = self._predictor, np.array(self._motion)
        order = predictor.choose(motion)
        for count in frame_counts(len(order)) if predictor.sure_from < 1 else [len(order)]:
            decoded = predictor.decode({i: self._encoded(i) for i in order[:count]}, motion)
            if confidence(decoded) >= predictor.sure_from:
                break
        return order[:count], decoded

    def attempt(self) -> str:
        predictor, motion = self._predictor, np.array(self._motion)
        features = {i: self._encoded(i) for i in predictor.choose(motion)[:_PARTIAL_FRAMES]}
        *slots, (_, nothing), (idle, _) = predictor.decode(features, motion)
        if (1 - nothing * idle) * math.prod(map(max, slots)) < _PARTIAL_FROM:
            return ''
        return predictor.vocabulary.sentence(tuple(int(p.argmax()) for p in slots))

    def regions(self) -> dict[int, Box]:
        regions = self._predictor.regions(np.array(self._motion))
        return {self.numbers[index]: box for index, box in regions.items()}

    def _encoded(self, index: int) -> np.ndarray:
        if index not in self._features:
            image = self._images.pop(index)
            self._features[index] = self._predictor.runtime.run('encode', image[None])[0]
        return self._features[index]
