"""Times the review page in Chromium, on an hour-long bag made by repeating a short one.

python -m benchmarks.review_speed BAG [--teach BAG TRUTH.csv [options of review]]
"""

from __future__ import annotations

import argparse
import json
import math
import random
import shutil
import struct
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.review_client import ReviewClient, read_labels
from compgen_ros.annotations.table import write_new_table
from compgen_ros.core.action import MODEL_LABELLED, Action
from compgen_ros.core.settings import Mounting
from compgen_ros.language.conditions import PAPER_VOCABULARY
from compgen_ros.sources import messages
from compgen_ros.sources.registry import open_sources
from compgen_ros.sources.rosbag import storage
from compgen_ros.sources.rosbag.reader import find_bags
from compgen_ros.sources.rosbag.writer import BagWriter
from compgen_ros.web.playback import read_clocks

_HOUR, _ACTIONS, _SEEKS, _REPEATS = 3600, 5000, 40, 3
_SENSORS = messages.IMAGE, messages.COMPRESSED_IMAGE, messages.JOINT_STATE
_SECONDS = struct.Struct('<4si')  # CDR's own header, and the first field of a message's

_SEEK = """async (share) => {
    const { extent, seek, store } = await import('/static/store.js');
    const [[first, last], start] = [extent(), performance.now()];
    seek(first + share * (last - first));
    const shown = (canvas) => Number(canvas.dataset.time) === store.time;
    while (![...document.querySelectorAll('#cameras canvas')].every(shown)) {
        if (performance.now() > start + 10000) throw new Error('No picture came.');
        await new Promise((wake) => setTimeout(wake, 2));
    }
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""
_SCROLL = """async () => {
    const [list, times] = [document.getElementById('list'), []];
    for (let frame = 0; frame <= 300; frame += 1) {
        list.scrollTop = (frame / 300) * list.scrollHeight;
        times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, i) => time - times[i]);
}"""

Figures = dict[str, float]


def repeat_bag(bag: Path, out: Path, seconds: float) -> None:
    """Write a ROS 2 bag's cameras and joints again and again, with later stamps each time."""
    files = next(find_bags(bag)).files
    raws = [raw for f in files for raw in storage.read(f, None, print) if raw.type in _SENSORS]
    period = math.ceil((raws[-1].time - raws[0].time) * 1e-9 + 0.01)
    with BagWriter(out) as writer:
        for shift in range(0, math.ceil(seconds), period):
            for raw in raws:
                if (raw.time - raws[0].time) * 1e-9 + shift > seconds:
                    break
                encoding, stamp = _SECONDS.unpack_from(raw.data)
                data = _SECONDS.pack(encoding, stamp + shift) + raw.data[_SECONDS.size :]
                writer.write(raw.topic, raw.type, raw.time * 1e-9 + shift, data)


def _spread(name: str, values: Sequence[float]) -> Figures:
    return {f'{name}_median': float(np.median(values)), f'{name}_p95': np.percentile(values, 95)}


def _opening(page: Page, bag: Path, folder: Path) -> Figures:
    """From starting the command, with the browser already running."""
    start, shares = time.monotonic(), random.Random(0)
    with ReviewClient(bag, folder) as client:
        page.goto(client.address)
        page.wait_for_selector('#cameras canvas[data-time]')
        figures = {'first_picture_s': time.monotonic() - start}
        client.until_read()
        figures['all_read_s'] = time.monotonic() - start
        figures['bag_s'] = client.state['recordings'][0]['duration']
        page.wait_for_timeout(1000)
        seeks = [page.evaluate(_SEEK, shares.random()) for _ in range(_SEEKS)]
    return figures | _spread('seek_ms', seeks)


def _long_list(page: Page, bag: Path, folder: Path) -> Figures:
    """With a label file of a model's rows."""
    sources, rng = open_sources([bag]), random.Random(0)
    sentences, step = list(PAPER_VOCABULARY.sentences()), _HOUR / _ACTIONS
    starts = read_clocks(sources[0], Mounting()).origin + np.arange(0, _HOUR, step)
    rows = [
        Action(
            t,
            t + 0.9 * step,
            rng.choice(sentences),
            source=MODEL_LABELLED,
            confidence=rng.random(),
            recording=sources[0].name,
        )
        for t in starts.tolist()
    ]
    write_new_table(folder / 'labels.csv', sources, rows)
    with ReviewClient(bag, folder) as client:
        client.until_read()
        page.goto(client.address)
        page.wait_for_selector('.action')
        page.wait_for_timeout(1000)
        figures = _spread('scroll_frame_ms', page.evaluate(_SCROLL))
        saves = []
        for action in [each for each in client.state['actions'] if each['saved']][:10]:
            start = time.monotonic()
            client.edit([action['row']], [{**action['row'], 'confidence': 0.5}])
            saves.append(1000 * (time.monotonic() - start))
        return figures | {'listed': len(client.state['actions']), 'save_ms': np.median(saves)}


def _proposals(bag: Path, truth: Sequence[Action], folder: Path, options: list[str]) -> Figures:
    """From saving a label to proposals that know it, with a fifth labelled and with most."""
    figures = {}
    with ReviewClient(bag, folder, options) as client:
        client.until_read()
        waiting = [(action, true) for action, true in client.unlabelled(truth) if true]
        done = 0
        for count in (len(waiting) // 5, len(waiting) * 4 // 5):
            client.label(waiting[done:count])
            client.until_taught()
            waits, done = [], count + _REPEATS
            for answer in waiting[count:done]:
                start = time.monotonic()
                client.label([answer])
                client.until_taught(settled=False)
                waits.append(time.monotonic() - start)
            figures[f'proposals_s_with_{count}_labels'] = max(waits)
    return figures


def main() -> None:
    """Print the figures as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('bag', type=Path)
    parser.add_argument('--teach', type=Path, nargs=2, metavar=('BAG', 'TRUTH'))
    options, others = parser.parse_known_args()
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as name:
        repeat_bag(options.bag, hour := Path(name, 'hour'), _HOUR)
        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=shutil.which('chromium'))
            for measure in (_opening, _long_list):
                (folder := Path(name, measure.__name__)).mkdir()
                with browser.new_page(viewport={'width': 1280, 'height': 720}) as page:
                    figures |= measure(page, hour, folder)
        if options.teach:
            figures |= _proposals(options.teach[0], read_labels(*options.teach), Path(name), others)
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}, indent=1))


if __name__ == '__main__':
    main()
