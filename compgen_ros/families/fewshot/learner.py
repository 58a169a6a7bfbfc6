"""Learns from labels, again and again as they come, without encoding anything twice."""

from __future__ import annotations

import dataclasses
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from compgen_ros.core.action import NOTHING, UNKNOWN, Action
from compgen_ros.core.cache import cache_folder
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.files import replace_file
from compgen_ros.core.frames import Frame
from compgen_ros.core.proportions import Proportion
from compgen_ros.core.spans import Span
from compgen_ros.families.base import Learner, Look
from compgen_ros.families.fewshot import storage
from compgen_ros.families.fewshot.answers import Calibration
from compgen_ros.families.fewshot.embedding import Embedder, Embedding
from compgen_ros.families.fewshot.encoder import ENCODER_FILE, Collector, Encoder
from compgen_ros.families.fewshot.export import export_encoder
from compgen_ros.families.fewshot.features import ActionFeatures, Example
from compgen_ros.families.fewshot.fitting import TrainingSet
from compgen_ros.families.fewshot.model import FewshotModel
from compgen_ros.families.fewshot.pseudo_labels import name_things, wanted
from compgen_ros.families.fewshot.settings import FewshotSettings
from compgen_ros.families.fewshot.validation import Scores, assign_folds, calibrate, try_fold
from compgen_ros.language.induction import induce
from compgen_ros.language.vocabulary import Vocabulary
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.downloads import DINOV2, download
from compgen_ros.model.folder import count_sentences, writing
from compgen_ros.model.view import View
from compgen_ros.sources.base import Source, each_usable
from compgen_ros.training.cache import Clip, ClipCache
from compgen_ros.training.examples import AnnotatedSource
from compgen_ros.training.taught import taught_actions
from compgen_ros.training.wording import work_out

_Cached = tuple[Source, Clip]
_FEATURES_VERSION = 2
"""Raise it when `_extract` changes, so that the cache is filled anew."""
_SAMPLE, QUICK_SAMPLE = 64_000, 19_200
"""Patches of first frames, at most, from which the embedder is fitted: about 200 actions, or 60.
With fewer, a small thing may get no cluster of its own, but one more label seldom changes them."""
_MOST_EMBEDDINGS = 600
_FEWEST_UNLABELLED, _MOST_CHECKED = 10, 30
"""Actions that make pseudo-labels worth the time, and labelled ones that check them."""
_NEXT_ACTION = 5.0
"""An action that starts within this many seconds of another's end follows it directly."""


class _Lesson(NamedTuple):
    taught: list[_Cached]
    examples: list[Example]
    meant: list[Example]
    """The same, with one sentence for each group of paraphrases."""
    sentences: list[str]
    vocabulary: Vocabulary


