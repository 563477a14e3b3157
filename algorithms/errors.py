"""The error that tells a caller's mistake from a fault of ours."""


class ModelError(ValueError):
    """A name, parameter, array or saved state that a model or solver cannot use. The message names the cause."""
