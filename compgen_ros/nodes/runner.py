"""Runs a node until it is done or signalled, and then lets it finish its work."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import pkgutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.nodes.transport import choose_profile

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """SIGINT and SIGTERM only set a flag, so no signal can break into a write or a clean-up.

    They stay harmless afterwards, while the process exits.
    """
    stop = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def on_signal(*_: object) -> None:
        if not stop.is_set():  # a second signal must not wait for the lock that the first holds
            stop.set()

    for number in signals:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)


@contextlib.contextmanager
def ros(arguments: Sequence[str] | None = None, publishes_frames: bool = False) -> Iterator[Any]:
    """Initialise ROS, and give a single-threaded executor."""
    with needs_extra('ros'):
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    choose_profile(publishes_frames)
    options = SignalHandlerOptions.NO
    try:
        rclpy.init(args=list(arguments) if arguments else None, signal_handler_options=options)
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


def keep_ros_local() -> None:
    """Unless the user has set up ROS otherwise, stay on this machine and in a domain of our own."""
    os.environ.setdefault('ROS_AUTOMATIC_DISCOVERY_RANGE', 'LOCALHOST')
    if os.environ.get('ROS_DISTRO') == 'humble' and 'ROS_DOMAIN_ID' not in os.environ:
        os.environ['ROS_LOCALHOST_ONLY'] = '1'  # it has no discovery range
    os.environ.setdefault('ROS_DOMAIN_ID', str(1 + os.getpid() % 100))
    _log.info('Starting on ROS_DOMAIN_ID=%s.', os.environ['ROS_DOMAIN_ID'])


@contextlib.contextmanager
def start_node(
    name: str, parameters: Mapping[str, object], package: str = 'nodes'
) -> Iterator[subprocess.Popen[bytes]]:
    """Run one of our nodes as a process that logs only warnings, and end it afterwards."""
    module = [sys.executable, '-m', f'compgen_ros.{package}.{name}']
    arguments = [*parameter_arguments(parameters), '--log-level', f'{name}:=warn']
    # In its own process group, a node hears of Ctrl-C once, from us, and never while starting.
    process = subprocess.Popen([*module, *arguments], stdout=sys.stderr, start_new_session=True)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            _log.warning('warning: the %s node did not stop, and is killed.', name)
            process.kill()


def run_node(
    node_class: str, arguments: Sequence[str] | None = None, publishes_frames: bool = False
) -> int:
    """Return the exit status. The class is imported here, so that a lacking library is told."""
    try:
        with stop_on_signals() as stop, ros(arguments, publishes_frames) as executor:
            with needs_extra('ros'):
                create = pkgutil.resolve_name(node_class)
            node = create()
            with contextlib.closing(node):
                executor.add_node(node)
                while not stop.is_set() and not node.finished:
                    executor.spin_once(0.2)
                    node.rest()
    except (CompgenError, OSError) as error:
        print(f'error: {error}', file=sys.stderr)
        return 2
    return 0
