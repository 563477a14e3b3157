"""Cuts a stream of bytes into frames of one length."""

import fcntl
import os
import select
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from agent.sources.live.base import HEARTBEAT_SECONDS
from algorithms.arrays import Array

_PIPE_BYTES = 2**20
"""The most that Linux allows by default. With its usual 64 kB, one frame would wake both sides many times."""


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
