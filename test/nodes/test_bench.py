"""`bench` measures real processes. How fast they are is no matter for a test."""

import json
import subprocess
import sys

import pytest

pytest.importorskip('torch')
pytest.importorskip('rclpy')


def test_bench_times_both_sides_and_its_ratios_are_theirs():
    command = [sys.executable, '-m', 'compgen_ros', 'bench', '--episodes', '1', '--json']
    figures = json.loads(subprocess.check_output(command, timeout=600))
    assert (figures['motions'], figures['threads']) >= (1, 1)
    assert all(value > 0 for value in figures.values()), figures
    for ratio, baseline, ours in [
        ('stop_to_caption_ratio', 'baseline_stop_to_caption_s', 'stop_to_caption_s'),
        ('latency_ratio', 'baseline_latency_ms', 'latency_ms'),
        ('cpu_ratio', 'baseline_cpu_ms', 'cpu_ms'),
        ('cpu_ratio_without_ros', 'baseline_cpu_ms', 'cpu_ms_without_ros'),
    ]:
        assert figures[ratio] == pytest.approx(figures[baseline] / figures[ours], rel=0.01)
    wait = figures['baseline_stop_to_caption_s'] - figures['baseline_latency_ms'] / 1000
    # The detector's wait counts on both sides. Rounding alone would leave less than this.
    assert 0.01 < wait <= figures['stop_to_caption_s']
