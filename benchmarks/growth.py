"""What an episode costs in v3.0 datasets of more and more episodes, all in one file of each kind.

Usage: python -m benchmarks.growth [--episodes 200 2000 20000] [--one-row-group] [--annotate]

Each dataset is measured in a new process. It is opened, and then the joints, the pictures and the
labels of a random sample of its episodes are read. All times are CPU time.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import random
import resource
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_FPS, _FRAMES, _SAMPLE = 10, 20, 30
_CAMERA = 'observation.images.top'


def write_dataset(root: Path, count: int, one_row_group: bool) -> None:
    """Episodes of 2 s, with six joints and a small camera."""
    info = {
        'codebase_version': 'v3.0',
        'fps': _FPS,
        'data_path': 'data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet',
        'video_path': 'videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4',
        'features': {'observation.state': {'dtype': 'float32'}, _CAMERA: {'dtype': 'video'}},
    }
    episodes, frames = np.divmod(np.arange(count * _FRAMES), _FRAMES)
    joints = np.random.default_rng(0).random(6 * len(frames), np.float32)
    tables = {
        'data/chunk-000/file-000.parquet': {
            'observation.state': pa.FixedSizeListArray.from_arrays(joints, 6),
            'timestamp': (frames / _FPS).astype(np.float32),
            'frame_index': frames,
            'episode_index': episodes,
            'task_index': 0 * frames,
        },
        'meta/episodes/chunk-000/file-000.parquet': {
            'episode_index': range(count),
            'tasks': [['waved']] * count,
            'length': [_FRAMES] * count,
            f'videos/{_CAMERA}/from_timestamp': np.arange(count) * _FRAMES / _FPS,
        },
        'meta/tasks.parquet': {'task_index': [0], 'task': ['waved']},
    }
    for name, columns in tables.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        by_episode = name.startswith('data') and not one_row_group
        pq.write_table(pa.table(columns), root / name, _FRAMES if by_episode else None)
    (root / 'meta/info.json').write_text(json.dumps(info))
    _write_video(root / f'videos/{_CAMERA}/chunk-000/file-000.mp4', count)


def _write_video(path: Path, count: int) -> None:
    """One episode is encoded, and its packets are written again for each."""
    path.parent.mkdir(parents=True)
    with av.open(str(path), 'w') as video:
        stream = video.add_stream('libx264', _FPS, {'g': '2', 'bf': '0'}, width=64, height=48)
        pictures = (np.full((48, 64, 3), 10 * n, np.uint8) for n in range(_FRAMES))
        frames = [*(av.VideoFrame.from_ndarray(rgb, 'rgb24') for rgb in pictures), None]
        encoded = [(bytes(p), p.is_keyframe) for frame in frames for p in stream.encode(frame)]
        for number in range(count * _FRAMES):
            data, is_keyframe = encoded[number % _FRAMES]
            packet = av.Packet(data)
            packet.stream, packet.time_base = stream, Fraction(1, _FPS)
            packet.pts, packet.dts, packet.is_keyframe = number, number, is_keyframe
            video.mux(packet)


def measure(root: Path, count: int, copy: bool) -> str:
    """One line of the table."""
    from compgen_ros.annotations.registry import OwnLabels
    from compgen_ros.core.observations import ImageObservation, JointObservation
    from compgen_ros.sources.registry import open_sources

    def memory() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    before, start = memory(), time.process_time()
    sources = open_sources([root])
    store, times = OwnLabels(sources, ()), []
    for source in random.Random(0).sample(sources, _SAMPLE + 1):
        found = list(source.observations([ImageObservation, JointObservation]))
        pictures = [each.decode() for each in found if isinstance(each, ImageObservation)]
        if len(pictures) != _FRAMES or not store.annotations(source, ()):
            raise RuntimeError(f'{source.name} was not read whole')
        times.append(time.process_time())
    once, each, used = times[0] - start, (times[-1] - times[0]) / _SAMPLE, memory() - before
    line = f'{count:8} {once:8.2f} {1000 * once / count:10.2f} {1000 * each:10.1f} {used:8.0f}'
    if copy:
        from compgen_ros.core.action import Action
        from compgen_ros.workflows.annotate import annotate

        start = time.process_time()
        annotate(root, out=root.with_name('copy'), labels=[Action(0, 1, 'waved', episode=0)])
        line += f' {1000 * (time.process_time() - start) / count:10.1f}'
    return line


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--episodes', type=int, nargs='+', default=[200, 2000, 20_000])
    parser.add_argument('--one-row-group', action='store_true', help='and not one an episode')
    parser.add_argument('--annotate', action='store_true', help='also time a copy')
    options = parser.parse_args()
    print('episodes   open s  ms/episode    read ms  peak MB' + '    copy ms' * options.annotate)
    for count in options.episodes:
        with (
            tempfile.TemporaryDirectory() as folder,
            multiprocessing.get_context('spawn').Pool(1) as pool,
        ):
            write_dataset(root := Path(folder, 'dataset'), count, options.one_row_group)
            print(pool.apply(measure, (root, count, options.annotate)), flush=True)


if __name__ == '__main__':
    main()
