"""A video file as timed, upright frames."""

from collections.abc import Iterator
from pathlib import Path

from agent.errors import UserError
from agent.sources.frame import Frame, Source, WorkingSize, check_rate
from agent.sources.pictures import PictureConverter
from agent.sources.video.decoder import Decoder
from agent.sources.video.file import VideoFile
from agent.sources.video.timeline import Timeline


class VideoSource(Source):
    """A file's main video stream. If the file is damaged, all frames that can be decoded come first, then the error."""

    def __init__(self, path: Path, fps: float | None = None, working_size: WorkingSize | None = None) -> None:
        check_rate(fps)
        self._path, self._working_size, self._keeps_timestamps = path, working_size, fps is None
        self._file = VideoFile(path)
        self.files, self.fps, self.length = (path,), fps or self._file.fps, self._file.length

    def __iter__(self) -> Iterator[Frame]:
        timeline = Timeline(self.fps)
        converter = first_size = None
        for index, picture in enumerate(Decoder(self._file)):
            size = f"{picture.width}x{picture.height}"
            if converter is None:
                converter, first_size = PictureConverter(picture, self._working_size), size
            elif size != first_size:
                raise UserError(
                    f"{self._path} changes size from {first_size} to {size} at frame {index}; split it there"
                )
            stamp = self._file.stamp_of(picture) if self._keeps_timestamps else None
            yield converter.frame(picture, timeline.place(stamp), index)
        if converter is None:
            raise UserError(f"{self._path} has no frame that can be decoded; check that it plays")

    def close(self) -> None:
        self._file.close()
