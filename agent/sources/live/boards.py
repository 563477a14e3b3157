"""The CSI cameras of a Raspberry Pi and a Jetson, read through the programs that come with each board."""

import os
import re
import shutil
import subprocess
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction

import av

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import DEFAULT_CAPTURE_SIZE, WorkingSize
from agent.sources.live.base import Connection, LiveSource
from agent.sources.live.pipes import read_blocks
from agent.sources.pictures import PictureConverter
from algorithms.arrays import Array

_DEFAULT_FPS = 10.0
_SECONDS_TO_EXIT = 1.0
_LAST_WORDS = 300


class _BoardCamera(LiveSource):
    """A child process that writes planar YUV 4:2:0 frames, with nothing between them."""

    _program: str
    _pixel_format: str
    _width_step: int
    """At a multiple of this, rows have no padding."""

    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        kind, _, number = settings.source.strip().lower().partition(":")
        if not re.fullmatch("[0-9]{0,2}", number):
            raise UserError(f"write {kind}: for the first camera, or {kind}:1 for the second")
        self._number = int(number or 0)
        self.name = f"{kind}:{self._number}"
        self._width, self._height = settings.size or DEFAULT_CAPTURE_SIZE
        self._fps = settings.fps or _DEFAULT_FPS
        if self._width % self._width_step or self._height % 2:
            raise UserError(
                f"{self.name} needs an even height and a width that is a multiple of {self._width_step}, "
                "or its rows would be padded; try size = [640, 480] or [384, 288]"
            )
        if shutil.which(self._program) is None:
            raise UserError(f"{self.name} needs the program {self._program}, which is not installed")

    @abstractmethod
    def _arguments(self, descriptor: int) -> list[str]: ...

    def connect(self) -> Connection:
        with ExitStack() as stack:
            # Frames get a pipe of their own, since NVIDIA's camera element prints to standard output.
            frames, frames_in = os.pipe()
            stack.callback(os.close, frames)
            try:
                child = subprocess.Popen(
                    [self._program, *self._arguments(frames_in)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    pass_fds=[frames_in],
                    bufsize=0,
                )
            finally:
                os.close(frames_in)
            stack.enter_context(child)
            stack.callback(_end, child)
            yield from self._convert(self._blocks(child, frames))

    def _blocks(self, child: "subprocess.Popen[bytes]", frames: int) -> Iterator[Array | None]:
        assert child.stdout is not None
        os.set_blocking(child.stdout.fileno(), False)
        said, last_block = b"", time.monotonic()
        for block in read_blocks(frames, self._width * self._height * 3 // 2):
            # Unread, its messages would fill their pipe and stop it.
            said = (said + (child.stdout.read(2**16) or b""))[-_LAST_WORDS:]
            if block is not None:
                last_block = time.monotonic()
            elif time.monotonic() - last_block > self.timeout:
                raise UserError(f"{self._program} gave no frame for {self.timeout:g} s")
            yield block
        _end(child)
        said = (said + (child.stdout.read(2**16) or b""))[-_LAST_WORDS:]
        raise UserError(f"{self._program} stopped, saying {' '.join(said.decode(errors='replace').split())!r}")

    def _convert(self, blocks: Iterator[Array | None]) -> Connection:
        converter, index = None, 0
        for block in blocks:
            if block is None or not self._is_due():
                yield None
                continue
            picture = av.VideoFrame.from_numpy_buffer(block.reshape(-1, self._width), self._pixel_format)
            converter = converter or PictureConverter(picture, self._working_size)
            yield converter.frame(picture, 0.0, index)
            index += 1


class PiCamera(_BoardCamera):
    _program = "rpicam-vid"
    _pixel_format = "yuvj420p"  # For this codec it asks for JPEG's full range.
    _width_step = 128  # A Pi 5 pads rows to 128 bytes, and earlier ones to 64.

    def _arguments(self, descriptor: int) -> list[str]:
        return (
            f"--camera {self._number} --timeout 0 --nopreview --verbose 0 --codec yuv420 --flush --width {self._width} "
            f"--height {self._height} --framerate {self._fps:g} --output /dev/fd/{descriptor}"
        ).split()


class JetsonCamera(_BoardCamera):
    _program = "gst-launch-1.0"
    _pixel_format = "yuv420p"
    _width_step = 8  # GStreamer pads the rows of each plane to 4 bytes.

    def _arguments(self, descriptor: int) -> list[str]:
        size, rate = f"width={self._width},height={self._height}", Fraction(self._fps).limit_denominator(10_000)
        return (
            f"-q nvarguscamerasrc sensor-id={self._number} "
            f"! video/x-raw(memory:NVMM),{size},framerate={rate.numerator}/{rate.denominator} "
            f"! nvvidconv ! video/x-raw,format=I420,{size} ! fdsink fd={descriptor} sync=false"
        ).split()


def _end(child: "subprocess.Popen[bytes]") -> None:
    child.terminate()
    try:
        child.wait(_SECONDS_TO_EXIT)
    except subprocess.TimeoutExpired:
        child.kill()
