"""Writes an output file on a background thread."""

from abc import ABC, abstractmethod
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from agent.files import explaining_failure

_BACKLOG = 4
"""Frames that a writer may fall behind before the work waits for it."""


class WriterThread[Item](ABC):
    """Encoding costs more than detecting, and releases the GIL, so each output gets a thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1)
        self._pending: deque[Future[None]] = deque()

    def write(self, item: Item, /) -> None:
        self._pending.append(self._thread.submit(explaining_failure(self._path)(self._save), item))
        if len(self._pending) > _BACKLOG:
            self._pending.popleft().result()

    def close(self) -> None:
        self._thread.shutdown()
        for written in self._pending:
            written.result()

    @abstractmethod
    def _save(self, item: Item, /) -> None:
        """Runs on the thread."""
