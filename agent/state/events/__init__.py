"""Stored events: the frames and the model's state with which `replay` reproduces an event."""
