"""The errors that tell a user's mistake from a fault of ours."""


class UserError(Exception):
    """A mistake in a command, a setting or an input. The message names the cause and the fix."""


class ModelError(UserError, ValueError):
    """A name, parameter, array or saved state that a model or solver cannot use."""
