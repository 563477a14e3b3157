"""A text file to which each frame of a replay adds lines."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from agent.files import explaining_failure
from agent.offline.outputs.files import refuse_overwriting
from agent.pipeline import Observation, Sink


class LineFile(Sink, ABC):
    """The file is left alone until the first frame."""

    def __init__(self, path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
        refuse_overwriting(path, inputs, overwrite=overwrite)
        self._path = path
        self._file: TextIO | None = None

    @abstractmethod
    def _lines(self, observation: Observation) -> Iterable[str]: ...

    def write(self, observation: Observation) -> None:
        with explaining_failure(self._path):
            if self._file is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._file = self._path.open("w", encoding="utf-8")
            self._file.writelines(line + "\n" for line in self._lines(observation))

    def close(self) -> None:
        if self._file is not None:
            with explaining_failure(self._path):
                self._file.close()
