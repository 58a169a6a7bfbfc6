"""compgen-ros demo"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from compgen_ros.cli import options as shared
from compgen_ros.cli.watch import page_arguments
from compgen_ros.cli.window import open_window
from compgen_ros.core.action import FAILED, NOTHING, Action
from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.language.conditions import SPLITS, parse_visible
from compgen_ros.nodes import live_page
from compgen_ros.nodes.runner import keep_ros_local, ros, start_node, stop_on_signals

if TYPE_CHECKING:
    from compgen_ros.nodes.demo_monitor import Verdict

_LINGER = 1.5  # seconds for the last caption to arrive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--episodes', type=shared.at_least(1), default=10, help='actions other than "nothing"')
    add('--seed', type=shared.at_least(0), help='default: random')
    add('--visible', default='1-6', help='objects on the table: a number or a range')
    add('--split', choices=SPLITS, default='validation', help='heldout: never-trained sentences')
    add('--speed', type=float, default=1.0, help='simulated seconds per real second')
    add('--record', type=Path, metavar='DIR', help='also record a bag')
    add('--model', type=Path, metavar='DIR', help='default: the shipped model')
    add('--no-window', action='store_true', help='show no picture, even if there is a display')
    add('--web', action='store_true', help='show the live page in place of the window')
    add('--web-port', type=shared.at_least(0), help='its port on 127.0.0.1; 0 for any free one')
    add('--no-browser', action='store_true', help='only print its address')
    shared.add_pace(parser)
    shared.add_simulator(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> int:
    parse_visible(options.visible)
    keep_ros_local()
    page = page_arguments(options.web_port, not (options.no_browser or options.no_window))
    with contextlib.ExitStack() as stack:
        stop = stack.enter_context(stop_on_signals())
        executor = stack.enter_context(ros(['demo', *page]))
        window = None if options.no_window or options.web else open_window(stop.set)
        with needs_extra('ros'):
            from compgen_ros.nodes.demo_monitor import DemoMonitor
            from compgen_ros.nodes.start_gate import StartGate
        if options.web:
            with contextlib.redirect_stdout(sys.stderr if options.json else sys.stdout):
                executor.add_node(stack.enter_context(contextlib.closing(live_page.create())))
        # Created after the page, it is discovered after it, so the page hears all that it hears.
        monitor = DemoMonitor(window)
        executor.add_node(monitor)
        StartGate(monitor, listeners=1 + bool(options.record))
        nodes: dict[str, subprocess.Popen[bytes]] = {}

        def spin() -> None:
            executor.spin_once(0.1)
            for name, process in nodes.items():
                if process.poll() and not stop.is_set():
                    raise CompgenError(f'The {name} node failed with status {process.returncode}.')

        for name, parameters in _parameters(options).items():
            nodes[name] = stack.enter_context(start_node(name, parameters))
            # The simulator comes first, so that the others find their input; it waits for them.
            while not stop.is_set() and not monitor.count_publishers('label_info'):
                spin()
        if not options.json:
            print(f'   {"truth":38}{"caption":38}confidence', flush=True)
        correct, end = 0, float('inf')
        while not stop.is_set() and time.monotonic() < end:
            spin()
            correct += sum(_report(verdict, options.json) for verdict in monitor.verdicts())
            # The simulator takes seconds to exit, in which the others would report it as missing.
            complete = monitor.actions == options.episodes and not monitor.waiting
            if complete or nodes['sim_bridge'].returncode == 0:
                end = min(end, time.monotonic() + _LINGER)
        if not stop.is_set():
            correct += sum(_report(verdict, options.json) for verdict in monitor.verdicts(True))
    totals = {'actions': monitor.actions, 'captions': monitor.captions, 'correct': correct}
    summary = '{actions} actions, {captions} captions, {correct} correct'.format(**totals)
    print(json.dumps(totals) if options.json else summary)
    return 130 if stop.is_set() else 0


def _parameters(options: argparse.Namespace) -> dict[str, dict[str, object]]:
    nodes: dict[str, dict[str, object]] = {'captioner': {'model': str(options.model or '')}}
    if options.record:
        nodes['recorder'] = {'out': str(options.record)}
    simulator = {
        **dataclasses.asdict(shared.backend(options)),
        'condition': f'V{options.visible}-C6-O9',
        'split': options.split,
        'episodes': options.episodes,
        'seed': -1 if options.seed is None else options.seed,
        'speed': options.speed,
        'pace': options.pace,
        'showcase': True,
        'wait_for': len(nodes) + 1,  # and the start gate
    }
    return {'sim_bridge': simulator, **nodes}


def _report(verdict: Verdict, as_json: bool) -> bool:
    """Print one line. Return whether it was an action, correctly captioned."""
    same = (verdict.truth, verdict.truly_attempted) == (verdict.caption, verdict.attempted)
    if as_json:
        print(json.dumps(dataclasses.asdict(verdict)), flush=True)
    else:
        names = {NOTHING: '(nothing)', None: '-'}
        sides = (verdict.truth, verdict.truly_attempted), (verdict.caption, verdict.attempted)
        truth, caption = (Action(0, 0, t, FAILED).text if t else names.get(s, s) for s, t in sides)
        confidence = '' if verdict.confidence is None else f'{verdict.confidence:.2f}'
        print(f'{"ok" if same else "X":3}{truth:38}{caption:38}{confidence}', flush=True)
    return same and verdict.truth != NOTHING
