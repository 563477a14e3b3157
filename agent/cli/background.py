"""`stillwatch background`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import Recording
from agent.errors import UserError
lazy from agent.cli.progress import frame_progress
lazy from agent.offline.batch.background import (
    BackgroundMethod,
    open_clip,
    read_true_background,
    scores_as_json,
    scores_as_text,
)
lazy from agent.offline.outputs.image_files import PictureFile
lazy from algorithms.arrays import Image
lazy from algorithms.metrics.backgrounds import score_background

DEFAULT_METHOD = "montage"


def background(
    source: Recording,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The picture to write: .png, .tif or .jpg.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help="montage, or a solver with any parameters (tmac; lmafit,rank=2).")
    ] = DEFAULT_METHOD,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The true background. Prints the six SBI scores.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Make a picture of a recording's empty scene."""

    def read() -> Iterator[Image]:
        with open_clip(source) as frames, frame_progress("Reading", frames.length) as advance:
            for frame in frames:
                yield frame.image
                advance()

    if as_json and truth is None:
        raise UserError("--json prints the scores against a true background; add --truth FILE")
    chosen = BackgroundMethod.parse(method)
    with open_clip(source) as frames:
        if (first := next(iter(frames), None)) is None:
            raise UserError("the source has no frames; give a recording with at least one")
        true = None if truth is None else read_true_background(truth, first.image)
        place = Path(source).expanduser().resolve()  # A folder, or a glob.
        if place == output.parent.resolve() or (not output.exists() and output.resolve().match(str(place))):
            raise UserError(f"{output} would be read among the source's frames; give --output a name outside {source}")
        inputs = frames.files if truth is None else (*frames.files, truth)
        file = PictureFile(output, first.image, inputs, overwrite=overwrite)
    picture, converged = chosen.estimate(read)
    file.write(picture)
    if not converged:
        typer.echo(f"Warning: {chosen.name} did not converge, so the picture is from its last iteration.", err=True)
    if true is not None:
        typer.echo((scores_as_json if as_json else scores_as_text)(score_background(picture, true)))
