"""Writes pictures as H.264."""

from abc import abstractmethod
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from agent.errors import UserError
from agent.files import explaining_failure
from agent.offline.outputs.annotation import annotate
from agent.offline.outputs.files import refuse_overwriting
from agent.offline.outputs.writer_thread import WriterThread
from agent.pipeline import Observation, Sink
from agent.sources import Source
from algorithms.arrays import Image

_SUFFIXES = (".mp4", ".mkv", ".mov")
_TICK = Fraction(1, 1000)
# This video is for looking at once, so speed counts for more than size.
_ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "23"}


class VideoFile[Item](WriterThread[Item]):
    """A video that keeps the source's timing."""

    def __init__(self, path: Path, source: Source, *, overwrite: bool) -> None:
        """Only checks. An earlier file stays until there is a first frame to write."""
        if path.suffix.lower() not in _SUFFIXES:
            raise UserError(f"cannot write a video named {path.name}; end its name in {', '.join(_SUFFIXES)}")
        refuse_overwriting(path, source.files, overwrite=overwrite)
        super().__init__(path)
        self._rate = Fraction(source.fps).limit_denominator(10_000)
        self._stream: av.VideoStream | None = None
        self._last_tick = -1

    @abstractmethod
    def _draw(self, item: Item, /) -> tuple[Image, float]:
        """An 8-bit BGR picture, and the time in seconds at which to show it."""

    def _save(self, item: Item) -> None:
        picture, t = self._draw(item)
        height, width = picture.shape[:2]
        if height % 2 or width % 2:  # Players want 4:2:0, whose colour samples cover two pixels each way.
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        self._last_tick = max(round(t / _TICK), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._stream = self._stream or self._open(frame)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._stream is not None:
                with explaining_failure(self._path), self._container:
                    self._container.mux(self._stream.encode(None))

    def _open(self, first: av.VideoFrame) -> av.VideoStream:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(self._path.absolute()), "w")
        stream = self._container.add_stream("h264", self._rate, _ENCODER_OPTIONS)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = first.width, first.height, "yuv420p"
        codec.time_base = _TICK
        codec.colorspace = 6  # BT.601, which is what OpenCV converts to.
        codec.thread_type = "AUTO"
        return stream


class AnnotatedVideo(VideoFile[Observation], Sink):
    def _draw(self, observation: Observation) -> tuple[Image, float]:
        return annotate(observation), observation.frame.t
