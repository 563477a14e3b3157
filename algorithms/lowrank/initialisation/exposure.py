"""How much brighter each frame is as a whole than the clip usually is."""

import numpy as np

from algorithms.arrays import Array

_STRIDE = 3
_CLOSE = 0.1
"""A pixel bears out a gain if its own is within this much, as a logarithm."""
_MAJORITY = 0.5
_SAME_VIEW = 0.3
"""The least correlation. Without it, a plain cover over a plain scene would pass for a change of exposure."""


def exposures(small: Array) -> Array:
    """(T,) gains for (T, h, w, bands) frames: the median ratio to the temporal median, if most pixels bear it out."""
    levels = small[:, ::_STRIDE, ::_STRIDE].mean(axis=-1, dtype=np.float32).reshape(len(small), -1)
    usual = np.median(levels, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_gains = np.array([_log_gain(each, usual) for each in levels], np.float32)
    gains: Array = np.exp(log_gains - np.median(log_gains))
    return gains


def _log_gain(levels: Array, usual: Array) -> float:
    log_ratios = np.log(levels / usual)
    usable = np.isfinite(log_ratios)
    if usable.sum() < 2 or not np.corrcoef(levels[usable], usual[usable])[0, 1] > _SAME_VIEW:
        return 0.0
    middle = float(np.median(log_ratios[usable]))
    return middle if np.mean(np.abs(log_ratios - middle) < _CLOSE) > _MAJORITY else 0.0
