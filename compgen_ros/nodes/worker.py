"""One thread for a node's slow work, so that the executor is always free to receive."""

import queue
import threading
from collections.abc import Callable


class Worker:
    """Runs jobs in order. Callers keep the queue bounded by heeding `backlog`."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self.submit, self.backlog = self._jobs.put, self._jobs.qsize
        self._stopping = False
        self._thread = threading.Thread(target=self._work, args=(on_error,), daemon=True)
        self._thread.start()

    def close(self, drain: bool = False) -> None:
        """Finish the job in hand, and with `drain` those that wait too."""
        self._stopping = not drain
        self._jobs.put(None)
        self._thread.join()

    def _work(self, on_error: Callable[[Exception], None]) -> None:
        while (job := self._jobs.get()) and not self._stopping:
            try:
                job()
            except Exception as error:  # a dead worker would leave the node silent for good
                on_error(error)
