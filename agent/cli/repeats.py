"""Keeps a lasting fault from filling the log, and with it an SD card."""

import logging
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

BURST = 3
WINDOW_SECONDS = 600.0

_MAX_REMEMBERED = 1024
_NUMBER = re.compile(r"(?<= )\d+(\.\d+)?\b")  # After a space, so that cameras named "cam-1" and "cam-2" stay apart.


@dataclass(slots=True)
class _Window:
    opened: float
    lines: int = 0


class RepeatLimit(logging.Filter):
    """Passes a few lines in each window that differ only in their numbers. The next one counts those left out."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._windows: dict[str, _Window] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        text, now = record.getMessage(), self._clock()
        key = _NUMBER.sub("", text)
        with self._lock:
            window = self._windows.pop(key, None) or _Window(now)
            if now - window.opened >= WINDOW_SECONDS:
                if window.lines > BURST:
                    record.msg, record.args = f"{text} ({window.lines - BURST} more like this were left out)", None
                window = _Window(now)
            window.lines += 1
            self._windows[key] = window
            if len(self._windows) > _MAX_REMEMBERED:
                del self._windows[next(iter(self._windows))]
            return window.lines <= BURST
