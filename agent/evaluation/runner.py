"""Runs models side by side over one labelled sequence."""

from collections.abc import Callable, Sequence
from time import perf_counter

from agent.config import DetectionSettings
from agent.evaluation.datasets import LabelledSequence, read_region, read_truth
from agent.evaluation.results import Score
from agent.models import build_model
from agent.pipeline import Pipeline
from agent.sources import Frame
from agent.sources.images import ImageSource
from algorithms.arrays import Image, Mask
from algorithms.metrics import Confusion

UNTIMED_FRAMES = 3
"""A model allocates, and loads or compiles its kernels, on its first frames."""


def score_sequence(
    sequence: LabelledSequence,
    models: Sequence[str],
    settings: DetectionSettings,
    *,
    fps: float | None = None,
    on_frame: Callable[[], None] = lambda: None,
) -> list[Score]:
    """Each frame is decoded once and given to every model in turn, so that all meet the same load on the machine."""
    trials = [_Trial(model, settings) for model in models]
    region = None
    with ImageSource(sequence.frames, fps) as source:
        for frame in source:
            if frame.index == 0 and sequence.region is not None:
                region = read_region(sequence.region, frame.size)
            truth_file = sequence.truths.get(frame.index)
            truth = None if truth_file is None else read_truth(truth_file, frame.size)
            for trial in trials:
                trial.take(frame, truth, region)
            on_frame()
    return [trial.score(sequence) for trial in trials]


class _Trial:
    """One model in its pipeline, with its counts and its time."""

    def __init__(self, spec: str, settings: DetectionSettings) -> None:
        self._spec = spec
        self._counts = Confusion()
        self._durations: list[float] = []
        model = build_model(spec)
        # Timed in place: a wrapper would hide from the pipeline what else the model can do.
        self._apply = model.apply
        model.apply = self._timed_apply  # type: ignore[method-assign]
        self._pipeline = Pipeline(settings, model=model)

    def take(self, frame: Frame, truth: Mask | None, region: Mask | None) -> None:
        observation = self._pipeline.process(frame)
        if truth is not None:
            self._counts += Confusion.of(observation.mask, truth, region)

    def score(self, sequence: LabelledSequence) -> Score:
        timed = self._durations[UNTIMED_FRAMES:]
        return Score(
            model=self._spec,
            sequence=sequence.name,
            counts=self._counts,
            frames=len(sequence.frames),
            scored_frames=len(sequence.truths),
            timed_frames=len(timed),
            seconds=sum(timed),
        )

    def _timed_apply(self, frame: Image, t: float | None = None) -> Mask:
        own = frame.copy()  # A model that draws on its frame must not change the next model's.
        started = perf_counter()
        mask = self._apply(own, t)
        self._durations.append(perf_counter() - started)
        return mask
