"""A replay's poses as JSON Lines."""

from collections.abc import Iterable

from agent.messages import PoseLine
from agent.offline.outputs.line_file import LineFile
from agent.pipeline import Observation


class PoseFile(LineFile):
    """One line for each pose."""

    def _lines(self, observation: Observation) -> Iterable[str]:
        camera, event = observation.camera, observation.event_id
        lines = (
            PoseLine(camera=camera, event=event, track=pose.track, frame=pose.frame, t=pose.t, box=pose.box, pose=pose)
            for pose in observation.poses.values()
            if pose.frame == observation.frame.index
        )
        return (line.to_json() for line in lines)
