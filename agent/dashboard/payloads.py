"""What the dashboard reads from each payload. Anyone on the broker may have written it, so every part has a limit."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    RootModel,
    WrapValidator,
    field_validator,
    model_validator,
)

from agent.config.shapes import MAX_POINTS, MAX_SHAPES
from agent.messages import EventType

MAX_NAME = 64
MAX_PARTS = 64

_JPEG_START, _JPEG_COMMENT = b"\xff\xd8\xff", b"\xff\xfe"
_COMMENT_WITHIN = 64
_MAX_DETAIL = 300

_Text = Annotated[str, Field(max_length=MAX_NAME)]
_Count = Annotated[int, Field(ge=0, le=2**53)]
_Pixels = Annotated[int, Field(ge=-(2**17), le=2**17)]
_Box = tuple[_Pixels, _Pixels, _Pixels, _Pixels]
_Place = Annotated[float, Field(ge=-(2**17), le=2**17)]
_Side = Annotated[int, Field(ge=1, le=2**16)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Points = Annotated[list[tuple[_Share, _Share]], Field(min_length=2, max_length=MAX_POINTS)]


def _or_none(value: object, validate: Callable[[object], object]) -> object:
    """A malformed pose must not hide its object or event."""
    try:
        return validate(value)
    except ValueError:
        return None


_OR_NONE = WrapValidator(_or_none)


class Payload(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    version: Literal[1] = Field(default=1, alias="schema", exclude=True)

    @classmethod
    def read(cls, payload: bytes) -> dict[str, Any]:
        """The fields that the page shows. Raises a ValueError if one is wrong."""
        return cls.model_validate_json(payload).model_dump()


class _Scored(Payload):
    score: _Share


class _Pose(_Scored):
    box: _Box
    parts: list[tuple[_Place, _Place, _Share] | None] = Field(max_length=MAX_PARTS)
    bones: list[tuple[_Count, _Count]] = Field(max_length=MAX_PARTS)

    @field_validator("parts", mode="before")
    @classmethod
    def _drop_names(cls, parts: object) -> list[object]:
        """Bones go by the parts' order, which JavaScript would change where a name is a number."""
        if not isinstance(parts, dict):
            raise ValueError("not an object")
        return list(parts.values())

    @model_validator(mode="after")
    def _check_bones(self) -> _Pose:
        if any(max(bone) >= len(self.parts) for bone in self.bones):
            raise ValueError("a bone without its part")
        return self


class _Track(Payload):
    track: _Count
    box: _Box
    visible: bool
    pose: Annotated[_Pose | None, _OR_NONE] = None


class _Mask(Payload):
    size: tuple[_Side, _Side]
    counts: str = Field(max_length=200_000)


class Objects(Payload):
    size: tuple[_Side, _Side]
    objects: list[_Track] = Field(max_length=64)
    mask: _Mask | None


class Label(Payload):
    id: _Text | None = None
    time: _Text | None = None


class Event(Label):
    id: _Text
    event_type: EventType
    seq: _Count
    duration: float
    reason: _Text | None = None
    entered_zones: list[_Text] = Field(default=[], max_length=2 * MAX_SHAPES)
    best_pose: Annotated[_Scored | None, _OR_NONE] = None


class Stats(Payload):
    fps: float
    latency_ms: float
    dropped_frames: _Count
    outbox: _Count


class _Problem(Payload):
    cause: _Text
    detail: Annotated[str, AfterValidator(lambda text: text[:_MAX_DETAIL])]


class Problems(Payload):
    problems: list[_Problem] = Field(max_length=16)


class Outbox(Payload):
    storage: Literal["disk", "memory"]
    dropped: _Count


class Crossings(Payload):
    left: _Count
    right: _Count


class Shapes(RootModel[Annotated[dict[_Text, _Points], Field(max_length=MAX_SHAPES)]]):
    pass


def read_word(payload: bytes, true: bytes, false: bytes) -> bool:
    if payload not in (true, false):
        raise ValueError("not one of the two words")
    return payload == true


def read_jpeg_label(jpeg: bytes) -> dict[str, Any]:
    """The picture itself is left for the browser to decode."""
    if not jpeg.startswith(_JPEG_START):
        raise ValueError("not a JPEG")
    if (at := jpeg.find(_JPEG_COMMENT, 0, _COMMENT_WITHIN)) < 0:
        return Label().model_dump()
    return Label.read(jpeg[at + 4 : at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")])
