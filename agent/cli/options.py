"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

MODEL_HELP = (
    "A model's name (adaptive, ostd, mog2...), with parameters (ostd,rank=5), or your own package.module:factory."
)

DetectionConfig = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="A settings file, whose [detection] table is used.")
]

Background = Annotated[
    str | None, typer.Option(metavar="FILE", help="A picture of the empty scene for the model to start from.")
]

SettingsFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A TOML settings file.")]
