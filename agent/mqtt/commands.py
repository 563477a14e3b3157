"""What a command may say, and how often."""

import json
import time
from collections.abc import Callable

from agent.errors import UserError

MAX_SHAPES_BYTES = 100_000
"""The most zones with the most points fit, at full precision."""
MAX_OTHER_BYTES = 256
BURST = 20
PER_SECOND = 2.0


def parse_command(name: str, payload: bytes) -> object:
    """The command's value. Ranges and shapes are checked later, as the file's are. No error quotes the payload."""
    if name not in _PARSERS:
        raise UserError(f"there is no such command; choose from {', '.join(_PARSERS)}")
    limit = MAX_SHAPES_BYTES if _PARSERS[name] is _shapes else MAX_OTHER_BYTES
    if len(payload) > limit:
        raise UserError(f"the payload is over {limit:,} bytes long")
    return _PARSERS[name](payload.decode("utf-8-sig", "replace").strip())


def _switch(text: str) -> bool:
    if text.upper() not in ("ON", "OFF"):
        raise UserError("should be ON or OFF")
    return text.upper() == "ON"


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError("should be a number from 0 to 1, as in 0.5") from None


def _shapes(text: str) -> object:
    try:
        shapes = json.loads(text)
    except ValueError, RecursionError:
        shapes = None
    if not isinstance(shapes, dict):
        raise UserError('should be a JSON object, as in {"name": [[x, y], ...]}, or {} for none')
    return shapes


_PARSERS: dict[str, Callable[[str], object]] = {
    "detection": _switch,
    "sensitivity": _number,
    "zones": _shapes,
    "lines": _shapes,
    "relearn": str,
    "snapshot": str,
    "preview": _switch,
}


class RateLimit:
    """A token bucket."""

    def __init__(self, burst: int, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._burst, self._per_second, self._clock = burst, per_second, clock
        self._tokens, self._counted = float(burst), clock()

    def allows(self) -> bool:
        now = self._clock()
        self._tokens = min(self._burst, self._tokens + (now - self._counted) * self._per_second)
        self._counted = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True
