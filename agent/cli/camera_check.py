"""Tries a camera for a few seconds, to see what it costs on this device."""

import threading
import time
from dataclasses import dataclass

from agent.config import CameraSettings
from agent.daemon.warmup import first_frame, warm_up
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.sources import Size
from agent.sources.camera import open_camera, read_empty_scene

_MOST_FRAMES = 200


@dataclass(frozen=True, slots=True)
class Trial:
    size: Size
    working_size: Size
    bands: int
    fps: float
    reading: float
    """CPU seconds to receive and decode one frame."""
    detecting: float

    @property
    def load(self) -> float:
        """As a share of one core."""
        return (self.reading + self.detecting) * self.fps

    def summary(self) -> str:
        return (
            f"{self.size[0]}x{self.size[1]}, {self.bands} band{'s' * (self.bands > 1)}, {self.fps:.3g} fps; "
            f"a frame takes {1000 * self.reading:.1f} ms to read and {1000 * self.detecting:.1f} ms to detect, "
            f"so it needs {self.load:.1%} of a core, and one core reaches {self.fps / self.load:.0f} fps"
        )

    def advice(self) -> list[str]:
        advice = []
        # Up to twice the working size, there is hardly a smaller stream to be had.
        if self.reading > self.detecting and self.size[0] > 2 * self.working_size[0]:
            width, height = self.working_size
            advice.append(
                f"decoding dominates, yet detection sees only {width}x{height}; "
                "use the camera's substream, or set a smaller size"
            )
        if self.load > 1:
            advice.append("frames will be dropped; lower its frame rate, its size or max_pixels")
        return advice


def try_camera(camera: CameraSettings, seconds: float) -> Trial:
    """Nothing is published or stored."""
    pipeline = Pipeline(camera)
    pipeline.start_from(read_empty_scene(camera, pipeline.working_size))
    with open_camera(camera, pipeline.working_size) as source:
        frames = iter(source)
        warm_up(camera, first_frame(frames), threading.Event())
        first = first_frame(frames)
        pipeline.process(first)
        last, count, detecting = first, 0, 0.0
        deadline, began = time.monotonic() + seconds, time.process_time()  # Decoders have threads of their own.
        for last in frames:
            before = time.thread_time()
            pipeline.process(last)
            detecting += time.thread_time() - before
            count += 1
            if count >= _MOST_FRAMES or time.monotonic() > deadline:
                break
        reading = max(time.process_time() - began - detecting, 0.0)
        if not count:
            raise UserError("the source ended after two frames")
        fps = (last.index - first.index) / (last.t - first.t) if last.t > first.t else source.fps
    bands = last.image.shape[2] if last.image.ndim == 3 else 1
    return Trial(last.size, pipeline.working_size(*last.size), bands, fps, reading / count, detecting / count)
