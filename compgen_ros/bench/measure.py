"""Our live path beside the baseline: the paper's model in eager torch, run when an action ends."""

from __future__ import annotations

import contextlib
import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import psutil
import torch

from compgen_ros.api import CaptionStream, Model
from compgen_ros.bench.live import Player, cpu_seconds, serialised, time_start
from compgen_ros.families.registry import PUBLISHED
from compgen_ros.language.conditions import curriculum
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.model.export import save_model
from compgen_ros.model.network import SlotNetwork
from compgen_ros.nodes.runner import ros, start_node
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.director import Director
from compgen_ros.sim.scene import Scene
from compgen_ros.sim.world import Tick
from compgen_ros.sources import messages

_log = logging.getLogger(__name__)
_BASELINE_RUNS = 5
_PAPER_MOTIONS = 10
_STILL_SECONDS = 8


def measure(episodes: int, threads: int) -> dict[str, float]:
    """The figures that `bench` prints."""
    scene, config = Scene.load(), ModelConfig.load(model_folder(None))
    # Speed does not depend on what the weights are, so the paper's model is left untrained. It
    # comes first, because importing torchvision can crash once OSMesa has loaded its own LLVM.
    published = PUBLISHED.untrained(config)
    with contextlib.closing(Backend().open_world(scene)) as world:
        ticks = list(Director(scene, world, curriculum('V6-C6-O9', 'validation'), 0).run(episodes))
    _log.info('Timing the baseline.')
    wall, cpu = _time_baseline(published, published.settings.frames, ticks, threads)
    direct, ready = _time_without_ros(ticks, scene.arm.names, threads), time_start(threads)
    with ros(['bench']) as executor, tempfile.TemporaryDirectory() as temporary:
        player = Player(executor, scene.arm.names)
        _log.info('Playing %.0f s to the shipped model.', ticks[-1].time)
        with player.listener(start_node('captioner', {'threads': threads})) as (process, found):
            ours = player.play(ticks, config.stream, process)
            still = _time_still(player, process, ticks)
            megabytes = process.memory_info().rss / 1e6
        with player.listener(start_node('bare', {}, 'bench')) as (process, _):
            floor = _time_still(player, process, ticks)
        _log.info("Playing the first motions to the paper's architecture.")
        save_model(Path(temporary), published.config, published)
        last = [i for i, tick in enumerate(ticks) if tick.label][:_PAPER_MOTIONS][-1]
        paper = start_node('captioner', {'model': temporary, 'threads': threads})
        with player.listener(paper) as (process, _):
            streamed = player.play(ticks[: last + 9], config.stream, process)
    median, slowest = np.quantile(ours.latencies, [0.5, 0.99])
    baseline_delay = float(np.median(ours.waits)) + wall
    return {
        'stop_to_caption_ratio': baseline_delay / float(np.median(ours.delays)),
        'latency_ratio': wall / median,
        'latency_ratio_p99': wall / slowest,
        'cpu_ratio': cpu / ours.cpu_per_action,
        'cpu_ratio_without_ros': cpu / direct,
        'paper_latency_ratio': wall / float(np.median(streamed.latencies)),
        'baseline_latency_ms': 1000 * wall,
        'latency_ms': 1000 * median,
        'baseline_cpu_ms': 1000 * cpu,
        'cpu_ms': 1000 * ours.cpu_per_action,
        'cpu_ms_without_ros': 1000 * direct,
        'stop_to_caption_s': float(np.median(ours.delays)),
        'baseline_stop_to_caption_s': baseline_delay,
        'still_core_share': still,
        'bare_node_core_share': floor,
        'memory_mb': megabytes,
        'start_s': ready,
        'discovered_s': found,
        'motions': len(ours.latencies),
        'guess_accuracy': ours.guesses.value,
        'threads': threads,
    }


def _time_still(player: Player, process: psutil.Process, ticks: Sequence[Tick]) -> float:
    """The share of a core that a node takes."""
    before = cpu_seconds(process)
    player.send(_still(ticks))
    return (cpu_seconds(process) - before) / _STILL_SECONDS


def _still(ticks: Sequence[Tick]) -> Iterator[Tick]:
    """An arm at rest, in 640x480 at 30 Hz and with joints at 100 Hz."""
    joints, image = next((tick.joints, tick.image) for tick in ticks if tick.image is not None)
    frame = cv2.copyMakeBorder(cv2.resize(image, (640, 360)), 60, 60, 0, 0, cv2.BORDER_REPLICATE)
    for step in range(100 * _STILL_SECONDS):
        yield Tick(1e6 + step / 100, joints, frame if 3 * step % 10 < 3 else None)


def _time_without_ros(ticks: Sequence[Tick], names: Sequence[str], threads: int) -> float:
    """CPU seconds per motion, from serialised messages to the caption."""
    stream, inputs = CaptionStream(Model(threads=threads)), list(serialised(ticks, names))
    add = {messages.JOINT_STATE: stream.add_joints, messages.IMAGE: stream.add_image}
    started = time.process_time()
    captions = sum(len(add[kind](messages.deserialise(data, kind))) for _, kind, data in inputs)
    return (time.process_time() - started) / captions


@torch.inference_mode()
def _time_baseline(
    network: SlotNetwork, frames: int, ticks: Sequence[Tick], threads: int
) -> list[float]:
    """Median seconds, of the clock and of the CPU, for so many whole frames."""
    torch.set_num_threads(threads)
    framed = [tick for tick in ticks if tick.image is not None]
    framed = (framed * frames)[:frames]
    images = torch.tensor(np.array([tick.image for tick in framed]))
    joints = torch.tensor(np.array([tick.joints for tick in framed])).float()[None]
    every, runs = torch.ones(joints.shape[:2]), []
    for _ in range(1 + _BASELINE_RUNS):
        wall, cpu = time.perf_counter(), time.process_time()
        network.decode(network.encode(images)[None], joints, every, every)
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return np.median(runs[1:], axis=0).tolist()
