"""Sobral (2017), chapter 3: select frames, hide what moves in them, and complete the rest at low rank."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from algorithms.arrays import Array, Image
from algorithms.background.white_level import white_level
from algorithms.lowrank.initialisation.sampling import like_frame, sample_evenly, strips
from algorithms.lowrank.registry import solve
from algorithms.metrics.backgrounds import grey

TAU = 0.1
"""The thesis chose it for each scene. This is the median of its choices."""
BETA = 1e-3

_FEWEST_SELECTED = 10
_STRIP_VALUES = 2**23  # A solver holds about ten arrays of this size.


def frame_activity(frames: Iterable[Image]) -> Array:
    """d_t = Σ |F_t - F_{t-1}| over the grey frame, and d_1 = 0: equations (3.1) and (3.2)."""
    activity, previous = [], None
    for current in map(grey, frames):
        comparable = previous is not None and previous.shape == current.shape
        activity.append(np.abs(current - previous).sum(where=np.isfinite(current + previous)) if comparable else 0.0)
        previous = current
    return np.array(activity, np.float64)


def select_frames(activity: Array, tau: float = TAU) -> Array:
    """Which frames to keep: |d' - mean d'| > τ, for the derivative d' scaled to [0, 1]. Equations (3.3) to (3.5).

    If that leaves too few, all are kept, as the thesis does for its shortest scene.
    """
    slope = np.diff(activity, prepend=0.0)
    selected: Array = np.abs(slope - slope.mean()) > tau * np.ptp(slope) if len(slope) else np.zeros(0, bool)
    return selected if selected.sum() >= _FEWEST_SELECTED else np.ones_like(selected)


def still_pixels(frames: Sequence[Image] | Array, white: float, beta: float = BETA) -> Array:
    """(T, H, W): false where ½ D² > β, for the grey difference D from the frame before, with white at 1: (3.13)."""
    levels = np.stack([grey(frame) for frame in frames]) / white
    moving: Array = np.diff(levels, axis=0, prepend=levels[:1]) ** 2 / 2 > beta
    return ~moving


def complete_background(
    selected: Iterable[Image], solver: str, parameters: Mapping[str, object] | None = None, beta: float = BETA
) -> tuple[Image, bool]:
    """The mean over time of the completed frames, and whether the solver converged.

    Large frames are solved in strips, to bound the memory.
    """
    frames = sample_evenly(selected)
    white = max(map(white_level, frames))
    shape = (len(frames), -1, *frames[0].shape[1:])
    parts, converged = [], True
    for _, strip in strips(frames, _STRIP_VALUES):
        observed = still_pixels(strip, white, beta)[..., None] & np.isfinite(strip)
        found = solve(solver, strip.reshape(shape), observed.reshape(shape), **parameters or {})
        parts.append(found.low_rank.mean(axis=0))
        converged &= found.converged
    return like_frame(np.concatenate(parts), frames[0]), converged
