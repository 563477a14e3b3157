"""Found parts against labelled ones (Kappes 2011, chapter 3). A hidden or missing part is NaN."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from algorithms.arrays import Array
from algorithms.errors import ModelError


@dataclass(frozen=True, slots=True)
class PartScore:
    tp: int
    """Visible, and found within the radius."""
    out: int
    """Visible, and found beyond it."""
    fn: int
    """Visible, but called missing."""
    tn: int
    """Hidden, and called missing."""
    fp: int
    """Hidden, but found."""
    median_error: float | None
    """Over the visible parts that were found, as a share of the reference length."""

    @classmethod
    def of(cls, found: ArrayLike, truth: ArrayLike, lengths: ArrayLike, radius: float) -> PartScore:
        """`found` and `truth` are (objects, parts, axes). `radius` is a share of each object's reference length."""
        found, truth, lengths = (np.asarray(given, np.float64) for given in (found, truth, lengths))
        if found.ndim != 3 or found.shape != truth.shape or lengths.shape != found.shape[:1]:
            raise ModelError("give found and true points of one shape (objects, parts, axes), and a length per object")
        if not (lengths > 0).all():
            raise ModelError("every object needs a reference length above 0")
        visible, placed = ~np.isnan(truth).any(axis=2), ~np.isnan(found).any(axis=2)
        errors = (np.linalg.norm(found - truth, axis=2) / lengths[:, None])[visible & placed]
        return cls(
            tp=int((errors <= radius).sum()),
            out=int((errors > radius).sum()),
            fn=int((visible & ~placed).sum()),
            tn=int((~visible & ~placed).sum()),
            fp=int((~visible & placed).sum()),
            median_error=float(np.median(errors)) if errors.size else None,
        )

    @property
    def within(self) -> float | None:
        """The share of the visible parts that were found within the radius. One called missing counts against it."""
        visible = self.tp + self.out + self.fn
        return self.tp / visible if visible else None


def longer_side(points: Array) -> float:
    """Of the box around the visible ones among (parts, axes) points, or 0 if there are none."""
    visible = points[~np.isnan(points).any(axis=1)]
    return float(np.ptp(visible, axis=0).max()) if len(visible) else 0.0