class FewshotLearner(Learner):
    """It goes on from the examples of the `base` model folder, if there is one."""

    most_examples = 2000

    def __init__(
        self,
        config: ModelConfig,
        cache: Path | None = None,
        base: Path | None = None,
        threads: int = 1,
        seed: int = 0,
        sample: int = _SAMPLE,
    ) -> None:
        self.config, self.continues = config, base is not None
        self.examples: list[Example] = []
        """Those of the latest fit, with the base model's first."""
        self._base, self._seed, self._sample = base, seed, sample
        self._base_config = ModelConfig.load(base) if base else None
        self._old_vocabulary = self._base_config.vocabulary if self._base_config else None
        self._inherited = storage.load_examples(base) if base else []
        graph = (base / ENCODER_FILE).read_bytes() if base else export_encoder(download(DINOV2))
        folder = (cache or cache_folder('features')) / hashlib.sha256(graph).hexdigest()[:16]
        if not (folder / ENCODER_FILE).exists():
            folder.mkdir(parents=True, exist_ok=True)
            replace_file(folder / ENCODER_FILE, graph)
        self._encoder, self._settings = Encoder(folder, threads), config.settings(FewshotSettings)
        key = _FEATURES_VERSION, self._settings
        self.cache = ClipCache(folder, config.stream, key, self._extract)
        self._taught: list[tuple[Source, Clip]] = []
        self._model: FewshotModel | None = None
        self.scores = Scores.of([])
        """Of the latest fit, in cross-validation."""
        self._fitted: tuple[list[bytes], Embedder] | None = None
        self._embeddings: dict[bytes, Embedding] = {}

    @property
    def sentences(self) -> list[str]:
        return [example.sentence for example in self.examples]

    def encode(self, source: Source, spans: Sequence[Span]) -> Iterator[Span]:
        return self.cache.add(source, spans)

    def fit(
        self,
        labels: Iterable[tuple[Source, Action]],
        between: Callable[[], None] = lambda: None,
        vocabulary: Vocabulary | None = None,
        folds: int = 3,
        progress: bool = False,
        unlabelled: Callable[[], Sequence[AnnotatedSource]] = list,
    ) -> Proportion:
        """Without a `vocabulary`, it is worked out from the sentences.

        The `unlabelled` actions are looked for only if some words are rare.
        """
        lesson = self._lesson(labels, vocabulary)
        whole, old = lesson.vocabulary, self._old_vocabulary

        def forms(sentences: list[str]) -> Vocabulary:
            between()
            fixed = vocabulary or any(form.paraphrases for form in whole.forms)
            return whole if fixed else induce(sentences, old)

        others = self._unlabelled(unlabelled) if wanted(whole, lesson.sentences) else []
        actions = [e.features for e in lesson.examples] + [self._features(c) for _, c in others]
        embedder = self._embedder(actions)
        bar = tqdm(actions, 'comparing', unit='action', disable=not progress)
        embeddings = [self._embed(embedder, features) for features in bar]
        labeller = None
        if len(others) >= _FEWEST_UNLABELLED:
            rows = {each.features.digest(): row for row, each in enumerate(embeddings)}
            clips = lesson.taught[:_MOST_CHECKED] + others
            spans = [(s, clip.label, rows[self._features(clip).digest()]) for s, clip in clips]
            place, first = self.cache.folder, len(lesson.examples)
            labeller = name_things(spans, embeddings, first, self.config.stream, place)
        data = TrainingSet(embedder, lesson.meant, embeddings, labeller)
        assigned = assign_folds(data.examples, whole, max(folds, 1), self._seed)
        rounds = tqdm(range(folds), 'cross-validating', unit='fold', disable=not progress)
        trials = [trial for fold in rounds for trial in try_fold(data, assigned, fold, forms)]
        between()
        self._adopt(lesson, data, calibrate(trials))
        self.scores = Scores.of_trials(trials)
        return self.scores.sentences

    def update(self, labels: Iterable[tuple[Source, Action]]) -> None:
        assert self._model and self._fitted, 'fit comes first'
        lesson, embedder = self._lesson(labels, None), self._fitted[1]
        embeddings = [self._embed(embedder, example.features) for example in lesson.examples]
        data = TrainingSet(embedder, lesson.meant, embeddings)
        self._adopt(lesson, data, self._model.calibration)

    def _lesson(
        self, labels: Iterable[tuple[Source, Action]], vocabulary: Vocabulary | None
    ) -> _Lesson:
        taught = [(s, clip) for s, label in labels if (clip := self.cache.get(s, label))]
        examples = self._gather(taught)
        sentences = [example.sentence for example in examples if example.sentence != NOTHING]
        if len(examples) < 2 or not sentences:
            raise CompgenError(
                f'Only {len(sentences)} labelled actions were seen well enough to learn from. Are '
                "the labels' times those of the recordings?"
            )
        old = self._old_vocabulary
        written = [old.spell(example.sentence) for example in self._inherited] if old else []
        written += [clip.label.verbatim for _, clip in taught]
        whole = vocabulary or work_out(sentences, old)[0].spelt_as(written)
        meant = [dataclasses.replace(e, sentence=whole.meaning(e.sentence)) for e in examples]
        return _Lesson(taught, examples, meant, sentences, whole)

    def _adopt(self, lesson: _Lesson, data: TrainingSet, calibration: Calibration) -> None:
        self._model = data.fit(np.arange(len(lesson.examples)), lesson.vocabulary, calibration)
        self.config = dataclasses.replace(self.config, vocabulary=lesson.vocabulary)
        self.examples, self._taught = lesson.examples, lesson.taught

    def predict(
        self, source: Source, span: Span, instruction: str = ''
    ) -> tuple[Action, list[Look]]:
        assert self._model is not None, 'fit comes first'
        if (clip := self.cache.get(source, Action(span.start, span.end))) is None:
            reason = self.cache.fault(source, span) or 'The recording could not be read here.'
            return Action(0, 0, outcome=UNKNOWN, reason=reason), []
        embedding = self._embed(self._model.embedder, self._features(clip))
        answer = self._model.answer(self.config.vocabulary, embedding, instruction)
        first, last = answer.boxes(*self.config.stream.inputs.size)
        return answer.action(self._model.calibration), [(span.start, first), (span.end, last)]

    def save(
        self, folder: Path, record: Mapping[str, object] | None = None, summary: str = ''
    ) -> None:
        assert self._model is not None, 'fit comes first'
        whole = {
            'examples': len(self.examples),
            'cross_validation': self.scores.to_json(),
            **(record or {}),
            'sentences': count_sentences(self.sentences),
            'taught': taught_actions(((s, clip.label) for s, clip in self._taught), self._base),
        }
        config = dataclasses.replace(self.config, view=self._fixed_view())
        summary = summary or f'In cross-validation:\n{self.scores}'
        with writing(folder, config, summary, whole) as staging:
            shutil.copyfile(self.cache.folder / ENCODER_FILE, staging / ENCODER_FILE)
            storage.save(staging, self._model, self.examples)

    def _unlabelled(self, find: Callable[[], Sequence[AnnotatedSource]]) -> list[_Cached]:
        spans = {each.source: each.annotations for each in find()}
        list(each_usable([*spans], lambda s: list(self.encode(s, spans[s])), 'encoding others'))
        return [(s, clip) for s in spans for a in spans[s] if (clip := self.cache.get(s, a))]

    def _extract(self, frames: Iterable[Frame]) -> dict[str, np.ndarray]:
        collector = Collector(self._encoder, self._settings, self.config.stream)
        for frame in frames:
            collector.add(frame)
        return {**collector.features(to_learn=True).arrays(), 'thumbnails': collector.thumbnails()}

    def _features(self, clip: Clip) -> ActionFeatures:
        return ActionFeatures.from_arrays(clip.load, len(self.config.stream.inputs.cameras) or 1)

    def _fixed_view(self) -> View | None:
        """That of the first camera, if all the examples have it, with those of the base model."""
        view = self._base_config.view if self._base_config else None
        if not self._taught:
            return view
        starts, middles = zip(*(clip.load('thumbnails') for _, clip in self._taught), strict=True)
        view = view if self.continues else View.fit(starts)
        return view if view and view.is_fixed_in(starts, middles) else None

    def _gather(self, taught: Iterable[tuple[Source, Clip]]) -> list[Example]:
        """An action that the base model has too counts once, with its new label."""
        examples = {example.features.digest(): example for example in self._inherited}
        before: tuple[Source, Action] | None = None
        for source, clip in taught:
            label, features = clip.label, self._features(clip)
            gap = label.start - before[1].end if before and before[0] is source else np.inf
            example = Example(features, label.description, label.failed, abs(gap) < _NEXT_ACTION)
            examples[features.digest()], before = example, (source, label)
        return list(examples.values())

    def _embedder(self, actions: Sequence[ActionFeatures]) -> Embedder:
        """It depends on these actions alone."""
        by_digest = {action.digest(): action for action in actions}
        sample = sorted(by_digest)[: self._sample // actions[0].cameras[0].ends[0, ..., 0].size]
        if self._fitted is None or self._fitted[0] != sample:
            self._fitted = sample, Embedder.fit([by_digest[key] for key in sample], self._seed)
            self._embeddings = {}
        return self._fitted[1]

    def _embed(self, embedder: Embedder, features: ActionFeatures) -> Embedding:
        if self._fitted and embedder is not self._fitted[1]:  # a later fit was broken off
            return embedder.embed(features)
        key = features.digest() + bytes([len(features.cameras[0].early)])
        embedding = self._embeddings.get(key) or embedder.embed(features)
        if len(self._embeddings) < _MOST_EMBEDDINGS:
            self._embeddings[key] = embedding
        return embedding
