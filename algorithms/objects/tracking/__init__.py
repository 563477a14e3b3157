"""From masks to objects that keep their identity, and that are told from light and weather by how they move."""

from algorithms.objects.tracking.track import Track
from algorithms.objects.tracking.tracker import MAX_TRACKS, Tracker

__all__ = ["MAX_TRACKS", "Track", "Tracker"]
