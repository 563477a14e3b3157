"""A method of finding the background, as a user writes it, applied to a recording."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress

from agent.config import DetectionSettings
from agent.config.model_spec import parse_model
from agent.errors import UserError
from agent.sources import Source
from agent.sources.camera import open_recording
from algorithms.arrays import Image
from algorithms.lowrank import SOLVER_NAMES, load_solver
from algorithms.lowrank.initialisation import complete_background, estimate_background, frame_activity, select_frames
from algorithms.lowrank.initialisation.completion import BETA, TAU
from algorithms.parameters import number

MONTAGE = "montage"


def open_clip(spec: str) -> Source:
    """A recording or a stack of them, at its own size."""
    return open_recording(spec, DetectionSettings(), None, lambda width, height: (width, height))


@dataclass(frozen=True, slots=True)
class BackgroundMethod:
    name: str
    parameters: dict[str, object]
    """The solver's own."""
    tau: float
    beta: float

    @classmethod
    def parse(cls, spec: str) -> "BackgroundMethod":
        """From `name`, followed by any number of `,key=value`."""
        name, parameters = parse_model(spec)
        if name not in (MONTAGE, *SOLVER_NAMES):
            raise UserError(f"unknown method '{name}'; choose from {MONTAGE}, {', '.join(SOLVER_NAMES)}")
        if name == MONTAGE and parameters:
            raise UserError(f"{MONTAGE} has no parameters; leave out '{next(iter(parameters))}'")
        tau = number("selection", parameters.pop("selection", TAU), 0, 1)
        beta = number("motion", parameters.pop("motion", BETA), 0, 1)
        if name != MONTAGE:
            load_solver(name, parameters)
        return cls(name, parameters, tau, beta)

    def estimate(self, read: Callable[[], Iterable[Image]]) -> tuple[Image, bool]:
        """The picture, and whether the method converged. Each call of `read` starts the clip again."""
        if self.name == MONTAGE:
            return estimate_background(read()), True
        selected = select_frames(frame_activity(read()), self.tau)
        return complete_background(compress(read(), selected), self.name, self.parameters, self.beta)
