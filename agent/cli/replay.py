"""`stillwatch replay`"""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import MODEL_HELP, Background, Fps, SettingsFile
from agent.errors import UserError
lazy from agent.cli.progress import frame_progress
lazy from agent.config import detection_for, load_settings
lazy from agent.offline.outputs.image_files import MaskFolder
lazy from agent.offline.outputs.pose_file import PoseFile
lazy from agent.offline.outputs.track_file import TrackFile
lazy from agent.offline.outputs.video_file import AnnotatedVideo  # Loads FFmpeg.
lazy from agent.offline.playback import OnEvent, play
lazy from agent.pipeline import Pipeline, Sink
lazy from agent.pipeline.pose_search import ImmediateSearch
lazy from agent.sources import Source
lazy from agent.sources.camera import open_recording, read_empty_scene
lazy from agent.state.events.stored_event import SUFFIX, StoredEvent
lazy from agent.state.parts_model import load_detector


def replay(
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="A video file, a folder or quoted glob of images, or a stored event."),
    ],
    config: SettingsFile = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose settings to use, if the file has several cameras.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help=MODEL_HELP)] = None,
    fps: Fps = None,
    background: Background = None,
    masks: Annotated[Path | None, typer.Option(metavar="DIR", help="Write one 0/255 PNG for each frame.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an annotated .mp4, .mkv or .mov.")] = None,
    parts: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A file from `parts train`, to find each object's pose.")
    ] = None,
    poses: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every pose as JSON Lines.")] = None,
    tracks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every object's box as MOTChallenge text.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier replay's output files.")] = False,
) -> None:
    """Print a recording's events as JSON Lines, with no broker."""
    settings = detection_for(load_settings(config), camera)
    parts = settings.parts_model if parts is None else parts
    if poses is not None and not parts:
        raise UserError("--poses needs a parts model; add --parts MODEL, or set parts_model in the settings")
    _check_apart(masks, video, poses, tracks)
    parts_file = Path(parts).expanduser() if parts else None
    search = None
    if parts_file is not None:
        search = ImmediateSearch(load_detector(parts_file))
    frames: Source
    if source.lower().endswith(SUFFIX):
        if background is not None:
            raise UserError("a stored event starts from what its model had learned; leave out --background")
        frames = StoredEvent(Path(source).expanduser(), fps)
        pipeline = frames.pipeline(None if config is None else settings, model)
    else:
        settings = settings if model is None else settings.model_copy(update={"model": model})
        pipeline = Pipeline(settings, camera or "camera")
        pipeline.start_from(read_empty_scene(settings, pipeline.working_size, background))
        frames = open_recording(source, settings, fps, pipeline.working_size)
    pipeline.find_poses_with(search)
    with frames, ExitStack() as stack:
        sinks: list[Sink] = [OnEvent(lambda event: typer.echo(event.to_json()))]
        if masks is not None:
            sinks.append(MaskFolder(masks, "mask", "--masks", frames.files, overwrite=overwrite))
        if video is not None:
            sinks.append(AnnotatedVideo(video, frames, overwrite=overwrite))
        inputs = [*frames.files, *filter(None, [config, parts_file])]
        if poses is not None:
            sinks.append(PoseFile(poses, inputs, overwrite=overwrite))
        if tracks is not None:
            sinks.append(TrackFile(tracks, inputs, overwrite=overwrite))
        for sink in sinks:
            stack.enter_context(closing(sink))
        # On one terminal, the bar and the events would write over each other.
        with frame_progress("Replaying", frames.length, shown=not sys.stdout.isatty()) as advance:
            play(frames, {pipeline: sinks}, advance)


def _check_apart(masks: Path | None, video: Path | None, poses: Path | None, tracks: Path | None) -> None:
    if masks and video and video.resolve().is_relative_to(masks.resolve()):
        raise UserError(f"{masks} is for masks alone; give --video a name outside it")
    if poses and any(poses.resolve().is_relative_to(other.resolve()) for other in (masks, video) if other):
        raise UserError(f"{poses} is taken by --masks or --video; give --poses a place of its own")
    if tracks and any(tracks.resolve().is_relative_to(other.resolve()) for other in (masks, video, poses) if other):
        raise UserError(f"{tracks} is taken by --masks, --video or --poses; give --tracks a place of its own")
