"""The files that a replay writes, kept apart from its input and written beside its work."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

from agent.errors import UserError
from agent.evaluation.mask_files import MaskFolder
from agent.pipeline import Observation
from agent.sources import Source

Writer: TypeAlias = Callable[[Observation], None]

_BACKLOG = 4
"""Frames that a writer may fall behind before the replay waits for it."""


@contextmanager
def open_outputs(source: Source, masks: Path | None, video: Path | None, *, overwrite: bool) -> Iterator[list[Writer]]:
    """Gives a function for each output, to call with every observation. Nothing is written before the first."""
    _check_apart(source, masks, video)
    with ExitStack() as stack:
        writers = []
        if masks is not None:
            with _explaining_failure(masks):
                folder = MaskFolder(masks, overwrite=overwrite)
            writers.append(stack.enter_context(_in_background(masks, folder.write)))
        if video is not None:
            from agent.evaluation.video_file import VideoFile  # Loads FFmpeg.

            with _explaining_failure(video):
                file = VideoFile(video, source.fps, overwrite=overwrite)
            stack.callback(_explaining_failure(video)(file.close))
            writers.append(stack.enter_context(_in_background(video, file.write)))
        yield writers


def _check_apart(source: Source, masks: Path | None, video: Path | None) -> None:
    if video is not None and video.exists() and any(map(video.samefile, source.files)):
        raise UserError(f"{video} is the source itself; give --video another name")
    if masks is None:
        return
    folder = masks.resolve()
    if any(file.resolve().parent == folder or file.parent.resolve() == folder for file in source.files):
        raise UserError(f"{masks} holds the source itself; give --masks a new or empty folder")
    if video is not None and video.resolve().is_relative_to(folder):
        raise UserError(f"{masks} is for masks alone; give --video a name outside it")


@contextmanager
def _explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise UserError(f"cannot write {path}: {cause.strerror}; choose another place") from None


@contextmanager
def _in_background(path: Path, write: Writer) -> Iterator[Writer]:
    """Encoding costs more than detecting, and releases the GIL, so each output gets a thread."""
    pending: deque[Future[None]] = deque()

    def submit(observation: Observation) -> None:
        pending.append(thread.submit(_explaining_failure(path)(write), observation))
        if len(pending) > _BACKLOG:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield submit
        for written in pending:
            written.result()
