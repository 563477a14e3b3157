"""The files that a command writes for each frame, kept apart from its input and written beside its work."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias, TypeVar

from agent.errors import UserError
from agent.files import explaining_failure
from agent.offline.outputs.annotation import annotate
from agent.offline.outputs.image_files import MaskFolder
from agent.offline.outputs.pose_file import PoseFile
from agent.pipeline import Observation
from agent.sources import Source
from algorithms.arrays import Image

Writer: TypeAlias = Callable[[Observation], None]
_Item = TypeVar("_Item")

_BACKLOG = 4
"""Frames that a writer may fall behind before the replay waits for it."""


@contextmanager
def open_outputs(source: Source, masks: Path | None, video: Path | None, *, overwrite: bool) -> Iterator[list[Writer]]:
    """Gives a function for each output, to call with every observation. Nothing is written before the first."""
    _check_apart(source, masks, video)
    with ExitStack() as stack:
        writers = []
        if masks is not None:
            with explaining_failure(masks):
                folder = MaskFolder(masks, overwrite=overwrite)
            writers.append(stack.enter_context(in_background(masks, folder.write)))
        if video is not None:
            writers.append(stack.enter_context(open_video(video, source, _annotated, overwrite=overwrite)))
        yield writers


@contextmanager
def open_poses(path: Path | None, inputs: Sequence[Path], *, overwrite: bool) -> Iterator[list[Writer]]:
    """As `open_outputs`. The file may be none of the `inputs`."""
    if path is None:
        yield []
        return
    with explaining_failure(path):
        file = PoseFile(path, inputs, overwrite=overwrite)
    try:
        yield [explaining_failure(path)(file.write)]
    finally:
        with explaining_failure(path):
            file.close()


@contextmanager
def open_video(
    path: Path, source: Source, draw: Callable[[_Item], tuple[Image, float]], *, overwrite: bool
) -> Iterator[Callable[[_Item], None]]:
    """Gives a function that adds an item's picture to the video. `draw` makes the picture, and gives its time."""
    from agent.offline.outputs.video_file import VideoFile  # Loads FFmpeg.

    with explaining_failure(path):
        if path.exists() and any(map(path.samefile, source.files)):
            raise UserError(f"{path} is the source itself; write the video somewhere else")
        file = VideoFile(path, source.fps, overwrite=overwrite)

    def write(item: _Item) -> None:
        file.write(*draw(item))

    try:
        with in_background(path, write) as submit:
            yield submit
    finally:
        with explaining_failure(path):
            file.close()


def holds_source(folder: Path, source: Source) -> bool:
    place = folder.resolve()
    return any(file.resolve().parent == place or file.parent.resolve() == place for file in source.files)


@contextmanager
def in_background(path: Path, write: Callable[[_Item], None]) -> Iterator[Callable[[_Item], None]]:
    """Encoding costs more than detecting, and releases the GIL, so each output gets a thread."""
    pending: deque[Future[None]] = deque()

    def submit(item: _Item) -> None:
        pending.append(thread.submit(explaining_failure(path)(write), item))
        if len(pending) > _BACKLOG:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield submit
        for written in pending:
            written.result()


def _annotated(observation: Observation) -> tuple[Image, float]:
    return annotate(observation), observation.frame.t


def _check_apart(source: Source, masks: Path | None, video: Path | None) -> None:
    if masks is None:
        return
    if holds_source(masks, source):
        raise UserError(f"{masks} holds the source itself; give --masks a new or empty folder")
    if video is not None and video.resolve().is_relative_to(masks.resolve()):
        raise UserError(f"{masks} is for masks alone; give --video a name outside it")
