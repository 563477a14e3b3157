"""The seven measures of the CDnet benchmark (Goyette et al. 2012) for foreground masks."""

from dataclasses import dataclass

import numpy as np

from algorithms.arrays import Array

# CDnet's labels. Shadow counts as background, and what is unknown is not scored.
STATIC, SHADOW, OUTSIDE_ROI, UNKNOWN, FOREGROUND = 0, 50, 85, 170, 255


@dataclass(frozen=True, slots=True)
class Confusion:
    """Pixel counts. Add those of several frames to pool them. A ratio with nothing to count is 0."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    @classmethod
    def of(cls, mask: Array, truth: Array, roi: Array | None = None) -> Confusion:
        """Count a mask (non-zero is foreground) against CDnet labels, where `roi` is non-zero. All are (H, W).

        As in CDnet's comparator, `roi` overrules the label for what is outside it, which then counts as background.
        """
        for name, array in (("mask", mask), ("region of interest", roi)):
            if array is not None and array.shape != truth.shape:
                raise ValueError(f"the {name} is {array.shape}, but the ground truth is {truth.shape}")
        background = SHADOW if roi is None else OUTSIDE_ROI
        positive, negative = (truth, ~truth) if truth.dtype == bool else (truth == FOREGROUND, truth <= background)
        if roi is not None:
            scored = roi != 0
            positive, negative = positive & scored, negative & scored
        found = mask != 0
        tp, fp = int(np.count_nonzero(found & positive)), int(np.count_nonzero(found & negative))
        return cls(tp, fp, int(np.count_nonzero(positive)) - tp, int(np.count_nonzero(negative)) - fp)

    def __add__(self, other: Confusion) -> Confusion:
        return Confusion(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.tn + other.tn)

    @property
    def total(self) -> int:
        """Pixels scored."""
        return self.tp + self.fp + self.fn + self.tn

    @property
    def recall(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> float:
        return _ratio(self.tn, self.tn + self.fp)

    @property
    def fpr(self) -> float:
        """False positive rate."""
        return _ratio(self.fp, self.fp + self.tn)

    @property
    def fnr(self) -> float:
        """False negative rate."""
        return _ratio(self.fn, self.tp + self.fn)

    @property
    def pwc(self) -> float:
        """Percentage of wrong classifications, from 0 to 100."""
        return 100 * _ratio(self.fp + self.fn, self.total)

    @property
    def precision(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def f_measure(self) -> float:
        """The harmonic mean of precision and recall."""
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
