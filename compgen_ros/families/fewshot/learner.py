"""Learns from labels, again and again as they come, without encoding anything twice."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.spans import Span
from compgen_ros.families.fewshot import storage
from compgen_ros.families.fewshot.cache import FeatureCache, default_folder
from compgen_ros.families.fewshot.encoder import ENCODER_FILE
from compgen_ros.families.fewshot.export import download_weights, export_encoder
from compgen_ros.families.fewshot.features import ActionFeatures, Example
from compgen_ros.families.fewshot.fitting import TrainingSet
from compgen_ros.families.fewshot.model import HEAD_FILE, Answer, FewshotModel
from compgen_ros.families.fewshot.novelty import Novelty
from compgen_ros.families.fewshot.perception import Percept, Perception
from compgen_ros.families.fewshot.scenes import SAMPLE
from compgen_ros.families.fewshot.settings import FewshotSettings
from compgen_ros.families.fewshot.validation import Calibration, Trial, assign_folds, try_fold
from compgen_ros.language.forms import as_forms
from compgen_ros.language.induction import induce
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.model.config import ModelConfig
from compgen_ros.sources.base import Source

EXAMPLES_FILE = 'examples.npz'
MOST_EXAMPLES = 2000
_MOST_PERCEPTS = 600
_NEXT_ACTION = 5.0
"""An action that starts within this many seconds of another's end follows it directly."""


class Learner:
    """Call `encode` for the spans, then `fit` and `answer` as often as needed, and `save`.

    It goes on from the examples of the `base` model folder, if there is one.
    """

    def __init__(
        self,
        config: ModelConfig,
        cache: Path | None = None,
        base: Path | None = None,
        threads: int = 1,
        seed: int = 0,
    ) -> None:
        self.config = config
        """Its vocabulary is that of the latest fit."""
        self.examples: list[Example] = []
        """Those of the latest fit, with the base model's first."""
        settings = config.settings(FewshotSettings)
        self._inherited = storage.load(base / EXAMPLES_FILE, list[Example]) if base else []
        self._base_forms = as_forms(ModelConfig.load(base).vocabulary) if base else None
        encoder = (
            (base / ENCODER_FILE).read_bytes()
            if base
            else export_encoder(download_weights(settings.encoder))
        )
        folder = cache or default_folder()
        self.cache = FeatureCache(folder, encoder, settings, config.stream, threads)
        self._seed = seed
        self._model: FewshotModel | None = None
        self._sampled = 0
        self._percepts: dict[bytes, Percept] = {}

    def encode(self, source: Source, spans: Sequence[Span]) -> Iterator[Span]:
        """Put spans that do not overlap into the cache, and yield each when it is done."""
        return self.cache.encode(source, spans)

    def fit(
        self,
        labels: Iterable[tuple[Source, Action]],
        vocabulary: Vocabulary | None = None,
        folds: int = 3,
        progress: bool = False,
    ) -> list[Trial]:
        """Learn from the labels that are encoded, and give their cross-validation.

        Without a `vocabulary`, it is worked out from the sentences.
        """
        examples = self._gather(labels)
        sentences = [example.sentence for example in examples if example.sentence != NOTHING]
        if len(examples) < 2 or not sentences:
            raise CompgenError(
                f'Only {len(sentences)} labelled actions were seen well enough to learn from. Are '
                "the labels' times those of the recordings?"
            )
        forms = as_forms(vocabulary) if vocabulary else induce(sentences, self._base_forms)
        perception = self._model.perception if self._model else None
        sampled = min(len(examples), SAMPLE)
        if perception is None or sampled > 1.5 * self._sampled:
            perception = Perception.fit([example.features for example in examples], self._seed)
            self._sampled, self._percepts = sampled, {}
        percepts = [
            self._perceive(perception, example.features)
            for example in tqdm(examples, 'comparing', unit='action', disable=not progress)
        ]
        data = TrainingSet(forms, examples, percepts)
        assigned = assign_folds(data, max(folds, 1), self._seed)
        rounds = tqdm(range(folds), 'cross-validating', unit='fold', disable=not progress)
        trials = [trial for fold in rounds for trial in try_fold(data, assigned == fold)]
        calibration = Calibration.fit(trials) if trials else Calibration()
        head, novelty = data.fit(np.arange(len(examples))), Novelty.fit(percepts)
        self._model = FewshotModel(
            perception, data.joints, data.descriptors, head, novelty, calibration
        )
        self.config, self.examples = dataclasses.replace(self.config, vocabulary=forms), examples
        return trials

    def answer(self, source: Source, span: Span) -> Answer | None:
        """Caption a span from the cache. Gives None before a fit, and if it is not encoded."""
        if self._model is None or (features := self.cache.get(source, span)) is None:
            return None
        percept = self._perceive(self._model.perception, features)
        return self._model.answer(as_forms(self.config.vocabulary), percept)

    def save(self, folder: Path) -> None:
        """Write the latest fit as a model folder, with model.yaml last."""
        folder.mkdir(parents=True, exist_ok=True)
        self.cache.copy_encoder(folder)
        storage.save(folder / EXAMPLES_FILE, self.examples)
        storage.save(folder / HEAD_FILE, self._model)
        self.config.save(folder)

    def _gather(self, labels: Iterable[tuple[Source, Action]]) -> list[Example]:
        """An action that the base model has too counts once, with its new label."""
        examples = {_digest(example.features): example for example in self._inherited}
        before: tuple[Source, Action] | None = None
        for source, label in labels:
            if features := self.cache.get(source, label):
                gap = label.start - before[1].end if before and before[0] is source else np.inf
                example = Example(
                    features, label.description, label.failed, abs(gap) < _NEXT_ACTION
                )
                examples[_digest(features)], before = example, (source, label)
        return list(examples.values())

    def _perceive(self, perception: Perception, features: ActionFeatures) -> Percept:
        key = _digest(features)
        percept = self._percepts.get(key) or perception.perceive(features)
        if len(self._percepts) < _MOST_PERCEPTS:
            self._percepts[key] = percept
        return percept


def _digest(features: ActionFeatures) -> bytes:
    parts = [features.joints, *(a for view in features.cameras for a in vars(view).values())]
    return hashlib.sha256(b''.join(part.tobytes() for part in parts)).digest()
