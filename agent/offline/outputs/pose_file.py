"""A replay's poses as JSON Lines."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from agent.errors import UserError
from agent.messages import PoseLine
from agent.pipeline import Observation


class PoseFile:
    """One line for each pose. The file is left alone until the first frame."""

    def __init__(self, path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
        if path.exists() and any(map(path.samefile, inputs)):
            raise UserError(f"{path} is an input of this replay; write the poses somewhere else")
        if path.is_file() and not overwrite:
            raise UserError(f"{path} exists; choose another name, or add --overwrite")
        self._path = path
        self._file: TextIO | None = None

    def write(self, observation: Observation) -> None:
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("w", encoding="utf-8")
        for pose in observation.poses.values():
            if pose.frame == observation.frame.index:
                line = PoseLine(
                    camera=observation.camera,
                    event=observation.event_id,
                    track=pose.track,
                    frame=pose.frame,
                    t=pose.t,
                    box=pose.box,
                    pose=pose,
                )
                self._file.write(line.model_dump_json(by_alias=True) + "\n")

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
