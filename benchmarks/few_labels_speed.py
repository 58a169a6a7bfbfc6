"""How fast a model learns from few labels and captions, beside a small vision-language model.

Run: python -m benchmarks.few_labels_speed VIDEOS BAG [--minutes 60] [--only PART...]

VIDEOS is a folder of videos of one action each, and BAG a bag with joints. Each has a labels.csv.
The part `cpu` needs `pip install transformers num2words`, and downloads the baseline.
"""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import cv2
import numpy as np
import torch

from compgen_ros.annotations.registry import open_store
from compgen_ros.core.observations import ImageObservation, JointObservation
from compgen_ros.evaluation.video import write_h264
from compgen_ros.families.registry import FEWSHOT
from compgen_ros.model.config import ModelConfig
from compgen_ros.nodes.runner import keep_ros_local, ros, start_node
from compgen_ros.pipeline import Model, caption_source
from compgen_ros.sim.world import Tick
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.registry import open_sources

Figures = Iterator[tuple[str, float]]
PARTS = 'video', 'live', 'cpu'  # a child's peak memory counts its parent's, so the baseline is last
_BASELINE = 'HuggingFaceTB/SmolVLM2-256M-Video-Instruct'
_SIZE, _RATE = (640, 480), 30
_ACTION, _REST, _LOOP = 6, 2, 15
"""The long video repeats _LOOP actions, each stretched to some seconds and followed by a rest."""
_LIVE_SECONDS = 80


def _command(*arguments: object) -> tuple[float, float, str]:
    """Run compgen-ros. Give the seconds that it took, its peak gigabytes, and its output."""
    started = time.perf_counter()
    command = [sys.executable, '-m', 'compgen_ros', *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ''
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f'This failed: {" ".join(command)}')
    return time.perf_counter() - started, usage.ru_maxrss / 1e6, output


def _train(folder: Path, out: Path, *options: object) -> tuple[float, float]:
    labels, cache = folder / 'labels.csv', out.parent / 'cache'
    fixed = '--arch', FEWSHOT.name, '--labels', labels, '--cache', cache, '--out', out
    return _command('train', folder, *fixed, *options)[:2]


def _pictures(source: Source) -> list[np.ndarray]:
    images = source.observations([ImageObservation])
    return [image.decode() for image in images if isinstance(image, ImageObservation)]


def cpu(folder: Path, videos: Sequence[Source]) -> Figures:
    """CPU seconds for an action on one thread. Ours includes decoding the video."""
    from transformers import AutoModelForImageTextToText, AutoProcessor

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    model, started = Model(folder), time.process_time()
    count = sum(len(list(caption_source(model, v, model.config.stream))) for v in videos[:20])
    ours = (time.process_time() - started) / count
    processor = AutoProcessor.from_pretrained(_BASELINE, do_image_splitting=False)
    baseline = AutoModelForImageTextToText.from_pretrained(_BASELINE, dtype=torch.float32)
    words = '; '.join(', '.join(each) for each in model.config.vocabulary.roles.values())
    question = f'Say in one short sentence what the robot did. Use these words: {words}.'
    content = [*[{'type': 'image'}] * 4, {'type': 'text', 'text': question}]
    prompt = processor.apply_chat_template(
        [{'role': 'user', 'content': content}], add_generation_prompt=True
    )
    seconds = []
    for pictures in map(_pictures, videos[:3]):
        frames = [pictures[round(i)] for i in np.linspace(0, len(pictures) - 1, 4)]
        started = time.process_time()
        inputs = processor(text=prompt, images=[frames], return_tensors='pt')
        baseline.generate(**inputs, max_new_tokens=16, do_sample=False)
        seconds.append(time.process_time() - started)
    yield 'cpu_s_per_action', ours
    yield 'baseline_cpu_s_per_action', statistics.median(seconds)
    yield 'cpu_ratio', statistics.median(seconds) / ours


