"""Runs online models, batch methods and precomputed masks side by side over one labelled sequence."""

import platform
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from time import perf_counter, thread_time

import cv2
import numpy as np

from agent.config import DetectionSettings
from agent.offline.batch.decomposer import Decomposer
from agent.offline.batch.methods import Method, is_batch_method
from agent.offline.evaluation.details import DetailCollector
from agent.offline.evaluation.label_files import read_mask, read_region
from agent.offline.evaluation.results import Score
from agent.offline.evaluation.sequence import LabelledSequence
from agent.offline.evaluation.sweep import parameters_of
from agent.pipeline import Pipeline
from agent.pipeline.blanking import Blanking
from agent.pipeline.models import ModelAdapter, build_model
from agent.pipeline.scaling import enlarge_mask, shrink, working_size
from agent.sources import Frame
from algorithms.arrays import Image, Mask
from algorithms.background import Diagnostics, Segmenter
from algorithms.jit import loading_time
from algorithms.metrics import Confusion

UNTIMED_FRAMES = 3
"""A model allocates, and loads or compiles its kernels, on its first frames."""


def score_sequence(
    sequence: LabelledSequence,
    models: Sequence[str],
    settings: DetectionSettings,
    *,
    masks: Mapping[str, Mapping[int, Path]] | None = None,
    bands: Sequence[int] | None = None,
    detailed: bool = False,
    on_frame: Callable[[], None] = lambda: None,
) -> list[Score]:
    """Each frame is decoded once and given to every model in turn, so that all meet the same load on the machine.

    The first model is the reference for speed. `masks` are precomputed, by name and then by the frame's position.
    """
    with sequence.open() as source, ExitStack() as stack:
        runs: dict[str, _OnlineRun | _BatchRun | _PrecomputedRun] = {
            spec: stack.enter_context(closing(_BatchRun(spec, settings, sequence, bands)))
            if is_batch_method(spec)
            else _OnlineRun(spec, settings)
            for spec in models
        }
        runs |= {name: _PrecomputedRun(files) for name, files in (masks or {}).items()}
        counts = dict.fromkeys(runs, Confusion())
        collectors = {name: DetailCollector(sequence, settings) for name in runs if detailed}
        region, turns, rng = None, list(runs.items()), random.Random(0)
        for frame, truth in sequence.read(source, bands):
            if frame.index == 0 and sequence.region is not None:
                region = read_region(sequence.region, frame.size)
            rng.shuffle(turns)  # A model runs faster just after one that has put the same code in the cache.
            for name, run in turns:
                mask = run.find(frame, wanted=truth is not None)
                if mask is not None and truth is not None:
                    own = Confusion.of(mask, truth, region)
                    counts[name] += own
                    if detailed:
                        collectors[name].take(frame, mask, truth, own)
            on_frame()
    cpu = {name: sum(run.cpu_durations[UNTIMED_FRAMES:]) for name, run in runs.items()}
    environment = _environment()
    return [
        Score(
            model=name,
            sequence=sequence.name,
            counts=counts[name],
            frames=sequence.length,
            scored_frames=len(sequence.truths),
            timed_frames=len(run.durations[UNTIMED_FRAMES:]),
            seconds=sum(run.durations[UNTIMED_FRAMES:]),
            speed=cpu[models[0]] / cpu[name] if cpu[name] else None,
            source_fps=source.fps,
            parameters=run.parameters,
            environment=environment,
            details=collectors[name].finish(region) if detailed else None,
        )
        for name, run in runs.items()
    ]


class _TimedModel(ModelAdapter):
    """Notes the seconds that the model takes for each frame."""

    def __init__(self, model: Segmenter) -> None:
        super().__init__(model)
        self.durations: list[float] = []
        self.cpu_durations: list[float] = []

    def segment(self, image: Image, t: float) -> tuple[Mask, Diagnostics | None]:
        own = image.copy()  # A model that draws on its frame must not change the next model's.
        with loading_time() as loading:  # Some kernels are first needed when the first object comes.
            cpu_started, started = thread_time(), perf_counter()
            result = super().segment(own, t)
            seconds, cpu_seconds = perf_counter() - started, thread_time() - cpu_started
            self.durations.append(max(seconds - loading(), 0.0))
            self.cpu_durations.append(max(cpu_seconds - loading(), 0.0))
        return result


class _OnlineRun:
    """A frame-at-a-time model in its pipeline."""

    def __init__(self, spec: str, settings: DetectionSettings) -> None:
        model = build_model(spec)
        timed = _TimedModel(model)
        self._pipeline = Pipeline(settings, model=timed)
        self.durations, self.cpu_durations = timed.durations, timed.cpu_durations
        self.parameters = parameters_of(spec, model)

    def find(self, frame: Frame, *, wanted: bool) -> Mask | None:
        observation = self._pipeline.process(frame)
        return observation.mask if wanted else None


class _PrecomputedRun:
    def __init__(self, files: Mapping[int, Path]) -> None:
        self._files = files
        self.durations: list[float] = []
        self.cpu_durations: list[float] = []
        self.parameters: dict[str, object] = {}

    def find(self, frame: Frame, *, wanted: bool) -> Mask | None:
        return read_mask(self._files[frame.index], frame.size) if wanted else None


class _BatchRun:
    """Reads ahead in a source of its own, past the last label too, so that its windows are those of `decompose`."""

    def __init__(
        self, spec: str, settings: DetectionSettings, sequence: LabelledSequence, bands: Sequence[int] | None
    ) -> None:
        self.durations: list[float] = []
        self.cpu_durations: list[float] = []
        self.parameters = parameters_of(spec)
        method = Method.parse(spec)
        method.warm_up()
        self._source = source = sequence.open()
        frames = (sequence.select(frame, bands) for frame in source)
        self._decomposer = Decomposer(method, _scaled_and_blanked(frames, settings), source.length)
        self._masks = self._decomposer.run(lambda parts: parts.mask)
        self._blanking = Blanking(settings, self._decomposer.plan.size)

    def find(self, frame: Frame, *, wanted: bool) -> Mask | None:
        mask, decomposer = next(self._masks), self._decomposer
        self.durations.append(decomposer.seconds / decomposer.solved_frames)
        self.cpu_durations.append(decomposer.cpu_seconds / decomposer.solved_frames)
        return enlarge_mask(self._blanking.clear(mask), frame.size) if wanted else None

    def close(self) -> None:
        self._masks.close()
        self._source.close()


def _scaled_and_blanked(frames: Iterator[Frame], settings: DetectionSettings) -> Iterator[Frame]:
    """What a pipeline would give its model: frames at the working size, with the privacy regions blank."""
    blanking = None
    for frame in frames:
        size = working_size(settings, *frame.size)
        blanking = blanking or Blanking(settings, size)
        yield replace(frame, image=blanking.conceal(frame, shrink(frame.image, size))[1])


def _environment() -> str:
    return (
        f"stillwatch {version('stillwatch')}, Python {platform.python_version()}, NumPy {np.__version__}, "
        f"numba {version('numba')}, OpenCV {cv2.__version__}, {platform.system()} {platform.machine()}"
    )
