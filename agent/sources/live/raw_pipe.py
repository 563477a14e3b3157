"""Raw frames from a named pipe or standard input, which is how any camera's SDK can feed the daemon."""

import fcntl
import os
import select
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import Frame, WorkingSize
from agent.sources.live.base import HEARTBEAT_SECONDS, Frames, LiveSource
from agent.sources.raw import parse_raw
from algorithms.arrays import Array

_PIPE_BYTES = 2**20
"""The most that Linux allows by default. With its usual 64 kB, one frame would wake both sides many times."""

_open_pipes: dict[object, tuple[threading.Lock, Iterator[Array | None]]] = {}
"""A pipe stays open until its writer closes it, even through a reload. Closing it would kill the writer, and nothing
marks where the next frame begins."""


class RawPipe(LiveSource):
    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        self._layout, self._path = parse_raw(settings.source)
        self.name = str(self._path or "standard input")

    def connect(self) -> Frames:
        key = self._path and self._path.stat().st_ino, self._path, self._layout.length
        lock, blocks = _open_pipes.setdefault(key, (threading.Lock(), self._blocks(key)))
        index = 0
        with lock:
            for block in blocks:
                if block is None or not self._is_due():
                    yield None
                else:
                    yield Frame(self._layout.image(block), 0.0, index, self._layout.size)
                    index += 1
        if self._path is not None:
            raise UserError("the writer closed the pipe")

    def _blocks(self, key: object) -> Iterator[Array | None]:
        with ExitStack() as stack:
            stack.callback(_open_pipes.pop, key, None)
            # Without O_NONBLOCK, opening would hang until there is a writer.
            descriptor = os.dup(0) if self._path is None else os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            yield from read_blocks(descriptor, self._layout.length)


def read_blocks(descriptor: int, length: int) -> Iterator[Array | None]:
    """Whole blocks until the writer closes, and None while it is silent. A last part of a block is dropped."""
    with suppress(OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    while True:
        block, filled = np.empty(length, np.uint8), 0
        while filled < length:
            if not waiting.poll(1000 * HEARTBEAT_SECONDS):
                yield None
            elif count := os.readv(descriptor, [block[filled:].data]):
                filled += count
            else:
                return
        yield block
