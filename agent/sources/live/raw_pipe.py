"""Raw frames from a named pipe or standard input, which is how any camera's SDK can feed the daemon."""

import os

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import Frame, WorkingSize
from agent.sources.live.base import Frames, LiveSource
from agent.sources.live.pipes import read_blocks
from agent.sources.raw import parse_raw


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
