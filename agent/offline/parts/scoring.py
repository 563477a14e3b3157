"""Which objects a detector is scored on, by what radius, and the scores as a table and as JSON."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from agent.errors import UserError
from agent.offline.evaluation.table import Rows, print_figures
from agent.offline.parts.labels import Keypoints, LabelledObject, part_name
from agent.offline.parts.pictures import large_enough
from algorithms.metrics.parts import PartScore, longer_side
from algorithms.parts.pose import Points

_COLUMNS = {
    "within": ("Within", ".1%"),
    "tp": ("TP", "d"),
    "out": ("OUT", "d"),
    "fn": ("FN", "d"),
    "tn": ("TN", "d"),
    "fp": ("FP", "d"),
    "median_error": ("Median error", ".3f"),
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Radius:
    """A share of the distance between two parts, or else of the longer side of the parts' box."""

    share: float
    parts: tuple[str, ...]
    between: tuple[int, int] | None

    @classmethod
    def parse(cls, share: float, parts: tuple[str, ...], between: tuple[str, str] | None) -> Radius:
        if not 0 < share <= 1:
            raise UserError(f"--radius is a share above 0 and up to 1, such as 0.1, not {share:g}")
        if between is None:
            return cls(share, parts, None)
        known, (first, second) = list(map(part_name, parts)), map(part_name, between)
        if first == second or not {first, second} <= set(known):
            raise UserError(f"give --between two different parts of the model: {', '.join(parts)}")
        return cls(share, parts, (known.index(first), known.index(second)))

    def length(self, points: Points) -> float:
        """NaN if one of the two parts is hidden."""
        if self.between is None:
            return longer_side(points)
        return float(np.linalg.norm(points[self.between[0]] - points[self.between[1]]))

    @property
    def reference(self) -> str:
        if self.between is None:
            return "the longer side of the parts' box"
        return f"the distance from {self.parts[self.between[0]]} to {self.parts[self.between[1]]}"


def choose_objects(keypoints: Keypoints, split: str | None, radius: Radius) -> tuple[str, list[LabelledObject]]:
    """The split's name and those of its objects that can be scored. The default is test, or all if none has a split."""
    present = sorted({each.split for each in keypoints.objects if each.split})
    split = split or ("test" if present else "all")
    chosen = large_enough(each for each in keypoints.objects if split in ("all", each.split))
    if not chosen:
        raise UserError(f"no object has the split {split}; give --split one of {', '.join([*present, 'all'])}")
    measured = [each for each in chosen if radius.length(each.points) > 0]
    if not measured:
        raise UserError(f"no object shows {radius.reference}; give --between two other parts")
    if len(measured) < len(chosen):
        _log.warning("left out %d objects that do not show %s", len(chosen) - len(measured), radius.reference)
    return split, measured


@dataclass(frozen=True, slots=True)
class Scores:
    total: PartScore
    parts: dict[str, PartScore]

    @classmethod
    def of(cls, found: Sequence[Points], objects: Sequence[LabelledObject], radius: Radius) -> Scores:
        placed, truth = np.array(found), np.array([each.points for each in objects])
        lengths = [radius.length(points) for points in truth]
        parts = {
            name: PartScore.of(placed[:, [index]], truth[:, [index]], lengths, radius.share)
            for index, name in enumerate(radius.parts)
        }
        return cls(PartScore.of(placed, truth, lengths, radius.share), parts)

    def as_json(self) -> dict[str, object]:
        return {"total": _figures(self.total), "parts": {name: _figures(score) for name, score in self.parts.items()}}

    def print_table(self) -> None:
        rows: Rows = {(name,): _figures(score) for name, score in self.parts.items()}
        print_figures(["Part"], _COLUMNS, rows, totals={("All",): _figures(self.total)})


def _figures(score: PartScore) -> dict[str, float | None]:
    return {"within": score.within} | asdict(score)
