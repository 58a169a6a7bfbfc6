"""Runs the captioner for many actions, killing the simulator halfway, and watches its memory.

Run: python -m benchmarks.soak [--episodes 1000] [--speed 8]
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections import Counter

import psutil

from compgen_ros.nodes.demo_monitor import DemoMonitor
from compgen_ros.nodes.runner import keep_ros_local, ros, start_node

WARM_UP = 50  # actions


def main() -> None:
    """Print the counts and the memory as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--episodes', type=int, default=1000)
    parser.add_argument('--speed', type=float, default=8.0)
    options = parser.parse_args()
    keep_ros_local()
    counts: Counter[str] = Counter()
    megabytes: list[float] = []
    with ros(['soak']) as executor, start_node('captioner', {}) as captioner:
        executor.add_node(monitor := DemoMonitor(None))
        for seed, goal in enumerate((options.episodes // 2, options.episodes)):
            with start_node(
                'sim_bridge', {'seed': seed, 'speed': options.speed, 'wait_for': 1, 'listeners': 1}
            ) as sim:
                while monitor.actions < goal:
                    executor.spin_once(0.1)
                    if captioner.poll() is not None or sim.poll() is not None:
                        sys.exit('A node has ended.')
                    if monitor.actions >= WARM_UP + len(megabytes):
                        megabytes.append(psutil.Process(captioner.pid).memory_info().rss / 1e6)
                time.sleep(2 / options.speed)  # into the next action
                sim.kill()
            end = time.monotonic() + 10
            while time.monotonic() < end:
                executor.spin_once(0.1)
            for label, caption in monitor.pairs(final=True):
                counts['motions'] += label is not None
                counts['missed'] += caption is None
                counts['doubled'] += label is None
                if alone := (None if label and caption else label or caption):
                    kind = 'missed' if label else 'extra'
                    print(
                        f'{kind}: {alone.text} {alone.note} at {alone.start:.1f} s', file=sys.stderr
                    )
                counts['right'] += bool(label and caption and label.sentence == caption.sentence)
    memory = {'megabytes_after_warm_up': megabytes[0], 'megabytes_at_most': max(megabytes)}
    print(json.dumps({'actions': monitor.actions, **counts, **memory}))


if __name__ == '__main__':
    main()
