"""Disk work on a thread that nobody has to wait for, since a write can hang for good."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial

logger = logging.getLogger(__name__)

HUNG = "the disk does not answer"
HUNG_SECONDS = 10.0
MAX_BACKLOG_BYTES = 128_000_000


class DiskThread:
    """Runs jobs in order. While none waits, it takes steps of one long task. The thread lives only while it works.

    It is no executor, since Python would wait for an executor's thread at exit.
    """

    def __init__(self, hung_after: float) -> None:
        self._hung_after = hung_after
        self._changed = threading.Condition()
        self._jobs: deque[tuple[Callable[[], object], int]] = deque()
        self._backlog_bytes = 0
        self._task: Iterator[None] | None = None
        self._busy_since: float | None = None

    @property
    def is_hung(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > self._hung_after

    def submit(self, job: Callable[[], object], size: int = 0) -> bool:
        """False if the bytes that the job holds would make the backlog too large."""
        with self._changed:
            if size and self._backlog_bytes and self._backlog_bytes + size > MAX_BACKLOG_BYTES:
                return False
            self._jobs.append((job, size))
            self._backlog_bytes += size
            if self._busy_since is None:
                self._busy_since = time.monotonic()
                threading.Thread(target=self._run, name="disk", daemon=True).start()
        return True

    def call[Result](self, job: Callable[[], Result], hung_after: float | None = None) -> Result:
        """Wait for the result. Raises `TimeoutError` once this job or one before it hangs."""
        future: Future[Result] = Future()
        if not self.is_hung:
            self.submit(partial(_fulfil, future, job))
            if self._wait_until(future.done, math.inf, hung_after or self._hung_after):
                return future.result()
        future.cancel()
        raise TimeoutError(HUNG)

    def start_task(self, steps: Iterator[None]) -> None:
        """Call from a job. The task under way, if any, is dropped."""
        self._task = steps

    def wait(self, seconds: float = math.inf, *, for_task: bool = False) -> bool:
        """Whether the work was done in that time. A disk that hangs is not waited for."""
        is_done = (lambda: self._busy_since is None) if for_task else (lambda: not self._jobs)
        return self._wait_until(is_done, time.monotonic() + seconds, self._hung_after)

    def _wait_until(self, is_done: Callable[[], bool], deadline: float, hung_after: float) -> bool:
        with self._changed:
            while not is_done():
                now = time.monotonic()
                if (left := min(deadline, (self._busy_since or now) + hung_after) - now) <= 0:
                    return False
                self._changed.wait(left)
        return True

    def _run(self) -> None:
        while True:
            with self._changed:
                has_job = bool(self._jobs)
                self._busy_since = time.monotonic() if has_job or self._task else None
                self._changed.notify_all()
                if self._busy_since is None:
                    return
            try:
                (self._jobs[0][0] if has_job else self._step)()
            except Exception:
                logger.exception("A job on the disk failed")
            if has_job:
                with self._changed:
                    self._backlog_bytes -= self._jobs.popleft()[1]

    def _step(self) -> None:
        task, self._task = self._task, None
        for _ in task or ():
            self._task = task
            break


class FileWriter:
    """For files whose latest content is all that matters: a write that still waits is replaced by the next."""

    def __init__(self) -> None:
        self._thread = DiskThread(HUNG_SECONDS)
        self._lock = threading.Lock()
        self._waiting: dict[str, Callable[[], None]] = {}
        self._failures: dict[str, str] = {}

    @property
    def problem(self) -> str | None:
        """Why the latest write of some file has not reached the disk."""
        return HUNG if self._thread.is_hung else "; ".join(self._failures.copy().values()) or None

    def submit(self, what: str, write: Callable[[], None]) -> None:
        """`what` names the job, as in "write commands.json". It runs after all that were submitted before it."""
        with self._lock:
            if self._waiting.pop(what, None) is None:
                self._thread.submit(self._write_next)
            self._waiting[what] = write

    def flush(self) -> None:
        self._thread.wait()

    def _write_next(self) -> None:
        with self._lock:
            write = self._waiting.pop(what := next(iter(self._waiting)))
        try:
            write()
            self._failures.pop(what, None)
        except OSError as cause:
            self._failures[what] = f"cannot {what}: {cause.strerror}"
            logger.warning("%s", self._failures[what])


def _fulfil[Result](future: Future[Result], job: Callable[[], Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except Exception as cause:  # noqa: BLE001 - the caller gets it
            future.set_exception(cause)
