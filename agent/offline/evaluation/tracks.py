"""Scores the tracks of several models on one recording, and gives the scores as a table and as JSON."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import motmetrics
import numpy as np

from agent.errors import UserError
from agent.offline.evaluation.mot_files import TrackLabel
from agent.offline.evaluation.table import print_figures
from agent.offline.outputs.track_file import mot_boxes
from agent.offline.playback import play
from agent.pipeline import Observation, Pipeline, Sink
from agent.sources import Source
from algorithms.arrays import Array

MIN_IOU = 0.5

type Figures = dict[str, float | None]

_COLUMNS = {
    "mota": ("MOTA", ".3f"),
    "idf1": ("IDF1", ".3f"),
    "precision": ("Prec.", ".3f"),
    "recall": ("Recall", ".3f"),
    "switches": ("Switches", "d"),
    "fp": ("False", "d"),
    "fn": ("Missed", "d"),
    "boxes": ("Boxes", "d"),
}
_LIBRARY_NAMES = {"switches": "num_switches", "fp": "num_false_positives", "fn": "num_misses", "boxes": "num_objects"}


class TrackScorer(Sink):
    """Matches each frame's objects with its labels, by MOTChallenge's rules."""

    def __init__(self, labels: Iterable[TrackLabel]) -> None:
        self.frames = 0
        self._matches = motmetrics.MOTAccumulator(auto_id=True)
        self._labels: defaultdict[int, list[TrackLabel]] = defaultdict(list)
        for label in labels:
            self._labels[label.frame].append(label)

    def write(self, observation: Observation) -> None:
        self.add_frame(mot_boxes(observation))

    def add_frame(self, boxes: Mapping[int, Sequence[float]]) -> None:
        """The next frame's boxes, by track."""
        self.frames += 1
        labels, tracks = self._labels.get(self.frames, []), list(boxes)
        distances = _distances([label.box for label in labels], list(boxes.values()))
        # All labels compete, so that a distractor does not take the box of a person in front of it.
        pairs = zip(*motmetrics.lap.linear_sum_assignment(distances), strict=True)
        excused = {column for row, column in pairs if labels[row].is_distractor}
        rows = [row for row, label in enumerate(labels) if label.is_considered]
        columns = [column for column in range(len(tracks)) if column not in excused]
        self._matches.update(
            [labels[row].track for row in rows], [tracks[column] for column in columns], distances[rows][:, columns]
        )

    def figures(self) -> Figures:
        """None for a ratio with nothing to divide by."""
        names = {key: _LIBRARY_NAMES.get(key, key) for key in _COLUMNS}
        values = motmetrics.metrics.create().compute(self._matches, metrics=list(names.values())).to_dict("records")[0]
        return {key: values[name] if math.isfinite(values[name]) else None for key, name in names.items()}


def score_tracks(
    source: Source, pipelines: Mapping[str, Pipeline], labels: Sequence[TrackLabel], on_frame: Callable[[], None]
) -> dict[str, Figures]:
    """Each frame is decoded once."""
    scorers = {model: TrackScorer(labels) for model in pipelines}
    play(source, {pipelines[model]: [scorer] for model, scorer in scorers.items()}, on_frame)
    frames = next(iter(scorers.values())).frames  # A video's stated length may be wrong.
    if late := next((label for label in labels if label.frame > frames), None):
        raise UserError(
            f"{late.where}: frame {late.frame} is after the recording's last, which is {frames}; "
            "give the whole recording, or remove the later labels"
        )
    return {model: scorer.figures() for model, scorer in scorers.items()}


def print_track_table(scores: Mapping[str, Figures]) -> None:
    print_figures(["Model"], _COLUMNS, {(model,): figures for model, figures in scores.items()})


def tracks_to_json(scores: Mapping[str, Figures], *, fps: float) -> str:
    models = [{"model": model, **figures} for model, figures in scores.items()]
    return json.dumps({"schema": 1, "fps": fps, "iou": MIN_IOU, "models": models}, indent=2)


def _distances(labelled: Sequence[Sequence[float]], found: Sequence[Sequence[float]]) -> Array:
    """1 - IoU, or NaN for no match. The library's `iou_matrix` calls `np.asfarray`, which NumPy 2 has removed."""
    overlaps = motmetrics.distances.boxiou(np.reshape(labelled, (-1, 1, 4)), np.reshape(found, (1, -1, 4)))
    return np.where(overlaps >= MIN_IOU, 1 - overlaps, np.nan)
