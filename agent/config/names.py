"""Names that are safe in a topic."""

import re
from typing import Annotated

from pydantic import AfterValidator

_NAME = r"[A-Za-z0-9_-]{1,64}"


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
