"""Writes to the disk on a thread of its own, and notices a write that hangs."""

import logging
import threading
import time
from collections.abc import Callable

logger = logging.getLogger(__name__)

HUNG_SECONDS = 10.0


class BackgroundWriter:
    """For one file whose latest content is all that matters: a write that still waits is replaced by the next."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._changed = threading.Condition()
        self._waiting: Callable[[], None] | None = None
        self._busy_since: float | None = None
        self._failure: str | None = None

    @property
    def problem(self) -> str | None:
        """Why the latest write has not reached the disk, if it failed or hangs."""
        if (since := self._busy_since) is not None and time.monotonic() - since > HUNG_SECONDS:
            return f"cannot write {self._what}: the disk does not answer"
        return self._failure

    def submit(self, write: Callable[[], None]) -> None:
        with self._changed:
            self._waiting = write
            if self._busy_since is None:
                self._busy_since = time.monotonic()
                threading.Thread(target=self._run, name="disk", daemon=True).start()

    def flush(self) -> None:
        """Wait for the disk, unless it hangs."""
        with self._changed:
            if (since := self._busy_since) is not None:
                self._changed.wait_for(lambda: self._busy_since is None, since + HUNG_SECONDS - time.monotonic())

    def _run(self) -> None:
        while write := self._next():
            try:
                write()
                self._failure = None
            except OSError as cause:  # noqa: PERF203
                self._failure = f"cannot write {self._what}: {cause.strerror}"
                logger.warning("%s", self._failure)

    def _next(self) -> Callable[[], None] | None:
        with self._changed:
            write, self._waiting = self._waiting, None
            self._busy_since = time.monotonic() if write else None
            self._changed.notify_all()
            return write
