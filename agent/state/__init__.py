"""The state directory, and every format that is stored in it."""
