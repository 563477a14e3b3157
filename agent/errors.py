"""The error that a user can put right."""


class UserError(Exception):
    """A mistake in a command, a setting or an input. The message names the cause and the fix."""
