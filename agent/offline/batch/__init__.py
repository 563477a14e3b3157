"""Batch low-rank methods applied to recordings: they see many frames before they answer."""
