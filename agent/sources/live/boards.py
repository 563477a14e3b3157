"""The CSI cameras of a Raspberry Pi and a Jetson, read through the programs that come with each board."""

import math
import os
import re
import select
import shutil
import signal
import subprocess
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from typing import NoReturn

import av

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import DEFAULT_CAPTURE_SIZE, Size, WorkingSize
from agent.sources.live.base import HEARTBEAT_SECONDS, Frames, LiveSource
from agent.sources.live.raw_pipe import read_blocks
from agent.sources.live.sensor_modes import SensorMode, jetson_modes, pi_modes, widest
from agent.sources.pictures import converter_for
from algorithms.arrays import Array

_DEFAULT_FPS = 10.0
_SECONDS_TO_EXIT = 5.0
_OUTPUT_TAIL_BYTES = 300

_LISTING = threading.Lock()
"""One listing at a time: it acquires each camera in turn, and reports wrong crops for one that is in use."""


class _BoardCamera(LiveSource):
    """A child process that writes planar YUV 4:2:0 frames, with nothing between them."""

    accepts_size = accepts_view = True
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
        self._size = width, height = settings.size or DEFAULT_CAPTURE_SIZE
        self._fps = settings.fps or _DEFAULT_FPS
        if width % self._width_step or height % 2:
            raise UserError(
                f"{self.name} needs an even height and a width that is a multiple of {self._width_step}, "
                "or its rows would be padded; try size = [640, 480] or [384, 288]"
            )
        if shutil.which(self._program) is None:
            raise UserError(f"{self.name} needs the program {self._program}, which is not installed")

    @abstractmethod
    def _modes(self) -> list[SensorMode]: ...

    @abstractmethod
    def _arguments(self, descriptor: int, size: Size, fps: float, mode: SensorMode | None) -> str:
        """Without a mode, the program chooses one, which for a small picture shows the middle of the sensor."""

    def connect(self) -> Frames:
        (width, height), fps, mode = self._size, self._fps, None
        if self.settings.view == "full":
            mode = widest(self._modes(), width, fps)
            fps = min(fps, mode.fps)  # Asked for more, one program takes a cropped mode and the other fails.
            if self.settings.size is None:
                height = 2 * round(width * mode.size[1] / mode.size[0] / 2)
            yield None
        with ExitStack() as stack:
            # Frames get a pipe of their own, since NVIDIA's camera element prints to standard output.
            frames, frames_in = os.pipe()
            stack.callback(os.close, frames)
            try:
                child = self._start(self._arguments(frames_in, (width, height), fps, mode), frames_in)
            finally:
                os.close(frames_in)
            stack.enter_context(child)
            stack.callback(_end, child, frames)
            yield from self._convert(self._blocks(child, frames, width * height * 3 // 2), width)

    def _start(self, arguments: str, *descriptors: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self._program, *arguments.split()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=descriptors,
            bufsize=0,
            start_new_session=True,  # Or Ctrl-C would reach it too, and a second SIGINT ends it at once.
        )

    def _ask(self, arguments: str) -> str:
        with self._start(arguments) as child:
            try:
                return child.communicate(timeout=self.timeout)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                _end(child)
                raise UserError(f"{self._program} did not list the sensor's modes in {self.timeout:g} s") from None

    def _refuse(self, listing: str) -> NoReturn:
        """Going on in another mode would move the picture under its privacy regions."""
        raise UserError(f"{self._program} lists no mode for this camera, saying {_output_tail(listing.encode())}")

    def _blocks(self, child: subprocess.Popen[bytes], frames: int, length: int) -> Iterator[Array | None]:
        assert child.stdout is not None
        os.set_blocking(child.stdout.fileno(), False)
        output, last_block = b"", time.monotonic()
        for block in read_blocks(frames, length):
            # Unread, its messages would fill their pipe and stop it.
            output = (output + (child.stdout.read(2**16) or b""))[-_OUTPUT_TAIL_BYTES:]
            if block is not None:
                last_block = time.monotonic()
            elif time.monotonic() - last_block > self.timeout:
                raise UserError(f"{self._program} gave no frame for {self.timeout:g} s")
            yield block
        with suppress(subprocess.TimeoutExpired):
            child.wait(HEARTBEAT_SECONDS)
        raise UserError(f"{self._program} stopped, saying {_output_tail(output + (child.stdout.read(2**16) or b''))}")

    def _convert(self, blocks: Iterator[Array | None], width: int) -> Frames:
        converter, index = None, 0
        for block in blocks:
            if block is None or not self._is_due():
                yield None
                continue
            picture = av.VideoFrame.from_numpy_buffer(block.reshape(-1, width), self._pixel_format)
            converter = converter_for(picture, converter, self._working_size)
            yield converter.frame(picture, 0.0, index)
            index += 1


class PiCamera(_BoardCamera):
    _program = "rpicam-vid"
    _pixel_format = "yuvj420p"  # For this codec it asks for JPEG's full range.
    _width_step = 128  # A Pi 5 pads rows to 128 bytes, and earlier ones to 64.

    def _modes(self) -> list[SensorMode]:
        with _LISTING:
            listing = self._ask("--list-cameras")
        return pi_modes(listing, self._number) or self._refuse(listing)

    def _arguments(self, descriptor: int, size: Size, fps: float, mode: SensorMode | None) -> str:
        arguments = (
            f"--camera {self._number} --timeout 0 --nopreview --verbose 0 --codec yuv420 --flush --width {size[0]} "
            f"--height {size[1]} --framerate {fps:g} --output /dev/fd/{descriptor}"
        )
        if mode is None:
            return arguments
        # Without a region, the sensor is cropped to the picture's shape. A lens that hunts for focus looks like motion.
        return f"{arguments} --mode {mode.name} --roi 0,0,1,1 --lens-position default"


class JetsonCamera(_BoardCamera):
    _program = "gst-launch-1.0"
    _pixel_format = "yuv420p"
    _width_step = 8  # GStreamer pads the rows of each plane to 4 bytes.

    def _modes(self) -> list[SensorMode]:
        listing = self._ask(f"-q nvarguscamerasrc sensor-id={self._number} num-buffers=1 ! fakesink")
        return jetson_modes(listing) or self._refuse(listing)

    def _arguments(self, descriptor: int, size: Size, fps: float, mode: SensorMode | None) -> str:
        # The element rounds the rate down to a whole number, and divides by that. Spare frames are left out later.
        rate = Fraction(math.ceil(fps) if mode else max(fps, 1)).limit_denominator(10_000)
        choice, captured = (f"sensor-mode={mode.name}", mode.size) if mode else ("", size)
        return (
            f"-q nvarguscamerasrc sensor-id={self._number} {choice} ! video/x-raw(memory:NVMM),"
            f"width={captured[0]},height={captured[1]},framerate={rate.numerator}/{rate.denominator} "
            f"! nvvidconv ! video/x-raw,format=I420,width={size[0]},height={size[1]} "
            f"! fdsink fd={descriptor} sync=false"
        )


def _end(child: subprocess.Popen[bytes], *pipes: int) -> None:
    """Both programs release the camera on SIGINT. SIGTERM ends `gst-launch-1.0` at once, which can wedge Argus."""
    assert child.stdout is not None
    child.send_signal(signal.SIGINT)
    deadline = time.monotonic() + _SECONDS_TO_EXIT
    while child.poll() is None and time.monotonic() < deadline:
        # It cannot finish while it waits to write.
        ready = select.select([child.stdout.fileno(), *pipes], [], [], 0)[0]
        if not any([os.read(pipe, 2**20) for pipe in ready]):  # noqa: C419 - each must be read
            time.sleep(0.01)
    child.kill()


def _output_tail(output: bytes) -> str:
    return repr(" ".join(output[-_OUTPUT_TAIL_BYTES:].decode(errors="replace").split()))
