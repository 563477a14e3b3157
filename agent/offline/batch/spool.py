"""A temporary file for the frames and results that do not fit in memory."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.errors import UserError


class Spool[Item]:
    """Numbered items in a file with no name, which the system removes however the process ends."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        self._offsets: dict[int, int] = {}
        self._end = 0
        with self._explaining_failure():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 - `close` closes it

    def __len__(self) -> int:
        return len(self._offsets)

    def __setitem__(self, number: int, item: Item) -> None:
        with self._explaining_failure():
            self._offsets[number] = self._file.seek(self._end)
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
            self._end = self._file.tell()

    def __getitem__(self, number: int) -> Item:
        self._file.seek(self._offsets[number])
        item: Item = pickle.load(self._file)
        return item

    def close(self) -> None:
        with suppress(OSError):  # Closing would try again a write whose failure was reported.
            self._file.close()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as cause:
            raise UserError(
                f"cannot write temporary frames in {self._folder}: {cause.strerror}; make room or choose another place"
            ) from None
