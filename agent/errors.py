"""The error that a user can put right."""

from algorithms.errors import UserError

__all__ = ["UserError"]
