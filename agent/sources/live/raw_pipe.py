"""Raw frames from a named pipe or standard input, which is how any camera's SDK can feed the daemon."""

import fcntl
import os
import select
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import Frame, WorkingSize
from agent.sources.live.base import HEARTBEAT_SECONDS, Frames, LiveSource
from agent.sources.raw import parse_raw
from algorithms.arrays import Array

_PIPE_BYTES = 2**20
"""The most that Linux allows by default. With its usual 64 kB, one frame would wake both sides many times."""


class RawPipe(LiveSource):
    """A silent pipe stays open: nothing marks where a frame begins, so opening it again could lose the place."""

    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        self._layout, self._path = parse_raw(settings.source)
        self.name = str(self._path or "standard input")

    def connect(self) -> Frames:
        # Without O_NONBLOCK, opening would hang until there is a writer.
        descriptor = os.dup(0) if self._path is None else os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            index = 0
            for block in read_blocks(descriptor, self._layout.length):
                if block is None or not self._is_due():
                    yield None
                else:
                    yield Frame(self._layout.image(block), 0.0, index, self._layout.size)
                    index += 1
        finally:
            os.close(descriptor)
        if self._path is not None:
            raise UserError("the writer closed the pipe")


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
