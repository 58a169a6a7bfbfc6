"""Long work in a process of its own, so that the page stays quick."""

from __future__ import annotations

import contextlib
import logging
import multiprocessing
import os
import queue
import signal
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import psutil
from tqdm import tqdm

from compgen_ros.core.errors import CompgenError


@dataclass(frozen=True)
class Stopped:
    """The work has ended before it was complete."""

    reason: str


class Mailbox:
    """The worker's end. Of the server's messages, only the latest counts."""

    def __init__(self, connection: Connection) -> None:
        self.latest: Any = None
        self.send = connection.send
        self._connection, self._arrived = connection, threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def wait(self) -> None:
        """Return once a message has come since the last call."""
        self._arrived.wait()
        self._arrived.clear()

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self.latest = self._connection.recv()
                self._arrived.set()
        os._exit(0)  # the server is gone, however it ended


class Background:
    """Runs `work(mailbox, argument)`, and hands what it sends to `receive`, on a thread."""

    def __init__(
        self, work: Callable[..., None], argument: object, receive: Callable[[Any], None]
    ) -> None:
        context = multiprocessing.get_context('spawn')
        self._connection, theirs = context.Pipe()
        # It is no daemon, in which joblib would refuse to work in parallel, and warn each time.
        self._process = context.Process(target=_run, args=(theirs, work, argument))
        self._process.start()
        theirs.close()
        psutil.Process(self._process.pid).nice(min(19, os.nice(0) + 5))  # even while it imports
        self._outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.send = self._outbox.put
        self._closed = False
        threading.Thread(target=self._deliver, daemon=True).start()
        threading.Thread(target=self._listen, args=(receive,), daemon=True).start()

    def close(self) -> None:
        """End the process. What it writes is whole or absent at any moment."""
        self._closed = True
        self._process.kill()
        self._process.join()

    def _deliver(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                message = self._outbox.get()
                if self._outbox.empty():
                    self._connection.send(message)

    def _listen(self, receive: Callable[[Any], None]) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                receive(self._connection.recv())
        self._process.join()
        if self._process.exitcode and not self._closed:
            receive(Stopped(f'Its process ended with status {self._process.exitcode}.'))


def _run(connection: Connection, work: Callable[..., None], argument: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server hears Ctrl-C, and ends us
    os.dup2(2, 1)  # standard output is for the address
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process would leak
    logging.basicConfig(level=logging.ERROR)  # warnings go to the page
    mailbox = Mailbox(connection)
    try:
        work(mailbox, argument)
    except (CompgenError, OSError) as error:
        mailbox.send(Stopped(str(error)))
    except Exception as error:  # a bug must not leave the page waiting for ever
        traceback.print_exc()
        mailbox.send(Stopped(f'{error!r}. The terminal has the details.'))
