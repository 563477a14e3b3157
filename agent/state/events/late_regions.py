"""Privacy regions that came after an event was stored, and where they lie in its frames."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agent.config import CameraSettings, DetectionSettings
from agent.config.shapes import Points, Polygons
from agent.files import exists, replace_text
from agent.pipeline.blanking import privacy_fingerprint
from agent.sources.orientation import Orientation

MARKER = "privacy"
"""Marks a folder of stored events, and holds the fingerprint of the regions that it began with."""

PENDING = Path("to-blank.json")

_ORIENTATIONS = [Orientation(*each) for each in product((0, 90, 180, 270), (None, "horizontal", "vertical"))]


class Regions(BaseModel):
    """Privacy regions, with the orientation of the picture that they are drawn on."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    privacy: Polygons
    orientation: Orientation | None
    """None for regions that belong to no one camera, and lie on each picture as it is."""

    @classmethod
    def of(cls, settings: DetectionSettings) -> Regions:
        turned = Orientation(settings.rotation, settings.flip) if isinstance(settings, CameraSettings) else None
        return cls(privacy=settings.privacy, orientation=turned)

    def seen_in(self, stored: Orientation | None) -> list[Points]:
        """The same parts of the scene in a stored picture. If its orientation is unknown, at both likely places."""
        if (drawn := self.orientation) is None:
            return list(self.privacy.values())
        targets = [stored] if stored else [drawn, Orientation()]
        return [_moved(polygon, drawn, target) for target in targets for polygon in self.privacy.values()]


class PendingRegions(BaseModel):
    """The events of one folder that have yet to be blanked. It is kept beside them, for `replay` and the next start."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    orders: list[tuple[Regions, set[str]]] = []

    @classmethod
    def read(cls, folder: Path) -> PendingRegions:
        with suppress(OSError, ValueError):
            return cls.model_validate_json((folder / PENDING).read_bytes())
        return cls()

    def write(self, folder: Path) -> None:
        if orders := [order for order in self.orders if order[1]]:
            replace_text(folder / PENDING, PendingRegions(orders=orders).model_dump_json())
        elif exists(folder / PENDING):
            (folder / PENDING).unlink()

    def add(self, regions: Regions, events: Iterable[str]) -> None:
        earlier = [names for each, names in self.orders if each == regions]
        self.orders = [order for order in self.orders if order[0] != regions]
        self.orders.append((regions, set(events).union(*earlier)))

    def keep_only(self, events: set[str]) -> None:
        self.orders = [(regions, names & events) for regions, names in self.orders if names & events]

    def regions_for(self, event: str) -> list[Regions]:
        return [regions for regions, names in self.orders if event in names]


def marked_orientation(folder: Path, settings: DetectionSettings) -> Orientation | None:
    """For an event that does not state its orientation. The marker gives it away, if the event had regions."""
    with suppress(OSError):
        marker = (folder / MARKER).read_bytes()
        for each in _ORIENTATIONS if settings.privacy else ():
            if privacy_fingerprint(settings.model_copy(update=vars(each))).encode() == marker:
                return each
    return None


def _moved(polygon: Points, drawn: Orientation, target: Orientation) -> Points:
    if drawn == target:
        return polygon
    points = _flipped(polygon, drawn.flip)
    for _ in range((target.rotation - drawn.rotation) // 90 % 4):
        points = tuple((1 - y, x) for x, y in points)
    return _flipped(points, target.flip)


def _flipped(points: Points, flip: str | None) -> Points:
    return tuple((1 - x if flip == "horizontal" else x, 1 - y if flip == "vertical" else y) for x, y in points)
