"""Scores as numbers, and as the JSON that `evaluate` prints."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from algorithms.metrics import Confusion

METRICS = ("recall", "specificity", "fpr", "fnr", "pwc", "precision", "f_measure")


@dataclass(frozen=True, slots=True)
class Score:
    """One model on one sequence."""

    model: str
    sequence: str
    counts: Confusion
    frames: int
    scored_frames: int
    timed_frames: int
    seconds: float
    """Spent in the model's `apply`, over the timed frames."""


def summarise(scores: Sequence[Score]) -> dict[str, float | None]:
    """Each metric's mean over the sequences, as CDnet averages them, and the rate over all their frames."""
    seconds = sum(score.seconds for score in scores)
    fps = sum(score.timed_frames for score in scores) / seconds if seconds else None
    return {metric: fmean(getattr(score.counts, metric) for score in scores) for metric in METRICS} | {"fps": fps}


def by_model(scores: Sequence[Score]) -> dict[str, list[Score]]:
    models: dict[str, list[Score]] = {}
    for score in scores:
        models.setdefault(score.model, []).append(score)
    return models


def to_json(scores: Sequence[Score], *, fps: float, max_pixels: int | str) -> str:
    """The scores, with the conditions that they depend on."""
    models = [
        {"model": model, "mean": summarise(own), "sequences": [_describe(score) for score in own]}
        for model, own in by_model(scores).items()
    ]
    return json.dumps({"schema": 1, "source_fps": fps, "max_pixels": max_pixels, "models": models}, indent=2)


def _describe(score: Score) -> dict[str, object]:
    extent = {"sequence": score.sequence, "frames": score.frames, "scored_frames": score.scored_frames}
    return {**extent, **summarise([score]), **asdict(score.counts)}
