"""How tall a typical walker is at each place in the picture, learned from the tracks."""

import numpy as np

from algorithms.arrays import Floats
from algorithms.jit import inline
from algorithms.objects.tracking.track import Track

_AT_ORIGIN, _TILT, SLOPE, _FIRST_ROW, _LAST_ROW, BUILD = range(6)
"""A plane: the height at (0, 0), its slopes in x and y, the range of y in which it holds, and area over height²."""

_SAMPLES, _FEWEST, _FEWEST_WALKERS = 256, 8, 3
_MOST_OF_ONE = 32
_REFIT_SECONDS = 2.0
_SCATTER = 0.08  # People's heights differ by about this share. Children and pairs lie beyond it.
_RIDGE = np.diag([0.0, 0.3, 0.003])  # Height changes much more down the picture than across it.


class Perspective:
    """On flat ground, height is linear in where the feet are. This is a robust fit of that plane."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._scale = float(size[1])
        self._fitted_at = -np.inf
        self.samples = np.zeros((_SAMPLES, 5), np.float32)
        """x and y of the feet, height, area and track. The latest is first, and unused rows are zero."""
        self.plane = np.zeros(6, np.float32)

    def add(self, t: float, walker: Track) -> None:
        """Note someone who walks alone and is wholly in view."""
        left, top, right, bottom = walker.corners
        # One person who paces up and down must not push out all the others.
        own = np.flatnonzero(self.samples[:, 4] == walker.id)
        dropped = own[round(t * 10) % len(own)] if len(own) >= _MOST_OF_ONE else _SAMPLES - 1
        self.samples[1 : dropped + 1] = self.samples[:dropped]
        self.samples[0] = (left + right) / 2, bottom, bottom - top, walker.area, walker.id
        if not 0 <= t - self._fitted_at < _REFIT_SECONDS:
            self._fitted_at = t
            self.fit()

    def fit(self) -> None:
        x, y, height, area, tracks = self.samples[self.samples[:, 2] > 0].T.astype(float) / self._scale
        self.plane[:] = 0
        if len(x) < _FEWEST or len(set(tracks.tolist())) < _FEWEST_WALKERS:
            return
        design, weights = np.array([np.ones_like(x), x, y]), np.ones_like(x)
        for _ in range(4):
            weighted = design * weights
            origin, tilt, slope = plane = np.linalg.solve(weighted @ design.T + _RIDGE, weighted @ height)
            weights = 1 / (1 + ((plane @ design / height - 1) / _SCATTER) ** 2)
        if 2 * np.count_nonzero(fits := weights > 0.3) > len(x):
            first, last, build = (
                (y - height / 2)[fits].min(),
                (y + height / 2)[fits].max(),
                (area / height**2)[fits].mean(),
            )
            self.plane[:] = (
                origin * self._scale,
                tilt,
                slope,
                first * self._scale,
                last * self._scale,
                build / self._scale,
            )


@inline
def walker_height(plane: Floats, x: float, feet: float) -> float:
    """In pixels, or 0 where no walker has been seen."""
    height = float(plane[_AT_ORIGIN] + plane[_TILT] * x + plane[SLOPE] * feet)
    return max(height, 0.0) if plane[_FIRST_ROW] < feet < plane[_LAST_ROW] else 0.0
