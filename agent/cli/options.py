"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

MODEL_HELP = (
    "A model's name (adaptive, ostd, mog2...), with parameters (ostd,rank=5), or your own package.module:factory."
)

Recording = Annotated[str, typer.Argument(metavar="SOURCE", help="A video file, or a folder or quoted glob of images.")]

Fps = Annotated[
    float | None, typer.Option(metavar="N", help="The frame rate. Left out, a video's own, or 25 for images.")
]

Background = Annotated[
    str | None, typer.Option(metavar="FILE", help="A picture of the empty scene for the model to start from.")
]

SettingsFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A TOML settings file.")]
