"""A stand-in for a parts detector, so that tests of what surrounds it do not depend on a real one's quality."""

import numpy as np

from algorithms.parts.pose import Pose


class Corners:
    """Finds the first and last white pixel that it may look at, and keeps what it was given."""

    parts = ("first", "2", "hidden")
    bones = ((0, 1), (1, 2))

    def __init__(self, before=lambda: None, confidence=lambda call: 0.9):
        self.calls, self._before, self._confidence = [], before, confidence

    def detect(self, image, *, size, within, budget):
        self._before()
        self.calls.append((image, size, within, budget))
        white = np.argwhere((image[:, :, 0] > 200) & (within > 0))[:, ::-1]
        points = np.full((3, 2), np.nan)
        if len(white):
            points[:2] = white[[0, -1]]
        return Pose(points, np.array([1, 1, 0]) * self._confidence(len(self.calls)), 0.0, certified=True)
