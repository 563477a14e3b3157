"""`stillwatch replay`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import MODEL_HELP, Background
from agent.errors import UserError


def replay(
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="A video file, a folder or quoted glob of images, or a stored event."),
    ],
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML settings file.")] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose settings to use, if the file has several cameras.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help=MODEL_HELP)] = None,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="The frame rate. Left out, a video's own, or 25 for images.")
    ] = None,
    background: Background = None,
    masks: Annotated[Path | None, typer.Option(metavar="DIR", help="Write one 0/255 PNG for each frame.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an annotated .mp4, .mkv or .mov.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier replay's masks or video.")] = False,
) -> None:
    """Print a recording's events as JSON Lines, with no broker."""
    from agent.cli.progress import frame_progress
    from agent.config import detection_for, load_settings
    from agent.evaluation.outputs import open_outputs
    from agent.evaluation.playback import play
    from agent.pipeline import Pipeline
    from agent.service.clip import SUFFIX, Clip
    from agent.sources import Source
    from agent.sources.camera import open_recording
    from agent.sources.empty_scene import read_empty_scene

    settings = detection_for(load_settings(config), camera)
    frames: Source
    if source.lower().endswith(SUFFIX):
        if background is not None:
            raise UserError("a stored event starts from what its model had learned; leave out --background")
        frames = Clip(Path(source).expanduser(), fps)
        pipeline = frames.pipeline(None if config is None else settings, model)
    else:
        settings = settings if model is None else settings.model_copy(update={"model": model})
        pipeline = Pipeline(settings, camera or "camera")
        pipeline.start_from(read_empty_scene(settings, pipeline.working_size, background))
        frames = open_recording(source, settings, fps, pipeline.working_size)
    with (
        frames,
        open_outputs(frames, masks, video, overwrite=overwrite) as writers,
        # On one terminal, the bar and the events would write over each other.
        frame_progress("Replaying", frames.length, shown=not sys.stdout.isatty()) as advance,
    ):
        play(frames, pipeline, [*writers, lambda _: advance()], lambda event: typer.echo(event.to_json()))
