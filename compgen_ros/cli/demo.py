"""compgen-ros demo"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import logging
import math
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from compgen_ros.cli import options as shared
from compgen_ros.cli.watch import page_arguments
from compgen_ros.cli.window import open_window
from compgen_ros.core.action import NOTHING, Action
from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.language.conditions import SPLITS, parse_visible
from compgen_ros.nodes.runner import keep_ros_local, ros, start_node, stop_on_signals

_log = logging.getLogger(__name__)
_EPISODES = 10
_LINGER = 1.5  # seconds for the last caption to arrive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    episodes = f'actions other than "nothing"; default: {_EPISODES}, or with --web until Ctrl-C'
    add('--episodes', type=shared.at_least(1), help=episodes)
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
    options.episodes = options.episodes or (0 if options.web else _EPISODES)
    keep_ros_local()
    page = page_arguments(options.web_port, not (options.no_browser or options.no_window))
    with stop_on_signals() as stop, ros(['demo', *page]) as executor:
        with contextlib.ExitStack() as stack:
            demo = _Demo(options, executor, stop, stack)
            demo.run(stack)
        print(json.dumps(demo.totals) if options.json else demo.summary)
    return 2 if demo.failed else 130 if stop.is_set() else 0


class _Demo:
    """Starts the nodes, watches over them, and prints each caption beside the truth."""

    def __init__(
        self,
        options: argparse.Namespace,
        executor: Any,
        stop: threading.Event,
        stack: contextlib.ExitStack,
    ) -> None:
        self._options, self._executor, self._stop = options, executor, stop
        self._nodes: dict[str, subprocess.Popen[bytes]] = {}
        self._correct, self._page, self.failed = 0, None, False
        window = None if options.no_window or options.web else open_window(stop.set)
        with needs_extra('ros'):
            from compgen_ros.nodes.demo_monitor import DemoMonitor
        if options.web:
            from compgen_ros.nodes.live_page_node import LivePageNode

            with contextlib.redirect_stdout(sys.stderr if options.json else sys.stdout):
                self._page = stack.enter_context(contextlib.closing(LivePageNode()))
            executor.add_node(self._page)
        self._monitor = DemoMonitor(window)
        executor.add_node(self._monitor)

    @property
    def totals(self) -> dict[str, int]:
        monitor = self._monitor
        return {'actions': monitor.actions, 'captions': monitor.captions, 'correct': self._correct}

    @property
    def summary(self) -> str:
        return '{actions} actions, {captions} captions, {correct} correct'.format(**self.totals)

    def run(self, stack: contextlib.ExitStack) -> None:
        options, monitor, stop = self._options, self._monitor, self._stop
        for name, parameters in _parameters(options).items():
            self._nodes[name] = stack.enter_context(start_node(name, parameters))
            # The simulator comes first, so that the others find their input; it waits for them.
            while not stop.is_set() and not monitor.count_publishers('label_info'):
                self._spin()
        if not options.json:
            print(f'   {"truth":38}{"caption":38}confidence', flush=True)
        end = math.inf
        while not stop.is_set() and time.monotonic() < end:
            self._spin()
            self._correct += sum(_report(*pair, options.json) for pair in monitor.pairs())
            # The simulator takes seconds to exit, in which the others would report it as missing.
            complete = monitor.actions == options.episodes and not monitor.waiting
            if options.episodes and (complete or 'sim_bridge' not in self._nodes):
                end = min(end, time.monotonic() + _LINGER)
        if not stop.is_set():
            self._correct += sum(_report(*pair, options.json) for pair in monitor.pairs(True))
        self._end(f'The run is over: {self.summary}.')

    def _spin(self) -> None:
        self._executor.spin_once(0.1)
        for name, process in list(self._nodes.items()):
            if process.poll() is not None and not self._stop.is_set():
                del self._nodes[name]
                if process.returncode or name != 'sim_bridge' or not self._options.episodes:
                    self._lose(name, f'The {name} node has ended with status {process.returncode}.')

    def _lose(self, name: str, text: str) -> None:
        """A run without an end keeps its page, unless it never got going."""
        if not self._page or self._options.episodes or not self._monitor.actions:
            self._end(f'The run is over. {text} See the terminal.')
            raise CompgenError(text)
        self._page.nodes.exits[name], self.failed = f'{text} See the terminal.', True
        _log.error('error: %s The page stays until Ctrl-C.', text)

    def _end(self, text: str) -> None:
        if self._page:
            self._page.live.end(text)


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
        'wait_for': len(nodes),
        'listeners': 1 + bool(options.record) + options.web,
    }
    return {'sim_bridge': simulator, **nodes}


def _report(label: Action | None, caption: Action | None, as_json: bool) -> bool:
    """Print one line. Return whether it was an action, correctly captioned."""
    truth, said = ((a.sentence, a.attempted) if a else (None, '') for a in (label, caption))
    confidence = caption.confidence if caption else None
    if as_json:
        sentences = {'truth': truth[0], 'caption': said[0], 'confidence': confidence}
        attempts = {'truly_attempted': truth[1], 'attempted': said[1]}
        print(json.dumps(sentences | attempts), flush=True)
    else:
        texts = (each.text if each else '-' for each in (label, caption))
        columns = ''.join(f'{"(nothing)" if text == NOTHING else text:38}' for text in texts)
        figure = '' if confidence is None else f'{confidence:.2f}'
        print(f'{"ok" if truth == said else "X":3}{columns}{figure}', flush=True)
    return truth == said and truth[0] != NOTHING
