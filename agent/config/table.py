"""What the tables of settings have in common: strict checking, and names that are safe in a topic."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, field_validator

_NAME = r"[A-Za-z0-9_-]{1,64}"


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )

    @field_validator("*")
    @classmethod
    def _check_text(cls, value: object) -> object:
        if isinstance(value, str) and "\0" in value:
            raise ValueError("holds a NUL character, which no path or name can")
        return value


def _check_name(name: str) -> str:
    # Names become topic levels, where "/", "+" and "#" have meanings, and ids in Home Assistant.
    if not re.fullmatch(_NAME, name):
        raise ValueError("a name must be 1 to 64 letters (a-z, A-Z), digits, '_' or '-'")
    return name


def _check_prefix(prefix: str) -> str:
    if not re.fullmatch(f"{_NAME}(/{_NAME}){{0,7}}", prefix):
        raise ValueError("a prefix must be names of letters, digits, '_' or '-', joined by '/'")
    return prefix


Name = Annotated[str, AfterValidator(_check_name)]
Prefix = Annotated[str, AfterValidator(_check_prefix)]
