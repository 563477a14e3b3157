"""A replay's tracks as MOTChallenge text."""

from collections.abc import Iterable

from agent.offline.outputs.line_file import LineFile
from agent.pipeline import Observation


def mot_boxes(observation: Observation) -> dict[int, tuple[int, int, int, int]]:
    """Left, top, width and height of each visible track. MOTChallenge's first pixel is (1, 1)."""
    visible = (each for each in observation.objects if each.visible)
    return {each.track: (each.box[0] + 1, each.box[1] + 1, *each.box[2:]) for each in visible}


class TrackFile(LineFile):
    """One line for each visible object. Only confirmed tracks are objects, so the confidence is 1."""

    def _lines(self, observation: Observation) -> Iterable[str]:
        for track, (left, top, width, height) in mot_boxes(observation).items():
            yield f"{observation.frame.index + 1},{track},{left},{top},{width},{height},1,-1,-1,-1"
