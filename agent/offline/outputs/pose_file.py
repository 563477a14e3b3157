"""A replay's poses as JSON Lines."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from agent.files import explaining_failure
from agent.messages import PoseLine
from agent.offline.outputs.files import refuse_overwriting
from agent.pipeline import Observation, Sink


class PoseFile(Sink):
    """One line for each pose. The file is left alone until the first frame."""

    def __init__(self, path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
        refuse_overwriting(path, inputs, overwrite=overwrite)
        self._path = path
        self._file: TextIO | None = None

    def write(self, observation: Observation) -> None:
        camera, event = observation.camera, observation.event_id
        lines = (
            PoseLine(camera=camera, event=event, track=pose.track, frame=pose.frame, t=pose.t, box=pose.box, pose=pose)
            for pose in observation.poses.values()
            if pose.frame == observation.frame.index
        )
        with explaining_failure(self._path):
            if self._file is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._file = self._path.open("w", encoding="utf-8")
            self._file.writelines(line.model_dump_json(by_alias=True) + "\n" for line in lines)

    def close(self) -> None:
        if self._file is not None:
            with explaining_failure(self._path):
                self._file.close()
