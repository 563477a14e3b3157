"""`stillwatch replay`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import MODEL_HELP, DetectionConfig


def replay(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A video file, or a folder or quoted glob of images.")
    ],
    config: DetectionConfig = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help=MODEL_HELP)] = None,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="The frame rate. Left out, a video's own, or 25 for images.")
    ] = None,
    masks: Annotated[Path | None, typer.Option(metavar="DIR", help="Write one 0/255 PNG for each frame.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an annotated .mp4, .mkv or .mov.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier replay's masks or video.")] = False,
) -> None:
    """Print a recording's events as JSON Lines, with no broker."""
    from agent.cli.progress import frame_progress
    from agent.config import load_settings
    from agent.evaluation.outputs import open_outputs
    from agent.evaluation.playback import play
    from agent.pipeline import Pipeline
    from agent.sources import open_source

    settings = load_settings(config).detection
    pipeline = Pipeline(settings if model is None else settings.model_copy(update={"model": model}))
    with (
        open_source(source, fps=fps, working_size=pipeline.working_size) as frames,
        open_outputs(frames, masks, video, overwrite=overwrite) as writers,
        # On one terminal, the bar and the events would write over each other.
        frame_progress("Replaying", frames.length, shown=not sys.stdout.isatty()) as advance,
    ):
        play(frames, pipeline, [*writers, lambda _: advance()], lambda event: typer.echo(event.to_json()))