def video(folder: Path, videos: Sequence[Source], minutes: float) -> Figures:
    """Caption one long video, made of the short ones."""

    def frames() -> Iterator[np.ndarray]:
        for pictures in map(_pictures, videos[:_LOOP]):
            for step in range((_ACTION + _REST) * _RATE):
                at = min(step * len(pictures) // (_ACTION * _RATE), len(pictures) - 1)
                yield cv2.resize(pictures[at], _SIZE)

    loop, long = folder.parent / 'loop.mp4', folder.parent / 'long.mp4'
    write_h264(loop, frames(), _SIZE, _RATE)
    length = len(videos[:_LOOP]) * (_ACTION + _REST)
    repeats = math.ceil(60 * minutes / length)
    with av.open(str(long), 'w') as out:
        for repeat in range(repeats):
            with av.open(str(loop)) as part:
                if not repeat:
                    stream = out.add_stream_from_template(part.streams.video[0])
                for packet in part.demux(video=0):
                    if packet.pts is not None and packet.dts is not None and packet.time_base:
                        shift = round(repeat * length / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        out.mux(packet)
    seconds, gigabytes, output = _command('caption', long, '--model', folder, '--all', '--json')
    yield 'video_minutes', repeats * length / 60
    yield 'video_actions', len(output.splitlines())
    yield 'video_captioning_minutes', seconds / 60
    yield 'video_captioning_gb', gigabytes


def live(bag: Path, camera: str | None, folder: Path) -> Figures:
    """Train on a bag, and play its start to a captioner process in real time."""
    from compgen_ros.bench.live import Player

    _train(bag, folder, *(['--camera', camera] if camera else []))
    config = ModelConfig.load(folder)
    [source] = open_sources([bag], Selection((camera,) if camera else ()))
    store = open_store(bag / 'labels.csv', [source], config.stream.inputs.joints, config.vocabulary)
    labels = store.annotations(source, ())
    ticks: list[Tick] = []
    for each in source.observations([JointObservation, ImageObservation]):
        if isinstance(each, JointObservation):
            if ticks and each.stamp > ticks[0].time + _LIVE_SECONDS:
                break
            joints = [
                each.positions[list(each.names).index(n)] for n in config.stream.inputs.joints
            ]
            before = ticks[-1].time if ticks else each.stamp
            ended = next((label for label in labels if before < label.end <= each.stamp), None)
            ticks.append(Tick(each.stamp, np.array(joints), label=ended))
        elif isinstance(each, ImageObservation) and ticks:
            ticks[-1] = dataclasses.replace(ticks[-1], image=each.decode())
    with ros(['bench']) as executor:
        player = Player(executor, config.stream.inputs.joints)
        with player.listener(start_node('captioner', {'model': str(folder)})) as (process, _):
            timings = player.play(ticks, config.stream, process)
    yield 'live_actions', len(timings.delays)
    yield 'live_core_share', timings.cpu_per_action * len(timings.latencies) / _LIVE_SECONDS
    yield 'live_stop_to_caption_s', statistics.median(timings.delays)
    yield 'live_stop_to_caption_most_s', max(timings.delays)


def training(videos: Path, folder: Path) -> Figures:
    """With an empty cache, and again."""
    for name, out in ('cold', folder), ('cached', folder.with_name('again')):
        seconds, gigabytes = _train(videos, out)
        yield f'train_{name}_s', seconds
        yield f'train_{name}_gb', gigabytes


def main() -> None:
    """Print each figure as it is measured."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('videos', type=Path)
    parser.add_argument('bag', type=Path)
    parser.add_argument('--camera', help="the bag's, if it has several")
    parser.add_argument('--minutes', type=float, default=60, help='of the long video')
    parser.add_argument('--only', nargs='+', choices=PARTS, default=PARTS)
    options = parser.parse_args()
    keep_ros_local()
    videos = open_sources([options.videos])
    with tempfile.TemporaryDirectory() as work:
        model = Path(work, 'model')
        parts = {
            'cpu': cpu(model, videos),
            'video': video(model, videos, options.minutes),
            'live': live(options.bag, options.camera, Path(work, 'live')),
        }
        first = training(options.videos, model) if set(options.only) - {'live'} else ()
        for name, value in itertools.chain(first, *(parts[p] for p in PARTS if p in options.only)):
            print(f'{name:32}{value:.3g}', flush=True)


if __name__ == '__main__':
    main()
