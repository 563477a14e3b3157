"""Scores as numbers, and as the JSON that `evaluate` prints."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import PurePath
from statistics import fmean, geometric_mean

from agent.config import DetectionSettings
from agent.offline.evaluation.details import Details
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
    speed: float | None
    """In CPU time, times that of the reference model, which took turns with this one in one process."""
    source_fps: float
    parameters: Mapping[str, object]
    environment: str
    """Of the process that did the work."""
    details: Details | None

    @property
    def category(self) -> str:
        return str(PurePath(self.sequence).parent)


@dataclass(frozen=True, slots=True)
class Results:
    """Scores, with the conditions that they depend on."""

    scores: Sequence[Score]
    settings: DetectionSettings
    bands: Sequence[int] | None
    reference: str | None


def summarise(scores: Sequence[Score]) -> dict[str, float | None]:
    """One model's figures. As in CDnet, a metric is averaged within each category, and then over the categories."""
    categories = by_category(scores).values()
    means = {
        metric: fmean(fmean(getattr(score.counts, metric) for score in own) for own in categories) for metric in METRICS
    }
    seconds = sum(score.seconds for score in scores)
    fps = sum(score.timed_frames for score in scores) / seconds if seconds else None
    # A ratio of total times would weigh the sequences by how slow a machine each ran on.
    speeds = [score.speed for score in scores if score.speed]
    return {**means, "fps": fps, "speed": geometric_mean(speeds) if speeds else None}


def by_model(scores: Sequence[Score]) -> dict[str, list[Score]]:
    return _grouped(scores, lambda score: score.model)


def by_category(scores: Sequence[Score]) -> dict[str, list[Score]]:
    return _grouped(scores, lambda score: score.category)


def by_sequence(scores: Sequence[Score]) -> dict[str, list[Score]]:
    return _grouped(scores, lambda score: score.sequence)


def describe_conditions(results: Results) -> dict[str, object]:
    return {
        "reference": results.reference,
        "bands": results.bands,
        "detection": results.settings.model_dump(mode="json", exclude={"model"}),
        "environments": sorted({score.environment for score in results.scores}),
    }


def to_json(results: Results) -> str:
    models = [
        {
            "model": model,
            "parameters": own[0].parameters,
            "mean": summarise(own),
            "categories": {category: summarise(part) for category, part in by_category(own).items()},
            "sequences": [_describe(score) for score in own],
        }
        for model, own in by_model(results.scores).items()
    ]
    return json.dumps({"schema": 1, **describe_conditions(results), "models": models}, indent=2)


def _describe(score: Score) -> dict[str, object]:
    extent = {key: getattr(score, key) for key in ("sequence", "source_fps", "frames", "scored_frames")}
    return {**extent, **summarise([score]), **asdict(score.counts)}


def _grouped(scores: Sequence[Score], key: Callable[[Score], str]) -> dict[str, list[Score]]:
    groups: dict[str, list[Score]] = {}
    for score in scores:
        groups.setdefault(key(score), []).append(score)
    return groups
