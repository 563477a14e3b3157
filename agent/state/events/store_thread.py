"""Disk work on a thread that nobody has to wait for, since a write can hang for good."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

logger = logging.getLogger(__name__)

MAX_BACKLOG_BYTES = 128_000_000
HUNG_AFTER_SECONDS = 20.0


class StoreThread:
    """Runs jobs in order. While none waits, it takes steps of one long chore. The thread lives only while it works."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: deque[tuple[Callable[[], object], int]] = deque()
        self._backlog_bytes = 0
        self._chore: Iterator[None] | None = None
        self._busy_since: float | None = None

    @property
    def is_hung(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > HUNG_AFTER_SECONDS

    def submit(self, job: Callable[[], object], size: int = 0) -> bool:
        """False if the bytes that the job holds would make the backlog too large."""
        with self._changed:
            if size and self._backlog_bytes and self._backlog_bytes + size > MAX_BACKLOG_BYTES:
                return False
            self._jobs.append((job, size))
            self._backlog_bytes += size
            if self._busy_since is None:
                self._busy_since = time.monotonic()
                threading.Thread(target=self._run, name="store", daemon=True).start()
        return True

    def start_chore(self, steps: Iterator[None]) -> None:
        """Call from a job. The chore under way, if any, is dropped."""
        self._chore = steps

    def wait(self, seconds: float, *, for_chore: bool = False) -> bool:
        """Whether the work was done in that time."""
        with self._changed:
            return self._changed.wait_for(lambda: self._busy_since is None if for_chore else not self._jobs, seconds)

    def _run(self) -> None:
        while True:
            with self._changed:
                has_job = bool(self._jobs)
                self._busy_since = time.monotonic() if has_job or self._chore else None
                self._changed.notify_all()
                if self._busy_since is None:
                    return
            try:
                (self._jobs[0][0] if has_job else self._step)()
            except Exception:
                logger.exception("The store goes on after an error")
            if has_job:
                with self._changed:
                    self._backlog_bytes -= self._jobs.popleft()[1]

    def _step(self) -> None:
        chore, self._chore = self._chore, None
        for _ in chore or ():
            self._chore = chore
            break
