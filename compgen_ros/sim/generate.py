"""Writes labelled bags from a simulator, in parallel and resumably."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import yaml
from tqdm import tqdm

from compgen_ros.core.defaults import FLUENT, RESTED
from compgen_ros.core.errors import CompgenError
from compgen_ros.core.parallel import in_parallel
from compgen_ros.language.conditions import SPLITS, Curriculum
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.director import Director
from compgen_ros.sim.publishing import tick_messages, topic_types
from compgen_ros.sim.scene import Scene
from compgen_ros.sources.rosbag.writer import BagWriter

EPISODES_PER_BAG = 50
_RECIPE_FILE = 'generate.yaml'


@dataclass(frozen=True)
class Recipe:
    """All that decides the data; the number of processes does not."""

    curriculum: Curriculum
    split: str
    episodes: int
    seed: int
    scene: Path | None = None
    backend: Backend = dataclasses.field(default_factory=Backend)
    pace: str = RESTED
    failures: float | None = None
    """The share of attempts that fail, in place of the scene's."""

    def load_scene(self) -> Scene:
        """The scene, at this pace and with these failures."""
        scene = Scene.load(self.scene, self.pace)
        if self.failures is not None:
            scene.motion = scene.motion.model_copy(update={'fumble': self.failures})
        return scene

    def summary(self) -> dict[str, object]:
        scene = self.scene.read_bytes() if self.scene else b''
        digest = hashlib.sha256(repr(self.curriculum).encode() + scene).hexdigest()
        return {
            'format': 1,
            'simulator': self.backend.simulator,
            'split': self.split,
            'visible': list(self.curriculum.visible),
            'sentences': len(self.curriculum.sentences),
            'episodes': self.episodes,
            'seed': self.seed,
            'digest': digest[:16],
            **({} if self.pace == RESTED else {'pace': self.pace}),
            **({} if self.failures is None else {'failures': self.failures}),
        }


def generate(recipe: Recipe, out: Path, jobs: int = 1) -> None:
    """Fill `out` with bags. Run again with the same recipe, it makes only those still missing."""
    if recipe.load_scene().motion.fumble >= 1:
        raise CompgenError('Every attempt would fail. Give a share of failures below 1.')
    _claim(out, recipe)
    shards = range(-(-recipe.episodes // EPISODES_PER_BAG))
    missing = [shard for shard in shards if not _bag_path(out, shard).exists()]
    done = recipe.episodes - sum(_episodes_in(recipe, shard) for shard in missing)
    write = functools.partial(_write_shard, recipe, out)
    with (
        tqdm(total=recipe.episodes, initial=done, unit='episode', desc='generate') as progress,
        # Isolated, because importing torchvision can crash once OSMesa has loaded its own LLVM.
        in_parallel(write, missing, jobs, isolated=True) as results,
    ):
        for result in results:
            progress.update(result())


def _claim(out: Path, recipe: Recipe) -> None:
    marker = out / _RECIPE_FILE
    text = yaml.safe_dump(recipe.summary(), sort_keys=False)
    if marker.is_file() and marker.read_text() == text:
        return
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CompgenError(f'{out} holds other data, which is never overwritten. Name another.')
    out.mkdir(parents=True, exist_ok=True)
    marker.write_text(text)


def _bag_path(out: Path, shard: int) -> Path:
    return out / f'bag{shard:04d}'


def _episodes_in(recipe: Recipe, shard: int) -> int:
    return min(EPISODES_PER_BAG, recipe.episodes - shard * EPISODES_PER_BAG)


def _write_shard(recipe: Recipe, out: Path, shard: int) -> int:
    final = _bag_path(out, shard)
    partial = final.with_name(f'.{final.name}')
    shutil.rmtree(partial, ignore_errors=True)
    scene = recipe.load_scene()
    episodes = _episodes_in(recipe, shard)
    kinds = topic_types(compressed=True)
    # With the split in the seed, no test episode repeats a training one.
    seed = [recipe.seed, SPLITS.index(recipe.split), *recipe.curriculum.visible, shard]
    seed += [1] * (recipe.pace == FLUENT)
    with (
        contextlib.closing(recipe.backend.open_world(scene)) as world,
        BagWriter(partial, final.name) as bag,
    ):
        for tick in Director(scene, world, recipe.curriculum, seed).run(episodes):
            while world.paused():
                time.sleep(0.1)
            parts = tick_messages(tick, scene.arm.names, scene.camera.focal_length, True)
            for topic, data in parts:
                bag.write(f'/{topic}', kinds[topic], tick.time, data)
    partial.rename(final)
    return episodes
