"""The true background, and the scores against it as they are printed."""

import json
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.sources.images import read_image
from algorithms.arrays import Image
from algorithms.metrics.backgrounds import BackgroundScore

_LINES = {
    "age": "AGE      {:.3f}",
    "peps": "pEPs     {:.3f}%",
    "pceps": "pCEPs    {:.3f}%",
    "psnr": "PSNR     {:.2f} dB",
    "ms_ssim": "MS-SSIM  {:.4f}",
    "cqm": "CQM      {:.2f} dB",
}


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
