"""Runs a node until it is done or signalled, and then lets it finish its work."""

from __future__ import annotations

import contextlib
import json
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from compgen_ros.errors import CompgenError, require


@contextlib.contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """SIGINT and SIGTERM only set a flag, so no signal can break into a write or a clean-up.

    They stay harmless afterwards, while the process exits.
    """
    stop = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in signals:
        signal.signal(number, lambda *_: stop.is_set() or stop.set())
    try:
        yield stop
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)


@contextlib.contextmanager
def ros(arguments: Sequence[str] | None = None) -> Iterator[Any]:
    """Initialise ROS, and give a single-threaded executor."""
    rclpy = require('rclpy', 'ros')
    options = require('rclpy.signals', 'ros').SignalHandlerOptions.NO
    try:
        rclpy.init(args=arguments and list(arguments), signal_handler_options=options)
    except RuntimeError as error:
        raise CompgenError(f'ROS cannot start with these arguments: {error}') from error
    try:
        yield rclpy.get_global_executor()
    finally:
        rclpy.try_shutdown()


def parameter_arguments(parameters: Mapping[str, object]) -> list[str]:
    """Command-line arguments that set a node's parameters."""
    pairs = (
        f'{name}:={json.dumps(value, ensure_ascii=False)}' for name, value in parameters.items()
    )
    return ['--ros-args', *(word for pair in pairs for word in ('-p', pair))]


def run_node(module: str, name: str, arguments: Sequence[str] | None = None) -> int:
    """Return the exit status. The node is imported here, so that a lacking library is explained."""
    try:
        with stop_on_signals() as stop, ros(arguments) as executor:
            node = getattr(require(f'compgen_ros.nodes.{module}', 'ros'), name)()
            with contextlib.closing(node):
                executor.add_node(node)
                while not stop.is_set() and not node.finished:
                    executor.spin_once(0.2)
    except (CompgenError, OSError) as error:
        print(f'error: {error}', file=sys.stderr)
        return 2
    return 0
