"""Named polygons and lines, in shares of the picture's width and height."""

from typing import Annotated

from pydantic import BeforeValidator

from agent.config.table import Name

MAX_SHAPES = 32
"""Of each kind, for one camera."""
MAX_POINTS = 64

type Point = tuple[float, float]
type Points = tuple[Point, ...]

_ROUNDING = 1e-9


def _points(value: object, fewest: int, most: int, example: str) -> Points:
    if not isinstance(value, list | tuple) or not all(isinstance(point, list | tuple) for point in value[: most + 1]):
        raise ValueError(f"should be a list of [x, y] points, as in {example}")
    if not fewest <= len(value) <= most:
        wanted = fewest if fewest == most else f"{fewest} to {most}"
        raise ValueError(f"should have {wanted} points, not {len(value)}")
    for number, point in enumerate(value, 1):
        if len(point) != 2 or any(type(part) is bool or not isinstance(part, int | float) for part in point):
            raise ValueError(f"point {number} should be two numbers, as in [0.25, 0.5]")
        if not all(0 <= part <= 1 for part in point):
            raise ValueError(f"point {number} should lie between 0 and 1; divide pixels by the width and the height")
    return tuple((float(x), float(y)) for x, y in value)


def _turn(a: Point, b: Point, c: Point) -> int:
    """1 if a, b, c run clockwise, -1 if anticlockwise, 0 if they are in line."""
    area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
    return (area > _ROUNDING) - (area < -_ROUNDING)


def _polygon(value: object) -> Points:
    points = _points(value, 3, MAX_POINTS, "[[0, 0.5], [1, 0.5], [1, 1]]")
    edges = list(zip(points, points[1:] + points[:1], strict=True))
    if not any(_turn(points[0], *edge) for edge in edges):
        raise ValueError("its points are all in line, so it encloses nothing")
    # Corners given out of order make a bow tie, which would leave half of a private window in view.
    for later, (c, d) in enumerate(edges):
        for earlier, (a, b) in enumerate(edges[:later]):
            if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
                raise ValueError(
                    f"the edges after points {earlier + 1} and {later + 1} cross; list the corners in order around it"
                )
    return points


def _line(value: object) -> Points:
    start, end = _points(value, 2, 2, "[[0.5, 1], [0.5, 0]]")
    if abs(start[0] - end[0]) + abs(start[1] - end[1]) < _ROUNDING:
        raise ValueError("its two points should differ")
    return start, end


def _few(shapes: object) -> object:
    if not isinstance(shapes, dict):
        raise ValueError("should be a table of named entries, as in { door = [[x, y], ...] }")
    if len(shapes) > MAX_SHAPES:
        raise ValueError(f"should have at most {MAX_SHAPES} entries, not {len(shapes)}")
    return shapes


Polygons = Annotated[dict[Name, Annotated[Points, BeforeValidator(_polygon)]], BeforeValidator(_few)]
Lines = Annotated[dict[Name, Annotated[Points, BeforeValidator(_line)]], BeforeValidator(_few)]
