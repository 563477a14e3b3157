"""A thread that waits for the disk, so that nobody else has to wait for one that hangs."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from agent.state.outbox.database import StorageError

HANG_SECONDS = 3.0

_LOOK_EVERY_SECONDS = 0.1

_ResultT = TypeVar("_ResultT")


class DiskThread:
    """Runs one job at a time. Python would wait at exit for the thread of an executor, so this is not one."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._began: float | None = None
        self._is_closed = False
        threading.Thread(target=self._work, name="outbox-disk", daemon=True).start()

    @property
    def is_hung(self) -> bool:
        return self._has_run_for(HANG_SECONDS)

    def run(self, job: Callable[[], _ResultT], patience: float | None = None) -> _ResultT:
        """Raises `StorageError` once this job or one before it hangs. A job that has begun still runs to its end."""
        if self._is_closed:
            raise StorageError("it is closed")
        future: Future[_ResultT] = Future()
        is_queued = False
        while not self._has_run_for(patience or HANG_SECONDS):
            if not is_queued:
                self._jobs.put((job, future))
                is_queued = True
            if wait([future], _LOOK_EVERY_SECONDS).done:
                return future.result()
        future.cancel()
        raise StorageError("the disk does not answer")

    def close(self, last_job: Callable[[], None]) -> None:
        """The job runs even if the disk answers only later."""
        if self._is_closed:
            return
        self._is_closed = True
        future: Future[None] = Future()
        self._jobs.put((last_job, future))
        self._jobs.put(None)
        while not self.is_hung and not wait([future], _LOOK_EVERY_SECONDS).done:
            pass

    def _has_run_for(self, seconds: float) -> bool:
        began = self._began
        return began is not None and time.monotonic() - began >= seconds

    def _work(self) -> None:
        for job, future in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                self._began = time.monotonic()
                try:
                    future.set_result(job())
                except Exception as cause:  # noqa: BLE001
                    future.set_exception(cause)
                self._began = None
