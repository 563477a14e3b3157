"""Compiles or loads the kernels on made-up frames, so that no real frame has to wait for them."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress

import cv2
import numpy as np

from agent.config import CameraSettings, revise
from agent.config.cameras import SourceSettings
from agent.config.model_spec import is_users_model
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.pipeline.scaling import shrink
from agent.sources import Frame
from agent.sources.raw import parse_raw
from agent.sources.registry import live_kind
from agent.sources.stacking import Stacker
from algorithms.arrays import Image, Mask
from algorithms.background import ModelError

_USUAL_SIZE = (640, 480)
_STEP_SECONDS = 0.25


def first_frame(frames: Iterable[Frame]) -> Frame:
    for frame in frames:
        return frame
    raise UserError("the source ended before its first frame")


def warm_up_for(camera: CameraSettings, stop: threading.Event, like: Frame | None = None) -> None:
    """Without a real frame, the layout is guessed. It may lack the bands that the model names."""
    is_certain = like or all(live_kind(layer.source) == "raw" for layer in (camera, *camera.stack))
    with nullcontext() if is_certain else suppress(ModelError):
        warm_up(camera, like or guessed_frame(camera), stop)


def guessed_frame(camera: CameraSettings) -> Frame:
    """A raw pipe states its layout, and any other source is taken to be in colour."""
    layers = (camera, *camera.stack)
    stacked = Stacker(layers).stack([_blank(layer) for layer in layers], 0.0, 0)
    assert stacked is not None
    return stacked


def _blank(layer: SourceSettings) -> Frame:
    if live_kind(layer.source) == "raw":
        layout = parse_raw(layer.source)[0]
        return Frame(layout.image(np.zeros(layout.length, np.uint8)), 0.0, 0, layout.size)
    width, height = size = layer.size or _USUAL_SIZE
    return Frame(np.zeros((height, width, 3), np.uint8), 0.0, 0, size)


def warm_up(camera: CameraSettings, like: Frame, stop: threading.Event) -> None:
    """Play a short scene, with frames of this layout, through a pipeline that is then thrown away."""
    plain = {"hold": 1.0, "min_area": 0.001, "max_area": 1.0, "min_duration": 0.0, "ignore": {}, "privacy": {}}
    pipeline = Pipeline(revise(camera, plain, "the warm-up"), model=_Bright() if is_users_model(camera.model) else None)
    for index, image in enumerate(_scene(shrink(like.image, pipeline.working_size(*like.size)))):
        if stop.is_set():
            return
        for event in pipeline.process(Frame(image, index * _STEP_SECONDS, index, like.size)).events:
            event.to_json()


class _Bright:
    """Stands in for a user's model, which may be costly and should see real frames only."""

    def apply(self, frame: Image, t: float | None = None) -> Mask:  # noqa: ARG002
        band = np.atleast_3d(frame)[:, :, 0]
        return np.asarray(band > 1.8 * band.mean(), np.uint8) * np.uint8(255)


def _scene(like: Image) -> Iterator[Image]:
    """A still view; something comes and stays until the scene is idle; the camera is nudged; its lens is covered."""
    height, width = like.shape[:2]
    white = np.iinfo(like.dtype).max if like.dtype.kind == "u" else 1.0
    tiles = np.random.default_rng(0).uniform(0.1, 0.5, (30, 40)).astype(np.float32)
    view = cv2.resize(tiles, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)

    def picture(light: Image) -> Image:
        image = np.empty(like.shape, like.dtype)
        np.atleast_3d(image)[...] = (light * white)[:, :, None]
        image.flags.writeable = like.flags.writeable  # To numba, a read-only array is another type.
        return image

    yield from (picture(view) for _ in range(20))
    for step in range(20):
        light, left = view.copy(), min(step, 10) * width // 25
        light[height // 3 : 2 * height // 3, left : left + width // 8] = 0.95
        yield picture(light)
    yield from (picture(light) for _ in range(48))
    yield from (picture(np.roll(view, 3, axis=1)) for _ in range(4))
    yield from (picture(view[::-1, ::-1] / 8) for _ in range(4))
