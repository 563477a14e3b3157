"""What the tracker reports."""

from typing import Literal, NamedTuple

type State = Literal["moving", "standing", "parked"]
STATES: tuple[State, ...] = ("moving", "standing", "parked")


class Track(NamedTuple):
    """An object, in the mask's pixels."""

    id: int
    corners: tuple[int, int, int, int]
    """Left, top, right and bottom."""
    area: int
    velocity: tuple[float, float]
    """Pixels a second."""
    age: float
    """Seconds since it was first seen."""
    visible: bool
    """False while it is hidden, and its box is a prediction."""
    measurements: dict[str, float]
    """What it was confirmed on."""
    state: State = "moving"
    relative_height: float | None = None
    """Its height over a typical walker's at that place, once the tracker has seen walkers there."""
