"""Builds each view's graph with a trained detector, and solves them as one."""

import math
from collections.abc import Sequence

from algorithms.arrays import Image
from algorithms.errors import ModelError
from algorithms.graphical import DEFAULT_BUDGET, Budget, solve
from algorithms.parts.detector import PartDetector
from algorithms.parts.multiview.cameras import Rig
from algorithms.parts.multiview.joint import MultiViewPose, ViewGraph, solve_views


class MultiViewDetector:
    """`tolerance` is how far a right candidate strays from its epipolar line, as a share of the object's size."""

    def __init__(self, detector: PartDetector, rig: Rig, tolerance: float = 0.03) -> None:
        if not 0 < tolerance < math.inf:
            raise ModelError(f"the tolerance must be a positive share of the object's size, not {tolerance}")
        self._detector, self._rig, self._tolerance = detector, rig, tolerance

    def detect(
        self,
        images: Sequence[Image],
        sizes: Sequence[float] | None = None,
        budget: Budget = DEFAULT_BUDGET,
        solver: str = "loopy",
    ) -> MultiViewPose:
        """From each camera's picture of one moment, and the object's rough longer side in each, or as in training.

        The solver "auto" proves its answer, but on several views of a body it needs a budget.
        """
        if len(images) != self._rig.views or (sizes is not None and len(sizes) != len(images)):
            raise ModelError(f"give a picture, and any size, for each of the {self._rig.views} cameras")
        views = [
            self.view_graph(image, None if sizes is None else sizes[index], budget)
            for index, image in enumerate(images)
        ]
        return solve_views(views, self._rig, self._tolerance, budget, solver)

    def view_graph(self, image: Image, size: float | None = None, budget: Budget = DEFAULT_BUDGET) -> ViewGraph:
        """At the scale that this view prefers by itself."""
        detector = self._detector
        graphs = (
            ViewGraph(detector.graph_of(scale), scale.points, size or detector.usual_size)
            for scale in detector.scales(image, size)
        )
        return min(graphs, key=lambda graph: solve(graph.model, "auto", budget).energy)
