"""Runs models side by side over one labelled sequence."""

import platform
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from time import perf_counter, thread_time

import cv2
import numpy as np

from agent.config import DetectionSettings
from agent.offline.batch.methods import is_batch_method
from agent.offline.evaluation.batch_entrant import BatchEntrant
from agent.offline.evaluation.details import DetailCollector
from agent.offline.evaluation.label_files import read_mask, read_region
from agent.offline.evaluation.results import Score
from agent.offline.evaluation.sequence import LabelledSequence
from agent.offline.evaluation.sweep import parameters_of
from agent.pipeline import Pipeline
from agent.pipeline.models import build_model
from agent.sources import Frame
from algorithms.arrays import Image, Mask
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
        entrants: dict[str, _Model | BatchEntrant | _Masks] = {
            spec: stack.enter_context(closing(BatchEntrant(spec, settings, sequence, bands)))
            if is_batch_method(spec)
            else _Model(spec, settings)
            for spec in models
        }
        entrants |= {name: _Masks(files) for name, files in (masks or {}).items()}
        counts = dict.fromkeys(entrants, Confusion())
        collectors = {name: DetailCollector(sequence, settings) for name in entrants if detailed}
        region, turns, chance = None, list(entrants.items()), random.Random(0)
        for frame, truth in sequence.read(source, bands):
            if frame.index == 0 and sequence.region is not None:
                region = read_region(sequence.region, frame.size)
            chance.shuffle(turns)  # A model runs faster just after one that has put the same code in the cache.
            for name, entrant in turns:
                mask = entrant.find(frame, wanted=truth is not None)
                if mask is not None and truth is not None:
                    own = Confusion.of(mask, truth, region)
                    counts[name] += own
                    if detailed:
                        collectors[name].take(frame, mask, truth, own)
            on_frame()
    cpu = {name: sum(entrant.cpu_durations[UNTIMED_FRAMES:]) for name, entrant in entrants.items()}
    environment = _environment()
    return [
        Score(
            model=name,
            sequence=sequence.name,
            counts=counts[name],
            frames=sequence.length,
            scored_frames=len(sequence.truths),
            timed_frames=len(entrant.durations[UNTIMED_FRAMES:]),
            seconds=sum(entrant.durations[UNTIMED_FRAMES:]),
            speed=cpu[models[0]] / cpu[name] if cpu[name] else None,
            source_fps=source.fps,
            parameters=entrant.parameters,
            environment=environment,
            details=collectors[name].finish(region) if detailed else None,
        )
        for name, entrant in entrants.items()
    ]


class _Model:
    """One model in its pipeline, with its time."""

    def __init__(self, spec: str, settings: DetectionSettings) -> None:
        self.durations: list[float] = []
        self.cpu_durations: list[float] = []
        model = build_model(spec)
        # Timed in place: a wrapper would hide from the pipeline what else the model can do.
        self._apply = model.apply
        model.apply = self._timed_apply  # type: ignore[method-assign]
        self._pipeline = Pipeline(settings, model=model)
        self.parameters = parameters_of(spec, model)

    def find(self, frame: Frame, *, wanted: bool) -> Mask | None:
        observation = self._pipeline.process(frame)
        return observation.mask if wanted else None

    def _timed_apply(self, frame: Image, t: float | None = None) -> Mask:
        own = frame.copy()  # A model that draws on its frame must not change the next model's.
        with loading_time() as loading:  # Some kernels are first needed when the first object comes.
            cpu_started, started = thread_time(), perf_counter()
            mask = self._apply(own, t)
            seconds, cpu_seconds = perf_counter() - started, thread_time() - cpu_started
            self.durations.append(max(seconds - loading(), 0.0))
            self.cpu_durations.append(max(cpu_seconds - loading(), 0.0))
        return mask


class _Masks:
    def __init__(self, files: Mapping[int, Path]) -> None:
        self._files = files
        self.durations: list[float] = []
        self.cpu_durations: list[float] = []
        self.parameters: dict[str, object] = {}

    def find(self, frame: Frame, *, wanted: bool) -> Mask | None:
        return read_mask(self._files[frame.index], frame.size) if wanted else None


def _environment() -> str:
    return (
        f"stillwatch {version('stillwatch')}, Python {platform.python_version()}, NumPy {np.__version__}, "
        f"numba {version('numba')}, OpenCV {cv2.__version__}, {platform.system()} {platform.machine()}"
    )
