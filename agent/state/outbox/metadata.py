"""What the outbox remembers besides messages."""

from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

_FactT = TypeVar("_FactT")


def read_fact(text: str | None, shape: type[_FactT]) -> _FactT:
    """The JSON in `text`. A fact that is missing or damaged is empty."""
    try:
        return TypeAdapter(shape).validate_json(text) if text else shape()
    except ValidationError:
        return shape()
