"""Looks for one object in a picture of any size, and answers in that picture's pixels."""

from dataclasses import dataclass, replace
from typing import Literal

from agent.errors import UserError
from agent.offline.parts.pictures import Crop, object_box
from agent.state.parts_model import PartsModel
from algorithms.arrays import Image
from algorithms.errors import ModelError
from algorithms.metrics.parts import longer_side
from algorithms.parts.pose import Points, Pose


@dataclass(frozen=True, slots=True)
class Search:
    model: PartsModel
    graph: Literal["complete", "tree", "none"]
    weights: Literal["learned", "heuristic"]

    def anywhere(self, picture: Image, size: float | None, where: str) -> Pose:
        """With no `size`, the object is about as large as those in the training pictures were before any scaling."""
        return self._detect(Crop.whole(picture, self.model.picture_scale if size is None else 1), size, where)

    def around(self, picture: Image, points: Points, where: str) -> Pose:
        """Knowing the object's box and size, as the daemon knows a track's."""
        return self._detect(Crop.of(picture, *object_box(points), 1), longer_side(points), where)

    def _detect(self, crop: Crop, size: float | None, where: str) -> Pose:
        try:
            pose = self.model.detector.detect(crop.image, size=size, graph=self.graph, weights=self.weights)
        except ModelError as cause:
            raise UserError(f"{where}: {cause}") from None
        return replace(pose, points=crop.to_picture(pose.points))
