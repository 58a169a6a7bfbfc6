"""Finds more examples of rare words among actions that have no label, by what the words mean.

A vision-language model names a crop around what moved in each. These pseudo-labels only help the
words' detectors. No sentence, outcome, confidence or score is learned from them.
"""

from __future__ import annotations

import functools
import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.core.frames import Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.core.spans import Span
from compgen_ros.families.fewshot.embedding import Embedding
from compgen_ros.families.fewshot.linear import softmax
from compgen_ros.families.fewshot.scenes import Scene, blur, positions
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.segmenters.replay import frames_of
from compgen_ros.sources.base import Source

_log = logging.getLogger(__name__)
_RARE = 6
"""A word with fewer examples than this takes pseudo-labels."""
_FEWEST_WORDS = 4
_CROP_PATCHES, _CROP_PIXELS = 5, 160
_KEPT = 0.6
"""This share of the unlabelled actions, the most clearly named, is used."""
_BY_CHANCE = 0.02
"""The names must agree with the labels more often than chance does with this probability."""


def wanted(vocabulary: Vocabulary, sentences: Iterable[str]) -> bool:
    """Whether most words of some category are rare, or one of them has no example at all."""
    counts = Counter(word for said in sentences for word in vocabulary.words(said).values())
    categories = (words for words in vocabulary.categories.values() if len(words) >= _FEWEST_WORDS)
    examples = ([counts[word] for word in words] for words in categories)
    return any(np.median(each) < _RARE or not min(each) for each in examples)


class PseudoLabeller:
    """Holds what moved in some actions, by their rows. Those from `first` on have no label."""

    def __init__(self, cache: Path, first: int) -> None:
        from joblib import Memory

        with needs_extra('train'):
            from compgen_ros.model.siglip import Siglip

        model, memory = Siglip(), Memory(cache, verbose=0)
        self._scale, self._first = model.scale, first
        self._text = functools.cache(model.text)
        self._pictures = memory.cache(model.pictures, ignore=['self'])
        self._seen: dict[int, np.ndarray] = {}

    def add(self, row: int, scene: Scene, frames: Sequence[Frame]) -> None:
        """Look at an action's first and last picture."""
        first, last = frames[0].reference.rgb, frames[-1].rgb
        ends = zip(scene.moved, (frames[0].rgb if first is None else first, last), strict=True)
        self._seen[row] = self._pictures(np.array([_crop(scene.grid, *each) for each in ends]))

    def label(
        self, words: Sequence[str], handled: Mapping[int, int], counts: np.ndarray
    ) -> list[tuple[int, int]]:
        """The rows and words of unlabelled actions; none unless the names fit the labelled ones.

        `handled` has the word of each labelled row, and `counts` each word's examples.
        """
        from scipy.stats import binom

        if len(words) < _FEWEST_WORDS or counts.min() >= _RARE:
            return []
        texts = np.array([self._text(f'a photo of a {word}.') for word in words])
        logits = self._scale * np.array(list(self._seen.values())) @ texts.T
        # Some words suit the whole scene better than others, and one frame may not show the thing.
        named = dict(zip(self._seen, softmax((logits - logits.mean((0, 1))).max(1)), strict=True))
        right = [named[row].argmax() == word for row, word in handled.items() if row in named]
        if binom.sf(sum(right) - 1, len(right), 1 / len(words)) > _BY_CHANCE:
            return []
        rows = sorted((row for row in named if row >= self._first), key=lambda r: -named[r].max())
        pairs = ((row, int(named[row].argmax())) for row in rows[: round(_KEPT * len(rows))])
        return [(row, word) for row, word in pairs if counts[word] < _RARE]


def name_things(
    actions: Sequence[tuple[Source, Span, int]],
    embeddings: Sequence[Embedding],
    first: int,
    stream: StreamSettings,
    cache: Path,
) -> PseudoLabeller | None:
    """Look at some actions, each with its row in `embeddings`, if the model can be had."""
    _log.info(
        'Some words have few examples, so the unlabelled actions are searched for more. The '
        'first time, that downloads a model of 1.5 GB.'
    )
    try:
        labeller = PseudoLabeller(cache, first)
    except CompgenError as error:
        _log.warning('warning: going on with the labelled actions alone. %s', error)
        return None
    bar = tqdm(actions, 'naming things', unit='action')
    for source, group in itertools.groupby(bar, lambda each: each[0]):
        own = sorted(group, key=lambda each: each[1].start)
        shown = frames_of(source, stream, [span for _, span, _ in own])
        for (_, _, row), frames in zip(own, shown, strict=False):
            labeller.add(row, embeddings[row].scenes[0], frames)
    return labeller


def _crop(grid: tuple[int, int], moved: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Its centre is that of a patch, so that a later run finds the same crop in the cache."""
    weights = moved**4 * blur(grid)[:, (moved**4 @ blur(grid)).argmax()] + 1e-12
    patch = np.divide(picture.shape[:2], grid)
    y, x = (np.round(weights @ positions(grid) / weights.sum()) + 0.5) * patch
    crop = cv2.getRectSubPix(picture, (round(_CROP_PATCHES * patch[0]),) * 2, (x, y))
    return cv2.resize(crop, (_CROP_PIXELS,) * 2, interpolation=cv2.INTER_CUBIC)
