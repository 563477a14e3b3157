"""What tracks, zones, tamper and events add to the model's time: python -m benchmarks.pipeline_cost [VIDEO...]"""

import argparse
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.sources import Frame, open_source
from algorithms.arrays import Image, Mask
from algorithms.background import create
from algorithms.synthetic import demo_scene
from benchmarks.tables import print_table

PASSES = 5
MAX_FRAMES = 1000
WARM_UP_FRAMES = 5

ORDINARY = DetectionSettings(
    zones={"left": [[0, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]], "right": [[0.5, 0.5], [1, 0.5], [1, 1], [0.5, 1]]},
    lines={"gate": [[0.5, 1], [0.5, 0]]},
)
MASKED = DetectionSettings(
    zones=ORDINARY.zones,
    lines=ORDINARY.lines,
    ignore={"tree": [[0, 0], [0.2, 0], [0, 0.3]]},
    privacy={"window": [[0.8, 0], [1, 0], [1, 0.3]]},
)
_ANGLES = np.linspace(0, 2 * math.pi, 64, endpoint=False)
FULLEST = DetectionSettings(
    min_area=0,
    zones={f"z{n}": (0.5 + (n + 1) / 66 * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]).tolist() for n in range(32)},
    lines={f"l{n}": [[(n + 1) / 33, 0], [(n + 1) / 33, 1]] for n in range(32)},
)


class _Given:
    """The frame is the mask, so that the blobs in view are exactly those drawn."""

    def apply(self, frame: Image, t: float | None = None) -> Mask:  # noqa: ARG002
        return frame


def _timed(call: Callable[..., Any], durations: list[float]) -> Callable[..., Any]:
    def timed(*arguments: object) -> object:
        started = perf_counter()
        result = call(*arguments)
        durations.append(perf_counter() - started)
        return result

    return timed


def _measure(frames: Sequence[Frame], settings: DetectionSettings, new_model: Callable[[], Any]) -> list[float]:
    """Mean microseconds in the model and beyond it, and the slowest frame's beyond it."""
    passes = []
    for _ in range(PASSES):
        model, inner, outer = new_model(), [], []
        model.apply = _timed(model.apply, inner)
        process = _timed(Pipeline(settings, model=model).process, outer)
        for frame in frames:
            process(frame)
        passes.append([inner, np.subtract(outer, inner)])
    # Every pass does the same work on a frame, so its quickest is the one that other programs disturbed least.
    inside, beyond = np.min(passes, axis=0)[:, WARM_UP_FRAMES:] * 1e6
    return [inside.mean(), beyond.mean(), beyond.max()]


def _swarm(count: int) -> list[Frame]:
    image = np.zeros((240, 320), np.uint8)
    for row, column in itertools.islice(itertools.product(range(20), range(25)), count):
        image[row * 12 : row * 12 + 7, column * 12 : column * 12 + 7] = 255
    return [Frame(np.roll(image, index, axis=1), index / 25, index, (320, 240)) for index in range(100)]


def _footage(videos: Sequence[str]) -> Iterable[tuple[str, list[Frame]]]:
    scene = demo_scene()
    yield "demo scene", [Frame(image, t, n, scene.size) for n, (t, image, _) in enumerate(scene.frames(40))]
    for video in videos:
        with open_source(video, working_size=Pipeline(ORDINARY).working_size) as source:
            frames = [Frame(each.image, each.t, each.index, each.size) for each in itertools.islice(source, MAX_FRAMES)]
        yield video.rpartition("/")[2], frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", metavar="VIDEO")
    rows = []
    for name, frames in _footage(parser.parse_args().videos):
        for label, settings in [
            ("defaults", DetectionSettings()),
            ("2 zones, 1 line", ORDINARY),
            ("+ ignore, privacy", MASKED),
        ]:
            model, rest, _ = _measure(frames, settings, create)
            rows.append([name, label, f"{model:.0f}", f"{rest:.0f}", f"{rest / model:.0%}"])
    print_table("Microseconds a frame", ["Footage", "Settings", "adaptive", "The rest", "Added"], rows)
    rows = []
    for label, settings in [
        ("2 zones, 1 line", ORDINARY.model_copy(update={"min_area": 0})),
        ("32 zones, 32 lines", FULLEST),
    ]:
        for count in (64, 500):
            _, mean, worst = _measure(_swarm(count), settings.model_copy(update={"tamper": False}), _Given)
            rows.append([str(count), label, f"{mean:.0f}", f"{worst:.0f}"])
    print_table("Microseconds a frame beyond the model, in a swarm", ["Blobs", "Settings", "Mean", "Worst"], rows)


if __name__ == "__main__":
    main()
