"""`bench` measures real processes. How fast they are is no matter for a test."""

import json
import subprocess
import sys

import pytest

pytest.importorskip('torch')
pytest.importorskip('rclpy')


def test_bench_times_right_captions_and_charges_both_sides_the_detectors_wait():
    command = [sys.executable, '-m', 'compgen_ros', 'bench', '--episodes', '1', '--json']
    figures = json.loads(subprocess.check_output(command, timeout=600))
    assert (figures['motions'], figures['guess_accuracy']) == (1, 1)
    wait = figures['baseline_stop_to_caption_s'] - figures['baseline_latency_ms'] / 1000
    ours = figures['stop_to_caption_s'] - figures['latency_ms'] / 1000
    assert wait > 0.01, 'rounding alone would leave less'
    assert wait == pytest.approx(ours, abs=0.002)
