"""Estimates a recording's background by the method that a user names, and prints its scores against the true one."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from agent.config import DetectionSettings
from agent.config.model_spec import parse_model
from agent.errors import UserError
from agent.sources import Source
from agent.sources.camera import open_recording
from agent.sources.images import read_image
from algorithms.arrays import Image
from algorithms.lowrank import SOLVER_NAMES, load_solver
from algorithms.lowrank.initialisation import complete_background, estimate_background, frame_activity, select_frames
from algorithms.lowrank.initialisation.completion import BETA, TAU
from algorithms.metrics.backgrounds import BackgroundScore
from algorithms.parameters import number

MONTAGE = "montage"

_LINES = {
    "age": "AGE      {:.3f}",
    "peps": "pEPs     {:.3f}%",
    "pceps": "pCEPs    {:.3f}%",
    "psnr": "PSNR     {:.2f} dB",
    "ms_ssim": "MS-SSIM  {:.4f}",
    "cqm": "CQM      {:.2f} dB",
}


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
    def parse(cls, spec: str) -> BackgroundMethod:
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


def read_true_background(path: Path, frame: Image) -> Image:
    """The picture, if it can be compared with frames like this one."""
    truth = read_image(path)
    if truth.shape == frame.shape[:2] and frame.shape[2:] == (3,):  # A grey video decodes as colour.
        truth = np.dstack([truth] * 3)
    if (truth.shape, truth.dtype) != (frame.shape, frame.dtype):
        raise UserError(
            f"{path} is {truth.shape} of {truth.dtype}, but the frames are {frame.shape} of {frame.dtype}; "
            "give --truth a picture of their size, bands and depth"
        )
    return truth


def scores_as_text(score: BackgroundScore) -> str:
    lines = ((_LINES[name], value) for name, value in asdict(score).items())
    return "\n".join(line.partition("{")[0] + "n/a" if value is None else line.format(value) for line, value in lines)


def scores_as_json(score: BackgroundScore) -> str:
    """JSON has no infinity, so the PSNR of equal pictures is null."""
    return json.dumps({name: None if value == math.inf else value for name, value in asdict(score).items()})
