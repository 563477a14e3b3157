"""Checks on parameters, which may arrive from a command line as any of int, float, bool and str."""

import math
from numbers import Integral, Real

from algorithms.errors import ModelError


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """An integer from `low` to `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ModelError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def number(name: str, value: object, low: float, high: float) -> float:
    """A finite number from `low` to `high`, both included."""
    # Compared before conversion, since a huge integer overflows a float. NaN fails `value <= high`.
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high or value == math.inf:
        raise ModelError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    """True or false, and nothing that merely converts to one."""
    if not isinstance(value, bool):
        raise ModelError(f"{name} must be true or false, not {value!r}")
    return value


def choice(name: str, value: object, options: tuple[str, ...]) -> str:
    """One of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ModelError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    return value
