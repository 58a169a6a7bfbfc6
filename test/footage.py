"""Small videos and LeRobot datasets, whose every picture and joint position is known."""

import contextlib
import io
import itertools
import json
from fractions import Fraction

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from compgen_ros.core.observations import ImageObservation

FPS = 10
CAMERAS = ('observation.images.front', 'observation.images.wrist')


def picture(number, colour=0):
    """A square that never rests, on a ground whose grey gives the frame's number."""
    rgb = np.full((48, 64, 3), 20 + 4 * (number % 50), np.uint8)
    left = 6 * number % 48
    rgb[24:44, left : left + 16] = 255 * np.eye(3, dtype=np.uint8)[colour]
    return rgb


def number_of(rgb):
    return round((rgb[:8].mean() - 20) / 4)


def write_video(path, pictures, codec='libx264', numbers=None, rate=FPS, muxer=None, **options):
    """A picture, which may be a ready frame, is shown at its number divided by the rate."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {'g': '8', **({'qmax': '2'} if codec == 'mpeg4' else {}), **options}
    with av.open(str(path), 'w', options=muxer) as container:
        stream = container.add_stream(codec, rate, options=options, width=64, height=48)
        stream.pix_fmt, stream.thread_count = 'yuvj420p' if codec == 'mjpeg' else 'yuv420p', 1
        for number, frame in zip(numbers or itertools.count(), pictures, strict=False):
            if isinstance(frame, np.ndarray):
                frame = av.VideoFrame.from_ndarray(frame, 'rgb24')
            frame.pts, frame.time_base = number, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def seen(source, *window):
    """The time and the number of each of the first camera's pictures."""
    images = source.observations([ImageObservation], *window)
    return [(round(i.stamp, 3), number_of(i.decode())) for i in images if i.camera == 0]


def edit_table(path, change):
    """Replace the rows of a Parquet or JSON Lines file by what a function makes of them."""
    if path.suffix == '.parquet':
        pq.write_table(pa.Table.from_pylist(list(change(pq.read_table(path).to_pylist()))), path)
    else:
        rows = change(list(map(json.loads, path.read_text().splitlines())))
        path.write_text('\n'.join(map(json.dumps, rows)))


@contextlib.contextmanager
def editing_info(root):
    info = json.loads((root / 'meta/info.json').read_text())
    yield info
    (root / 'meta/info.json').write_text(json.dumps(info))


def _png(rgb):
    data = io.BytesIO()
    Image.fromarray(rgb).save(data, 'png')
    return {'bytes': data.getvalue(), 'path': None}


def write_dataset(
    root, version, tasks=('Wiped it.', 'shook it'), frames=30, unit=1, dtype='video', per_file=1000
):
    """One episode for each task. The joints are at (time, -time / 2) radians, times `unit`."""
    v3, names = version == 'v3.0', list(dict.fromkeys(tasks))
    data = 'data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet'
    video = 'videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4'
    if v3:
        data = 'data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet'
        video = 'videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4'
    tables, episodes, films = {}, [], {}
    times = np.arange(frames, dtype=np.float32) / FPS
    for index, task in enumerate(tasks):
        place = {
            'episode_chunk': 0,
            'chunk_index': 0,
            'file_index': index // per_file,
            'episode_index': index,
        }
        state = (np.stack([times, -times / 2], 1) * unit).tolist()
        columns = {
            'observation.state': pa.array(state, pa.list_(pa.float32())),
            'action': pa.array([[9.0, 9.0]] * frames, pa.list_(pa.float32())),
            'timestamp': times,
            'frame_index': range(frames),
            'episode_index': [index] * frames,
            'index': range(index * frames, (index + 1) * frames),
            'task_index': [names.index(task)] * frames,
        }
        episodes.append({'episode_index': index, 'tasks': [task], 'length': frames})
        if v3:
            episodes[-1] |= {'data/chunk_index': 0, 'data/file_index': index // per_file}
        for colour, key in enumerate(CAMERAS):
            pictures = [picture(n + index, colour) for n in range(frames)]
            if dtype == 'image':
                columns[key] = list(map(_png, pictures))
                continue
            films.setdefault(video.format(video_key=key, **place), []).extend(pictures)
            if v3:
                start = index % per_file * frames / FPS
                part = {'chunk_index': 0, 'file_index': index // per_file, 'from_timestamp': start}
                episodes[-1] |= {f'videos/{key}/{name}': value for name, value in part.items()}
        tables.setdefault(data.format(**place), []).append(pa.table(columns))
    files = {name: pa.concat_tables(parts) for name, parts in tables.items()}
    task_rows = [{'task_index': i, 'task': task} for i, task in enumerate(names)]
    (root / 'meta').mkdir(parents=True)
    for name, rows in (('episodes', episodes), ('tasks', task_rows)):
        if v3:
            file = 'episodes/chunk-000/file-000' if name == 'episodes' else name
            files[f'meta/{file}.parquet'] = pa.Table.from_pylist(rows)
        else:
            (root / f'meta/{name}.jsonl').write_text('\n'.join(map(json.dumps, rows)))
    for name, table in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, root / name)
    for name, pictures in films.items():
        write_video(root / name, pictures)
    joints = {'dtype': 'float32', 'shape': [2], 'names': {'motors': ['elbow', 'wrist']}}
    features = {'observation.state': joints, 'action': joints}
    features |= {key: {'dtype': dtype, 'shape': [48, 64, 3], 'names': None} for key in CAMERAS}
    for key in ('timestamp', 'frame_index', 'episode_index', 'index', 'task_index'):
        kind = 'float32' if key == 'timestamp' else 'int64'
        features[key] = {'dtype': kind, 'shape': [1], 'names': None}
    info = {'codebase_version': version, 'fps': FPS, 'chunks_size': 1000, 'features': features}
    (root / 'meta/info.json').write_text(
        json.dumps(info | {'data_path': data, 'video_path': video})
    )
    return root
